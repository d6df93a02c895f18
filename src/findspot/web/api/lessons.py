"""Routes for teaching a detector."""

from __future__ import annotations

from fastapi import APIRouter
from starlette.exceptions import HTTPException

from findspot.search.cropping import checked_box
from findspot.search.results import DiscoveredObject
from findspot.web.api.bodies import ExampleBody, LessonBody
from findspot.web.responses import Json, as_not_found
from findspot.web.services import AppServices, Services

router = APIRouter()

_COVER_PX = 560


@router.post("/lesson", status_code=202)
def start_lesson(services: AppServices, body: LessonBody) -> Json:
    """Start teaching a detector on the index's pictures."""
    name, examples = " ".join((body.name or "").split()) or None, []
    for one in body.examples:
        media = services.media(one.media)
        still, box = media.still(one.time_s), one.box and checked_box(one.box, media.size_wh)
        item_id = media.item_at(one.time_s)
        examples.append((str(still.file), box, still.time_s) if item_id is None else (item_id, box, None))
    with as_not_found():
        objects = list(
            map(services.index.object, body.objects if body.object_id is None else [body.object_id])
        )
    first = (
        body.examples[0] if body.examples else _typical(services, objects[0] if objects else None, body.text)
    )
    media = services.media(first.media)
    cover_jpeg = services.pictures.jpeg(media, _COVER_PX, time_s=first.time_s, box=first.box, saliency=None)
    settings = body.model_dump(include={"frames", "epochs", "steps"}, exclude_none=True)
    task = {"examples": examples, "object_id": [one.id for one in objects], "text": body.text, "name": name}
    cover = first.model_dump() | {"size_wh": media.size_wh}
    title = name or ", ".join(filter(None, (one.name or one.text for one in objects))) or body.text
    services.lessons.start(task | {"settings": settings}, title, cover, cover_jpeg)
    return Json(services.lessons.record(), 202)


@router.get("/lesson")
def lesson(services: AppServices) -> Json:
    """How the latest lesson stands."""
    return Json(services.lessons.record())


@router.delete("/lesson")
def cancel_lesson(services: AppServices, id: str | None = None) -> Json:
    """Cancel the running lesson, or forget one that has ended. With an ``id``, only if it is that lesson."""
    services.lessons.cancel(id)
    return Json(services.lessons.record())


def _typical(services: Services, found: DiscoveredObject | None, text: str | None) -> ExampleBody:
    """A picture to stand for an object or for words: the first member, or else the best hit."""
    members, object_id = (found.members, found.id) if found else ((), None)
    for region in members or services.index.search(object_id=object_id, text=text, top=1, verify=False):
        return ExampleBody(media=str(region.item_id), box=region.box, time_s=None)
    raise HTTPException(400, "the index holds nothing to teach from")

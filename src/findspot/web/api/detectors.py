"""Routes for teaching detectors, trying them and taking them away."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter
from PIL import Image
from starlette.responses import FileResponse, Response

from findspot.search.cropping import checked_box
from findspot.web.answers import Json, Refusal, looking_up
from findspot.web.api.bodies import ExampleBody, LessonBody, Moment
from findspot.web.services import Held
from findspot.web.shelf import COVER, LOWEST_SCORE, SHEET

router = APIRouter()

_MOST_OBJECTS = 20_000
_COVER_PX = 560
_SHEET_POLICY = (
    "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)


@router.post("/lesson", status_code=202)
def start_lesson(held: Held, body: LessonBody) -> Json:
    """Start teaching a detector on the index's pictures."""
    name, examples = " ".join((body.name or "").split()) or None, []
    for one in body.examples:
        media = held.library[one.media]
        time_s, box = media.moment(one.time_s), one.box and checked_box(one.box, media.size_wh)
        item_id = media.item_id if time_s == media.time_s else None
        examples.append({"item_id": item_id, "file": str(media.file), "time_s": time_s, "box": box})
    if body.object_id is None:
        first = body.examples[0]
    else:
        with looking_up():
            found = held.index.object(body.object_id)
        if not found.members:
            raise Refusal(400, f"object {found.id} has no appearance left to teach from")
        name = name or found.name
        first = ExampleBody(media=str(found.members[0].item_id), box=found.members[0].box, time_s=None)
    media = held.library[first.media]
    cover_jpeg = held.pictures.jpeg(media, _COVER_PX, time_s=first.time_s, box=first.box, saliency=None)
    settings = body.model_dump(include={"frames", "epochs", "steps"}, exclude_none=True)
    order = {"examples": examples, "object_id": body.object_id, "name": name, "settings": settings}
    held.lessons.start(order, first.model_dump() | {"size_wh": media.size_wh}, cover_jpeg)
    return Json(held.lessons.record(), 202)


@router.get("/lesson")
async def lesson(held: Held) -> Json:
    """How the latest lesson stands."""
    return Json(held.lessons.record())


@router.delete("/lesson")
def cancel_lesson(held: Held) -> Json:
    """Cancel the running lesson, or forget one that has ended."""
    held.lessons.cancel()
    return Json(held.lessons.record())


@router.get("/detectors")
def detectors(held: Held) -> Json:
    """The taught detectors, newest first, then the bundled ones."""
    return Json({"detectors": [detector.record() for detector in held.shelf.detectors()]})


@router.get("/detectors/{detector}")
def one_detector(held: Held, detector: str) -> Json:
    """One detector."""
    return Json(held.shelf[detector].record())


@router.delete("/detectors/{detector}", status_code=204)
def delete_detector(held: Held, detector: str) -> None:
    """Delete a taught detector."""
    held.shelf.delete(detector)


@router.get("/detectors/{detector}/model")
def model(held: Held, detector: str) -> Response:
    """The ONNX file."""
    found = held.shelf[detector]
    return FileResponse(found.file, media_type="application/octet-stream", filename=found.file_name)


@router.get("/detectors/{detector}/sheet")
def sheet(held: Held, detector: str) -> Response:
    """A page that shows what the lesson took to be the object."""
    file = _existing(held.shelf[detector].file.with_name(SHEET))
    return FileResponse(file, headers={"Content-Security-Policy": _SHEET_POLICY})


@router.get("/detectors/{detector}/cover")
def cover(held: Held, detector: str) -> Response:
    """A JPEG of the first example that it was taught from."""
    return FileResponse(_existing(held.shelf[detector].file.with_name(COVER)))


@router.get("/detectors/{detector}/spot")
def spot(held: Held, detector: str, media: str, time_s: Moment = None) -> Json:
    """Run a detector on a photo or a frame, at full resolution."""
    spotter, found = held.shelf.spotter(detector), held.library[media]
    result: Any = spotter.spot(held.pictures.pixels(found, time_s))
    info = result.models[0]
    heatmap = {
        "png": _png(result.heatmap.max(axis=0)),
        "stride_px": info.stride_px,
        "offset_px": info.offset_px,
    }
    return Json(
        {
            "time_s": found.moment(time_s),
            "size_wh": result.size_wh,
            "classes": [{"name": c.name, "kind": c.kind, "threshold": c.threshold} for c in info.classes],
            "lowest_score": LOWEST_SCORE,
            "objects": result.objects[:_MOST_OBJECTS].to_json(),
            "heatmap": heatmap,
        }
    )


def _existing(file: Path) -> Path:
    if not file.is_file():
        raise Refusal(404, f"this detector has no {file.name}")
    return file


def _png(heat: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(np.rint(heat * 255).astype(np.uint8)).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"

"""From the body of a request to the arguments of the library, and from its regions to JSON."""

from __future__ import annotations

from functools import cache
from typing import Any

from findspot.search.lookup import object_queries
from findspot.search.results import Example, Region
from findspot.web.api.bodies import ExportBody, SubjectBody
from findspot.web.services import Services


def query_of(services: Services, body: SubjectBody) -> dict[str, Any]:
    """The keyword arguments that say what to look for, as ``Index.search`` and its like take them."""

    @cache  # Ten boxes in one picture decode it once.
    def image(media_id: str, time_s: float | None) -> Any:
        media = services.media(media_id)
        # By its id, the index can do without an original that is out of reach.
        item_id = media.item_at(time_s)
        return services.pictures.pixels(media, time_s) if item_id is None else item_id

    examples = [Example(image(one.media, one.time_s), one.box) for one in body.examples]
    return {"image": examples or None, "object_id": body.object_id, "text": body.text}


def queries_of(services: Services, body: ExportBody) -> dict[str, dict[str, Any]]:
    """Each query by its label."""
    index = services.index
    if body.objects:
        wanted = None if isinstance(body.objects, str) else body.objects
        return object_queries(index, wanted, kept=body.objects == "kept")
    query = query_of(services, body)
    object_id = index.object_of(index.key(**query))
    return {index.object(object_id).label if object_id else body.text or "object": query}


def region_record(region: Region) -> dict[str, Any]:
    """A hit or a member as the commands print it, with the id by which its pictures are asked for."""
    return region.record() | {"media": str(region.item_id)}

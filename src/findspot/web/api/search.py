"""Routes for searches, verdicts, screen time and exports."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import APIRouter, BackgroundTasks
from starlette.responses import Response, StreamingResponse

from findspot.errors import FindspotError
from findspot.reports.exports import hits_csv
from findspot.search.results import Hit
from findspot.web.api.bodies import ExportBody, NarrowedBody, SearchBody, VerdictBody
from findspot.web.api.subjects import queries_of, query_of, region_record
from findspot.web.encoding import jpeg_uri
from findspot.web.media import Media
from findspot.web.responses import Json
from findspot.web.services import AppServices, Services

router = APIRouter()

_CROP_PX = 448


@router.post("/search")
def search(services: AppServices, body: SearchBody, afterwards: BackgroundTasks) -> Json:
    """The hits for some examples, words or an object, refined by earlier verdicts on the same search."""
    index, query = services.index, query_of(services, body)
    hits = index.search(**query, top=body.top, where=body.where.filters(), verify=body.verify)
    for one in body.examples:
        media = services.media(one.media)
        pixels = partial(services.pictures.pixels, media, one.time_s)
        afterwards.add_task(services.uploads.keep, media, one.time_s, pixels)
    key = hits[0].query if hits else index.key(**query)
    object_id = index.object_of(key)
    answer = {
        "query": key,
        "hits": list(map(region_record, hits)),
        "rejected": _rejected(services, key),
        "object": object_id and {"id": object_id, "name": index.object(object_id).name},
    }
    return Json(answer | ({"crops": _crops(services, query, hits)} if body.crops else {}))


@router.post("/search.csv")
def search_csv(services: AppServices, body: SearchBody) -> Response:
    """The same hits, for a spreadsheet."""
    query = query_of(services, body)
    hits = services.index.search(**query, top=body.top, where=body.where.filters(), verify=body.verify)
    return Response(hits_csv({"": hits}), media_type="text/csv", headers=_attachment("hits.csv"))


@router.put("/verdicts", status_code=204)
def judge(services: AppServices, body: VerdictBody) -> None:
    """Accept or reject a hit or a member. The index keeps the verdict."""
    services.index.judge(body.query, body.item_id, body.box, accepted=body.accepted, span_s=body.span_s)


@router.post("/timeline")
def timeline(services: AppServices, body: NarrowedBody) -> Json:
    """For how long and when each video shows the object."""
    query = query_of(services, body)
    rows = services.index.timeline(**query, where=body.where.filters())
    videos = [
        row.record() | {"media": str(row.item_id), "hits": list(map(region_record, row.hits))} for row in rows
    ]
    return Json(
        {"videos": videos, "crops": _crops(services, query, [hit for row in rows for hit in row.hits])}
    )


@router.post("/exports", status_code=201)
def export(services: AppServices, body: ExportBody) -> Json:
    """Prepare the sure hits for download."""
    about = services.exports.prepare(body.kind, queries_of(services, body), body.where.filters())
    return Json(about | {"url": f"/api/exports/{about['id']}"}, 201)


@router.get("/exports/{export_id}")
def download(services: AppServices, export_id: str) -> Response:
    """A prepared export. It can be fetched once."""
    file_name, content = services.exports.take(export_id)
    return StreamingResponse(content, 200, _attachment(file_name), "application/octet-stream")


def _attachment(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}


def _rejected(services: Services, key: str) -> list[dict[str, Any]]:
    records = []
    for item_id, box, accepted, (start_s, end_s) in services.index.verdicts(key):
        if not accepted:
            with suppress(FindspotError):  # Its file has gone since.
                place = {"box": box, "start_s": start_s, "end_s": end_s}
                records.append(Media.of(services.index.item(item_id)).record() | place)
    return records


def _crops(services: Services, query: dict[str, Any], hits: list[Hit]) -> dict[int, str]:
    """The examples that the hits' evidence refers to, by their number."""
    crops, used = services.index.query_crops(**query), {hit.evidence.example for hit in hits if hit.evidence}
    pixels = {number: crops[number] for number in used if number < len(crops)}
    return {number: jpeg_uri(crop, _CROP_PX) for number, crop in pixels.items() if crop is not None}

"""An index's findings as pictures: the contact sheet of a search, and the gallery of what repeats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from findspot.boxes import Box
from findspot.errors import UnreadableFileError
from findspot.files import REPORT, PathLike, check_output, claimed, remove_output
from findspot.media.drawing import Drawing, colour
from findspot.media.images import load_image, shrunk
from findspot.progress import Progress, Step, silent
from findspot.reports.pages import data_uri, write_page
from findspot.runtime import usable_cores
from findspot.search.cropping import crop
from findspot.search.index import Index
from findspot.search.results import DiscoveredObject, Example, Hit, Region, tally

MOST_HITS = 2000
MOST_MEMBERS = 60
_OBJECTS_PER_PAGE = 50
_MOST_EXAMPLES = 6
_MOST_POINTS = 24
_HIT_PX = 420
_MEMBER_PX = 220
_SMALLEST_CLOSE_UP_PX = 32
_TINY = 0.1

_Pictures = dict[str, str]
"""Sources of ``img`` elements by their description. Empty when the original is out of reach."""


class SearchResult(NamedTuple):
    """One search: what to call it, its query arguments for ``Index.search``, and its hits."""

    label: str
    query: Mapping[str, Any]
    hits: Sequence[Hit]


def write_contact_sheet(path: PathLike, index: Index, searches: Sequence[SearchResult]) -> None:
    """One HTML file that shows, for each search, its examples and its first ``MOST_HITS`` hits with their evidence."""
    with claimed(path, REPORT), ThreadPoolExecutor(usable_cores()) as pool:
        write_page(path, "hits.html", searches=[_section(index, search, pool) for search in searches])


def _section(index: Index, search: SearchResult, pool: ThreadPoolExecutor) -> dict[str, Any]:
    crops = index.query_crops(**search.query)
    example = cache(crops.__getitem__)

    def card(hit: Hit) -> tuple[Hit, _Pictures, str | None]:
        evidence, pair = hit.evidence, None
        if evidence and evidence.example < len(crops) and (own := example(evidence.example)) is not None:
            side_px = max(hit.box[2] - hit.box[0], hit.box[3] - hit.box[1], 1)
            if (image := _small(index, hit, round(_MEMBER_PX * max(hit.size_wh) / side_px))) is not None:
                found = crop(image, np.multiply(hit.box, image.shape[1] / hit.size_wh[0]))
                pair = data_uri(side_by_side(own, found, evidence.points))
        return hit, region_pictures(index, hit), pair

    shown = map(example, range(min(len(crops), _MOST_EXAMPLES)))
    return {
        "label": search.label,
        "summary": tally(search.hits),
        "total": len(search.hits),
        "examples": [{} if one is None else {"An example": data_uri(one, _HIT_PX)} for one in shown],
        "cards": list(pool.map(card, search.hits[:MOST_HITS])),
    }


def side_by_side(example: np.ndarray, found: np.ndarray, points: Sequence[Sequence[float]]) -> np.ndarray:
    """Two crops in one picture, with a line for each of an ``Evidence``'s matched points."""
    canvas, places = Image.new("RGB", (2 * _MEMBER_PX, _MEMBER_PX), (24, 24, 24)), []
    for left, pixels in ((0, example), (_MEMBER_PX, found)):
        size = np.maximum(
            np.rint(np.array(pixels.shape[1::-1]) * (_MEMBER_PX - 8) / max(pixels.shape[:2])), 1
        )
        corner = (_MEMBER_PX - size) // 2 + (left, 0)
        canvas.paste(Image.fromarray(pixels).resize(size.astype(int).tolist()), corner.astype(int).tolist())
        places.append((corner, size))
    pen = ImageDraw.Draw(canvas)
    for number, pair in enumerate(points[:: len(points) // _MOST_POINTS + 1]):
        ends = [corner + size * xy for (corner, size), xy in zip(places, (pair[:2], pair[2:]), strict=True)]
        pen.line([*ends[0], *ends[1]], colour(number))
        for end in ends:
            pen.ellipse([*(end - 2), *(end + 2)], colour(number))
    return np.asarray(canvas)


def write_gallery(
    folder: PathLike, index: Index, objects: Sequence[DiscoveredObject], *, progress: Progress = silent
) -> Path:
    """Pages that show each object's first ``MOST_MEMBERS`` members with their FS and OS maps.

    Returns:
        The first page, ``index.html`` in ``folder``.
    """
    info = index.info()
    starts = range(0, max(len(objects), 1), _OBJECTS_PER_PAGE)
    pages = ["index.html", *(f"objects-{start + 1}.html" for start in starts[1:])]
    for page in pages:
        check_output(Path(folder, page))
    with ThreadPoolExecutor(usable_cores()) as pool:
        for page, start in zip(pages, starts, strict=True):
            entries = []
            for entry in pool.map(partial(_entry, index), objects[start : start + _OBJECTS_PER_PAGE]):
                entries.append(entry)
                progress(Step("Drawing the gallery", start + len(entries), len(objects)))
            counts = {"total": len(objects), "item_count": info.photos + info.frames}
            with claimed(Path(folder, page)) as file:
                write_page(file, "gallery.html", entries=entries, page=page, pages=pages, **counts)
    for stale in Path(folder).glob("objects-*.html"):
        if stale.name not in pages:
            remove_output(stale)
    return Path(folder, pages[0])


def _entry(index: Index, found: DiscoveredObject) -> tuple[DiscoveredObject, _Pictures, list[object]]:
    cards = [(member, member_pictures(index, member)) for member in found.members[:MOST_MEMBERS]]
    if found.members:
        return found, _close_up(index, found.members[0]), list(cards)
    example = next(iter(index.query_crops(object_id=found.id)), None)
    return found, {} if example is None else {"An example": data_uri(example, _MEMBER_PX)}, []


def example_pictures(index: Index, example: Example) -> _Pictures:
    try:
        image = index.picture(example.image) if isinstance(example.image, int) else load_image(example.image)
    except UnreadableFileError:
        return {}
    return {"The query": _boxed(shrunk(image, _HIT_PX), example.box, image.shape[1])}


def region_pictures(index: Index, region: Region) -> _Pictures:
    image = _small(index, region, _HIT_PX)
    if image is None:
        return {}
    return {region.path: _boxed(image, region.box, region.size_wh[0]), **_close_up_if_tiny(index, region)}


def member_pictures(index: Index, member: Region) -> _Pictures:
    image = _small(index, member, _MEMBER_PX)
    if image is None:
        return {}
    maps = index.saliency(member.item_id)
    dimmed = np.repeat((image.mean(axis=2, keepdims=True) * 0.5).astype(np.uint8), 3, axis=2)
    return {
        member.path: _boxed(image, member.box, member.size_wh[0]),
        **_close_up_if_tiny(index, member),
        "Feature saliency (FS)": data_uri(Drawing(dimmed).heatmap(maps.feature).image),
        "Object saliency (OS)": data_uri(Drawing(dimmed).heatmap(maps.object).image),
    }


def _close_up(index: Index, region: Region) -> _Pictures:
    """A square around the region's box."""
    x1, y1, x2, y2 = region.box
    side_px = 1.1 * max(x2 - x1, y2 - y1, _SMALLEST_CLOSE_UP_PX)
    image = _small(index, region, round(_MEMBER_PX * max(region.size_wh) / side_px))
    if image is None:
        return {}
    square = np.tile([(x1 + x2) / 2, (y1 + y2) / 2], 2) + side_px / 2 * np.array([-1, -1, 1, 1])
    left, top, right, bottom = (square.clip(0) * image.shape[1] / region.size_wh[0]).astype(int)
    return {f"Close-up of {region.path}": data_uri(image[top : bottom + 1, left : right + 1], _MEMBER_PX)}


def _close_up_if_tiny(index: Index, region: Region) -> _Pictures:
    x1, y1, x2, y2 = region.box
    return _close_up(index, region) if max(x2 - x1, y2 - y1) < _TINY * max(region.size_wh) else {}


def _small(index: Index, region: Region, long_side_px: int) -> np.ndarray | None:
    try:
        return shrunk(index.picture(region.item_id, at_least_px=long_side_px), long_side_px)
    except UnreadableFileError:
        return None


def _boxed(small: np.ndarray, box: Box | None, original_width_px: int) -> str:
    if box is None:
        return data_uri(small)
    height, width = small.shape[:2]
    scaled = np.minimum(np.array(box) * width / original_width_px, [width - 1, height - 1] * 2)
    x1, y1, x2, y2 = scaled.clip(0).astype(int)
    spotlit = small // 3 * 2
    spotlit[y1:y2, x1:x2] = small[y1:y2, x1:x2]
    return data_uri(Drawing(spotlit).boxes(scaled).image)

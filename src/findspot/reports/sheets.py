"""An index's findings as pictures: the contact sheet of a search, and the gallery of what repeats."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from findspot.boxes import Box
from findspot.errors import UnreadableFileError
from findspot.files import PathLike
from findspot.media.drawing import Drawing
from findspot.media.images import load_image
from findspot.progress import Progress, Step, silent
from findspot.reports.pages import data_uri, shrunk, write_page
from findspot.runtime import usable_cores
from findspot.search.index import Index
from findspot.search.results import DiscoveredObject, Example, Hit, Region

MOST_HITS = 2000
MOST_MEMBERS = 60
_OBJECTS_PER_PAGE = 50
_HIT_PX = 420
_MEMBER_PX = 220
_SMALLEST_CLOSE_UP_PX = 32
_TINY = 0.1

_Pictures = dict[str, str]
"""Sources of ``img`` elements by their description. Empty when the original is out of reach."""


def write_contact_sheet(
    path: PathLike, index: Index, hits: Sequence[Hit], query: Sequence[Example] | DiscoveredObject
) -> None:
    """One HTML file that shows what was looked for, and the first ``MOST_HITS`` hits with their boxes."""
    if isinstance(query, DiscoveredObject):
        subject = query.name or f"object {query.id}"
        examples = [region_pictures(index, query.members[0])]
    else:
        files = [Path(e.image).name for e in query if isinstance(e.image, str | os.PathLike)]
        subject = ", ".join(dict.fromkeys(files)) or "an example"
        examples = [example_pictures(index, example) for example in query]
    shown = hits[:MOST_HITS]
    with ThreadPoolExecutor(usable_cores()) as pool:
        cards = list(zip(shown, pool.map(partial(region_pictures, index), shown), strict=True))
    write_page(path, "hits.html", subject=subject, query=examples, cards=cards, total=len(hits))


def write_gallery(
    folder: PathLike, index: Index, objects: Sequence[DiscoveredObject], *, progress: Progress = silent
) -> Path:
    """Pages that show each object's first ``MOST_MEMBERS`` members with their FS and OS maps.

    Returns:
        The first page, ``index.html`` in ``folder``.
    """
    starts = range(0, max(len(objects), 1), _OBJECTS_PER_PAGE)
    pages = ["index.html", *(f"objects-{start + 1}.html" for start in starts[1:])]
    with ThreadPoolExecutor(usable_cores()) as pool:
        for page, start in zip(pages, starts, strict=True):
            entries = []
            for entry in pool.map(partial(_entry, index), objects[start : start + _OBJECTS_PER_PAGE]):
                entries.append(entry)
                progress(Step("Drawing the gallery", start + len(entries), len(objects)))
            counts = {"total": len(objects), "item_count": len(index)}
            write_page(Path(folder, page), "gallery.html", entries=entries, page=page, pages=pages, **counts)
    return Path(folder, pages[0])


def _entry(index: Index, found: DiscoveredObject) -> tuple[DiscoveredObject, _Pictures, list[object]]:
    cards = [(member, member_pictures(index, member)) for member in found.members[:MOST_MEMBERS]]
    return found, _close_up(index, found.members[0]), list(cards)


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

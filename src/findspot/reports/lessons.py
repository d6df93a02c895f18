"""The sheet of a lesson: what was taken as the object, so that a person can see whether it was the right thing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from findspot.files import PathLike
from findspot.labels.dataset import Sample
from findspot.media.drawing import Colour, Drawing, colour
from findspot.media.images import load_image, shrunk
from findspot.media.stills import spread
from findspot.reports.pages import data_uri, write_page

if TYPE_CHECKING:
    from findspot.teaching.teach import Taught

MOST_MATCHES, MOST_DOUBTS, MOST_FRAMES = 300, 60, 12
_CROP_PX, _FRAME_PX = 128, 1280
_CONTEXT = 1.35
_DOUBTFUL, _REJECTED = colour(1), colour(7)


def write_lesson(path: PathLike, taught: Taught) -> None:
    """One HTML file with the examples, an even choice of the labels and doubtful regions, and some whole frames."""
    load = lru_cache(maxsize=1)(load_image)
    doubts = [(sample.path, box) for sample in taught.samples for box in sample.ignore]
    shown = [sample for sample in taught.samples if sample.classes]
    pens = {name: colour(number + (number > 0)) for number, name in enumerate(taught.classes)}

    def crops(boxes: Sequence[tuple[Path, np.ndarray]], most: int, pen: Colour) -> list[tuple[str, str]]:
        chosen = sorted(spread(boxes)[:most], key=lambda pair: pair[0])  # So that each picture is read once.
        return [(file.name, _crop(load(file), box, pen)) for file, box in chosen]

    def section(name: str) -> dict[str, Any]:
        matches = [(sample.path, box) for sample in taught.samples for box in sample.boxes[name]]
        given = taught.examples[name]
        return {
            "name": name,
            "examples": [("An example", _crop(m.load(), m.box, pens[name])) for m in given if m.is_object],
            "rejected": [("Rejected", _crop(m.load(), m.box, _REJECTED)) for m in given if not m.is_object],
            "matches": crops(matches, max(MOST_MATCHES // len(pens), MOST_DOUBTS), pens[name]),
            "count": len(matches),
        }

    write_page(
        path,
        "lesson.html",
        taught=taught,
        classes=list(map(section, taught.classes)),
        doubts=crops(doubts, MOST_DOUBTS, _DOUBTFUL),
        doubt_count=len(doubts),
        picture_count=len(shown),
        frames=[(sample, _whole(sample, pens)) for sample in spread(shown)[:MOST_FRAMES]],
    )


def _crop(image: np.ndarray, box: np.ndarray, pen: Colour) -> str:
    """A square around ``box``, with the box drawn."""
    side = _CONTEXT * float((box[2:] - box[:2]).max())
    corner = np.rint((box[:2] + box[2:] - side) / 2)
    square = Image.fromarray(image).crop((*corner.tolist(), *(corner + np.ceil(side)).tolist()))
    pixels = np.asarray(square.resize((_CROP_PX, _CROP_PX)))
    return data_uri(
        Drawing(pixels).boxes((box - np.tile(corner, 2)) * _CROP_PX / square.width, colour=pen).image
    )


def _whole(sample: Sample, pens: dict[str, Colour]) -> str:
    small = shrunk(load_image(sample.path, at_least_px=_FRAME_PX), _FRAME_PX)
    scale = small.shape[1] / sample.size_wh[0]
    drawing = Drawing(small).boxes(sample.ignore * scale, colour=_DOUBTFUL)
    for name, pen in pens.items():
        drawing = drawing.boxes(sample.boxes[name] * scale, colour=pen)
    return data_uri(drawing.image)

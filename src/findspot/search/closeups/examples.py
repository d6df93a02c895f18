"""The examples that are too small for the index to see, and the search for one in a single original."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from findspot.media.stills import Still
from findspot.search.closeups.template import Template
from findspot.search.cropping import crop
from findspot.search.results import Evidence, Example
from findspot.search.settings import IndexSettings
from findspot.search.verification.encoder import Encoder
from findspot.search.verification.geometry import correspond, has_shape, points_within
from findspot.spotting.following.correlation import CentredBox

VISIBLE_PX, CLEAR_PX = 32, 56
"""Long sides as the backbone sees a picture. Under the first an object has no part; under the second, a loose box."""
_LARGEST_CUTTING_PX = 96
"""An example that is a whole picture this small was cut from a larger one."""
_MARGIN = 0.1
"""Around the box, so that an object of one colour has an outline."""
_LARGEST_SHARE = 1 / 9
_LEAST_LIKENESS = 0.5
_LEAST_TELLING_PX, _SAME_PIXELS = 14, 0.97
"""One speck is much like another, so a smaller one is only sure as the very same pixels."""


def is_under(
    seen_px: int, side_px: float, picture_px: np.ndarray | float, settings: IndexSettings
) -> np.ndarray:
    """Whether an object of that long side, in pictures of those, is under ``seen_px`` to the backbone."""
    return np.less(side_px * settings.long_side_px, seen_px * picture_px)


def side_if_under(seen_px: int, example: Example, settings: IndexSettings) -> float:
    """An example's long side if it is under ``seen_px`` even in its own picture; else infinity."""
    if not isinstance(example.image, np.ndarray):
        return np.inf
    side_px, picture_px = max(crop(example.image, example.box).shape[:2]), max(example.image.shape[:2])
    is_cutting = side_px == picture_px <= _LARGEST_CUTTING_PX
    return side_px if is_cutting or is_under(seen_px, side_px, picture_px, settings) else np.inf


def can_be_followed(example: Example) -> bool:
    """Whether an example is a box that has some shape, and enough ground around it to be told from."""
    if example.box is None or not isinstance(example.image, np.ndarray):
        return False
    pixels = crop(example.image, _with_margin(np.array(example.box)).tolist())
    return pixels.size <= _LARGEST_SHARE * example.image.size and has_shape(pixels)


def _with_margin(box: np.ndarray) -> np.ndarray:
    margins = np.maximum(_MARGIN * (box[2:] - box[:2]), 2)
    return box + np.r_[-margins, margins]


class ExampleSighting(NamedTuple):
    """The place in a picture that is most like an example, and how well the two align, in 0..1."""

    place: CentredBox
    alignment: float
    evidence: Evidence
    can_be_sure: bool = True


class SmallExample:
    """An example with pixels, which is number ``number`` of its search. Safe across threads."""

    def __init__(self, example: Example, number: int, encoder: Encoder) -> None:
        assert isinstance(example.image, np.ndarray)
        self.image, self.number, self._encoder = example.image, number, encoder
        height, width = self.image.shape[:2]
        box = np.array(example.box or (0, 0, width, height), float)
        wide = _with_margin(box).round().clip(0, [width, height] * 2)
        self.pixels = crop(self.image, wide.tolist())
        self._inner = (box.reshape(2, 2) - wide[:2]) / (wide[2:] - wide[:2])
        self._template = Template(self.pixels)

    @property
    def has_shape(self) -> bool:
        """False if it is blank or noise, which would be found everywhere."""
        return has_shape(self.pixels)

    def sighting(self, image: np.ndarray) -> ExampleSighting | None:
        """Its own pixels propose one place, and the backbone's matched points judge it."""
        found, likeness = self._template.best_place(image)
        if likeness < _LEAST_LIKENESS:
            return None
        seen = self._encoder.hit_features(crop(image, found.box.clip(0).tolist()))
        match, inner = correspond(self._encoder.features(self.pixels), seen), self._inner.ravel()
        place = CentredBox.of((found.box[:2] + self._inner * (found.box[2:] - found.box[:2])).ravel())
        evidence = Evidence(example=self.number, points=points_within(match.points, inner, inner))
        is_telling = abs(place.size) >= 2**0.5 * _LEAST_TELLING_PX or likeness >= _SAME_PIXELS
        return ExampleSighting(place, match.alignment, evidence, is_telling and seen.has_shape)


def best_sighting(examples: Sequence[SmallExample], still: Still) -> ExampleSighting | None:
    """Of any of the examples, in an original."""
    image = still.load()
    sightings = filter(None, (example.sighting(image) for example in examples))
    return max(sightings, key=lambda one: one.alignment, default=None)

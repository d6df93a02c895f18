"""Whether what is in a box moves over the ground, which shows that it is an object even if no detector says so."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from findspot.spotting.following.camera import LEAST_PEAK, TILE, CameraMotion, shifts_between, whitened
from findspot.spotting.following.correlation import CentredBox, cut_patch

_SIDES = 8
"""The side of the ground that is compared, over the box's."""
_PERIOD_S, _OLDEST_S = 1.0, 3.0
_LEAST_SIDES, _MOST_SIDES = 0.75, 3.0
"""The distances covered, in box sides, between which a movement is judged."""
_MARGIN_SIDES = 2.0
"""Nearer than this to the picture's edge there is too little ground to align."""
_PARALLAX_RAD = 0.6
_BY_CAMERA = 0.5
"""The share of a movement over the ground close by that must also show against the whole picture."""
_LOOK_SAMPLES = 6
_PLAIN_CHANGE = 3.0
"""How many times the usual change of the ground an arrival must be."""
_STEPS = np.arange(TILE) + 0.5 - TILE / 2
_FROM_MIDDLE = _STEPS + 1j * _STEPS[:, None]


@dataclass
class _Earlier:
    """The surroundings of the box in an earlier frame.

    Attributes:
        start: The ground on which the box then stood, in the latest frame.
        origin: Its pixel then.
        by_camera: Where the whole picture's motion alone would put ``start``.
        doubt_px: How far ``start`` may be off.
    """

    time_s: float
    surroundings: np.ndarray
    start: CentredBox
    origin: complex
    by_camera: complex
    doubt_px: float = 0.0

    @classmethod
    def of(cls, image: np.ndarray, place: CentredBox, time_s: float) -> _Earlier:
        return cls(time_s, _surroundings(image, place), place, place.xy, place.xy)


class Movement:
    """Compares a box and the ground around it with the last few seconds'."""

    def __init__(self) -> None:
        self._earlier: list[_Earlier] = []

    def follow_ground(self, camera: CameraMotion | None) -> None:
        """Call for every frame, with None where the camera's motion is unknown."""
        for one in self._earlier:
            moved = one.start.moved(camera or CameraMotion())
            # A treetop stands still too, yet may move twice as far as the picture does.
            one.doubt_px += abs(moved.xy - one.start.xy) if camera else np.inf
            one.start, one.by_camera = moved, (camera or CameraMotion()).moved(one.by_camera)

    def seen(self, image: np.ndarray, place: CentredBox, time_s: float) -> float:
        """How plainly what is at ``place`` has come there over the ground: 0 if it stands, over 1 if it moved."""
        self._earlier = [one for one in self._earlier if 0 <= time_s - one.time_s <= _OLDEST_S]
        for one in self._earlier:
            _align(one, image, place.xy)
        moved = self.evidence(image, place.xy)
        if not self._earlier or time_s - self._earlier[-1].time_s >= _PERIOD_S:
            self._earlier.append(_Earlier.of(image, place, time_s))
        return moved

    def evidence(self, image: np.ndarray, xy: complex) -> float:
        """What ``seen`` gives, for a mere guess at the place. Nothing is aligned or remembered."""
        return max((_evidence(one, image, xy) for one in self._earlier), default=0)


class Backdrop:
    """The ground around ``place`` as it was in one frame, to tell what has arrived there since."""

    def __init__(self, image: np.ndarray, place: CentredBox, time_s: float) -> None:
        self._then = _Earlier.of(image, place, time_s)

    @property
    def place(self) -> CentredBox:
        """Where that ground is in the latest frame."""
        return self._then.start

    def follow_ground(self, camera: CameraMotion | None, image: np.ndarray) -> None:
        """Call for every later frame."""
        self._then.start = self.place.moved(camera or CameraMotion())
        _align(self._then, image, self.place.xy)

    def most_changed(self, image: np.ndarray) -> complex | None:
        """The point nearby whose colours are newest, if they are plainly newer than the rest."""
        now = _surroundings(image, self.place).astype(np.float32)
        # What stands above the ground shifts a little against it, so a colour is also sought a sample away.
        then = np.pad(self._then.surroundings, ((1, 1), (1, 1), (0, 0)), "edge")
        distances = np.linalg.norm(now[..., None, None] - sliding_window_view(then, (3, 3), (0, 1)), axis=2)
        changes = sliding_window_view(np.pad(distances.min(axis=(2, 3)), 1), (3, 3)).mean(axis=(2, 3))
        sides = _FROM_MIDDLE * _SIDES / TILE
        at = (changes * (np.abs(sides) <= _MOST_SIDES)).argmax()
        if changes.flat[at] < _PLAIN_CHANGE * (np.median(changes) + 1):
            return None
        return self.place.xy + complex(sides.flat[at]) * self.place.side_px


def _surroundings(image: np.ndarray, place: CentredBox) -> np.ndarray:
    return cut_patch(image, place.xy, _SIDES * place.side_px * (1 + 1j), TILE)


def _align(earlier: _Earlier, image: np.ndarray, xy: complex) -> None:
    """Correct the start by the ground close by, which in a deep scene moves unlike the whole picture."""
    start, samples_per_side = earlier.start, TILE / _SIDES
    step_px = start.side_px / samples_per_side
    tiles = np.stack([earlier.surroundings, _surroundings(image, start)]).mean(axis=3, dtype=np.float32)
    from_object = np.abs(_FROM_MIDDLE - np.array([0, (xy - start.xy) / step_px])[:, None, None])
    before, after = whitened(tiles, np.clip(from_object / samples_per_side - 0.7, 0, 1))
    (shift,), (height,) = shifts_between(before[None], after[None])
    if height >= LEAST_PEAK:
        earlier.start, earlier.doubt_px = replace(start, xy=start.xy + complex(shift) * step_px), 0


def _evidence(earlier: _Earlier, image: np.ndarray, xy: complex) -> float:
    """The lesser change of the place left and the place entered, over the change of the object itself.

    A filter that slides along a kerb changes neither place.
    """
    start, step = earlier.start, xy - earlier.start.xy
    if not _LEAST_SIDES * start.side_px + earlier.doubt_px <= abs(step) <= _MOST_SIDES * start.side_px:
        return 0
    # Something large that drives past is taken for the ground, and then it is a post beside it that seems to move.
    if abs(xy - earlier.by_camera) < _BY_CAMERA * abs(step):
        return 0
    places, margin_px = (
        np.array([earlier.origin, start.xy, xy]).view(float).reshape(-1, 2),
        _MARGIN_SIDES * start.side_px,
    )
    if np.minimum(places, image.shape[1::-1] - places).min() < margin_px:
        return 0
    # A treetop is nearer than the ground behind it, so it runs ahead of that ground as the camera passes.
    travel = start.xy - earlier.origin
    if abs(step) < abs(travel) and abs(np.angle(step / travel)) < _PARALLAX_RAD:
        return 0
    zoom, middle = TILE / (_SIDES * start.side_px), TILE / 2 * (1 + 1j)
    was, entered = (
        cut_patch(earlier.surroundings, middle + at * zoom, start.size * zoom, _LOOK_SAMPLES)
        for at in (0, step)
    )
    left, now = (cut_patch(image, at, start.size, _LOOK_SAMPLES) for at in (start.xy, xy))
    own, *changes = (
        np.linalg.norm(a.astype(float) - b) for a, b in ((was, now), (was, left), (entered, now))
    )
    return float(min(changes) / (own + 1))

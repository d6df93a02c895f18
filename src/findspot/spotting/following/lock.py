"""Choosing the one object to follow, and confirming it before any signal is given."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from findspot.detections import Detections
from findspot.errors import FindspotError
from findspot.spotting.following.picking import Pick
from findspot.spotting.following.target import CONFIRMING_FRAMES, Target
from findspot.spotting.results import Result

_CONFIRMING_S = 0.3
_SCORE_SHARE = 0.8
"""Without a point, an object that scores under this share of the best is not chosen."""


@dataclass(frozen=True)
class _Streak:
    """A track's sightings since it was last missed twice in a row."""

    first_s: float
    hits: int = 0
    total_score: float = 0.0
    missed: bool = False


class Lock:
    """One object of a class: the one at the point ``at``, or else the confirmed one nearest the framing point.

    Attributes:
        track: The track that the target had last; None before there is one.
    """

    def __init__(self, class_name: str, framing: tuple[float, float], at: tuple[float, float] | None) -> None:
        self._class_name, self._framing = class_name, framing
        self._streaks: dict[int, _Streak] = {}
        self.release(at)

    def release(self, at: tuple[float, float] | None) -> None:
        """Let go, and choose again."""
        if at is not None and not (len(at) == 2 and all(0 <= value < np.inf for value in at)):
            raise FindspotError(f"the point to lock at is an x and a y in pixels, not {at}")
        self._at = None if at is None else complex(*at)
        self._pick: Pick | None = None
        self._target: Target | None = None
        self.track: int | None = None

    def update(
        self, result: Result, objects: Detections, image: np.ndarray, time_s: float
    ) -> np.ndarray | None:
        """The target's x, y in the next frame; None while it is not confirmed or not seen."""
        assert objects.tracks is not None
        members = objects[objects.classes == self._class_name]
        self._count(members, time_s)
        if self._target:
            if not self._target.update(result, objects, image, time_s):
                return None
        elif self._at is not None:
            class_id = objects.names.index(self._class_name)
            self._pick = self._pick or Pick(image, _in_pixels(self._at, image), class_id, time_s)
            self._target = self._pick.update(result, objects, image, time_s)
        elif (row := self._confirmed(members, image, time_s)) is not None:
            self._target = Target.of(image, members[row], time_s)
            self._target.update(result, objects, image, time_s)
        if not self._target:
            return None
        self.track = self._target.track or None
        return np.array([self._target.xy.real, self._target.xy.imag])

    def _count(self, members: Detections, time_s: float) -> None:
        assert members.tracks is not None
        before = self._streaks
        self._streaks = {
            track: _Streak(it.first_s, it.hits, it.total_score, True)
            for track, it in before.items()
            if not it.missed
        }
        for track, score in zip(members.tracks.tolist(), members.scores.tolist(), strict=True):
            if track:
                it = before.get(track) or _Streak(time_s)
                self._streaks[track] = _Streak(it.first_s, it.hits + 1, it.total_score + score)

    def _confirmed(self, members: Detections, image: np.ndarray, time_s: float) -> int | None:
        """The row nearest the framing point, among the objects that have lasted and score well."""
        assert members.tracks is not None
        scores = np.zeros(len(members))
        for row, it in enumerate(map(self._streaks.get, members.tracks.tolist())):
            if it and it.hits >= CONFIRMING_FRAMES and time_s - it.first_s >= _CONFIRMING_S - 1e-6:
                scores[row] = it.total_score / it.hits
        if not scores.any():
            return None
        rows = np.flatnonzero(scores >= _SCORE_SHARE * scores.max())
        aim = np.multiply(image.shape[1::-1], self._framing)
        return int(rows[np.hypot(*(members.xy[rows] - aim).T).argmin()])


def _in_pixels(at: complex, image: np.ndarray) -> complex:
    (height, width), x, y = image.shape[:2], at.real, at.imag
    if x > width or y > height:
        raise FindspotError(f"the point {x:g},{y:g} is outside the picture of {width} x {height}")
    return complex(x * width, y * height) if max(x, y) < 1 else at

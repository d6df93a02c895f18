"""From a user's point to a confirmed target."""

from __future__ import annotations

import logging
from dataclasses import dataclass

import numpy as np

from findspot.boxes import areas, iou
from findspot.detections import Detections
from findspot.spotting.following.appearance import standing_out
from findspot.spotting.following.camera import CameraMotion
from findspot.spotting.following.correlation import CentredBox
from findspot.spotting.following.movement import Backdrop
from findspot.spotting.following.target import CONFIRMING_FRAMES, WARM, Target
from findspot.spotting.results import Result

logger = logging.getLogger(__name__)

_PATIENCE_S = 5.0
"""After this, whatever is at the point has little to do with what the user saw there."""
_NEAR_SIDES, _NEAR_S = 1.0, 0.5
"""How far outside a box the point may be, in the box's sides, and for how long."""
_ON_SPOT = 0.15
"""Later, the box must have this IoU with what stood out at the point: the rest has only arrived there."""
_PLAINLY_MOVING = 1.5
"""The evidence of movement that confirms a target. Less is enough to keep one."""
_BOLD, _FAINT = 0.06, 0.04
"""A detector scores any speck low. For one of this contrast, this share of the class's threshold is a glimpse."""
_SPECK_PX = 10
_EMERGING_S = (1.0, 2.0)
"""When to look for something that has come out from behind what is at the point."""


@dataclass
class _Spot:
    """Something that stands out at the point, which lies ``offset`` from its centre."""

    target: Target
    offset: complex
    movements: int = 0
    glimpses: int = 0


class _Emerging:
    """Spots that turn up beside a point. An object that was half hidden there gave a spot of what hid it.

    Args:
        place: Around the point, and as large as what stands out there.
    """

    def __init__(self, image: np.ndarray, place: CentredBox, class_id: int, time_s: float) -> None:
        self._backdrop, self._class_id, self._picked_s = Backdrop(image, place, time_s), class_id, time_s
        self._due_s = [time_s + wait_s for wait_s in _EMERGING_S]
        # Each spot, with the time at which it turned up and its offset from the point then.
        self._spots: list[tuple[_Spot, float, complex]] = []

    def update(self, result: Result, objects: Detections, image: np.ndarray, time_s: float) -> list[_Spot]:
        """Those whose way over the ground, traced back, was at the point when it was picked."""
        if time_s != self._picked_s:
            self._backdrop.follow_ground(result.camera_motion, image)
        ground = self._backdrop.place
        if self._due_s and time_s >= self._due_s[0] - 1e-6:
            del self._due_s[0]
            if (point := self._backdrop.most_changed(image)) is not None:
                spots = _spots_at(image, point, self._class_id, time_s)
                self._spots += [(spot, time_s, spot.target.place.xy - ground.xy) for spot in spots]
        traced = []
        for spot, first_s, first in self._spots:
            if spot.target.update(result, objects[:0], image, time_s) and time_s > first_s:
                velocity = (spot.target.place.xy - ground.xy - first) / (time_s - first_s)
                if abs(first - velocity * (first_s - self._picked_s)) <= ground.side_px:
                    traced.append(spot)
        return traced


class Pick:
    """What is at ``point`` in a frame: a detection of the class, or else a spot that is glimpsed or moves."""

    def __init__(self, image: np.ndarray, point: complex, class_id: int, time_s: float) -> None:
        self._point, self._class_id, self._picked_s = point, class_id, time_s
        self._given, self._is_open = point, True
        self._others: set[int] = set()
        self._detected: Target | None = None
        self._sightings = 0
        self._spots = _spots_at(image, point, class_id, time_s)
        self._emerging: _Emerging | None = None
        if self._spots:
            side_px = max(self._spots[-1].target.place.side_px, _SPECK_PX)
            self._emerging = _Emerging(image, CentredBox(point, side_px * (1 + 1j)), class_id, time_s)

    def update(self, result: Result, objects: Detections, image: np.ndarray, time_s: float) -> Target | None:
        """The target, in the frame that confirms it. Start with the frame of the point."""
        if self._is_open and time_s - self._picked_s > _PATIENCE_S:
            self._is_open = False
            logger.warning("nothing to lock on was found at %.0f,%.0f", self._given.real, self._given.imag)
        if not self._is_open:
            return None
        assert objects.tracks is not None
        free = ~np.isin(objects.tracks, list(self._others))
        spots = [spot for spot in self._spots if spot.target.update(result, objects[:0], image, time_s)]
        emerged = self._emerging.update(result, objects, image, time_s) if self._emerging else []
        before = self._detected.place.xy if self._detected else 0
        if self._detected and self._detected.update(result, objects[free], image, time_s):
            self._point += self._detected.place.xy - before
            self._sightings += self._detected.detection is not None
        elif time_s != self._picked_s:
            self._detected, self._sightings = None, 0
            on_ground = (result.camera_motion or CameraMotion()).moved(self._point)
            self._point = spots[0].target.place.xy + spots[0].offset if spots else on_ground
        self._take_detection(result, objects, free, spots, image, time_s)
        if self._detected:
            return self._detected if self._sightings >= CONFIRMING_FRAMES else None
        # A passer-by can drag a spot along.
        passing = objects.boxes[~free]
        spots, emerged = (
            [spot for spot in some if not (iou(passing, spot.target.place.box[None]) > 0).any()]
            for some in (spots, emerged)
        )
        return _glimpsed(spots) or _moving(spots) or _moving(emerged)

    def _take_detection(
        self,
        result: Result,
        objects: Detections,
        free: np.ndarray,
        spots: list[_Spot],
        image: np.ndarray,
        time_s: float,
    ) -> None:
        """Start confirming the detection at the point. One that was ever seen away from it is a passer-by."""
        assert objects.tracks is not None
        xy = self._point.real, self._point.imag
        gaps = np.maximum(np.maximum(objects.boxes[:, :2] - xy, xy - objects.boxes[:, 2:]), 0)
        outside_px, off_px = np.hypot(*gaps.T), np.hypot(*(objects.xy - xy).T)
        near = outside_px <= _NEAR_SIDES * np.sqrt(areas(objects.boxes))
        self._others |= set(objects.tracks[~near].tolist()) - {0}
        if time_s - self._picked_s > _NEAR_S:
            held = np.reshape([spot.target.place.box for spot in spots], (-1, 4))
            near &= (iou(objects.boxes, held) >= _ON_SPOT).any(axis=1)
        rows = np.flatnonzero(near & free & (objects.class_ids == self._class_id))
        if not len(rows):
            return
        row = int(rows[(outside_px + 0.1 * off_px)[rows].argmin()])
        # A box that is better centred on the point replaces one that took in a shadow or a neighbour.
        if not self._detected or off_px[row] < 0.8 * abs(self._detected.place.xy - self._point) - 2:
            self._detected, self._sightings = Target.of(image, objects[row], time_s), max(self._sightings, 1)
            self._detected.update(result, objects, image, time_s)


def _spots_at(image: np.ndarray, point: complex, class_id: int, time_s: float) -> list[_Spot]:
    spots = []
    for place, contrast in standing_out(image, point):
        is_bold_speck = contrast >= _BOLD and place.side_px <= _SPECK_PX
        target = Target(image, place, class_id, time_s, warm=_FAINT if is_bold_speck else WARM)
        spots.append(_Spot(target, point - place.xy))
    return spots


def _glimpsed(spots: list[_Spot]) -> Target | None:
    """The smallest spot at which the detector keeps responding. With a point to back it, that needs no detection."""
    for spot in spots:
        spot.glimpses += spot.target.is_warm
    return next((spot.target for spot in spots if spot.glimpses >= CONFIRMING_FRAMES), None)


def _moving(spots: list[_Spot]) -> Target | None:
    """Once one of the spots is seen to move, the largest that has kept up with it, which is the hardest to lose."""
    for spot in spots:
        spot.movements += spot.target.movement >= _PLAINLY_MOVING
    mover = next((spot for spot in spots if spot.movements >= CONFIRMING_FRAMES), None)
    if mover is None:
        return None
    point, reach_px = mover.target.place.xy + mover.offset, 0.4 * mover.target.place.side_px
    return [one.target for one in spots if abs(one.target.place.xy + one.offset - point) <= reach_px][-1]

"""What tells a locked target from every other object: its looks so far, and who was seen beside it."""

from __future__ import annotations

from collections import Counter, deque

import numpy as np

from findspot.boxes import areas, intersections
from findspot.detections import Detections
from findspot.spotting.following.appearance import band_colours, colour_distance
from findspot.spotting.following.correlation import CentredBox, Colours
from findspot.spotting.following.tracking import MEMORY_S, SAME_LOOK

_REMEMBERED_LOOKS, _LOOK_PERIOD_S = 60, 0.5
_RECOGNISED = 0.5
"""The share of its usual colour contrast that a box must have to pass for the target."""
_MOST_COMPARED = 16
PASSING_FRAMES = 3
"""In how many frames a box must look like the target to be taken for it, or to count as a lookalike."""


class Identity:
    """Learned only where the detector found the target, so that it does not drift with a filter.

    Attributes:
        class_ids: What the detector has called it. A van may be a car in one frame and a truck in the next.
        has_lookalikes: Whether an object that would pass for it has been seen beside it.
    """

    def __init__(self, image: np.ndarray, place: CentredBox, class_id: int, time_s: float) -> None:
        self.class_ids, self.has_lookalikes = {class_id}, False
        self._looks = deque(band_colours(image, place.box[None]), _REMEMBERED_LOOKS)
        self._resembled: Counter[int] = Counter()
        self._colours, self._learned_s = Colours(image, place), time_s
        # When each track that is known not to be the target was last seen.
        self._others: dict[int, float] = {}

    def learn(self, image: np.ndarray, place: CentredBox, class_id: int, time_s: float) -> None:
        """Note a detection of the target."""
        self.class_ids.add(class_id)
        if time_s - self._learned_s >= _LOOK_PERIOD_S:
            self._learned_s = time_s
            self._looks.extend(band_colours(image, place.box[None]))
            self._colours.learn(image, place, 1 / len(self._looks))

    def unlike(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Each box's colour distance from the nearest of the target's looks."""
        return colour_distance(band_colours(image, boxes)[:, None], np.array(self._looks)).min(axis=1)

    def recognised(
        self, image: np.ndarray, objects: Detections, among: np.ndarray, place: CentredBox
    ) -> list[int]:
        """The rows of the mask ``among`` that have the target's class and colours, and about the size of ``place``."""
        sizes = np.sqrt(areas(objects.boxes)) / place.side_px
        rows = np.flatnonzero(
            among & np.isin(objects.class_ids, list(self.class_ids)) & (sizes > 0.5) & (sizes < 2.2)
        )
        rows = rows[np.argsort(np.abs(objects.xy[rows] @ [1, 1j] - place.xy))[:_MOST_COMPARED]]
        rows = rows[self.unlike(image, objects.boxes[rows]) < SAME_LOOK]
        return [
            row
            for row in rows.tolist()
            if self._colours.presence(image, CentredBox.of(objects.boxes[row])) >= _RECOGNISED
        ]

    def others(self, tracks: np.ndarray, time_s: float) -> np.ndarray:
        """Which of a frame's tracks are known not to be the target. One that was long unseen is doubted again."""
        self._others = {track: at for track, at in self._others.items() if abs(time_s - at) <= MEMORY_S}
        known = np.isin(tracks, list(self._others))
        self._others |= dict.fromkeys(tracks[known].tolist(), time_s)
        return known

    def rivals(self, tracks: np.ndarray) -> np.ndarray:
        """Which tracks a filter could mistake for the target, if they are known to be others."""
        return self.has_lookalikes | np.isin(tracks, list(self._resembled))

    def note_bystanders(
        self, image: np.ndarray, objects: Detections, place: CentredBox, track: int, time_s: float
    ) -> None:
        """Whatever is seen clear of the target is not it. Boxes that touch it may be parts of it."""
        assert objects.tracks is not None
        clear = intersections(objects.boxes, CentredBox(place.xy, 1.5 * place.size).box[None])[:, 0] == 0
        beside = clear & (objects.tracks > 0) & (objects.tracks != track)
        self._others |= dict.fromkeys(objects.tracks[beside].tolist(), time_s)
        self._others.pop(track, None)
        if beside.any() and not self.has_lookalikes:
            self._resembled.update(objects.tracks[self.recognised(image, objects, beside, place)].tolist())
            self.has_lookalikes = max(self._resembled.values(), default=0) >= PASSING_FRAMES

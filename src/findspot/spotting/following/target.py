"""One chosen object, kept through missed detections and found again after it was hidden."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from findspot.boxes import areas, intersections, iou
from findspot.detections import Detection, Detections
from findspot.spotting.following.camera import CameraMotion
from findspot.spotting.following.correlation import LEAST_RESPONSE, CentredBox, CorrelationFilter
from findspot.spotting.following.identity import PASSING_FRAMES, Identity
from findspot.spotting.following.movement import Movement
from findspot.spotting.following.tracking import OTHER_LOOK, RECENT_S
from findspot.spotting.results import Result

CONFIRMING_FRAMES = 3
_HOLDING, _RETURNING = 0.45, 0.7
"""The likeness at which the filter alone keeps the target, and at which it takes up a lost one that is not moving."""
_UNCONFIRMED_S = 3.0
"""A filter can slide onto the ground unnoticed, so it is believed only this long without a detection or a movement."""
WARM = 0.5
"""The share of a class's threshold from which the heatmap counts as a detection there."""
_MOVING = 1.1
"""The evidence from which a movement counts as one."""
_OVERLAP, _SAME_BOX = 0.25, 0.5
"""The IoU with the filter's box from which a detection is of the target, and from which it is of all of it."""
_MOST_DISAGREEMENTS = 5
"""After this many detections in a row that fit the filter's box badly, it is the box that is wrong."""
_SIDES_PER_S = 2.0
"""How fast the search for a lost target widens: a running person's pace, in box sides."""
_AMONG_LOOKALIKES_S = 3.0
_ZOOM_STEP = 1.04
_PACES = (0.6, 1.0, 1.4)
"""The shares of its usual velocity at which a moving target may have gone on unseen."""
_SAME_GUESS = 0.3
"""Places this few sides apart need only one search."""


class Target:
    """Follows one object, by its detections where they agree with a correlation filter.

    Args:
        warm: Stands in for ``WARM`` until its first detection.

    Attributes:
        place: Its smoothed box, or while it is hidden the box where it was last seen, moved with the camera.
        xy: Its centre in the latest frame in which it was found.
        track: The track that it had last, or 0.
        detection: Its row in the latest frame's objects, if the detector found it there.
        is_warm: Whether the detector responded there in the latest frame, if only faintly.
        movement: With no detection in the latest frame, the evidence of ``Movement`` that it moves; otherwise 0.
    """

    def __init__(
        self,
        image: np.ndarray,
        place: CentredBox,
        class_id: int,
        time_s: float,
        track: int = 0,
        warm: float = WARM,
    ) -> None:
        self.place, self.xy, self.track = place, place.xy, track
        self.detection: int | None = None
        self.is_warm, self._warm = False, warm
        self.movement = 0.0
        self._filter, self._movement = CorrelationFilter(image, place), Movement()
        self._identity = Identity(image, place, class_id, time_s)
        self._seen_s = self._confirmed_s = time_s
        self._confirmed_at = place.xy  # The ground on which it then stood, in the latest frame.
        self._seen_at, self._width = self.place.xy, image.shape[1]
        self._ground_velocity = self._picture_velocity = 0j
        self._by_movement = False  # Whether a movement vouched for it since the detector last did.
        self._cruise = (
            0j  # Its velocity while it was vouched for, which getting stuck on an occluder cannot spoil.
        )
        self._misses = self._returning = self._disagreements = self._steps = 0

    @classmethod
    def of(cls, image: np.ndarray, found: Detection, time_s: float) -> Target:
        """Start from a detection."""
        return cls(image, CentredBox.of(found.box), found.class_id, time_s, found.track or 0)

    def update(self, result: Result, objects: Detections, image: np.ndarray, time_s: float) -> bool:
        """Look for it in the next frame, whose ``objects`` have tracks. Returns whether it was found."""
        assert objects.tracks is not None
        if time_s != self._seen_s:
            camera = result.camera_motion or CameraMotion(image.shape[1] / self._width)
            self.place, self._confirmed_at = self.place.moved(camera), camera.moved(self._confirmed_at)
            self._movement.follow_ground(result.camera_motion)
            self._ground_velocity *= camera.turn
        self._width = image.shape[1]
        is_other = self._identity.others(objects.tracks, time_s)
        held = self._held(image, time_s - self._seen_s)
        self.is_warm = bool(held and _is_warm(result, held, self._identity.class_ids, self._warm))
        if self.is_warm:
            self._confirmed_s = time_s
        is_rival = is_other & self._identity.rivals(objects.tracks)
        on_rival = held and (_overlaps(objects, held)[is_rival] >= _SAME_BOX).any()
        if held and time_s - self._confirmed_s > _UNCONFIRMED_S:
            # A filter that has stopped learning cannot have slid, so a close likeness is enough.
            held = held if self._by_movement and self._filter.likeness(image, held) >= _RETURNING else None

        self.detection = self._under(held, image, objects, is_rival) if held else None
        if (
            self.detection is None
            and (row := self._elsewhere(held, image, objects, is_other, time_s)) is not None
        ):
            self.detection, held = row, None
        self.movement = 0.0
        if self.detection is not None:
            place = self._detected(image, objects[self.detection], held, time_s)
        elif held and not on_rival:
            place, self.xy, self.movement = held, held.xy, self._movement.seen(image, held, time_s)
            if self.movement >= _MOVING:
                self._confirmed_s, self._by_movement = time_s, True
        else:
            self._misses += 1
            return False
        self._identity.note_bystanders(image, objects, place, self.track, time_s)
        self._move_to(image, place, time_s)
        return True

    def _held(self, image: np.ndarray, elapsed_s: float) -> CentredBox | None:
        """Where the filter sees the target, if it does."""
        if self._misses and elapsed_s > _UNCONFIRMED_S:
            return None
        guesses = [self.place.xy + self._ground_velocity * min(elapsed_s, RECENT_S)]
        # A camera that follows the target keeps it in place however the ground moves. A hidden one may stop.
        other = self.place.xy if self._misses else self._seen_at + self._picture_velocity * elapsed_s
        if abs(other - guesses[0]) > _SAME_GUESS * self.place.side_px:
            guesses.append(other)
        if self._by_movement and (self._misses or self._seen_s != self._confirmed_s):
            # It may have driven on behind whatever the filter has stuck to.
            ahead = self._cruise * min(self._seen_s + elapsed_s - self._confirmed_s, _UNCONFIRMED_S)
            on_course = (self._confirmed_at + pace * ahead for pace in _PACES)
            guesses += [xy for xy in on_course if abs(xy - guesses[0]) > _SAME_GUESS * self.place.side_px]
        place, response = max(
            (self._filter.locate(image, replace(self.place, xy=xy)) for xy in guesses), key=lambda one: one[1]
        )
        # Without detections nothing else tells its size, so a larger and a smaller one are tried in turn.
        if self.detection is None:
            zoom = _ZOOM_STEP ** (1 if self._steps % 2 else -1)
            zoomed, better = self._filter.locate(image, replace(place, size=place.size * zoom))
            place = zoomed if better > response else place
        height, width = image.shape[:2]
        inside = 0 <= place.xy.real <= width and 0 <= place.xy.imag <= height
        needed = _HOLDING
        if self._misses > 2 and not (
            self._by_movement and self._movement.evidence(image, place.xy) >= _MOVING
        ):
            needed = _RETURNING
        alike = inside and response >= LEAST_RESPONSE and self._filter.likeness(image, place) >= needed
        return place if alike and self._identity.unlike(image, place.box[None])[0] < OTHER_LOOK else None

    def _under(
        self, held: CentredBox, image: np.ndarray, objects: Detections, is_rival: np.ndarray
    ) -> int | None:
        """The row of the detection that goes best with the filter's box."""
        assert objects.tracks is not None
        overlaps = _overlaps(objects, held)
        of_its_class = np.isin(objects.class_ids, list(self._identity.class_ids))
        within = intersections(objects.boxes, held.box[None])[:, 0] >= 0.8 * areas(objects.boxes)
        # Where the detector does not see the target, what it does see there is more likely in front of it.
        renamed = (overlaps >= _SAME_BOX) & (not self._by_movement)
        fits = np.where(of_its_class, within | (overlaps >= _OVERLAP), renamed)
        rows = np.flatnonzero(fits & ~is_rival)
        own = np.equal(objects.tracks, self.track) & (self.track > 0) & (self._misses == 0)
        rows = rows[(own & within)[rows] | (self._identity.unlike(image, objects.boxes[rows]) < OTHER_LOOK)]
        merit = overlaps + 0.1 * of_its_class + 0.1 * own
        return int(rows[merit[rows].argmax()]) if len(rows) else None

    def _elsewhere(
        self,
        held: CentredBox | None,
        image: np.ndarray,
        objects: Detections,
        is_other: np.ndarray,
        time_s: float,
    ) -> int | None:
        """The row of a detection that passes for the target, though the filter has nothing or something else."""
        assert objects.tracks is not None
        elapsed_s = time_s - self._seen_s
        own = np.equal(objects.tracks, self.track) & (self.track > 0) & (elapsed_s <= RECENT_S)
        reach_px = self.place.side_px * (1 + _SIDES_PER_S * (time_s - self._confirmed_s + elapsed_s) / 2)
        # Among lookalikes its look proves little, so it must be about where it was expected.
        if self._identity.has_lookalikes:
            reach_px = min(reach_px, 1.5 * self.place.side_px) if elapsed_s <= _AMONG_LOOKALIKES_S else 0
        path = self.place.xy + self._ground_velocity * np.linspace(0, min(elapsed_s, _AMONG_LOOKALIKES_S), 8)
        near = np.abs((objects.xy @ [1, 1j])[:, None] - path).min(axis=1) < reach_px
        rows = sorted(self._identity.recognised(image, objects, own | (near & ~is_other), self.place))
        if not held and own[rows].any():
            return int(own.argmax())
        # Boxes that overlap are of one object. Two objects that both pass are a reason to take neither.
        alone = bool(rows) and bool(intersections(objects.boxes[rows[:1]], objects.boxes[rows]).all())
        self._returning = self._returning + 1 if alone else max(self._returning - 1, 0)
        return rows[0] if self._returning >= PASSING_FRAMES else None

    def _detected(
        self, image: np.ndarray, found: Detection, held: CentredBox | None, time_s: float
    ) -> CentredBox:
        """Take ``found`` for the target, and return its smoothed box."""
        self.xy, self._confirmed_s, self._returning = complex(*found.xy), time_s, 0
        self._by_movement, self._warm = False, WARM
        self.track, place = found.track or self.track, CentredBox.of(found.box)
        overlap = float(iou(place.box[None], held.box[None])[0, 0]) if held else 1
        self._disagreements = 0 if overlap >= _SAME_BOX else self._disagreements + 1
        if self._disagreements >= _MOST_DISAGREEMENTS:
            # The centre's jump is no movement of the target's.
            jump = place.xy - held.xy if held else 0
            self.place, self._seen_at = replace(self.place, xy=self.place.xy + jump), self._seen_at + jump
            self._filter, self._disagreements = CorrelationFilter(image, place), 0
        elif held:
            # A detector's boxes jitter, and some hold only a part, so they just correct the filter's drift.
            rate = 0.4 * (overlap if place.side_px > held.side_px else overlap**2)
            place = CentredBox(
                held.xy + rate * (place.xy - held.xy), held.size + rate * (place.size - held.size)
            )
            if overlap < _SAME_BOX:
                self.xy = place.xy
                return place
        elif self._misses > 2:  # What the filter learned last may be whatever hid the target.
            self._filter = CorrelationFilter(image, place)
        self._identity.learn(image, place, found.class_id, time_s)
        return place

    def _move_to(self, image: np.ndarray, place: CentredBox, time_s: float) -> None:
        if (elapsed_s := time_s - self._seen_s) > 0:
            self._steps += 1
            gain = max(1 / self._steps, min(0.1 + 3 * elapsed_s, 1))
            self._ground_velocity += gain * ((place.xy - self.place.xy) / elapsed_s - self._ground_velocity)
            self._picture_velocity += gain * ((place.xy - self._seen_at) / elapsed_s - self._picture_velocity)
        self.place, self._seen_at, self._seen_s = place, place.xy, time_s
        self._misses = 0
        if self._confirmed_s == time_s:
            self._confirmed_at = place.xy
        # With no detections to correct it, a filter would learn whatever the target passes behind.
        if self._confirmed_s == time_s or not self._by_movement:
            self._filter.learn(image, place)
            self._cruise += max(1 / (self._steps or 1), 0.15) * (self._ground_velocity - self._cruise)


def _is_warm(result: Result, place: CentredBox, class_ids: set[int], share: float) -> bool:
    """Whether the middle of the box is warm for one of the classes, if not enough for a detection."""
    maps = [
        (heat, info, one)
        for heats, info in zip(result.heatmaps, result.models, strict=True)
        for heat, one in zip(heats, info.classes, strict=True)
    ]
    for heat, info, entry in (maps[index] for index in class_ids):
        cells = (replace(place, size=place.size / 2).box - info.offset_px) / info.stride_px
        x1, y1, x2, y2 = np.rint(cells).astype(int).clip(0)
        if heat[y1 : y2 + 1, x1 : x2 + 1].max(initial=0) >= share * entry.threshold:
            return True
    return False


def _overlaps(objects: Detections, place: CentredBox) -> np.ndarray:
    return iou(objects.boxes, place.box[None])[:, 0]

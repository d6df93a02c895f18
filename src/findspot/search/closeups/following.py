"""Following a sighting through a video: a correlation filter in every frame, checked by the discriminant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from findspot.backbones.backbone import Backbone
from findspot.errors import UnreadableFileError
from findspot.media.frames import Frame
from findspot.media.video import read_video
from findspot.search.closeups.discriminant import CloseUp, CloseUpDiscriminant
from findspot.spotting.following.camera import CameraMotion, Tiles, camera_motion
from findspot.spotting.following.correlation import LEAST_RESPONSE, CentredBox, CorrelationFilter

STEP_S = 0.079
"""The least time between the frames that are followed: every second one at 25 frames/s."""
_CHECK_EVERY_S = 0.299
_HOLDING, _RETURNING, _LEARNING = 0.3, 0.4, 0.45
"""The discriminant's heat at which the object is kept, taken up again when lost, and learned from."""
_LONGEST_ABSENCE_S = 3.0
_UNCHANGED = 0.7
_WIDER = 1.6
_CHUNK_S = 3.0


def track(
    backbone: Backbone, file: Path, first: Frame, place: CentredBox, span_s: tuple[float, float]
) -> np.ndarray:
    """N x 5, in order: the time and box of the object at ``place`` in ``first``, as far as it goes within a span."""
    discriminant, points = CloseUpDiscriminant(backbone, first.image, place), [(first.time_s, place)]
    for frames in (_onward(file, first.time_s, span_s[1]), _backward(file, first.time_s, span_s[0])):
        with suppress(UnreadableFileError):
            follower = Follower(backbone, copy(discriminant), first, place)
            points.extend(follower.through(_spaced(first, frames)))
    return np.array(sorted([time_s, *place.box] for time_s, place in points))


class Follower:
    """One object, from ``place`` in the frame ``first``. Time may run either way."""

    def __init__(
        self, backbone: Backbone, discriminant: CloseUpDiscriminant, first: Frame, place: CentredBox
    ) -> None:
        self._backbone, self._discriminant, self._place = backbone, discriminant, place
        self._filter: CorrelationFilter | None = CorrelationFilter(first.image, place)
        self._tiles = Tiles.of(first.image)
        self._seen_s = self._checked_s = self._latest_s = first.time_s
        self._ground_velocity = self._picture_move = 0j

    def through(self, frames: Iterable[Frame]) -> Iterator[tuple[float, CentredBox]]:
        """Its box in each frame until it is lost for good.

        What the filter finds counts at once if it looks unchanged, and otherwise when a check bears it out.
        """
        # Since the last check: the boxes that wait for the next, or while it is lost the frames passed over.
        held: list[tuple[Frame, CentredBox]] = []
        skipped: list[Frame] = []
        for frame in frames:
            is_unchanged = self._step(frame)
            if self._filter is None:
                yield from self._while_there(held)  # It went at some time between two checks.
                held = []
                skipped = [] if self._checked_s == frame.time_s else [*skipped, frame]
                if abs(frame.time_s - self._seen_s) > _LONGEST_ABSENCE_S:
                    return
            else:
                # If it was lost, it came back at some time between two checks.
                yield from self._while_there([(one, self._place) for one in reversed(skipped)])
                held, skipped = [*held, (frame, self._place)], []
                if is_unchanged or self._seen_s == frame.time_s:
                    yield from ((one.time_s, place) for one, place in held)
                    held = []
        yield from ((one.time_s, place) for one, place in held)  # The footage ended before the next check.

    def _while_there(self, guesses: list[tuple[Frame, CentredBox]]) -> Iterator[tuple[float, CentredBox]]:
        for frame, guess in guesses:
            found, heat = self._discriminant.find(CloseUp.of(self._backbone, frame.image, guess), guess)
            if heat < _RETURNING:
                return
            yield frame.time_s, found

    def _step(self, frame: Frame) -> bool:
        """Move on one frame; whether the object looks unchanged. While lost it has no filter, and its box coasts."""
        image, step_s, before = frame.image, abs(frame.time_s - self._latest_s), self._place
        tiles = Tiles.of(image)
        camera = camera_motion(self._tiles, tiles) or CameraMotion()
        self._tiles, self._latest_s = tiles, frame.time_s
        still = before.moved(camera)
        self._place = replace(still, xy=still.xy + self._ground_velocity * step_s)
        held = self._filter is not None and self._correlate(
            self._filter, image, before.xy + self._picture_move
        )
        was_lost = self._filter is None
        if not (held or was_lost) or abs(frame.time_s - self._checked_s) >= _CHECK_EVERY_S:
            self._check(frame, held)
        if self._filter is None or was_lost:
            return False
        self._ground_velocity += 0.2 * ((self._place.xy - still.xy) / step_s - self._ground_velocity)
        self._picture_move = self._place.xy - before.xy
        likeness = self._filter.likeness(image, self._place)
        self._filter.learn(image, self._place)
        return likeness >= _UNCHANGED

    def _correlate(self, correlation: CorrelationFilter, image: np.ndarray, in_picture: complex) -> bool:
        """Whether the filter finds it. A camera that follows it keeps it ``in_picture``, however the ground moves."""
        guesses = [self._place]
        if abs(in_picture - self._place.xy) > 0.3 * self._place.side_px:
            guesses.append(replace(self._place, xy=in_picture))
        found, response = max((correlation.locate(image, one) for one in guesses), key=lambda one: one[1])
        if response >= LEAST_RESPONSE:
            self._place = found
        return response >= LEAST_RESPONSE

    def _check(self, frame: Frame, held: bool) -> None:
        """The discriminant says whether it is there, and corrects the box, whose size the filter cannot."""
        place, is_lost, self._checked_s = self._place, self._filter is None, frame.time_s
        closeup = CloseUp.of(self._backbone, frame.image, place, _WIDER if is_lost else 1)
        found, heat = self._discriminant.find(closeup, place)
        height, width = frame.image.shape[:2]
        in_view = 0 <= found.xy.real <= width and 0 <= found.xy.imag <= height
        if not in_view or heat < (_RETURNING if is_lost else _HOLDING):
            self._filter = None
            return
        agrees = held and abs(found.xy - place.xy) <= 0.5 * place.side_px
        self._place = CentredBox(
            (found.xy + place.xy) / 2 if agrees else found.xy,
            place.size + min(heat, 1) * (found.size - place.size) / 2,
        )
        self._seen_s = frame.time_s
        if heat >= _LEARNING:
            self._discriminant.learn(closeup, self._place)
        if is_lost:
            self._filter, self._picture_move = CorrelationFilter(frame.image, self._place), 0j


def _onward(file: Path, start_s: float, end_s: float) -> Iterator[Frame]:
    with closing(read_video(file, start_s=start_s)) as frames:
        yield from takewhile(lambda frame: frame.time_s < end_s - 1e-4, frames)


def _backward(file: Path, start_s: float, end_s: float) -> Iterator[Frame]:
    """A video decodes only forwards, so it is read a few seconds at a time."""
    while start_s > end_s:
        chunk_s, kept = max(start_s - _CHUNK_S, end_s), list[Frame]()
        for frame in _onward(file, chunk_s, start_s):
            if not kept or frame.time_s - kept[-1].time_s >= STEP_S:
                kept.append(frame)
        yield from reversed(kept)
        start_s = chunk_s


def _spaced(latest: Frame, frames: Iterable[Frame]) -> Iterator[Frame]:
    """Frames at least ``STEP_S`` apart, until their size changes."""
    for frame in frames:
        if abs(frame.time_s - latest.time_s) >= STEP_S:
            if frame.image.shape != latest.image.shape:
                return
            yield (latest := frame)

"""Choosing the frames of a video that are worth embedding: one whenever the content has changed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from findspot.media.frames import Frame

SHORTEST_GAP_S = 1.0
"""Between samples of one shot. A cut is taken at once."""

_LONGEST_GAP_S = 60.0
_LOOK_EVERY_S = 0.2
_THUMBNAIL_WH = (128, 72)
_DETAIL_PX = 640
_RESTLESS_SAMPLES = 3
_SWAY = 0.06
"""A shift of the whole view by up to this share of its size is a hovering or hand-held camera, not news."""
_CONTRAST = 20
_CHANGED_CELLS = 3
_CUT_CELL_PX = 8
_CUT_SHARE = 0.25


@dataclass(frozen=True)
class KeyFrame:
    """A frame, which stands for the video from its own time until ``end_s``."""

    image: np.ndarray
    time_s: float
    end_s: float


class _Look:
    """A frame, in two small forms that are made when first needed."""

    def __init__(self, image: np.ndarray, time_s: float) -> None:
        self.image, self.time_s = image, time_s

    @cached_property
    def thumbnail(self) -> np.ndarray:
        step = max(1, self.image.shape[1] // (5 * _THUMBNAIL_WH[0]))
        picture = Image.fromarray(self.image[::step, ::step]).resize(_THUMBNAIL_WH, Image.Resampling.BOX)
        return np.asarray(picture, np.int16)

    @cached_property
    def detail(self) -> np.ndarray:
        """Each cell is the mean of at least 2 x 2 pixels, which evens out noise."""
        factor = max(2, math.ceil(max(self.image.shape[:2]) / _DETAIL_PX))
        return np.asarray(Image.fromarray(self.image).reduce(factor), np.int16)


def sample_video(frames: Iterable[Frame]) -> Iterator[KeyFrame]:
    """The first frame and each one that shows something new. Their spans cover the video without gaps."""
    kept = previous = None
    latest_s = period_s = 0.0
    unrest = _Unrest()
    for frame in frames:
        period_s, latest_s = frame.time_s - latest_s, frame.time_s
        if previous and frame.time_s - previous.time_s < _LOOK_EVERY_S - 1e-3:
            continue
        look = _Look(frame.image, frame.time_s)
        if kept and previous and _is_news(kept, previous, look, unrest):
            yield KeyFrame(kept.image, kept.time_s, look.time_s)
            kept = look
        kept, previous = kept or look, look
    if kept:
        yield KeyFrame(kept.image, kept.time_s, round(latest_s + period_s, 6))


def frames_at(frames: Iterable[Frame], spans: Iterable[tuple[float, float]]) -> Iterator[KeyFrame]:
    """The frames that an earlier run chose, given their spans in order."""
    remaining, frame = iter(frames), None
    for time_s, end_s in spans:
        while frame is None or frame.time_s < time_s - 1e-4:
            if (frame := next(remaining, None)) is None:
                return
        yield KeyFrame(frame.image, time_s, end_s)


class _Unrest:
    """The cells that change again every second, such as a burnt-in clock's or a flag's. They are not news."""

    def __init__(self) -> None:
        self._streaks: Any = 0

    def calm(self, changed: np.ndarray) -> np.ndarray:
        """The changed cells that are not restless."""
        if np.shape(self._streaks) != changed.shape:
            self._streaks = np.zeros(changed.shape, np.int8)
        return changed & (self._streaks < _RESTLESS_SAMPLES)

    def note(self, changed: np.ndarray, gap_s: float) -> None:
        """Count a frame that was kept for small changes, ``gap_s`` after the last."""
        again = _spread(_spread(changed, np.maximum), np.maximum) & (gap_s < 1.5 * SHORTEST_GAP_S)
        self._streaks = np.clip(self._streaks + np.where(again, 1, -1), 0, _RESTLESS_SAMPLES)


def _is_news(kept: _Look, previous: _Look, look: _Look, unrest: _Unrest) -> bool:
    """Whether ``look`` is worth keeping after ``kept``. ``previous`` is the look just before it."""
    gap_s = look.time_s - kept.time_s
    if gap_s >= _LONGEST_GAP_S:
        return True
    if gap_s < SHORTEST_GAP_S - 1e-3:
        return bool(_changed(_coarse(previous.thumbnail), _coarse(look.thumbnail)).mean() > _CUT_SHARE)
    # Either comparison may explain the frame: the shift found can be that of a moving object, or of noise.
    if _differ(kept.thumbnail, look.thumbnail) and _differ(*_steadied(kept.thumbnail, look.thumbnail)):
        return True
    if kept.image.shape != look.image.shape:
        return False
    changed = _changed(kept.detail, look.detail)
    if not (_has_patch(unrest.calm(changed)) and _has_patch(_changed(*_steadied(kept.detail, look.detail)))):
        return False
    unrest.note(changed, gap_s)
    return True


def _has_patch(changed: np.ndarray) -> bool:
    """Whether ``_CHANGED_CELLS`` lie within 3 x 3, as an object's do and noise's do not."""
    return bool(
        changed.any() and _spread(changed.astype(np.uint8), np.add, "constant").max() >= _CHANGED_CELLS
    )


def _differ(old: np.ndarray, new: np.ndarray) -> bool:
    return bool(_changed(old, new).sum() >= _CHANGED_CELLS)


def _coarse(view: np.ndarray) -> np.ndarray:
    rows, columns = (side // _CUT_CELL_PX for side in view.shape[:2])
    return view.reshape(rows, _CUT_CELL_PX, columns, _CUT_CELL_PX, 3).mean(axis=(1, 3))


def _steadied(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of two views that overlap once a small shift, found by phase correlation, is undone."""
    height, width = old.shape[:2]
    cross = np.fft.rfft2(new.mean(axis=2)) * np.fft.rfft2(old.mean(axis=2)).conj()
    peaks = np.fft.irfft2(cross / (np.abs(cross) + 1e-3), (height, width))
    ys, xs = (np.arange(-round(_SWAY * side), round(_SWAY * side) + 1) for side in (height, width))
    row, column = np.unravel_index(peaks[np.ix_(ys, xs)].argmax(), (len(ys), len(xs)))
    dy, dx = ys[row], xs[column]
    return (
        old[max(-dy, 0) : height - max(dy, 0), max(-dx, 0) : width - max(dx, 0)],
        new[max(dy, 0) : height - max(-dy, 0), max(dx, 0) : width - max(-dx, 0)],
    )


def _changed(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The cells of one view whose colour is found nowhere near them in the other, exposure aside."""
    exposure = np.median(new[::4, ::4] - old[::4, ::4])
    new = new - int(np.clip(exposure, -_CONTRAST, _CONTRAST))
    if np.abs(new - old).max() <= _CONTRAST:
        return np.zeros(old.shape[:2], bool)
    beyond = _beyond_neighbours(old, new) | _beyond_neighbours(new, old)
    return beyond[..., 0] | beyond[..., 1] | beyond[..., 2]


def _beyond_neighbours(view: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (view > _spread(other, np.maximum) + _CONTRAST) | (view < _spread(other, np.minimum) - _CONTRAST)


def _spread(cells: np.ndarray, combine: np.ufunc, border: Any = "edge") -> np.ndarray:
    """Each cell combined with its eight neighbours."""
    padded = np.pad(cells, [(1, 1), (1, 1), (0, 0)][: cells.ndim], border)
    rows = combine(combine(padded[:-2], padded[1:-1]), padded[2:])
    return combine(combine(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])

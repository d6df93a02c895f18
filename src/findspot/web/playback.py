"""Videos held open at their place, so that playing one costs a frame of decoding per frame and no seek."""

from __future__ import annotations

import threading
from collections.abc import Generator
from pathlib import Path

import numpy as np

from findspot.media.frames import Frame
from findspot.media.video import read_video

_FURTHEST_AHEAD_S = 2.0
"""Beyond this, seeking is quicker than decoding on."""
_ROUNDING_S = 1e-4


class OpenVideo:
    """One that is dropped closes as soon as no thread is using it."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        self._frames: Generator[Frame] | None = None
        self._shown: Frame | None = None
        self._next: Frame | None = None

    def frame(self, time_s: float) -> np.ndarray:
        """The picture on show at ``time_s``, as RGB uint8."""
        with self._lock:
            shown, self._shown = self._shown, None  # After a failure, the next call starts afresh.
            if not (self._frames and shown and -_ROUNDING_S <= time_s - shown.time_s <= _FURTHEST_AHEAD_S):
                self._frames = read_video(self._file, start_s=time_s)
                shown, self._next = next(self._frames), next(self._frames, None)
            while self._next and self._next.time_s <= time_s + _ROUNDING_S:
                shown, self._next = self._next, next(self._frames, None)
            self._shown = shown
            return shown.image

"""Videos held open at their place, so that playing one costs a frame of decoding per frame and no seek."""

from __future__ import annotations

import threading
from pathlib import Path

import numpy as np

from findspot.media.video import read_video

_MOST_OPEN = 3
_FURTHEST_AHEAD_S = 2.0
"""Beyond this, seeking is quicker than decoding on."""
_ROUNDING_S = 1e-4


class _Reel:
    def __init__(self, file: Path, start_s: float) -> None:
        self.file, self.frames = file, read_video(file, start_s=start_s)
        self._shown = next(self.frames)
        self._next = next(self.frames, None)

    def reaches(self, file: Path, time_s: float) -> bool:
        return file == self.file and -_ROUNDING_S <= time_s - self._shown.time_s <= _FURTHEST_AHEAD_S

    def wind_to(self, time_s: float) -> np.ndarray:
        while self._next and self._next.time_s <= time_s + _ROUNDING_S:
            self._shown, self._next = self._next, next(self.frames, None)
        return self._shown.image


class Reels:
    """The videos last looked at. A thread takes a reel out while it uses it, so none is shared."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Reel] = []

    def frame(self, file: Path, time_s: float) -> np.ndarray:
        """The picture on show at ``time_s``, as RGB uint8."""
        with self._lock:
            reel = next((reel for reel in reversed(self._idle) if reel.reaches(file, time_s)), None)
            if reel:
                self._idle.remove(reel)
        reel = reel or _Reel(file, time_s)
        image = reel.wind_to(time_s)
        with self._lock:
            self._idle.append(reel)
            if len(self._idle) > _MOST_OPEN:
                self._idle.pop(0).frames.close()
        return image

    def close(self) -> None:
        """Let go of the files."""
        with self._lock:
            while self._idle:
                self._idle.pop().frames.close()

"""One frame of a video or a live stream, turned into upright RGB only when someone looks at it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from av import VideoFrame

_per_thread = threading.local()


class Frame:
    """A picture and its place in the footage.

    ``index`` counts decoded frames from 0, and ``time_s`` is the frame's own timestamp from the start.
    ``image`` may be given as a function, which runs on first use and on the thread that asks.
    """

    __slots__ = ("_image", "index", "time_s")

    def __init__(self, image: np.ndarray | Callable[[], np.ndarray], index: int, time_s: float) -> None:
        self._image = image
        self.index = index
        self.time_s = time_s

    @property
    def image(self) -> np.ndarray:
        """Upright RGB uint8, height x width x 3."""
        image = self._image
        if callable(image):
            image = self._image = image()
        return image


def upright_rgb(first: VideoFrame) -> Callable[[VideoFrame], np.ndarray]:
    """The conversion for every frame of the track that starts with ``first``."""
    # Read sparingly: PyAV's side data forms a reference cycle that keeps the frame's pixels alive.
    matrix = first.side_data.get("DISPLAYMATRIX") if first.rotation else None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
    transposed = abs(b) > abs(a)
    across, down = (c, b) if transposed else (a, d)
    return partial(_convert, transposed=transposed, mirrored=across < 0, flipped=down < 0)


def _convert(frame: VideoFrame, *, transposed: bool, mirrored: bool, flipped: bool) -> np.ndarray:
    # Setting a scaler up costs more than running it, and one scaler cannot serve two threads.
    if not hasattr(_per_thread, "scaler"):
        from av.video.reformatter import VideoReformatter

        _per_thread.scaler = VideoReformatter()
    image = _per_thread.scaler.reformat(frame, format="rgb24", threads=1).to_ndarray()
    if transposed or mirrored or flipped:
        # Whole pixels move several times faster than their three bytes one by one.
        pixels = image.view("V3").swapaxes(0, 1) if transposed else image.view("V3")
        image = np.ascontiguousarray(pixels[:: -1 if flipped else 1, :: -1 if mirrored else 1]).view(np.uint8)
    return np.ascontiguousarray(image)

"""Whole-picture conversions that are quick enough for every frame of a video."""

from __future__ import annotations

import threading

import numpy as np
from PIL import Image

_LONGEST_SCALER_SIDE_PX = 8192
_STRIP_ROWS = 256
_per_thread = threading.local()


def resized(image: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """An RGB uint8 picture at another size: bilinear, and smoothed first when it shrinks."""
    height, width = image.shape[:2]
    if size_wh == (width, height):
        return image
    if max(width, height, *size_wh) <= _LONGEST_SCALER_SIDE_PX and min(width, height, *size_wh) >= 16:
        return _reformatted(image, "rgb24", size_wh)
    # FFmpeg is over twice as quick, but refuses extreme sizes. Strips spare Pillow a copy of the whole picture.
    result, step = np.empty((*size_wh[::-1], 3), np.uint8), height / size_wh[1]
    for top in range(0, size_wh[1], _STRIP_ROWS):
        rows = result[top : top + _STRIP_ROWS]
        first = max(int((top - 1) * step) - 1, 0)
        strip = Image.fromarray(image[first : int((top + len(rows) + 1) * step) + 2])
        box = (0, top * step - first, width, min((top + len(rows)) * step - first, strip.height))
        rows[:] = np.asarray(strip.resize((size_wh[0], len(rows)), Image.Resampling.BILINEAR, box))
    return result


def enlarged(image: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """An RGB uint8 picture made larger by repeating the nearest pixels, in a quarter of the time of ``resized``."""
    columns, rows = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(size_wh, image.shape[1::-1], strict=True)
    )
    return np.ascontiguousarray(image).view("V3").take(columns, 1).take(rows, 0).view(np.uint8)


def rgb_from_bgr(image: np.ndarray) -> np.ndarray:
    """A copy with the first and last channels swapped."""
    height, width = image.shape[:2]
    if max(width, height) > _LONGEST_SCALER_SIDE_PX:
        return image[..., ::-1].copy()
    return _reformatted(image, "bgr24", (width, height))


def _reformatted(image: np.ndarray, layout: str, size_wh: tuple[int, int]) -> np.ndarray:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter

    # Setting a scaler up costs more than running it, and one scaler cannot serve two threads.
    scaler = vars(_per_thread).setdefault(layout, VideoReformatter())
    frame = VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format=layout)
    return np.ascontiguousarray(scaler.reformat(frame, *size_wh, "rgb24", threads=1).to_ndarray())

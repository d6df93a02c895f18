"""A user's box on a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from findspot.boxes import Box
from findspot.errors import FindspotError


def checked_box(box: Sequence[float], size_wh: tuple[int, int]) -> Box:
    """A user's box, cut to the picture."""
    width, height = size_wh
    shown = box if isinstance(box, str) else ",".join(f"{edge:g}" for edge in box)
    if len(box) == 4 and all(map(math.isfinite, box)):
        if 0 < max(box) <= 1:
            raise FindspotError(f"the box {shown} is in fractions of the picture: give x1,y1,x2,y2 in pixels")
        x1, y1, x2, y2 = np.clip(box, 0, (width, height, width, height)).astype(float).tolist()
        if x2 > x1 and y2 > y1:
            return x1, y1, x2, y2
    raise FindspotError(f"the box {shown} is not x1,y1,x2,y2 in a picture of {width} x {height} pixels")


def crop(image: np.ndarray, box: Sequence[float] | None) -> np.ndarray:
    """The pixels that ``box`` touches, or all of them without one. It may reach past the edge."""
    if box is None:
        return image
    x1, y1, x2, y2 = checked_box(box, (image.shape[1], image.shape[0]))
    return image[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)]

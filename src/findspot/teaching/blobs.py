"""From a map of how much each cell resembles the object to one box per appearance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

_EDGE = 0.5
"""A blob reaches as far as this share of its peak."""

_MOST_PEAKS = 2000
_NEIGHBOURS = np.ones((3, 3), bool)


@dataclass(frozen=True)
class Blobs:
    """Appearances by falling peak.

    Attributes:
        boxes: N x 4.
        scores: The height of each.
        touching: Whether it runs into another, so that the border between them is a guess.
    """

    boxes: np.ndarray
    scores: np.ndarray
    touching: np.ndarray


def find_blobs(scores: np.ndarray, object_wh: np.ndarray, floor: float) -> Blobs:
    """The blobs of an h x w map that peak above ``floor``. Boxes and the typical ``object_wh`` are in cells.

    A box comes from its blob's moments, so it is placed and sized more finely than the cells are.
    """
    smooth = ndimage.gaussian_filter(scores, np.minimum(object_wh[::-1] / 7, 1), mode="nearest")
    # Small neighbours share cells, so a slight dip parts them. Inside a large object such dips are common.
    valley = np.interp(np.sqrt(object_wh.prod()), (3, 7), (0.9, _EDGE))
    peaks = _prominent_peaks(smooth, floor, valley)
    boxes, heights, touching = np.zeros((len(peaks), 4)), np.zeros(len(peaks)), np.zeros(len(peaks), bool)
    for number, peak in enumerate(map(tuple, peaks)):
        region = _flooded(smooth, peak, _EDGE * smooth[peak])
        cells, rivals = np.argwhere(region), np.flatnonzero(region[tuple(peaks.T)])
        distances = np.square((cells[:, None] - peaks[rivals]) / object_wh[::-1]).sum(2)
        cells = cells[rivals[distances.argmin(1)] == number]
        values = smooth[tuple(cells.T)]
        weights = np.minimum(values / smooth[peak] - _EDGE, 0.25) + 1e-6
        centre = np.average(cells, 0, weights)
        # Half the side of a uniform box with this spread; a cell's own spread is 1/12.
        reach = np.sqrt(3 * (np.average(np.square(cells - centre), 0, weights) + 1 / 12))
        boxes[number] = np.r_[(centre - reach)[::-1], (centre + reach)[::-1]] + 0.5
        heights[number], touching[number] = np.average(values, 0, weights), len(rivals) > 1
    return Blobs(boxes, heights, touching)


def _prominent_peaks(smooth: np.ndarray, floor: float, valley: float) -> np.ndarray:
    """Rows and columns of the peaks that reach no higher one without falling to ``valley`` of their height."""
    peaks = np.argwhere((smooth > floor) & (smooth == ndimage.maximum_filter(smooth, 3)))
    peaks = peaks[np.argsort(-smooth[tuple(peaks.T)], kind="stable")[:_MOST_PEAKS]]
    alone = [
        not _flooded(smooth, peak, valley * smooth[peak])[tuple(peaks[:number].T)].any()
        for number, peak in enumerate(map(tuple, peaks))
    ]
    return peaks[np.array(alone, bool)]


def _flooded(smooth: np.ndarray, start: tuple[int, ...], level: float) -> np.ndarray:
    regions = ndimage.label(smooth >= level, _NEIGHBOURS)[0]
    return regions == regions[start]

"""Geometry of boxes, which are N x 4 arrays of x1, y1, x2, y2 throughout findspot."""

from __future__ import annotations

import numpy as np

Box = tuple[float, float, float, float]


def areas(boxes: np.ndarray) -> np.ndarray:
    """The area of each box."""
    return np.prod(np.maximum(boxes[..., 2:] - boxes[..., :2], 0), axis=-1)


def centres(boxes: np.ndarray) -> np.ndarray:
    """The x, y of each box's centre."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """len(a) x len(b) areas shared by each pair."""
    return _shared(a[:, None], b)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """len(a) x len(b) intersections over unions."""
    return paired_iou(a[:, None], b)


def paired_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The intersection over union of each box of ``a`` with its counterpart in ``b``, which broadcast."""
    shared = _shared(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-12)


def mostly_shared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each box of ``a`` and its counterpart in ``b``, whether over half of the smaller lies in the other."""
    return 2 * _shared(a, b) > np.minimum(areas(a), areas(b))


def _shared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width, height = (
        np.minimum(a[..., k + 2], b[..., k + 2]) - np.maximum(a[..., k], b[..., k]) for k in (0, 1)
    )
    return np.maximum(width, 0) * np.maximum(height, 0)


def inside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """len(points) x len(boxes) booleans: the point lies in the box or on its edge."""
    return np.all((points[:, None] >= boxes[:, :2]) & (points[:, None] <= boxes[:, 2:]), axis=-1)

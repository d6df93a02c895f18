"""Turning regions of an h x w x c feature map into vectors. Boxes are N x 4, in 0..1 of the map.

Rectified activations are pooled by their maximum, as in the paper. Signed features, such as a
transformer's tokens, have no meaningful maximum and are pooled by their mean.
"""

from __future__ import annotations

import numpy as np


def is_signed(features: np.ndarray) -> bool:
    """Whether these are anything but rectified activations."""
    return bool(features.min() < 0)


def cell_ranges(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The boxes as whole cells (x1, y1, x2, y2, ends excluded), at least one each way."""
    size = np.array([shape[1], shape[0]])
    start = np.clip(np.rint(boxes[:, :2] * size), 0, size - 1)
    return np.hstack([start, np.clip(np.rint(boxes[:, 2:] * size), start + 1, size)]).astype(int)


def box_masks(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """N x h x w booleans: the cells of each box."""
    x1, y1, x2, y2 = cell_ranges(boxes, shape).T[..., None, None]
    ys, xs = np.arange(shape[0])[:, None], np.arange(shape[1])
    return ((ys >= y1) & (ys < y2)) & ((xs >= x1) & (xs < x2))


def box_means(values: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The mean over each box of an h x w or h x w x c array."""
    masks = box_masks(boxes, values.shape).reshape(len(boxes), -1).astype(np.float32)
    return (masks / masks.sum(axis=1, keepdims=True)) @ values.reshape(-1, *values.shape[2:])


def pool_boxes(features: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """N x c: one vector per box."""
    if is_signed(features):
        return box_means(features, boxes)
    ranges = cell_ranges(boxes, features.shape)
    return np.stack([features[y1:y2, x1:x2].max(axis=(0, 1)) for x1, y1, x2, y2 in ranges])


def pool_windows(features: np.ndarray) -> np.ndarray:
    """h x w x c: the 3 x 3 window around each cell, pooled, up to a factor per cell."""
    combine = np.add if is_signed(features) else np.maximum
    padded = np.pad(features, ((1, 1), (1, 1), (0, 0)))
    rows = combine(combine(padded[:-2], padded[1:-1]), padded[2:])
    return combine(combine(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def rmac_grid(height: int, width: int, levels: int = 3) -> np.ndarray:
    """The squares of R-MAC (Tolias et al., ICLR 2016) on a map of that many cells."""
    short, long = sorted((height, width))
    extra = 0
    if long > short:
        extra = min(range(1, 7), key=lambda more: abs(1 - (long - short) / more / short - 0.4))
    boxes = []
    for level in range(1, levels + 1):
        side = max(1, 2 * short // (level + 1))
        xs, ys = (
            np.floor(np.linspace(0, length - side, level + extra * (length > short)))
            for length in (width, height)
        )
        boxes += [(x, y, x + side, y + side) for y in ys for x in xs]
    return np.array(boxes, np.float32) / np.array([width, height, width, height], np.float32)


def grids_inside(boxes: np.ndarray, shape: tuple[int, ...], levels: int = 2) -> np.ndarray:
    """Each box, followed by an R-MAC grid inside it."""
    size = np.array([shape[1], shape[0]] * 2, np.float32)
    grids = [
        (rmac_grid(y2 - y1, x2 - x1, levels) * np.tile([x2 - x1, y2 - y1], 2) + [x1, y1, x1, y1]) / size
        for x1, y1, x2, y2 in cell_ranges(boxes, shape)
    ]
    return np.vstack([boxes, *grids]).astype(np.float32)

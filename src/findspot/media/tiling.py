"""Cutting a picture, or a grid of cells, into tiles, and joining what was computed on them.

A *cut* divides one axis into spans: ``strided``, ``even`` or ``overlapping``. ``windows`` and ``map_tiles``
apply a cut to both axes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

Window = tuple[int, int, int, int]
"""A part of a picture: x1, y1, x2, y2 in whole pixels."""


class Strip(NamedTuple):
    """A tile along one axis. Outside the part that it owns lies context, which its neighbours own."""

    start: int
    stop: int
    own_start: int
    own_stop: int


Cut = Callable[[int], list[Strip]]


def strided(step: int, *, margin: int = 0) -> Cut:
    """Tiles that own ``step`` pixels each, with a ``margin`` of context. The last one owns the remainder."""
    return lambda length: _between([*range(0, max(length - margin, 1), step), length], margin)


def even(longest: float, *, margin: int = 0) -> Cut:
    """The fewest equal tiles that own at most ``longest`` pixels each, with a ``margin`` of context."""
    return lambda length: _between(
        np.linspace(0, length, math.ceil(length / longest) + 1).round().astype(int).tolist(), margin
    )


def overlapping(side: int, *, overlap: float) -> Cut:
    """Tiles of exactly ``side`` pixels that share at least ``overlap`` of it. They cannot be joined again."""

    def cut(length: int) -> list[Strip]:
        if length <= side:
            return _between([0, length], 0)
        steps = math.ceil((length - side) / (side * (1 - overlap)))
        starts = ((length - side) * n // steps for n in range(steps + 1))
        return [Strip(start, start + side, start, start + side) for start in starts]

    return cut


def windows(size_wh: tuple[int, int], cut: Cut) -> list[Window]:
    """The tiles of a picture, row by row.

    >>> windows((300, 100), even(200))
    [(0, 0, 150, 100), (150, 0, 300, 100)]
    """
    return [(x.start, y.start, x.stop, y.stop) for y in cut(size_wh[1]) for x in cut(size_wh[0])]


def cut_out(image: np.ndarray, window: Window) -> np.ndarray:
    """A window of a height x width x channels picture, contiguous in memory."""
    x1, y1, x2, y2 = window
    return np.ascontiguousarray(image[y1:y2, x1:x2])


def map_tiles(
    compute: Callable[[Window, Window], Sequence[np.ndarray]],
    size_wh: tuple[int, int],
    cut: Cut,
    *,
    stride: int = 1,
    axis: int = 0,
) -> list[np.ndarray]:
    """Run ``compute`` on each tile, and join each of the maps that it returns, less the tiles' context.

    Args:
        compute: Given a tile, and the part of it that it owns.
        stride: Pixels to a cell of the maps. The cut's step and margin must be multiples of it.
        axis: The axis of the maps' rows; their columns follow it.
    """

    def cells(span: Strip) -> slice:
        first, last = ((edge - span.start) // stride for edge in (span.own_start, span.own_stop))
        return slice(first, last if span.own_stop < span.stop else None)

    def tile(x: Strip, y: Strip) -> list[np.ndarray]:
        maps = compute((x.start, y.start, x.stop, y.stop), (x.own_start, y.own_start, x.own_stop, y.own_stop))
        return [one[(*[slice(None)] * axis, cells(y), cells(x))] for one in maps]

    def joined(parts: list[list[np.ndarray]], along: int) -> list[np.ndarray]:
        return [np.concatenate(maps, along) for maps in zip(*parts, strict=True)]

    return joined([joined([tile(x, y) for x in cut(size_wh[0])], axis + 1) for y in cut(size_wh[1])], axis)


def _between(edges: list[int], margin: int) -> list[Strip]:
    return [Strip(max(a - margin, 0), min(b + margin, edges[-1]), a, b) for a, b in pairwise(edges)]

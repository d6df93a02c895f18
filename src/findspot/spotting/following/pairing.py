"""Pairing two sets of points without comparing every pair of large ones."""

from __future__ import annotations

import numpy as np

_FEW_PAIRS = 4096


def pairs_near(points: np.ndarray, reach: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices i and j of every pair with ``others[j]`` within ``reach[i]`` of ``points[i]``."""
    if len(points) * len(others) <= _FEW_PAIRS:
        own, other = np.nonzero(np.abs(points[:, None] - others) <= reach[:, None])
        return own, other
    import shapely

    tree = shapely.STRtree(shapely.points(others.real, others.imag))
    own, other = tree.query(shapely.points(points.real, points.imag), "dwithin", reach)
    return own, other


def cheapest_first(left: np.ndarray, right: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Which of the candidate pairs a greedy matching keeps, with no ``left`` or ``right`` used twice."""
    kept: list[int] = []
    used_left, used_right = set(), set()
    order = np.argsort(cost, kind="stable")
    for pair, a, b in zip(order.tolist(), left[order].tolist(), right[order].tolist(), strict=True):
        if a not in used_left and b not in used_right:
            kept.append(pair)
            used_left.add(a)
            used_right.add(b)
    return np.array(kept, int)

"""Telling repetition from copies. Without this, centrality takes a burst of frames for a recurring object."""

from __future__ import annotations

from functools import cache

import numpy as np

from findspot.discovery.neighbours import Neighbours
from findspot.discovery.parts import Parts
from findspot.discovery.pooling import box_means
from findspot.discovery.vectors import unit

SIGNATURE_WIDTH = 128
_SAME_PICTURE = 0.95
_SAME_REGION = 0.8
_NINTHS = np.array([(x, y, x + 1, y + 1) for y in range(3) for x in range(3)], np.float32) / 3


@cache
def _projection(width: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((width, SIGNATURE_WIDTH), dtype=np.float32)


def layout_signature(parts: Parts) -> np.ndarray:
    """A unit vector that two pictures share only when they show the same things in the same places."""
    layout = unit(box_means(parts.cells, _NINTHS)).ravel()
    return unit(layout @ _projection(len(layout)))


def components(count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each of ``count`` things, the number of its group, given that each of ``a`` is linked to its ``b``."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(a), bool), (a, b)), (count, count)), directed=False)[1]


def _close_pairs(vectors: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    similarities, ids = Neighbours(vectors).search(vectors, 16, probes=2)
    close = similarities >= least
    return np.nonzero(close)[0], ids[close]


def scene_labels(signatures: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """One label for pictures that share a source or are near-duplicates: together they are one sighting.

    Two sources are joined only when most pictures of one have a copy in the other. Otherwise the frames
    either side of each boundary would chain all the stretches of a long video into one.
    """
    _, source, sizes = np.unique(sources, return_inverse=True, return_counts=True)
    rows, copies = _close_pairs(signatures, _SAME_PICTURE)
    rows, others = np.unique(np.stack([rows, source[copies]]), axis=1)
    (a, b), copied = np.unique(np.stack([source[rows], others]), axis=1, return_counts=True)
    most = 2 * copied > sizes[a]
    return components(len(sizes), a[most], b[most])[source]


def collapse(vectors: np.ndarray, rows: np.ndarray, scenes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Make one vertex of regions that show the same thing in different pictures of one scene.

    Args:
        vectors: unit vectors of regions.
        rows: the picture of each region.
        scenes: the label of each picture, from ``scene_labels``.

    Returns:
        The region that stands for each vertex, and the vertex of each region.
    """
    shared = np.flatnonzero(np.bincount(scenes)[scenes[rows]] > 1)
    shared = shared[np.argsort(scenes[rows[shared]], kind="stable")]
    pairs = [np.zeros((2, 0), int)]
    for regions in np.split(shared, np.flatnonzero(np.diff(scenes[rows[shared]])) + 1):
        a, b = (regions[side] for side in _close_pairs(vectors[regions], _SAME_REGION))
        pairs.append(np.stack([a, b])[:, rows[a] != rows[b]])
    vertices = components(len(rows), *np.hstack(pairs))
    return np.unique(vertices, return_index=True)[1], vertices

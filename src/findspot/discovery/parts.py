"""A feature map with its like cells merged, which is what makes it small enough to keep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from findspot.discovery.pooling import cell_ranges, is_signed
from findspot.discovery.vectors import unit

T = TypeVar("T")


class Lazy(Sequence[T]):
    """``read(key)`` for each of ``keys``, worked out when it is asked for, so that a collection is never held whole."""

    def __init__(self, read: Callable[[Any], T], keys: Any) -> None:
        self._read, self._keys = read, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, row: Any) -> Any:
        return self._read(self._keys[int(row)])


@dataclass(frozen=True)
class Parts:
    """One picture: ``labels`` (h x w) gives each cell's row of ``vectors`` (K x c); ``whole`` is its class token."""

    vectors: np.ndarray
    labels: np.ndarray
    whole: np.ndarray

    @classmethod
    def of(cls, cells: np.ndarray, whole: np.ndarray, *, limit: int) -> Parts:
        """Merge an h x w x c map into at most ``limit`` parts, pooled as regions are."""
        flat = cells.reshape(-1, cells.shape[-1])
        labels = merge_labels(unit(flat), limit)
        if is_signed(flat):
            vectors = group_means(unit(flat), labels)
        else:
            order = np.argsort(labels, kind="stable")
            vectors = np.maximum.reduceat(flat[order], np.searchsorted(labels[order], np.unique(labels)))
        return cls(vectors, labels.reshape(cells.shape[:2]), whole)

    @property
    def cells(self) -> np.ndarray:
        """The h x w x c map, each cell holding its part's vector."""
        return self.vectors[self.labels]

    def cropped(self, box: np.ndarray) -> Parts:
        """The cells inside a box in 0..1, and the parts they belong to."""
        x1, y1, x2, y2 = cell_ranges(box[None], self.labels.shape)[0]
        kept, labels = np.unique(self.labels[y1:y2, x1:x2], return_inverse=True)
        return Parts(self.vectors[kept], labels.reshape(y2 - y1, x2 - x1), self.whole)

    def segments(self, limit: int) -> np.ndarray:
        """At most ``limit`` x K weights, each row summing to 1, that average like parts into larger segments."""
        labels = merge_labels(unit(self.vectors), limit)
        weights = (labels == np.arange(labels.max() + 1)[:, None]) * np.bincount(self.labels.ravel())
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        """The sum of the cells' vectors under h x w weights."""
        return np.bincount(self.labels.ravel(), weights.ravel()).astype(np.float32) @ self.vectors

    def means(self, values: np.ndarray) -> np.ndarray:
        """The mean over each part of an h x w or h x w x n array."""
        return group_means(values.reshape(-1, *values.shape[2:]), self.labels.ravel())


def merge_labels(vectors: np.ndarray, limit: int) -> np.ndarray:
    """Group unit vectors by Ward's method: labels from 0, with no gaps, fewer than ``limit``."""
    count = len(vectors)
    if count <= limit:
        return np.arange(count)
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    distances = np.sqrt(np.maximum(2 - 2 * squareform(vectors @ vectors.T, checks=False), 0))
    merges = linkage(distances, "ward")[: count - limit, :2].astype(int)
    parents = np.arange(2 * count - limit)
    parents[merges] = count + np.arange(len(merges))[:, None]
    while not np.array_equal(parents, parents[parents]):
        parents = parents[parents]
    return np.unique(parents[:count], return_inverse=True)[1]


def group_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of the rows of ``values`` under each label; labels run from 0 with no gaps."""
    counts = np.bincount(labels)
    sums = np.add.reduceat(values[np.argsort(labels, kind="stable")], np.cumsum(counts) - counts)
    return (sums.T / counts.astype(np.float32)).T

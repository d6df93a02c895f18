"""Segments of every picture in inverted lists, so that a small object can put its picture on the shortlist.

The lists are plain arrays: a search maps them and reads a bounded share, with no index to load first.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from findspot.discovery.parts import group_means
from findspot.discovery.vectors import unit

SCANNED = 40_000
_LEVELS = 127


def to_codes(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors as signed bytes."""
    return np.rint(vectors * _LEVELS).astype(np.int8)


def dot_codes(codes: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """``codes`` as unit vectors, times ``vectors``. In blocks, which stay in the processor's cache."""
    scaled = (vectors / _LEVELS).astype(np.float32)
    starts = range(0, len(codes) or 1, 2048)
    return np.concatenate([codes[start : start + 2048].astype(np.float32) @ scaled for start in starts])


@dataclass(frozen=True)
class InvertedLists:
    """Segments' ``codes``, and the picture of each in ``rows``, sorted into lists that begin at ``starts``."""

    centres: np.ndarray
    starts: np.ndarray
    codes: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, rows: np.ndarray, *, scanned: int = SCANNED) -> InvertedLists:
        """Sort N x c codes around k-means centres; into one list while a search would read them all."""
        centres, lists = np.zeros((1, codes.shape[1]), np.float32), np.zeros(len(codes), int)
        if len(codes) > scanned:
            rng, count = np.random.default_rng(0), int(len(codes) ** 0.5)
            sample = unit(codes[rng.permutation(len(codes))[: 50 * count]].astype(np.float32))
            centres = sample[:count]
            for _ in range(8):
                centres = unit(
                    group_means(sample, np.unique(nearest_centres(centres, sample), return_inverse=True)[1])
                )
            lists = nearest_centres(centres, codes)
        order = np.argsort(lists, kind="stable")
        return cls(
            centres, np.searchsorted(lists[order], np.arange(len(centres) + 1)), codes[order], rows[order]
        )

    def scan(self, vector: np.ndarray, *, scanned: int = SCANNED) -> tuple[np.ndarray, np.ndarray]:
        """The pictures of about ``scanned`` segments near a unit ``vector``, and their similarities to it."""
        starts, order = self.starts, np.argsort(-(self.centres @ vector))
        order = order[: np.searchsorted(np.diff(starts)[order].cumsum(), scanned) + 1]
        lists = [slice(starts[i], starts[i + 1]) for i in order]
        return (
            np.concatenate([self.rows[one] for one in lists]),
            np.concatenate([dot_codes(self.codes[one], vector) for one in lists]),
        )


def nearest_centres(centres: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The list that each vector or code belongs in."""
    blocks = np.array_split(vectors, len(vectors) // 4096 + 1)
    return np.concatenate([(block.astype(np.float32) @ centres.T).argmax(axis=1) for block in blocks])

"""Nearest neighbours by dot product: exact while that is cheap, through faiss's inverted lists beyond."""

from __future__ import annotations

from typing import Any

import numpy as np

from findspot.errors import needs_extra

EXACT_LIMIT = 12_000
"""The most vectors that are searched exhaustively."""
_BLOCK_FLOATS = 2**24


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the ``k`` largest values along the last axis, largest first."""
    if k < scores.shape[-1]:
        best = np.argpartition(scores, -k, axis=-1)[..., -k:]
        order = np.argsort(-np.take_along_axis(scores, best, axis=-1), axis=-1, kind="stable")
        return np.take_along_axis(best, order, axis=-1)
    return np.argsort(-scores, axis=-1, kind="stable")


class Neighbours:
    """Searches N x c float32 unit ``vectors``."""

    def __init__(self, vectors: np.ndarray, *, exact_limit: int = EXACT_LIMIT) -> None:
        self._vectors = vectors
        self._lists: Any = None
        if len(vectors) > exact_limit:
            with needs_extra("find"):
                import faiss

            # Inverted lists, since runs of near-identical frames trap graph indexes such as HNSW.
            count = int(2 * len(vectors) ** 0.5)
            self._lists = faiss.index_factory(
                vectors.shape[1], f"IVF{count},Flat", faiss.METRIC_INNER_PRODUCT
            )
            self._lists.cp.min_points_per_centroid = 1
            self._lists.train(np.ascontiguousarray(vectors[:: max(1, len(vectors) // (40 * count))]))
            self._lists.add(vectors)

    def search(self, queries: np.ndarray, k: int, *, probes: int = 16) -> tuple[np.ndarray, np.ndarray]:
        """Similarities and ids, each len(queries) x min(k, N), nearest first.

        A large search looks into ``probes`` lists; where they hold too few, the similarity is -1 and the id 0.
        """
        k = min(k, len(self._vectors))
        if self._lists is not None:
            import faiss

            options = faiss.SearchParametersIVF()
            options.nprobe = probes
            similarities, ids = self._lists.search(np.ascontiguousarray(queries), k, params=options)
            return np.where(ids < 0, np.float32(-1), similarities), np.maximum(ids, 0).astype(np.int32)
        similarities, ids = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int32)
        step = _BLOCK_FLOATS // max(len(self._vectors), 1)
        for start in range(0, len(queries), step):
            block = slice(start, start + step)
            scores = queries[block] @ self._vectors.T
            ids[block] = top_k(scores, k)
            similarities[block] = np.take_along_axis(scores, ids[block], axis=1)
        return similarities, ids

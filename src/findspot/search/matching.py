"""Comparing a query's parts with those of stored pictures, and finding where in a picture they lie."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from findspot.discovery.blobs import blobs, bounding_box
from findspot.discovery.parts import Parts
from findspot.discovery.vectors import Whitening, unit

_BOX_LEVEL = 0.3


class Matcher:
    """Whitened cosines without whitening the pictures, which would cost ten times the comparison itself.

    With whitening matrix M, the cosine of query part p and centred part x is (x / |xM|) . (Mp). The
    lengths |xM| are cached, so a picture's parts need only scaling; such parts are called scaled here.
    """

    def __init__(self, pictures: Sequence[Parts], whitening: Whitening, lengths: np.ndarray) -> None:
        self.whitening = whitening
        self._pictures, self._lengths = pictures, lengths

    def probes(self, query: np.ndarray) -> np.ndarray:
        """What to multiply scaled parts by, for Q whitened query parts."""
        return query @ self.whitening.matrix.T

    def partners(self, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
        """len(rows) x Q x c: in each picture, the scaled part most like each of Q whitened query parts."""
        probes, mean = np.ascontiguousarray(self.probes(query).T), self.whitening.mean
        offsets, scales = mean @ probes, 1 / self._lengths[rows].astype(np.float32)
        partners = np.empty((len(rows), len(query), len(mean)), np.float32)
        for row, scale, found in zip(rows.tolist(), scales, partners, strict=True):
            vectors = self._pictures[row].vectors
            norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)[:, None] + 1e-24)
            chosen = ((vectors @ probes / norms - offsets) * scale[: len(vectors), None]).argmax(axis=0)
            np.divide(vectors[chosen], norms[chosen], out=found)
            found -= mean
            found *= scale[chosen, None]
        return partners

    def partners_in(self, vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
        """``partners`` for the unwhitened parts of one example."""
        centred = unit(vectors) - self.whitening.mean
        scaled = centred / np.maximum(
            np.linalg.norm(centred @ self.whitening.matrix, axis=1, keepdims=True), 1e-3
        )
        return scaled[(scaled @ self.probes(query).T).argmax(axis=0)]

    def similarities(self, partners: np.ndarray, query: np.ndarray) -> np.ndarray:
        """N x Q cosines, at least 0, between each query part and its partner in ``partners``."""
        return np.maximum(np.einsum("nqc,qc->nq", partners, self.probes(query)), 0)

    def describe(self, partners: np.ndarray, similarities: np.ndarray) -> np.ndarray:
        """One whitened vector per picture, of just what matched the query."""
        return unit((similarities[:, None] ** 2 @ partners)[:, 0] @ self.whitening.matrix)

    def locate(self, row: int, query: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The box in 0..1 of the patch of cells most like the query, whose parts count by ``weights``."""
        parts = self._pictures[row]
        likeness = (np.maximum(self.whitening(parts.vectors) @ query.T, 0) ** 2 @ weights)[parts.labels]
        floor = np.quantile(likeness, 0.1)
        return bounding_box(blobs(likeness - floor, _BOX_LEVEL * (likeness.max() - floor))[0])


def strength(similarities: np.ndarray) -> np.ndarray:
    """How well each picture matches, in 0..1. Cubing lets a few close parts outweigh many loose ones."""
    return np.cbrt(np.mean(similarities**3, axis=-1))

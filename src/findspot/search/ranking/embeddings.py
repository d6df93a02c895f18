"""SigLIP's view of the stored pictures: one unit vector for the whole of each, and one for each of its segments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from findspot.backbones.siglip import TELLING_WIDTH, WIDTH, telling
from findspot.discovery.parts import Parts, group_means, merge_labels
from findspot.discovery.vectors import peak_one, unit
from findspot.search.ranking.inverted import InvertedLists, dot_codes, to_codes
from findspot.search.store.summary import decode, unpack

SEGMENTS = 16
_COARSE_WIDTH = 192
_MOST_SCANS = 3
_WORD_SEGMENT_WEIGHT = 0.2
_REJECTION_MARGIN = 0.05


class Embeddings:
    """Reads the embeddings of rows as they are asked for. A row that has none gives zeros."""

    def __init__(self, blobs: Sequence[bytes]) -> None:
        self._blobs = blobs

    def __len__(self) -> int:
        return len(self._blobs)

    def vectors(self, rows: Sequence[int] | np.ndarray, width: int = WIDTH) -> np.ndarray:
        """len(rows) x (1 + SEGMENTS) x ``width`` unit vectors on the leading axes, the whole picture first."""
        vectors = np.zeros((len(rows), 1 + SEGMENTS, width), np.float32)
        for row, found in zip(rows, vectors, strict=True):
            if blob := self._blobs[int(row)]:
                whole, low, step, levels, _ = unpack(blob)
                found[0], found[1:] = whole[:width], levels[:, :width] * step[:width] + low[:width]
                found[:] = unit(found)  # While it is in the processor's cache.
        return vectors

    def on_grid(self, row: int, shape: tuple[int, ...]) -> Parts | None:
        """A row's segments, all axes, with their map resized to h x w cells."""
        if not (blob := self._blobs[row]):
            return None
        parts = decode(blob)
        ys, xs = (
            (2 * np.arange(new) + 1) * old // (2 * new)
            for new, old in zip(shape, parts.labels.shape, strict=True)
        )
        return Parts(unit(parts.vectors), parts.labels[np.ix_(ys, xs)], parts.whole)

    def heat(self, row: int, parts: Parts, whitened: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Per part of a picture, in 0..1, how much SigLIP sees any of K x c ``wanted`` there.

        SigLIP's segments are speckled, so the heat is spread among parts that the backbone finds alike.
        """
        segments = self.on_grid(row, parts.labels.shape)
        if segments is None:
            return np.ones(len(parts.vectors), np.float32)
        likeness = (unit(segments.vectors[:, : wanted.shape[1]]) @ wanted.T).max(axis=1)
        cells = (peak_one(likeness - likeness.min()) ** 3)[segments.labels]
        affinity = np.maximum(whitened @ whitened.T, 0) ** 3 * np.bincount(parts.labels.ravel()) + 1e-9
        return peak_one(affinity @ parts.means(cells) / affinity.sum(axis=1) + 1e-6)


def coverage(segments: Parts, weights: np.ndarray) -> np.ndarray:
    """Per segment, the mean of an h x w map over its cells, relative to the best segment's."""
    labels, count = segments.labels.ravel(), len(segments.vectors)
    sums, sizes = np.bincount(labels, weights.ravel(), count), np.bincount(labels, minlength=count)
    return peak_one(sums / np.maximum(sizes, 1)).astype(np.float32)


def coarse(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors on the leading axes alone."""
    return unit(vectors[..., :_COARSE_WIDTH])


def best_match(vectors: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For N x S x c ``vectors``, each picture's greatest similarity to any of ``wanted``, and that segment."""
    similarities = (vectors.reshape(-1, wanted.shape[1]) @ wanted.T).max(axis=1).reshape(vectors.shape[:2])
    return similarities.max(axis=1), vectors[np.arange(len(vectors)), similarities.argmax(axis=1)]


def penalty(excess: np.ndarray) -> np.ndarray:
    """A factor that falls from 1 as a match is more like a rejected example than a wanted one, by ``excess``."""
    return np.exp(-3 * np.maximum(excess - _REJECTION_MARGIN, 0))


@dataclass(frozen=True)
class EmbeddingCodes:
    """The first stage's data: each whole picture on all axes and on the telling ones, and coarse segments."""

    wholes: np.ndarray
    telling_wholes: np.ndarray
    lists: InvertedLists

    @classmethod
    def of(cls, embeddings: Embeddings) -> EmbeddingCodes | None:
        """None if no row has an embedding."""
        wholes = np.empty((len(embeddings), WIDTH), np.int8)
        telling_wholes = np.empty((len(embeddings), TELLING_WIDTH), np.int8)
        segments = np.empty((len(embeddings), SEGMENTS, _COARSE_WIDTH), np.int8)
        for rows in np.array_split(np.arange(len(embeddings)), len(embeddings) // 256 + 1):
            vectors = embeddings.vectors(rows)
            wholes[rows], segments[rows] = to_codes(vectors[:, 0]), to_codes(coarse(vectors[:, 1:]))
            telling_wholes[rows] = to_codes(telling(vectors[:, 0]))
        rows = np.flatnonzero(wholes.any(axis=1)).astype(np.int32)
        if not len(rows):
            return None
        return cls(
            wholes,
            telling_wholes,
            InvertedLists.of(segments[rows].reshape(-1, _COARSE_WIDTH), rows.repeat(SEGMENTS)),
        )

    def like_examples(self, wanted: np.ndarray) -> np.ndarray:
        """Per row, the greatest similarity to any of ``wanted``, of the whole or of a segment that was scanned."""
        wanted = unit(group_means(wanted, merge_labels(wanted, _MOST_SCANS)))
        scores = dot_codes(self.telling_wholes, wanted.T).max(axis=1)
        for vector in coarse(wanted):
            np.maximum.at(scores, *self.lists.scan(vector))
        return scores

    def like_words(self, words: np.ndarray) -> np.ndarray:
        """Per row, the similarity of the whole, raised where a segment that was scanned fits the words."""
        segments = np.zeros(len(self.wholes), np.float32)
        np.maximum.at(segments, *self.lists.scan(coarse(words)))
        return dot_codes(self.wholes, words) + _WORD_SEGMENT_WEIGHT * segments

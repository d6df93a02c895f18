"""Comparing pictures with words alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from findspot.backbones.siglip import telling
from findspot.discovery.blobs import strongest_box
from findspot.discovery.saliency import feature_saliency
from findspot.search.ranking.embeddings import Embeddings, best_match, penalty
from findspot.search.ranking.matching import Likeness, Matcher
from findspot.search.ranking.query import Query, embeddings_of

_BOX_LEVEL = 0.5
_SAME_OBJECT = 0.55
"""Stands in for the likeness to an example, against which a likeness to rejected hits is weighed."""


def word_likeness(vectors: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Per picture of N x S x c ``vectors``, the mean of two similarities: of the whole, and of the best segment."""
    similarities = vectors @ words
    return (similarities[:, 0] + similarities[:, 1:].max(axis=1)) / 2


class WordSearch:
    """One search by a text's embedding."""

    def __init__(
        self, matcher: Matcher, embeddings: Embeddings, words: np.ndarray, rejected: Sequence[Query]
    ) -> None:
        self._matcher, self._embeddings, self._words = matcher, embeddings, words
        self._rejected = embeddings_of(rejected)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The score of each row."""
        vectors = self._embeddings.vectors(rows)
        scores = np.maximum(word_likeness(vectors, self._words), 0)
        if self._rejected is None:
            return scores
        matched = telling(best_match(vectors, self._words[None])[1])
        return scores * penalty((matched @ self._rejected.T).max(axis=1) - _SAME_OBJECT)

    def likeness(self, row: int) -> Likeness:
        """What the index alone says of a row."""
        vectors = self._embeddings.vectors([row])
        score = float(word_likeness(vectors, self._words)[0])
        return Likeness(score, telling(best_match(vectors, self._words[None])[1][0]))

    def locate(self, row: int) -> np.ndarray:
        """The box in 0..1 that fits the words best, among what stands out.

        SigLIP keeps what it knows of a whole picture in its blankest tokens, such as those of a film's black bars.
        """
        parts, whitened = self._matcher.parts(row)
        heat = self._embeddings.heat(row, parts, whitened, self._words[None])
        return strongest_box(heat[parts.labels] * feature_saliency(parts), _BOX_LEVEL)

"""The pictures that are compared in detail with a search's examples, and what the query learns from them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from findspot.backbones.siglip import TELLING_WIDTH, telling
from findspot.discovery.blobs import strongest_box
from findspot.discovery.graph import Graph
from findspot.discovery.neighbours import top_k
from findspot.discovery.parts import group_means, merge_labels
from findspot.discovery.vectors import unit
from findspot.search.ranking.embeddings import Embeddings, best_match, penalty
from findspot.search.ranking.matching import Likeness, Matcher, strength
from findspot.search.ranking.query import Query, embeddings_of
from findspot.search.ranking.words import word_likeness

_MOST_PARTS = 64
_TRUST_POWER = 5
_TRUSTED = 10
_OWN_WEIGHT = 2
_NEIGHBOURS = (5, 20)
_ALPHA = 0.9
_LEAST_DEGREE = 0.5
_PARTS_SHARE = 0.25
"""Of a score, where SigLIP gives the rest."""
_WORDS_WEIGHT = 3
"""Brings the similarities of a text, which reach about 0.15, to half the scale of a picture's."""
_BOX_LEVEL, _BOX_LEVEL_WITH_HEAT = 0.3, 0.2


class _Batch(NamedTuple):
    """N pictures: their N x Q x c parts most like the query's, SigLIP's telling vectors and their fit to the words."""

    partners: np.ndarray
    vectors: np.ndarray | None = None
    by_words: np.ndarray | None = None


class Shortlist:
    """One search's working state: ``add`` rows, ``expand`` the query, ``add`` more, then ``settle``.

    Attributes:
        parts: Q x c whitened parts, as asked or as expanded.
        wanted: K x c SigLIP embeddings, likewise; None if the index or the examples have none.
        rows: the pictures compared so far.
    """

    def __init__(
        self,
        matcher: Matcher,
        embeddings: Embeddings | None,
        examples: Sequence[Query],
        rejected: Sequence[Query],
        words: np.ndarray | None,
        near_copy: float,
    ) -> None:
        self._matcher, self._embeddings, self._words, self._near_copy = matcher, embeddings, words, near_copy
        self.examples, self.rejected = examples, rejected
        parts = matcher.whitening(np.vstack([example.vectors for example in examples]))
        self.parts = self._asked_parts = unit(group_means(parts, merge_labels(parts, _MOST_PARTS)))
        self.wanted = self._asked = None if embeddings is None else embeddings_of(examples)
        self.rows = np.zeros(0, int)
        self._batches: list[_Batch] = []

    def add(self, rows: np.ndarray) -> None:
        """Pair each part of the query with its closest part in each of these pictures."""
        self.rows = np.r_[self.rows, rows]
        self._batches.append(self._batch(rows, self.parts))

    def expand(self, scenes: np.ndarray) -> None:
        """Move the query toward what matched it in the best hits, one hit per scene."""
        (batch,) = self._batches
        asked = self._as_asked(batch) * self._allowed(batch)
        order = np.argsort(-asked)
        top = order[np.sort(np.unique(scenes[self.rows[order]], return_index=True)[1])[:_TRUSTED]]
        weights = self._trust(asked)[top]
        pull = np.tensordot(weights, batch.partners[top], 1) @ self._matcher.whitening.matrix
        self.parts = unit(_OWN_WEIGHT * self._asked_parts + pull)
        if batch.vectors is not None and self._asked is not None:
            matched = best_match(batch.vectors[top], self._asked)[1]
            self.wanted = unit(_OWN_WEIGHT * self._asked + weights @ matched)

    def settle(self, *, diffuse: bool) -> np.ndarray:
        """The score of each of ``rows``."""
        matcher = self._matcher
        by_batch = [matcher.similarities(batch.partners, self.parts) for batch in self._batches]
        similarities, allowed = np.concatenate(by_batch), np.concatenate([*map(self._allowed, self._batches)])
        asked = np.concatenate([*map(self._as_asked, self._batches)]) * allowed
        strengths, trust, top = strength(similarities) * allowed, self._trust(asked), top_k(asked, _TRUSTED)
        self._part_weights = (trust[top] @ similarities[top]) ** 2
        spread = np.zeros(len(asked))
        if diffuse:
            pairs = zip(self._batches, by_batch, strict=True)
            vectors = np.vstack([matcher.describe(batch.partners, found) for batch, found in pairs])
            spread[top] = trust[top]
            graph = Graph.of(vectors, int(np.clip(len(asked) // 10, *_NEIGHBOURS)))
            spread = graph.diffuse(spread, alpha=_ALPHA, least_degree=_LEAST_DEGREE)
            spread = np.maximum(spread, 0) / max(spread.max(), 1e-12) * allowed
        relative = strengths / max(float(np.average(strengths[top], weights=trust[top] + 1e-9)), 1e-6)
        # Diffusion does not reach every appearance of a common object, so a close match stands in for it.
        evidence = np.maximum(spread, 0.6 * np.minimum(relative, 1) ** _TRUST_POWER) + 0.5 * relative**3
        # That is relative to the best hits, so it is scaled by how good they are. Near copies come first.
        confidence = min(float(asked.max()) / self._near_copy, 1)
        scores = np.tanh(1.1 * confidence * np.cbrt(evidence) + 4 * np.maximum(asked - self._near_copy, 0))
        if self.wanted is None:
            return scores
        by_siglip = np.concatenate([self._by_siglip(batch) for batch in self._batches]) * allowed
        return _PARTS_SHARE * scores + (1 - _PARTS_SHARE) * by_siglip

    def likeness(self, row: int) -> Likeness:
        """What the index alone says of any row. Other hits have no part in it."""
        batch = self._batch(np.array([row]), self._asked_parts)
        similarities = self._matcher.similarities(batch.partners, self._asked_parts)
        score, by_parts = float(self._as_asked(batch)[0]), float(strength(similarities)[0])
        matched = self._matcher.describe(batch.partners, similarities)[0]
        if batch.vectors is None or self._asked is None or not batch.vectors.any():
            return Likeness(score, matched, by_parts)
        return Likeness(score, unit(np.r_[matched, best_match(batch.vectors, self._asked)[1][0]]), by_parts)

    def locate(self, row: int) -> np.ndarray:
        """The box in 0..1 of the patch of cells most like the query, in any picture, once settled."""
        parts, whitened = self._matcher.parts(row)
        likeness = np.maximum(whitened @ self.parts.T, 0) ** 2 @ self._part_weights
        if self._embeddings is None or self._asked is None:
            return strongest_box(likeness[parts.labels], _BOX_LEVEL)
        likeness *= self._embeddings.heat(row, parts, whitened, self._asked)
        return strongest_box(likeness[parts.labels], _BOX_LEVEL_WITH_HEAT)

    def _batch(self, rows: np.ndarray, parts: np.ndarray) -> _Batch:
        partners = self._matcher.partners(rows, parts)
        if self._embeddings is None or self._asked is None:
            return _Batch(partners)
        if self._words is None:
            return _Batch(partners, self._embeddings.vectors(rows, TELLING_WIDTH))
        vectors = self._embeddings.vectors(rows)
        return _Batch(partners, telling(vectors), word_likeness(vectors, self._words))

    def _part_strength(self, batch: _Batch) -> np.ndarray:
        return strength(self._matcher.similarities(batch.partners, self._asked_parts))

    def _similarity(self, batch: _Batch, wanted: np.ndarray | None) -> np.ndarray:
        """SigLIP's similarity to ``wanted``. The parts stand in for it in a picture that it has not seen."""
        assert batch.vectors is not None and wanted is not None
        seen = batch.vectors[:, 0].any(axis=1)
        return np.where(seen, best_match(batch.vectors, wanted)[0].clip(0), 1.5 * self._part_strength(batch))

    def _by_siglip(self, batch: _Batch) -> np.ndarray:
        scores = (self._similarity(batch, self._asked) + self._similarity(batch, self.wanted)) / 2
        return scores if batch.by_words is None else scores / 2 + _WORDS_WEIGHT * batch.by_words.clip(0)

    def _as_asked(self, batch: _Batch) -> np.ndarray:
        """The likeness to the examples as they were given, on the scale of a part strength."""
        if batch.vectors is None:
            return self._part_strength(batch)
        return self._part_strength(batch) / 4 + self._similarity(batch, self._asked) / 2

    def _allowed(self, batch: _Batch) -> np.ndarray:
        """1 per picture, falling toward 0 as what matched in it is more like a rejected example than a wanted one."""
        if not self.rejected:
            return np.ones(len(batch.partners), np.float32)

        def described(partners: np.ndarray) -> np.ndarray:
            return self._matcher.describe(partners, self._matcher.similarities(partners, self.parts))

        def likeness(examples: Sequence[Query]) -> np.ndarray:
            theirs = np.stack([self._matcher.partners_in(one.vectors, self.parts) for one in examples])
            return (matched @ described(theirs).T).max(axis=1)

        matched = described(batch.partners)
        return penalty(likeness(self.rejected) - likeness(self.examples))

    def _trust(self, asked: np.ndarray) -> np.ndarray:
        """Each hit's weight in re-ranking. It falls steeply, or a rare object would drift to a common one."""
        return np.minimum(asked / np.clip(asked.max(), 1e-6, self._near_copy), 1) ** _TRUST_POWER

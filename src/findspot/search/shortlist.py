"""The pictures that are compared with a query part by part, and what the query learns from them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from findspot.discovery.graph import Graph
from findspot.discovery.neighbours import top_k
from findspot.discovery.parts import group_means, merge_labels
from findspot.discovery.vectors import unit
from findspot.search.matching import Matcher, strength
from findspot.search.query import Query

_MOST_PARTS = 64
T = dict(
    e1=8, e2=16, own=2, ep=3, k=20, al=0.9, seeds=10, sp=3, mix=0.3, orig=0.0, cut=0.7, floor=0.3, wp=1, op=3
)


class Shortlist:
    """One search's working state.

    Attributes:
        query: Q x c whitened parts; ``expand`` moves them toward their partners in the best hits.
        rows: the pictures compared so far.
    """

    def __init__(
        self, matcher: Matcher, examples: Sequence[Query], rejected: Sequence[Query], scenes: np.ndarray
    ):
        self._matcher, self._examples, self._rejected, self._scenes = matcher, examples, rejected, scenes
        parts = matcher.whitening(np.vstack([example.vectors for example in examples]))
        self.query = self._asked = unit(group_means(parts, merge_labels(parts, _MOST_PARTS)))
        self.rows = np.zeros(0, int)
        self._best = np.zeros((0, len(self.query), len(matcher.whitening.mean)), np.float32)

    def add(self, rows: np.ndarray) -> None:
        self.rows = np.r_[self.rows, rows]
        self._best = np.concatenate([self._best, self._matcher.best_parts(rows, self.query)])

    def expand(self, count=None) -> None:
        strengths = strength(self._matcher.similarities(self._best, self.query))
        top = top_k(strengths, count or T["e1"])
        weights = (strengths[top] / max(strengths[top[0]], 1e-6)) ** T["ep"]
        partners = np.tensordot(weights, self._best[top], 1) @ self._matcher.whitening.matrix
        self.query = unit(T["own"] * self._asked + partners)

    def settle(self, *, diffuse: bool):
        asked = strength(self._matcher.similarities(self._best, self._asked))
        if diffuse and T["e2"]:
            self.expand(T["e2"])
        similarities = self._matcher.similarities(self._best, self.query)
        scores = strengths = strength(similarities)
        top = top_k(strengths, 8)
        self._weights = similarities[top].mean(axis=0) ** T["wp"]
        if diffuse:
            seeds = np.zeros(len(scores))
            src = asked if T.get("sa") else strengths
            top = top_k(src, T["seeds"])
            seeds[top] = src[top] ** T["sp"]
            spread = Graph.of(self._matcher.describe(self._best, similarities), T["k"]).diffuse(
                seeds, alpha=T["al"]
            )
            scores = (
                np.maximum(spread, 0) / spread.max()
                + T["mix"] * (strengths / strengths.max()) ** 3
                + T["orig"] * (asked / asked.max()) ** T["op"]
            )
        self.debug = asked, strengths, scores
        global LAST
        LAST = self
        return scores, strengths >= T["cut"] * strengths.max()

    def verify(self, rows):
        strengths = strength(
            self._matcher.similarities(self._matcher.best_parts(rows, self.query), self.query)
        )
        return strengths * 0, strengths >= T["cut"] * self.debug[1].max()

    def locate(self, row: int) -> np.ndarray:
        return self._matcher.locate(row, self.query, self._weights)

"""Ordering the collection for a query. ``docs/search-method.md`` walks through the steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from findspot.backbones.siglip import telling
from findspot.backbones.thresholds import thresholds_of
from findspot.boxes import Box
from findspot.discovery.catalogue import COARSE_WIDTH
from findspot.discovery.neighbours import top_k
from findspot.discovery.parts import Lazy
from findspot.discovery.pooling import box_masks
from findspot.discovery.saliency import feature_saliency
from findspot.discovery.threads import one_blas_thread
from findspot.discovery.vectors import unit
from findspot.errors import FindspotError
from findspot.search.ranking.caches import Caches
from findspot.search.ranking.embeddings import Embeddings, coverage
from findspot.search.ranking.matching import Likeness, Matcher
from findspot.search.ranking.query import Query
from findspot.search.ranking.shortlist import Shortlist
from findspot.search.ranking.words import WordSearch
from findspot.search.settings import IndexSettings
from findspot.search.store.summary import decode

_BATCH = 128
_WORDS_SHORTLIST = 512
_LIST_WEIGHT = 0.9
_PARTS_WEIGHT = 0.5


@dataclass(frozen=True)
class Ranking:
    """The rows that were considered, best first. ``scores`` never rise."""

    rows: np.ndarray
    scores: np.ndarray
    _search: Shortlist | WordSearch
    _boxes: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    @one_blas_thread()
    def box(self, row: int) -> Box:
        """Where the object is in a row's picture, in 0..1."""
        if row not in self._boxes:
            self._boxes[row] = self._search.locate(row)
        x1, y1, x2, y2 = self._boxes[row].tolist()
        return x1, y1, x2, y2

    @one_blas_thread()
    def likeness(self, row: int) -> Likeness:
        """How like the query a row is, whatever the other rows are like."""
        return self._search.likeness(row)


@dataclass(frozen=True)
class Found:
    """A discovered object: one region per picture, most typical first, with N x 4 ``boxes`` in 0..1."""

    score: float
    rows: np.ndarray
    boxes: np.ndarray
    strengths: np.ndarray


class Ranker:
    """Answers questions about one collection, which is not empty. Safe across threads."""

    def __init__(
        self,
        caches: Caches,
        summaries: Sequence[bytes],
        settings: IndexSettings,
        embeddings: Sequence[bytes] = (),
    ) -> None:
        self._caches, self._pictures, self._settings = caches, Lazy(decode, summaries), settings
        self._matcher = Matcher(summaries, caches.whitening, caches.part_scales)
        self._embeddings = None if caches.codes is None else Embeddings(embeddings)

    @property
    def has_embeddings(self) -> bool:
        """Whether SigLIP has seen any of the pictures."""
        return self._embeddings is not None

    def embeddings_of(self, row: int) -> np.ndarray | None:
        """SigLIP's vectors of a row, the whole picture's first; None if it has not seen the row."""
        vectors = None if self._embeddings is None else self._embeddings.vectors([row])[0]
        return vectors if vectors is not None and vectors.any() else None

    def query(self, row: int, box: Sequence[float] = (0, 0, 1, 1)) -> Query:
        """The box in 0..1 of a stored picture, as an example."""
        parts, region = self._pictures[row], np.array(box, np.float32)
        segments = None if self._embeddings is None else self._embeddings.on_grid(row, parts.labels.shape)
        if segments is None:
            return Query.of([parts.cropped(region)])
        mask = box_masks(region[None], parts.labels.shape)[0]
        inside = unit(coverage(segments, mask) ** 2 @ segments.vectors)
        return Query.of(
            [parts.cropped(region)], telling(mask.mean() * segments.whole + (1 - mask.mean()) * inside)
        )

    @one_blas_thread()
    def rank(
        self,
        examples: Sequence[Query],
        rejected: Sequence[Query] = (),
        *,
        words: np.ndarray | None = None,
        within: np.ndarray | None = None,
    ) -> Ranking:
        """Order rows by likeness to ``examples`` and ``words``, and by unlikeness to ``rejected``.

        A shortlist is compared in detail, and the rest follow in first-stage order.

        Args:
            words: a text's embedding, for a collection that ``has_embeddings``.
            within: the rows to consider, at least one; by default all.
        """
        rows = np.arange(len(self._pictures)) if within is None else within
        if examples:
            near_copy = thresholds_of(self._settings).near_copy
            shortlist = Shortlist(self._matcher, self._embeddings, examples, rejected, words, near_copy)
            return self._by_examples(shortlist, rows)
        if words is None or self._embeddings is None or self._caches.codes is None:
            raise FindspotError("a search needs at least one example")
        search = WordSearch(self._matcher, self._embeddings, words, rejected)
        first = self._caches.codes.like_words(words)
        head, rest = np.split(rows[np.argsort(-first[rows])], [_WORDS_SHORTLIST])
        return _joined(head, search.scores(head), rest, first, search)

    def _by_examples(self, shortlist: Shortlist, rows: np.ndarray) -> Ranking:
        first = self._first_stage(shortlist)
        shortlist.add(rows[top_k(first[rows], _BATCH)])
        if self._settings.diffuses:
            shortlist.expand(self._caches.scenes)
            first = self._first_stage(shortlist)
        order = rows[np.argsort(-first[rows])]
        rest = order[~np.isin(order, shortlist.rows, kind="table")]
        shortlist.add(rest[:_BATCH])
        scores = shortlist.settle(diffuse=self._settings.diffuses)
        return _joined(shortlist.rows, scores, rest[_BATCH:], first, shortlist)

    def _first_stage(self, shortlist: Shortlist) -> np.ndarray:
        """Each row's likeness to the query by its most salient region or, if that is closer, a listed segment."""
        query = unit(shortlist.parts[:, :COARSE_WIDTH])
        whole = unit(query.mean(axis=0))
        scores = self._caches.descriptors @ whole
        rows, similarities = self._caches.lists.scan(whole)
        np.maximum.at(scores, rows, _LIST_WEIGHT * similarities)
        if self._caches.codes is None or shortlist.wanted is None:
            return scores
        by_siglip = self._caches.codes.like_examples(shortlist.wanted)
        return (np.where(by_siglip > 0, by_siglip, scores) + _PARTS_WEIGHT * scores) / (1 + _PARTS_WEIGHT)

    def objects(self) -> list[Found]:
        """What recurs in the collection, strongest first."""
        rows, boxes, grouping = self._caches.region_rows, self._caches.region_boxes, self._caches.grouping
        objects, likeness, scores = grouping.objects, grouping.likeness, grouping.scores
        order = np.lexsort((-likeness, objects))
        groups = np.split(order, np.searchsorted(objects[order], np.arange(len(scores))))[1:]
        groups = [group[np.sort(np.unique(rows[group], return_index=True)[1])] for group in groups]
        return [Found(float(s), rows[g], boxes[g], likeness[g]) for s, g in zip(scores, groups, strict=True)]

    def saliency(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """A picture's FS and OS maps, each h x w in 0..1."""
        parts = self._pictures[row]
        return feature_saliency(parts), self._caches.part_saliency[row][parts.labels] / np.float32(255)


def _joined(
    head: np.ndarray, scores: np.ndarray, rest: np.ndarray, first: np.ndarray, search: Shortlist | WordSearch
) -> Ranking:
    """The shortlist by its scores, then the rest with their first-stage scores scaled to lie below."""
    order = np.lexsort((head, -scores))
    below = scores.min() * np.clip(first[rest], 0, 1)
    return Ranking(np.r_[head[order], rest], np.r_[scores[order], below].astype(np.float32), search)

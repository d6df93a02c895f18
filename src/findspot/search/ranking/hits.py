"""Turning ranked rows into hits: one for a photo, and one for each stretch of video."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import groupby, islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from findspot.boxes import Box
from findspot.search.request import Request
from findspot.search.results import Hit, Item
from findspot.search.store.database import Store
from findspot.search.store.items import copies_of

if TYPE_CHECKING:
    from findspot.search.ranking.collection import Collection
    from findspot.search.ranking.ranker import Ranking

_STILL_IN_VIEW = 0.8
"""The share of a hit's likeness that a frame or tile needs. A loose box lets bare background match too."""
_SAME_SIGHT = 0.6
"""How alike what matched in two adjacent frames must be. After a cut to a lookalike it is less."""


class Appearance(NamedTuple):
    """A hit that has no rank or verdict yet, and the row that it was found in."""

    hits: list[Hit]
    row: int


class Appearances:
    """The appearances of one search, each worked out as it is asked for. No item is in two, or ``taken``."""

    def __init__(
        self,
        store: Store,
        collection: Collection,
        ranking: Ranking,
        request: Request,
        taken: Set[int] = frozenset(),
    ) -> None:
        self._store, self._collection, self._ranking, self._request = store, collection, ranking, request
        self._accepted = {one.item_id: one for one in request.judgements if one.accepted}
        self._taken = {*request.rejected, *taken}

    def best_first(self, only: Set[int] | None = None) -> Iterator[Appearance]:
        """Those not yet given, of all items or ``only`` of these."""
        ranking = self._ranking
        item_ids = self._collection.item_ids[ranking.rows]
        for position in (
            range(len(item_ids)) if only is None else np.flatnonzero(np.isin(item_ids, list(only)))
        ):
            row, item_id = int(ranking.rows[position]), int(item_ids[position])
            if item_id in self._taken:
                continue
            self._taken.add(item_id)
            if files := self._request.files(item_id):
                yield self._appearance(row, files, round(float(ranking.scores[position]), 5))

    def _appearance(self, row: int, files: list[Item], score: float) -> Appearance:
        collection, rows = self._collection, [row]
        if collection.in_video[row]:
            rows = [*reversed(self._continuation(row, -1)), row, *self._continuation(row, 1)]
        stretch, boxes, track = collection.item_ids[rows].tolist(), {one: self._box(one) for one in rows}, []
        self._taken.update(stretch)
        accepted = [self._accepted[item_id] for item_id in stretch if item_id in self._accepted]
        if collection.in_video[row]:
            track = [(float(collection.times_s[one]), *box) for one, box in boxes.items()]
            ends = [*files, *copies_of(self._store, stretch[0]), *copies_of(self._store, stretch[-1])]
            spans = [(end.start_s, end.end_s) for end in ends] + [one.span_s for one in accepted]
            times_s = [time_s for span in spans for time_s in span if time_s is not None]
            files = [replace(file, start_s=min(times_s), end_s=max(times_s)) for file in files]
        hits = [
            Hit(
                **vars(file),
                box=boxes[row],
                score=score,
                rank=0,
                query=self._request.key,
                accepted=bool(accepted),
                track=tuple(track),
            )
            for file in files
        ]
        return Appearance(hits, row)

    def _box(self, row: int) -> Box:
        """A person's box, or the row's, drawn again in the finest tile that holds it if that shows the object too."""
        collection, ranking, item_id = self._collection, self._ranking, int(self._collection.item_ids[row])
        if item_id in self._accepted:
            return self._accepted[item_id].box
        box = collection.to_pixels(row, ranking.box(row))
        located = collection.locate(item_id, box) if collection.has_tiles else None
        finer = located[0] if located else row
        if finer != row and ranking.likeness(finer).score >= _STILL_IN_VIEW * ranking.likeness(row).score:
            return collection.to_pixels(finer, ranking.box(finer))
        return box

    def _continuation(self, row: int, step: int) -> list[int]:
        """A row of each frame after a row's, or with ``step`` -1 before it, that shows the same thing as clearly."""
        start = previous = self._ranking.likeness(row)
        low, high = _STILL_IN_VIEW * start.score, start.score / _STILL_IN_VIEW
        frames = []
        for item_id, rows in self._frames_beside(row, step):
            if item_id in self._taken:
                break
            likeness, best = max(
                ((self._ranking.likeness(one), one) for one in rows), key=lambda one: one[0].score
            )
            if not low <= likeness.score <= high or _cosine(likeness.matched, previous.matched) < _SAME_SIGHT:
                break
            frames.append(best)
            previous = likeness
        return frames

    def _frames_beside(self, row: int, step: int) -> Iterator[tuple[int, Iterator[int]]]:
        """The items beside a row's in its video, nearest first, each with its rows."""
        collection = self._collection
        rows = range(row, len(collection) if step > 0 else -1, step)
        in_video = takewhile(lambda other: collection.content_ids[other] == collection.content_ids[row], rows)
        return islice(groupby(in_video, lambda other: int(collection.item_ids[other])), 1, None)


def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    """Of two unit vectors; 0 if SigLIP has seen only one of the frames, so that their widths differ."""
    return float(a @ b) if len(a) == len(b) else 0.0

"""Turning ranked rows into hits: one for a photo, one for each stretch of video, and one for each copy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from findspot.search.catalogue import Presence, Verdict, copies_of
from findspot.search.collection import Collection
from findspot.search.results import Hit
from findspot.search.store import Store

if TYPE_CHECKING:
    from findspot.search.ranking import Ranking


def hits_in(
    store: Store,
    collection: Collection,
    ranking: Ranking,
    query: str,
    verdicts: Sequence[Verdict],
    *,
    only_matches: bool,
) -> Iterator[Hit]:
    """The hits, best first, each worked out as it is asked for. People's verdicts overrule the ranker's."""
    accepted = {verdict.item_id for verdict in verdicts if verdict.accepted}
    rejected = {verdict.item_id for verdict in verdicts if not verdict.accepted}
    ranked_items = collection.item_ids[ranking.rows]
    matches = ranking.matches | np.isin(ranked_items, list(accepted))
    in_view = set(ranked_items[matches].tolist()) | rejected
    positions = np.flatnonzero(matches) if only_matches else range(len(ranked_items))
    present, seen, rank = Presence(), set[int](), 0
    for position in positions:
        row, item_id = int(ranking.rows[position]), int(ranked_items[position])
        if item_id in seen:
            continue
        stretch = [item_id]
        if collection.in_video[row] and item_id in in_view:
            before, after = (_frames_in_view(collection, row, step, in_view) for step in (-1, 1))
            stretch = list(chain(reversed(list(before)), stretch, after))
        seen.update(stretch)
        copies = [] if rejected.intersection(stretch) else list(filter(present, copies_of(store, item_id)))
        if not copies:
            continue
        if len(stretch) > 1:
            first, last = (copies_of(store, end) or copies for end in (stretch[0], stretch[-1]))
            copies = [replace(copy, start_s=first[0].start_s, end_s=last[0].end_s) for copy in copies]
        box = collection.to_pixels(row, ranking.box(int(position)))
        for copy in copies:
            rank += 1
            yield Hit(
                **vars(copy),
                box=box,
                score=round(float(ranking.scores[position]), 5),
                rank=rank,
                query=query,
                match=item_id in in_view,
                accepted=not accepted.isdisjoint(stretch),
            )


def _frames_in_view(collection: Collection, row: int, step: int, in_view: set[int]) -> Iterator[int]:
    """The items after (or with ``step`` -1 before) a row's in its video, while the object is seen."""
    content_id, latest = collection.content_ids[row], int(collection.item_ids[row])
    for other in range(row, len(collection.item_ids) if step > 0 else -1, step):
        item_id = int(collection.item_ids[other])
        if collection.content_ids[other] != content_id or item_id not in in_view:
            return
        if item_id != latest:
            latest = item_id
            yield item_id

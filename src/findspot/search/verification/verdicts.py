"""Taking a search's hits to the verifier: reading their originals, and knowing when to stop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from findspot.backbones.thresholds import thresholds_of
from findspot.boxes import Box
from findspot.discovery.threads import one_blas_thread
from findspot.errors import FindspotError, UnreadableFileError
from findspot.runtime import usable_cores
from findspot.search.closeups.examples import VISIBLE_PX, is_under, side_if_under
from findspot.search.cropping import crop
from findspot.search.ranking.collection import Collection
from findspot.search.ranking.hits import Appearance, Appearances
from findspot.search.ranking.ranker import Ranking
from findspot.search.request import Request
from findspot.search.results import Hit
from findspot.search.store.database import Store
from findspot.search.store.items import one_item
from findspot.search.verification.encoder import Encoder, read_crop
from findspot.search.verification.geometry import CropFeatures, points_within
from findspot.search.verification.verifier import Candidate, Reference, Ruling, Verifier

_VOUCHERS = 10
"""Only this many first hits may vouch for others, so that a verdict does not depend on how many are asked for."""
_STORED_REFERENCES = 4
"""Of an object's members, and of its accepted hits."""
_BATCH = 48
"""A search for all hits ends with the first batch in which none is plausible."""
_MARGIN = 0.08
_MOST_THREADS = 4


class Verdicts:
    """Gives the hits of one search their verdicts. A hit that a person accepted is always ``yes``."""

    def __init__(
        self,
        store: Store,
        encoder: Encoder,
        collection: Collection,
        ranking: Ranking,
        request: Request,
        words: np.ndarray | None,
    ) -> None:
        self._store, self._encoder, self._ranker, self._ranking = store, encoder, collection.ranker, ranking
        self._collection, self._settings = collection, encoder.embedder.settings
        self._small_px = max(
            (side_if_under(VISIBLE_PX, one, self._settings) for one in request.examples), default=np.inf
        )
        self._accepted = [one for one in request.judgements if one.accepted]
        calibration = thresholds_of(self._settings).calibration
        self._verifier = Verifier(self._references(request), words, calibration)
        self._prototype: np.ndarray | None = None

    def on_best(self, appearances: Appearances, top: int) -> Iterator[Hit]:
        """At least the first ``top`` hits."""
        for hits, _ in self._judged(list(islice(appearances.best_first(), max(top, _VOUCHERS))), first=True):
            yield from hits

    def on_all(self, appearances: Appearances) -> Iterator[Hit]:
        """The hits that are yes or unsure, as far down the order as there are any."""
        remaining, first = appearances.best_first(), True
        while found := [
            hits for hits, kept in self._judged(list(islice(remaining, _BATCH)), first=first) if kept
        ]:
            first = False
            yield from (hit for hits in found for hit in hits)
        accepted = appearances.best_first(only={one.item_id for one in self._accepted})
        for hits, _ in self._judged(list(accepted), first=False):
            yield from hits

    @one_blas_thread()
    def _judged(self, appearances: Sequence[Appearance], *, first: bool) -> list[tuple[list[Hit], bool]]:
        """Each appearance's hits with their verdict, and whether it is plausible."""
        candidates = [self._candidate(appearance) for appearance in appearances]
        judge, sure = self._verifier.judge, {}
        with _pool() as pool:
            if first:
                alone = enumerate(pool.map(judge, candidates[:_VOUCHERS]))
                sure = {place: ruling for place, ruling in alone if ruling.verdict == "yes"}
                self._prototype = self._verifier.prototype([candidates[place] for place in sure])
            rulings = pool.map(
                lambda place: sure.get(place) or judge(candidates[place], self._prototype),
                range(len(candidates)),
            )
            return [
                _ruled(appearance.hits, ruling)
                for appearance, ruling in zip(appearances, rulings, strict=True)
            ]

    def _candidate(self, appearance: Appearance) -> Candidate:
        hit = appearance.hits[0]
        box = _widened(hit.box, hit.size_wh)

        def features(side_px: int) -> CropFeatures | None:
            with suppress(UnreadableFileError):
                return self._encoder.features_in(hit, box, side_px)
            return None

        parts = self._ranking.likeness(appearance.row).parts
        too_coarse = bool(
            is_under(VISIBLE_PX, self._small_px, self._collection.finest_px[appearance.row], self._settings)
        )
        return Candidate(
            self._ranker.embeddings_of(appearance.row), parts, _exists(hit), too_coarse, features
        )

    def _references(self, request: Request) -> list[Reference]:
        crops: list[tuple[np.ndarray, int | None]] = [
            (crop(example.image, example.box), place)
            for place, example in enumerate(request.examples)
            if isinstance(example.image, np.ndarray)
        ]
        stored: dict[int, tuple[Box, int | None]] = {
            one.item_id: (one.box, None) for one in self._accepted[:_STORED_REFERENCES]
        }
        for place, member in enumerate(request.members[:_STORED_REFERENCES], len(request.examples)):
            stored[member.item_id] = member.box, place
        for item_id, (box, shown_at) in stored.items():
            with suppress(FindspotError):
                crops.append((read_crop(one_item(self._store, item_id), box), shown_at))
        embed = self._encoder.embedding if self._ranker.has_embeddings else lambda _: None
        with one_blas_thread(), _pool() as pool:  # From cold, the backbone works while SigLIP loads.
            embeddings = pool.map(embed, [pixels for pixels, _ in crops])
            seen = [(self._encoder.features(pixels), shown_at) for pixels, shown_at in crops]
            return [Reference(own, one, at) for (own, at), one in zip(seen, embeddings, strict=True)]


def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS))


def _exists(hit: Hit) -> bool:
    with suppress(OSError):
        return hit.file.is_file()
    return False


def _widened(box: Box, size_wh: tuple[int, int]) -> Box:
    """A hit's box is whole cells of a coarse map, and often cuts the object's edge."""
    margins = _MARGIN * np.subtract(box[2:], box[:2])
    x1, y1, x2, y2 = np.clip(box + np.r_[-margins, margins], 0, size_wh * 2).tolist()
    return x1, y1, x2, y2


def _ruled(hits: list[Hit], ruling: Ruling) -> tuple[list[Hit], bool]:
    """The hits with the ruling, whose points are moved from the widened box into their own."""
    hit, evidence = hits[0], ruling.evidence
    if evidence.points:
        wide = np.array(_widened(hit.box, hit.size_wh))
        own = ((np.reshape(hit.box, (2, 2)) - wide[:2]) / (wide[2:] - wide[:2])).ravel()
        points = points_within(np.array(evidence.points), np.array([0, 0, 1, 1]), own)
        evidence = replace(evidence, points=points)
    verdict = "yes" if hit.accepted else ruling.verdict
    return [
        replace(one, verdict=verdict, evidence=evidence) for one in hits
    ], hit.accepted or ruling.plausible

"""One search's closer look: which originals are scanned, and the hits that come of following what is found."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile

import numpy as np

from findspot.backbones.thresholds import thresholds_of
from findspot.discovery.threads import one_blas_thread
from findspot.errors import UnreadableFileError
from findspot.media.frames import Frame
from findspot.media.stills import Still
from findspot.media.video import read_video
from findspot.search.closeups.examples import (
    CLEAR_PX,
    VISIBLE_PX,
    ExampleSighting,
    SmallExample,
    best_sighting,
    can_be_followed,
    is_under,
    side_if_under,
)
from findspot.search.closeups.following import track
from findspot.search.ranking.collection import Collection
from findspot.search.ranking.ranker import Ranking
from findspot.search.request import Request
from findspot.search.results import Evidence, Example, Hit, Item, Verdict, box_along
from findspot.search.verification.encoder import Encoder, digest
from findspot.spotting.following.correlation import CentredBox

logger = logging.getLogger(__name__)

FOLLOWED = "followed through the video from a sure sighting"
_MOST_EXAMPLES = 3
_MOST_VIDEOS = 8
"""In which an example's own moment is looked for."""
_BATCH = 4
_PATIENCE, _PATIENCE_FOR_ALL = 16, 240
"""Scanning ends after so many pictures in a row without a sure sighting."""
_MOST_SCANS = 64
_REACH_S, _MOST_FOLLOWED_S = 60, 120
"""Each way from a sighting, and over a whole search. Like ``_MOST_SCANS``, they do not bind a search for all hits."""
_LONGEST_GAP_S = 1.0
"""An object that is hidden for longer comes back as another hit."""


class CloserLook:
    """Looks for a search's small examples in the pictures that the index saw too coarsely.

    An example that was boxed in an indexed video is followed from there whatever its size.
    """

    def __init__(self, encoder: Encoder, collection: Collection, ranking: Ranking, request: Request) -> None:
        self._encoder, self._collection, self._ranking, self._request = encoder, collection, ranking, request
        self._levels = thresholds_of(encoder.embedder.settings).calibration
        self._allowed = np.zeros(len(collection), bool)
        self._allowed[ranking.rows] = ~np.isin(collection.item_ids[ranking.rows], list(request.rejected))
        self._open = np.zeros_like(self._allowed)
        """The first row of each item that is worth scanning, and has been neither scanned nor found."""
        self._examples: list[SmallExample] = []
        for number, example in enumerate(request.examples):
            if len(self._examples) == _MOST_EXAMPLES:
                break
            rows = self._too_coarse_for(example)
            if rows.any() and (small := SmallExample(example, number, encoder)).has_shape:
                self._examples.append(small)
                self._open |= rows
        self._accepted = {one.item_id: one for one in request.judgements if one.accepted}
        self._followed_s, self._for_all = 0.0, False
        self.covered: set[int] = set()
        """The items that belong to sure hits."""

    @one_blas_thread()
    def hits(self, *, for_all: bool) -> list[Hit]:
        """Those that are yes, then those that are unsure. They have no rank yet."""
        if not self._levels:
            return []
        self._for_all = for_all and bool(self._examples)
        sure, doubtful = [], []
        for row, time_s, sighting in self._sightings():
            if self._item_id(row) in self.covered:
                continue
            if self._is_sure(sighting):
                sure += self._followed(row, time_s, sighting)
            else:
                doubtful.append((row, sighting))
        doubtful.sort(key=lambda one: -one[1].alignment)
        return sure + [
            hit
            for row, sighting in doubtful
            if self._item_id(row) not in self.covered
            for hit in self._hits(row, sighting.place.box, sighting, "unsure")
        ]

    def _too_coarse_for(self, example: Example) -> np.ndarray:
        """Which rows are worth scanning. Video is sooner so, as one sighting there gives the boxes of many frames."""
        collection, settings = self._collection, self._encoder.embedder.settings
        in_video, in_photos = (
            is_under(seen_px, side_if_under(seen_px, example, settings), collection.finest_px, settings)
            for seen_px in (CLEAR_PX, VISIBLE_PX)
        )
        was_shrunk = collection.is_whole & (collection.finest_px > settings.long_side_px)
        return self._allowed & was_shrunk & np.where(collection.in_video, in_video, in_photos)

    def _sightings(self) -> Iterator[tuple[int, float | None, ExampleSighting]]:
        """Each with its row and time: where the examples were boxed, what people accepted, and then the scans'."""
        if not self._examples:
            yield from self._own_moments(self._ranking.rows)
            return
        rows = self._likeliest_rows()
        yield from self._own_moments(np.r_[rows, self._ranking.rows])
        for one in self._accepted.values():
            for row in self._collection.rows_of(one.item_id)[:1]:
                if self._open[row]:
                    place = CentredBox.of(np.array(one.box))
                    yield row, self._time_s(row), ExampleSighting(place, 1, Evidence())
        most = None if self._for_all else _MOST_SCANS
        remaining, misses = islice((row for row in rows if self._open[row]), most), 0
        with ThreadPoolExecutor(_BATCH) as pool:
            while misses < (_PATIENCE_FOR_ALL if self._for_all else _PATIENCE) and (
                batch := list(islice(remaining, _BATCH))
            ):
                self._open[batch], misses = False, misses + len(batch)
                files = [self._request.files(self._item_id(row)) for row in batch]
                found = [
                    (row, one) for row, one in zip(batch, pool.map(self._scan, files), strict=True) if one
                ]
                for row, sighting in sorted(found, key=lambda one: -one[1].alignment):
                    misses *= not self._is_sure(sighting)
                    yield row, self._time_s(row), sighting
        if self._for_all and (left := int(self._open.sum())):
            logger.warning(
                "the example is too small for the index, and %d frames or photos were not looked at in full: "
                "narrow the search with filters, or index with --tile",
                left,
            )

    def _likeliest_rows(self) -> list[int]:
        """In turn, the pictures most like an example's own picture and those that rank best for the example."""
        among, ranker = np.flatnonzero(self._open), self._collection.ranker
        scenes = [self._encoder.query(one.image, None, False) for one in self._examples]
        orders = ranker.rank(scenes, within=among).rows, self._ranking.rows[self._open[self._ranking.rows]]
        return list(dict.fromkeys(np.column_stack(orders).ravel().tolist()))

    def _own_moments(self, rows: np.ndarray) -> Iterator[tuple[int, float, ExampleSighting]]:
        """The frames in which the examples were boxed, in the videos of the first ``rows``. Few were sampled."""
        collection, rows = self._collection, rows[self._collection.in_video[rows]]
        for number, example in enumerate(self._request.examples[:_MOST_EXAMPLES]):
            if example.time_s is None or not can_be_followed(example):
                continue
            videos = np.sort(np.unique(collection.content_ids[rows], return_index=True)[1])[:_MOST_VIDEOS]
            for frames in map(self._frames_of, rows[videos]):
                row = frames[(collection.times_s[frames[1:]] <= example.time_s).sum()]
                frame = self._allowed[row] and _frame(self._request.files(self._item_id(row)), example.time_s)
                if frame and np.array_equal(frame.image, np.asarray(example.image)):
                    place = CentredBox.of(np.array(example.box))
                    yield row, frame.time_s, ExampleSighting(place, 1, Evidence(example=number))
                    break

    def _scan(self, files: Sequence[Item]) -> ExampleSighting | None:
        """The plausible sighting in an item, if there is one."""
        assert self._levels
        examples, sighting = [(one.number, digest(one.pixels)) for one in self._examples], None
        with suppress(UnreadableFileError):
            for item in files[:1]:
                still = Still(item.file, item.time_s)
                sighting = self._encoder.remembered(
                    ("sighting", item.item_id, *examples), partial(best_sighting, self._examples, still)
                )
        return sighting if sighting and sighting.alignment >= self._levels.least_closeup_alignment else None

    def _is_sure(self, sighting: ExampleSighting) -> bool:
        assert self._levels
        return sighting.can_be_sure and sighting.alignment >= self._levels.near_copy_alignment

    def _followed(self, row: int, time_s: float | None, sighting: ExampleSighting) -> list[Hit]:
        """The hits of a sure sighting: in a video, one for each stretch in which the object is in view."""
        files = self._request.files(self._item_id(row))
        has_time = self._for_all or self._followed_s < _MOST_FOLLOWED_S
        first = _frame(files, time_s) if time_s is not None and has_time else None
        if first is None:
            self._cover([row])
            return self._hits(row, sighting.place.box, sighting, "yes")
        frames, span_s = self._free_stretch(row, first.time_s)
        points = self._encoder.remembered(
            ("track", files[0].item_id, first.time_s, sighting.place, span_s),
            lambda: track(self._encoder.embedder.backbone(), files[0].file, first, sighting.place, span_s),
        )
        self._followed_s += points[-1, 0] - points[0, 0]
        hits, times_s = [], self._collection.times_s
        for run in np.split(points, np.flatnonzero(np.diff(points[:, 0]) > _LONGEST_GAP_S) + 1):
            shown = frames[(times_s[frames] > run[0, 0] - 1e-3) & (times_s[frames] < run[-1, 0] + 1e-3)]
            if len(shown):  # A hit is shown by one of the index's frames.
                self._cover(shown)
                hits += self._stretch(shown, run, span_s[1], first.time_s, sighting)
        return sorted(hits, key=lambda hit: abs((hit.time_s or 0) - first.time_s))

    def _stretch(
        self,
        rows: np.ndarray,
        points: np.ndarray,
        limit_s: float,
        sighted_s: float,
        sighting: ExampleSighting,
    ) -> list[Hit]:
        """The hit for N x 5 ``points`` of a track, shown by whichever of ``rows`` is nearest to the sighting."""
        times_s = self._collection.times_s
        row = int(rows[np.abs(times_s[rows] - sighted_s).argmin()])
        if abs(times_s[row] - sighted_s) > 1e-3:
            sighting = sighting._replace(evidence=Evidence(example=sighting.evidence.example, note=FOLLOWED))
        steps_s = np.diff(points[:, 0])
        end_s = min(points[-1, 0] + steps_s.min(initial=_LONGEST_GAP_S), limit_s)
        return [
            replace(
                hit,
                start_s=float(points[0, 0]),
                end_s=round(float(end_s), 6),
                accepted=any(self._item_id(one) in self._accepted for one in rows),
                track=tuple((time_s, *_inside(box, hit)) for time_s, *box in points.tolist()),
            )
            for hit in self._hits(row, box_along(points, times_s[row]), sighting, "yes")
        ]

    def _free_stretch(self, row: int, time_s: float) -> tuple[np.ndarray, tuple[float, float]]:
        """The frames around a row's that pass the filters and are neither rejected nor found, and their span."""
        frames, times_s = self._frames_of(row), self._collection.times_s
        barred = frames[
            ~self._allowed[frames] | np.isin(self._collection.item_ids[frames], list(self.covered))
        ]
        frames = frames[(frames > barred[barred < row].max(initial=-1))]
        frames = frames[frames < barred[barred > row].min(initial=len(times_s))]
        ends_s = [item.end_s or 0 for item in self._request.files(self._item_id(frames[-1]))]
        reach_s = np.inf if self._for_all else _REACH_S
        return frames, (max(float(times_s[frames[0]]), time_s - reach_s), min([*ends_s, time_s + reach_s]))

    def _frames_of(self, row: int) -> np.ndarray:
        """The first row of each frame of a row's video."""
        collection = self._collection
        return np.flatnonzero(collection.is_whole & (collection.content_ids == collection.content_ids[row]))

    def _cover(self, rows: Sequence[int] | np.ndarray) -> None:
        self._open[rows] = False
        self.covered.update(map(self._item_id, rows))

    def _hits(self, row: int, box: Iterable[float], sighting: ExampleSighting, verdict: Verdict) -> list[Hit]:
        judged = self._accepted.get(self._item_id(row))
        return [
            Hit(
                **vars(file),
                box=judged.box if judged else _inside(box, file),
                score=round(sighting.alignment, 5),
                rank=0,
                query=self._request.key,
                accepted=bool(judged),
                verdict=verdict,
                evidence=sighting.evidence,
            )
            for file in self._request.files(self._item_id(row))
        ]

    def _item_id(self, row: int) -> int:
        return int(self._collection.item_ids[row])

    def _time_s(self, row: int) -> float | None:
        return float(self._collection.times_s[row]) if self._collection.in_video[row] else None


def merged(closer: Sequence[Hit], others: Iterable[Hit], top: int | None) -> list[Hit]:
    """A closer look's hits among the index's: its sure ones first, its unsure ones after the index's leading yeses."""
    others = list(islice(others, top))
    sure_items = {hit.item_id for hit in others if hit.match}
    doubtful = [hit for hit in closer if not hit.match and hit.item_id not in sure_items]
    leading, replaced = list(takewhile(lambda hit: hit.match, others)), {hit.item_id for hit in doubtful}
    rest = (hit for hit in others[len(leading) :] if hit.item_id not in replaced)
    hits = list(chain((hit for hit in closer if hit.match), leading, doubtful, rest))
    scores = np.maximum.accumulate([hit.score for hit in reversed(hits)])[::-1]  # So that they never rise.
    return [replace(hit, score=float(score)) for hit, score in zip(hits, scores, strict=True)]


def _frame(files: Sequence[Item], time_s: float) -> Frame | None:
    """The frame on show at a time; None if the original is out of reach."""
    with suppress(UnreadableFileError):
        for item in files:
            with closing(read_video(item.file, start_s=time_s)) as frames:
                return next(frames)
    return None


def _inside(box: Iterable[float], item: Item) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = np.clip(list(box), 0, item.size_wh * 2).round(1).tolist()
    return x1, y1, x2, y2

"""The rows that searches see, joined to the ranker that orders them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from findspot.boxes import Box, areas, intersections
from findspot.progress import Progress
from findspot.search.settings import POSTER_METHODS, IndexSettings
from findspot.search.store.identity import SIGHTING_S, Group, Occurrence, without_repeats
from findspot.search.store.rows import Rows

if TYPE_CHECKING:
    from findspot.search.ranking.ranker import Ranker


class Collection:
    """The ranker's rows, and where each lies. An item's rows are adjacent, the whole picture first.

    Attributes:
        item_ids: The item of each row.
        content_ids: Its content. A video's rows are adjacent and in order of time.
        windows: rows x 4, the part of the item that each row summarises.
        times_s: The timestamp of each row, or NaN for a photo.
        in_video: Whether each row is from a video.
    """

    def __init__(self, rows: Rows, settings: IndexSettings, arrays: Mapping[str, np.ndarray]) -> None:
        self.item_ids, self.content_ids, self.windows = rows.item_ids, rows.content_ids, rows.windows
        self.times_s, self.in_video = rows.times_s, ~np.isnan(rows.times_s)
        self._rows, self._settings, self._arrays = rows, settings, arrays

    def __len__(self) -> int:
        return len(self.item_ids)

    @cached_property
    def ranker(self) -> Ranker:
        """The ranker of the index's method. An empty collection has none."""
        from findspot.search.ranking.caches import Caches, from_arrays
        from findspot.search.ranking.published import PublishedRanker
        from findspot.search.ranking.ranker import Ranker

        kind = PublishedRanker if self._settings.method in POSTER_METHODS else Ranker
        return kind(
            from_arrays(Caches, self._arrays), self._rows.summaries, self._settings, self._rows.embeddings
        )

    @cached_property
    def has_tiles(self) -> bool:
        """Whether any item has more than one row."""
        return not self.is_whole.all()

    def rows_of(self, item_id: int) -> np.ndarray:
        """An item's rows; none if it is not in the collection."""
        return np.flatnonzero(self.item_ids == item_id)

    @cached_property
    def is_whole(self) -> np.ndarray:
        """Whether each row is its item's first, which shows all of it."""
        return np.diff(self.item_ids, prepend=-1) != 0

    @cached_property
    def finest_px(self) -> np.ndarray:
        """Per row, the long side of the smallest window in which its item was seen."""
        sides_px = (self.windows[:, 2:] - self.windows[:, :2]).max(axis=1)
        return np.minimum.reduceat(sides_px, np.flatnonzero(self.is_whole))[np.cumsum(self.is_whole) - 1]

    def to_pixels(self, row: int, fractions: np.ndarray | Box) -> Box:
        """A box in fractions of a row's window, in pixels of its item."""
        return self._in_pixels(np.array([row]), np.array([fractions]))[0]

    def occurrences(self, rows: np.ndarray, fractions: np.ndarray, strengths: np.ndarray) -> list[Occurrence]:
        """The same for a box in each of ``rows``, with its item and its strength."""
        return list(
            zip(
                self.item_ids[rows].tolist(),
                self._in_pixels(rows, fractions),
                strengths.tolist(),
                strict=True,
            )
        )

    def _in_pixels(self, rows: np.ndarray, fractions: np.ndarray) -> list[Box]:
        corners = self.windows[rows].reshape(-1, 2, 2)
        pixels = fractions.clip(0, 1).reshape(-1, 2, 2) * np.diff(corners, axis=1) + corners[:, :1]
        return list(map(tuple, pixels.astype(float).round(1).reshape(-1, 4).tolist()))

    def locate(self, item_id: int, box: Box) -> tuple[int, Box] | None:
        """The row that shows a box of an item in most detail, and the box in fractions of its window."""
        rows = self.rows_of(item_id)
        if not len(rows):
            return None
        covered = intersections(np.array([box]), self.windows[rows])[0]
        rows = rows[covered >= 0.9 * covered.max()]
        row = int(rows[areas(self.windows[rows]).argmin()])
        window = self.windows[row]
        x1, y1, x2, y2 = ((np.reshape(box, (2, 2)) - window[:2]) / (window[2:] - window[:2])).clip(0, 1).flat
        return row, (float(x1), float(y1), float(x2), float(y2))

    def groups(self) -> list[Group]:
        """The objects that recur, strongest first, in the items' own pixels."""
        return without_repeats(
            Group(float(found.score), self.occurrences(found.rows, found.boxes, found.strengths))
            for found in (self.ranker.objects() if len(self) else ())
        )


def build_arrays(rows: Rows, settings: IndexSettings, progress: Progress) -> dict[str, np.ndarray]:
    """The arrays that a ``Collection`` of these rows needs."""
    from findspot.search.ranking.caches import build, to_arrays

    if not len(rows):
        return {}
    embeddings = rows.embeddings if settings.embedding_fingerprint else ()
    return to_arrays(build(rows.summaries, sources_of(rows), settings, progress, embeddings))


def sources_of(rows: Rows) -> np.ndarray:
    """A number per row, shared within a photo or a minute of video, where recurring is not repetition."""
    # Numbered by position, since ids depend on the order in which files arrived.
    keys = np.stack([rows.content_ids, np.nan_to_num(rows.times_s).clip(0) // SIGHTING_S])
    return np.cumsum(np.diff(keys, prepend=keys[:, :1]).any(axis=0))

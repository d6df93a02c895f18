"""The stored summaries as the numbered rows that ranking and discovery work on."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from findspot.discovery.parts import Lazy
from findspot.errors import FindspotError
from findspot.search.store.database import Store

JOINED = "summaries JOIN items ON items.id = item_id JOIN contents ON contents.id = content_id"
LIVE = "content_id IN (SELECT content_id FROM files WHERE NOT gone)"
EMBEDDED = "summaries.id IN (SELECT +id FROM embeddings)"
"""The plus makes SQLite list the ids from their small index, and not read a page of the table for each."""
_COLUMNS = f"summaries.id, item_id, content_id, x1, y1, x2, y2, time_s, {EMBEDDED}"
# By content, so that the same pictures give the same arrays whatever their names and history.
_ORDER = "sha256, time_s, x2 - x1 DESC, y2 - y1 DESC, y1, x1"
_SUMMARY = "SELECT summary FROM summaries"
_EMBEDDING = "SELECT ifnull(embedding, x'') FROM summaries LEFT JOIN embeddings USING (id)"


def blobs(store: Store, summary_ids: Any, select: str = _SUMMARY) -> Sequence[bytes]:
    """What a query gives for each of some summary ids, read when it is asked for."""

    def read(summary_id: int) -> bytes:
        for (blob,) in store.sql(f"{select} WHERE id = ?", int(summary_id)):
            return blob
        raise FindspotError(f"{store.folder} was pruned while it was being read: try again")

    return Lazy(read, summary_ids)


class Rows:
    """One row per summary. An item's rows are adjacent, the whole picture first; a video's are in order of time.

    Attributes:
        table: 9 x rows float64, from which the rest is read: the columns of ``_COLUMNS``.
        summary_ids: The id of each row's summary.
        item_ids: Its item.
        content_ids: Its file's content.
        windows: rows x 4 integers, the part of the item that each row summarises.
        times_s: Its frame's timestamp, or NaN for a photo.
        summaries: Its summary.
        embeddings: Its embedding, or no bytes if it has none yet.
    """

    def __init__(self, store: Store, table: np.ndarray) -> None:
        self._store, self.table = store, table
        self.summary_ids, self.item_ids, self.content_ids = table[:3].astype(np.int64)
        self.windows, self.times_s = table[3:7].T.astype(np.int64), table[7]
        self.summaries = blobs(store, self.summary_ids)
        self.embeddings = blobs(store, self.summary_ids, _EMBEDDING)

    def __len__(self) -> int:
        return len(self.item_ids)

    def subset(self, rows: np.ndarray) -> Rows:
        """Some of the rows, numbered anew."""
        return Rows(self._store, self.table[:, rows])

    def origins(self, earlier: Rows) -> np.ndarray:
        """Each row's number among ``earlier``, or -1 if it is new or has gained its embedding since."""
        keys, earlier_keys = (2 * one.summary_ids + one.table[8].astype(int) for one in (self, earlier))
        origins = np.full(len(self), -1)
        _, here, there = np.intersect1d(keys, earlier_keys, assume_unique=True, return_indices=True)
        origins[here] = there
        return origins


def read_rows(store: Store, *, published: bool) -> tuple[Rows, str]:
    """The published rows, or those of the files now on record; and a hash that differs whenever they do."""
    which = "summaries.id IN (SELECT summary_id FROM published)" if published else LIVE
    found = store.sql(f"SELECT {_COLUMNS}, sha256 FROM {JOINED} WHERE {which} ORDER BY {_ORDER}")
    table = np.array([row[:-1] for row in found], "<f8").reshape(-1, 9).T.copy()
    digest = hashlib.sha256(table.tobytes() + b"".join(row[-1] for row in found))
    return Rows(store, table), digest.hexdigest()

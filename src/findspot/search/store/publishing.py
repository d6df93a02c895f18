"""What searches see: the rows of the last finished run, and the cache file of arrays built from them."""

from __future__ import annotations

import hashlib
import logging
import math
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from findspot.progress import Progress, silent
from findspot.search.array_file import read_arrays, write_arrays
from findspot.search.ranking.collection import Collection, build_arrays
from findspot.search.settings import POSTER_METHODS, IndexSettings
from findspot.search.store.contents import reread_items
from findspot.search.store.database import Store
from findspot.search.store.identity import Group, keep_objects, without_repeats
from findspot.search.store.rows import JOINED, LIVE, Rows, blobs, read_rows

logger = logging.getLogger(__name__)

GROWN_FROM_ROWS = 2000
"""A smaller collection is always discovered afresh, which takes seconds."""
_MOST_DRIFT = 0.1
"""The share of the rows that may come and go before discovery is repeated over all of them."""
_ROWS, _DRIFT = "index/table", "index/drift"
_WHOLE = "x1 = 0 AND y1 = 0 AND x2 = width AND y2 = height"
_DRAFT_GROWTH = 1.1


def publish(store: Store, progress: Progress) -> None:
    """Let searches see the files as they are now recorded. Only the writer calls this."""
    settings = store.settings()
    rows, name = read_rows(store, published=False)
    cache = _cache_file(store, name, settings)
    arrays = read_arrays(cache)
    if arrays is None:
        # Drafts that a killed run left behind may be what fills the disk.
        _delete(list(store.folder.glob(".draft-*")))
        write_arrays(cache, _grow(store, rows, settings, progress) or _build(rows, settings, progress))
    if store.meta("published_cache") != cache.name:
        groups = _groups(rows, settings, arrays or read_arrays(cache) or {})
        successors = _successors(store) + reread_items(store)
        with store.transaction() as db:
            for table in ("members", "verdicts", "examples"):
                db.executemany(f"UPDATE OR IGNORE {table} SET item_id = ?2 WHERE item_id = ?1", successors)
            _publish_rows(db, rows)
            store.set_meta("published", name)
            store.set_meta("published_method", settings.method)
            store.set_meta("published_cache", cache.name)
            keep_objects(db, groups)
    _delete([path for path in store.folder.glob("cache-*.arrays") if path != cache])


def _publish_rows(db: sqlite3.Connection, rows: Rows) -> None:
    """Only the changes are written: each new entry costs a page read, for its foreign key."""
    old, new = (
        {one for (one,) in db.execute("SELECT summary_id FROM published")},
        set(rows.summary_ids.tolist()),
    )
    db.executemany("DELETE FROM published WHERE summary_id = ?", zip(old - new))
    db.executemany("INSERT INTO published (summary_id) VALUES (?)", zip(sorted(new - old)))


def is_finished(store: Store) -> bool:
    """Whether searches see every stored summary of the files on record, and no other."""
    live = f"SELECT summaries.id FROM summaries JOIN items ON items.id = item_id WHERE {LIVE}"
    seen = "SELECT summary_id FROM published"
    with store.transaction(write=False):
        differ = store.sql(f"{live} EXCEPT {seen} LIMIT 1") or store.sql(f"{seen} EXCEPT {live} LIMIT 1")
        return bool(store.meta("published")) and not differ


def state_of(store: Store) -> tuple[object, ...]:
    """Differs whenever ``load`` would give something else."""
    if published := store.meta("published"):
        return published, store.meta("published_cache"), store.meta("settings")
    ((count,),) = store.sql("SELECT count(*) FROM summaries")
    return (int(math.log(count + 1, _DRAFT_GROWTH)),)


def load(store: Store) -> Collection:
    """The published collection, its cache rebuilt if need be; before the first, whatever is stored so far."""
    with store.transaction(write=False):
        settings, name = store.settings(), store.meta("published")
        settings = replace(settings, method=store.meta("published_method") or settings.method)
        arrays = read_arrays(_cache_file(store, name, settings)) if name else None
        if arrays is not None:
            return Collection(Rows(store, arrays[_ROWS]), settings, arrays)
        rows, _ = read_rows(store, published=bool(name))
    if name:
        logger.info("Rebuilding the cache of %s", store.folder)
    elif len(rows):
        logger.warning("%s is not finished: using the %d pictures stored so far", store.folder, len(rows))
    arrays = _build(rows, settings, silent)
    if name:
        # Named after all that goes into it, so anyone may write it. A read-only index does without.
        with suppress(OSError):
            write_arrays(_cache_file(store, name, settings), arrays)
    return Collection(rows, settings, arrays)


def _groups(rows: Rows, settings: IndexSettings, arrays: dict[str, np.ndarray]) -> list[Group]:
    from findspot.search.ranking.fixed_camera import passing_groups

    collection = Collection(rows, settings, arrays)
    groups = collection.groups()
    if passing := passing_groups(rows, collection, arrays):
        return without_repeats(sorted(groups + passing, key=lambda group: -group.score))
    return groups


def _successors(store: Store) -> list[tuple[int, int]]:
    """Pairs of an item that has left and a new one that looks exactly the same.

    Geotagging or rating a photo changes its bytes but not its picture, and must not cost its names and verdicts.
    """

    def looks(condition: str) -> Iterator[tuple[object, int]]:
        sql = f"SELECT summaries.id, item_id, width, height, time_s FROM {JOINED} WHERE {_WHOLE} AND {condition}"
        found = store.sql(sql)
        for (_, item_id, *frame), summary in zip(found, blobs(store, [row[0] for row in found]), strict=True):
            yield (*frame, hashlib.sha256(summary).digest()), item_id

    left = list(
        looks(
            f"NOT {LIVE} AND item_id IN (SELECT item_id FROM members UNION SELECT item_id FROM verdicts "
            "UNION SELECT item_id FROM examples)"
        )
    )
    new = dict(looks(f"{LIVE} AND summaries.id NOT IN (SELECT summary_id FROM published)")) if left else {}
    return [(item_id, new[look]) for look, item_id in left if look in new]


def _cache_file(store: Store, name: str, settings: IndexSettings) -> Path:
    key = hashlib.sha256(f"{name} {settings.caches_key} {_ROWS}".encode()).hexdigest()
    return store.folder / f"cache-{key[:16]}.arrays"


def _build(rows: Rows, settings: IndexSettings, progress: Progress) -> dict[str, np.ndarray]:
    from findspot.search.ranking.fixed_camera import foreground_arrays

    return {
        **build_arrays(rows, settings, progress),
        **foreground_arrays(rows, settings),
        _ROWS: rows.table,
        _DRIFT: np.array(0),
    }


def _grow(
    store: Store, rows: Rows, settings: IndexSettings, progress: Progress
) -> dict[str, np.ndarray] | None:
    """The published arrays brought up to ``rows``, if that is both quicker than building them and about as good."""
    if len(rows) < GROWN_FROM_ROWS or settings.method in POSTER_METHODS:
        return None
    if (arrays := read_arrays(_cache_file(store, store.meta("published") or "", settings))) is None:
        return None
    earlier = Rows(store, arrays[_ROWS])
    origins = rows.origins(earlier)
    drift = arrays[_DRIFT] + len(rows) + len(earlier) - 2 * np.count_nonzero(origins >= 0)
    if drift > _MOST_DRIFT * len(rows) or rows.table[8].any() != earlier.table[8].any():
        return None
    from findspot.search.ranking.fixed_camera import foreground_arrays
    from findspot.search.ranking.growth import grow_arrays

    return {
        **grow_arrays(arrays, origins, rows, settings, progress),
        **foreground_arrays(rows, settings, arrays, origins < 0),
        _ROWS: rows.table,
        _DRIFT: np.array(drift),
    }


def _delete(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # Windows keeps a file that a reader has mapped; the next run removes it.
            path.unlink()

"""What is stored of each file's content: its items, and their summaries, embeddings and captures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from findspot.media.tiling import Window
from findspot.search.store.database import Store, from_blob
from findspot.search.store.rows import EMBEDDED, JOINED

Holder = tuple[Path, str]
"""A file, and the stamp that it had when its content was recorded."""
CaptureRow = tuple[int, str | None, float | None, float | None]
"""An item's id, ISO time, longitude and latitude."""


class Completeness(IntEnum):
    """How far a content has been summarised."""

    BEGUN = 0
    WHOLE = 1
    TILED = 2


class Extent(NamedTuple):
    """What a summary covers: a photo or a video's frame, or a tile of one. The times are None for a photo."""

    size_wh: tuple[int, int]
    window: Window
    time_s: float | None = None
    end_s: float | None = None


def content_sizes(store: Store) -> list[int]:
    """The size in bytes of every content."""
    return [size for (size,) in store.sql("SELECT size FROM contents")]


def has_reached(store: Store, sha256: bytes, stage: Completeness) -> bool:
    """Whether a content is stored and summarised that far."""
    return bool(store.sql("SELECT 1 FROM contents WHERE sha256 = ? AND stage >= ?", sha256, stage))


def advance(store: Store, sha256: bytes, stage: Completeness) -> None:
    """Record that a content is summarised that far."""
    store.sql("UPDATE contents SET stage = max(stage, ?) WHERE sha256 = ?", stage, sha256)


def content_id_of(store: Store, sha256: bytes, size: int) -> int:
    """The id of a content, which is recorded if it is new."""
    found = store.value("SELECT id FROM contents WHERE sha256 = ?", sha256)
    return found or store.insert("INSERT INTO contents (sha256, size) VALUES (?, ?)", sha256, size)


def summarised_extents(store: Store, sha256: bytes, *, unembedded: bool = False) -> frozenset[Extent]:
    """The extents of a content that have a summary; with ``unembedded``, only those that have no embedding."""
    found = store.sql(
        f"SELECT width, height, x1, y1, x2, y2, time_s, end_s FROM {JOINED} "
        f"WHERE sha256 = ? AND (NOT ? OR summaries.id NOT IN (SELECT id FROM embeddings))",
        *(sha256, unembedded),
    )
    return frozenset(Extent(row[:2], row[2:6], *row[6:]) for row in found)


def add_summary(store: Store, content_id: int, extent: Extent, summary: bytes) -> None:
    """Store a summary, and its item if that is new."""
    frame = content_id, *extent.size_wh, extent.time_s, extent.end_s
    find = "SELECT id FROM items WHERE content_id = ? AND width = ? AND height = ? AND time_s IS ? AND end_s IS ?"
    insert = "INSERT INTO items (content_id, width, height, time_s, start_s, end_s) VALUES (?1, ?2, ?3, ?4, ?4, ?5)"
    item_id = store.value(find, *frame) or store.insert(insert, *frame)
    sql = "INSERT OR IGNORE INTO summaries (item_id, x1, y1, x2, y2, summary) VALUES (?, ?, ?, ?, ?, ?)"
    store.sql(sql, item_id, *extent.window, summary)


def add_embedding(store: Store, sha256: bytes, extent: Extent, embedding: bytes) -> None:
    """Store the embedding of an extent that has a summary."""
    store.sql(
        f"INSERT OR IGNORE INTO embeddings SELECT summaries.id, ? FROM {JOINED} "
        "WHERE sha256 = ? AND time_s IS ? AND x1 = ? AND y1 = ? AND x2 = ? AND y2 = ?",
        *(embedding, sha256, extent.time_s, *extent.window),
    )


def lacking_embeddings(store: Store) -> dict[bytes, list[Holder]]:
    """By hash, the files of each content that has a summary without an embedding."""
    return _holders(
        store, f"SELECT content_id FROM summaries JOIN items ON items.id = item_id WHERE NOT {EMBEDDED}"
    )


def lacking_captures(store: Store) -> dict[bytes, list[Holder]]:
    """By hash, the files of each content that has not been asked when and where it was taken."""
    return _holders(store, "SELECT content_id FROM items WHERE id NOT IN (SELECT item_id FROM captures)")


def unplaced_videos(store: Store) -> dict[bytes, list[Holder]]:
    """By hash, the files of each video that has frames without a position."""
    sql = "SELECT content_id FROM captures JOIN items ON id = item_id WHERE latitude IS NULL AND time_s NOT NULL"
    return _holders(store, sql)


def frames_of(store: Store, sha256: bytes) -> list[tuple[int, tuple[int, int], float | None]]:
    """The id, size and time of each item of a content, in order of time."""
    sql = "SELECT items.id, width, height, time_s FROM contents JOIN items ON content_id = contents.id WHERE sha256 = ?"
    return [(row[0], row[1:3], row[3]) for row in store.sql(f"{sql} ORDER BY time_s", sha256)]


def add_captures(store: Store, captures: Iterable[CaptureRow]) -> None:
    """Store when and where items were taken. A row that is there already is not written again."""
    with store.transaction() as db:
        db.executemany(
            "REPLACE INTO captures "
            "SELECT * FROM (VALUES (?1, ?2, ?3, ?4) EXCEPT SELECT * FROM captures WHERE item_id = ?1)",
            captures,
        )


def unchecked(store: Store) -> set[bytes]:
    """The contents that came with a migrated index, and whose files no run has looked at since."""
    found = store.sql("SELECT sha256 FROM unchecked JOIN contents ON id = content_id")
    return {sha256 for (sha256,) in found}


def settle_checks(store: Store, misread: Mapping[bytes, bool]) -> None:
    """Mark contents as checked, and retire those that were misread.

    A retired content's hash gains a byte and its files lose their stamps, so they count as edited. Searches
    use it until the new one is published.
    """
    content = "content_id = (SELECT id FROM contents WHERE sha256 = ?)"
    with store.transaction():
        for sha256, retire in misread.items():
            store.sql(f"DELETE FROM unchecked WHERE {content}", sha256)
            if retire:
                store.sql(f"UPDATE files SET stamp = '' WHERE {content}", sha256)
                store.sql("UPDATE contents SET sha256 = ? WHERE sha256 = ?", sha256 + b"!", sha256)


def reread_items(store: Store) -> list[tuple[int, int]]:
    """Pairs of an item of a retired content and the unpublished one that stands for the same photo or moment."""
    return store.sql(
        "SELECT old.id, new.id FROM contents AS retired "
        "JOIN contents AS fresh ON fresh.sha256 = substr(retired.sha256, 1, 32) AND fresh.stage "
        "JOIN items AS old ON old.content_id = retired.id JOIN items AS new ON new.content_id = fresh.id "
        "WHERE length(retired.sha256) > 32 "
        "AND (old.time_s IS new.time_s OR old.time_s >= new.start_s AND old.time_s < new.end_s) "
        "AND new.id NOT IN (SELECT item_id FROM published JOIN summaries ON summaries.id = summary_id)"
    )


def drop_unused_contents(store: Store) -> None:
    """Delete the contents that no file has, with their items and summaries."""
    store.sql("DELETE FROM contents WHERE id NOT IN (SELECT content_id FROM files)")


def _holders(store: Store, content_ids: str) -> dict[bytes, list[Holder]]:
    holders = defaultdict(list)
    for sha256, root, path, stamp in store.sql(
        "SELECT sha256, roots.path, files.path, stamp FROM files JOIN contents ON contents.id = content_id "
        f"JOIN roots ON roots.id = root_id WHERE NOT gone AND content_id IN ({content_ids}) ORDER BY root_id, 3"
    ):
        holders[sha256].append((Path(from_blob(root), from_blob(path)), stamp))
    return holders

"""Reading the indexed photos and frames, all of them or those that pass some filters."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.search.filters import Filters
from findspot.search.results import Item
from findspot.search.store.database import Store, folded, from_blob, storable, to_blob
from findspot.search.store.files import all_roots
from findspot.search.store.presence import Presence, has_vanished

logger = logging.getLogger(__name__)

_COLUMNS = (
    "items.id, roots.path, files.path, width, height, time_s, start_s, end_s, captured, longitude, latitude"
)
# CROSS JOIN fixes the order of the loops: by file for a listing, by item for a look-up.
_REST = "JOIN roots ON roots.id = root_id LEFT JOIN captures ON item_id = items.id WHERE NOT gone"
_BELOW = "instr(CAST(files.path || '/' AS BLOB), ?) = 1"
_BY_FILE = f"files CROSS JOIN items USING (content_id) {_REST}"
_BY_ITEM = f"items CROSS JOIN files USING (content_id) {_REST}"


class Selection:
    """The items that pass some filters. Make one per request: it remembers which drives are absent."""

    def __init__(self, store: Store, filters: Filters | None = None) -> None:
        self._store, self._filters, self._present = store, filters or Filters(), Presence()
        self._condition, self._values = _condition(store, self._filters)

    def count(self) -> int:
        """Photos and sampled frames, once for each file that holds them."""
        return self._select("count(*)", _BY_FILE)[0][0]

    def page(self, containing: str = "", offset: int = 0, limit: int | None = None) -> list[Item]:
        """Items in order of root, path and time."""
        rest = "AND (? = '' OR instr(folded(files.path), ?)) ORDER BY root_id, files.path, time_s LIMIT ? OFFSET ?"
        text, most = folded(to_blob(containing)), -1 if limit is None else storable(limit)
        return list(map(_item, self._select(_COLUMNS, _BY_FILE, rest, text, text, most, storable(offset))))

    def item_ids(self) -> np.ndarray | None:
        """The id of each item, or None if there are no filters. Items that lack a date or place are counted aloud."""
        filters = self._filters
        if not filters:
            return None
        for asked, column, noun in (
            (filters.since or filters.until, "captured", "date"),
            (filters.near, "latitude", "position"),
        ):
            if asked:
                others = Selection(self._store, Filters(filters.folders, kind=filters.kind))
                ((unknown,),) = others._select(
                    "count(DISTINCT files.content_id)", _BY_FILE, f"AND {column} IS NULL"
                )
                if unknown:
                    logger.warning("%d files record no %s, so the filter leaves them out", unknown, noun)
        return np.array([row[0] for row in self._select("DISTINCT items.id", _BY_FILE)], np.int64)

    def copies(self, item_id: int) -> list[Item]:
        """An item as each of the files that hold it, whether or not they exist. The first indexed comes first."""
        rest = "AND items.id = ? ORDER BY root_id, length(files.path), files.path"
        return list(map(_item, self._select(_COLUMNS, _BY_ITEM, rest, storable(item_id))))

    def files(self, item_id: int) -> list[Item]:
        """An item as the files that exist. Those of one name, as in a copied folder, are one entry."""
        by_name = defaultdict(list)
        for copy in self._present.among(self.copies(item_id)):
            by_name[copy.file.name].append(copy)
        return list(map(_as_one, by_name.values()))

    def once(self, item_id: int) -> Item | None:
        """An item as one entry for all its files, if any exists."""
        copies = self._present.among(self.copies(item_id))
        return _as_one(copies) if copies else None

    def videos(self) -> list[tuple[Item, list[tuple[float, float]]]]:
        """A frame of each video, and the spans of its frames that pass the filters."""
        frames: dict[int, dict[int, tuple[float, float]]] = defaultdict(dict)
        rest = "AND time_s NOT NULL ORDER BY root_id, files.path"
        for row in self._select("files.content_id, items.id, start_s, end_s", _BY_FILE, rest):
            frames[row[0]][row[1]] = row[2:]
        return [(first, [*spans.values()]) for spans in frames.values() if (first := self.once(min(spans)))]

    def _select(self, columns: str, tables: str, rest: str = "", *values: Any) -> list[Any]:
        return self._store.sql(
            f"SELECT {columns} FROM {tables} {self._condition} {rest}", *self._values, *values
        )


def copies_of(store: Store, item_id: int) -> list[Item]:
    """An item as each of the files that hold it."""
    return Selection(store).copies(item_id)


def one_item(store: Store, item_id: int) -> Item:
    """An item, as a file that exists if there is one."""
    if not (copies := copies_of(store, item_id)):
        raise FindspotError(f"there is no item {item_id} in this index")
    return next((copy for copy in copies if not has_vanished(copy.file)), copies[0])


def photo_with(store: Store, sha256: bytes) -> int | None:
    """The item of the photo whose file has that hash, if it is indexed."""
    sql = "SELECT items.id FROM contents JOIN items ON content_id = contents.id WHERE sha256 = ? AND time_s IS NULL"
    return store.value(sql, sha256)


def _as_one(copies: Sequence[Item]) -> Item:
    return replace(copies[0], copies=tuple(copy.file for copy in copies[1:])) if copies[1:] else copies[0]


def _item(row: Any) -> Item:
    item_id, root, path, width, height, time_s, start_s, end_s, captured, longitude, latitude = row
    return Item(
        *(item_id, from_blob(root), from_blob(path), (width, height), time_s, start_s, end_s),
        captured=captured and datetime.fromisoformat(captured),
        lon_lat=None if latitude is None else (longitude, latitude),
    )


def _condition(store: Store, filters: Filters) -> tuple[str, list[Any]]:
    """SQL that continues a WHERE clause, and its values."""
    tests: list[tuple[str, Sequence[Any]]] = []
    if filters.folders:
        places = [place for folder in filters.folders for place in _places(store, folder)]
        either = " OR ".join([f"root_id = ? AND {_BELOW}"] * len(places))
        tests.append((either, [value for place in places for value in place]))
    for moment, sign in ((filters.since, ">="), (filters.until, "<=")):
        if moment:
            tests.append((f"substr(captured, 1, ?) {sign} ?", (len(str(moment)), moment)))
    if filters.near:
        tests.append(
            ("latitude NOT NULL AND distance_m(longitude, latitude, ?, ?) <= ?", [*map(float, filters.near)])
        )
    if filters.kind:
        tests.append(("(time_s IS NULL) = ?", (filters.kind == "photo",)))
    return "".join(f" AND ({test})" for test, _ in tests), [value for _, values in tests for value in values]


def _places(store: Store, folder: PathLike) -> list[tuple[int, bytes]]:
    """The roots that have files in ``folder``, each with the start of those files' paths."""
    given, places = Path(folder), []
    for path, root in all_roots(store).items():
        for whole in {given.resolve(), path / given}:
            if path.is_relative_to(whole):
                places.append((root.id, b""))
            elif whole.is_relative_to(path):
                places.append((root.id, to_blob(f"{whole.relative_to(path).as_posix()}/")))
    sql = f"SELECT 1 FROM files WHERE root_id = ? AND {_BELOW} LIMIT 1"
    if places := [place for place in places if store.sql(sql, *place)]:
        return places
    raise FindspotError(f"{folder} is no indexed folder or file: `findspot info` lists the roots")

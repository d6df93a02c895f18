"""The record of the indexed folders, and of the files below them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from findspot.search.store.database import Store, from_blob, to_blob


class FileRecord(NamedTuple):
    """What is known of one path."""

    stamp: str
    sha256: bytes
    stage: int
    gone: bool


class Root:
    """The record of one indexed folder. A file's name is its path below it, with forward slashes."""

    def __init__(self, store: Store, root_id: int) -> None:
        self._store, self.id = store, root_id

    @classmethod
    def add(cls, store: Store, folder: Path) -> Root:
        """Record a new root."""
        return cls(store, store.insert("INSERT INTO roots (path) VALUES (?)", to_blob(str(folder))))

    @property
    def tiled(self) -> bool:
        """Whether its large frames are also cut into tiles."""
        return bool(self._store.value("SELECT tiled FROM roots WHERE id = ?", self.id))

    def update(self, folder: Path, *, tile: bool) -> None:
        """Record where it lies now. Once tiled, it stays so."""
        sql = (
            "UPDATE roots SET path = ?2, tiled = max(tiled, ?3) WHERE id = ?1 AND (path != ?2 OR tiled < ?3)"
        )
        self._store.sql(sql, self.id, to_blob(str(folder)), tile)

    def records(self) -> dict[str, FileRecord]:
        """Its files by name, those that have gone included."""
        sql = "SELECT path, stamp, sha256, stage, gone FROM files JOIN contents ON id = content_id WHERE root_id = ?"
        return {from_blob(path): FileRecord(*record) for path, *record in self._store.sql(sql, self.id)}

    def judged(self) -> set[str]:
        """The names of its files that hold a judged item or an object's example, and that have no copy elsewhere."""
        found = self._store.sql(
            "SELECT path FROM files WHERE root_id = ?1 AND content_id IN (SELECT content_id FROM items "
            "WHERE id IN (SELECT item_id FROM verdicts UNION SELECT item_id FROM examples)) "
            "AND content_id NOT IN (SELECT content_id FROM files WHERE root_id != ?1 AND NOT gone)",
            self.id,
        )
        return {from_blob(path) for (path,) in found}

    def count_copies(self) -> int:
        """How many of its files have the bytes of a file in another root, or of an earlier one in this."""
        return self._store.value(
            "SELECT count(*) FROM files WHERE root_id = ? AND NOT gone AND EXISTS (SELECT 1 FROM files AS other "
            "WHERE other.content_id = files.content_id AND NOT other.gone "
            "AND (other.root_id != files.root_id OR other.path < files.path))",
            self.id,
        )

    @property
    def exclusions(self) -> list[str]:
        """The patterns of the files and folders that are left out of it."""
        found = self._store.sql("SELECT pattern FROM exclusions WHERE root_id = ? ORDER BY 1", self.id)
        return [from_blob(pattern) for (pattern,) in found]

    def exclude(self, patterns: Collection[str]) -> None:
        """Replace its ``exclusions``."""
        self._replace("exclusions", {(to_blob(pattern),) for pattern in patterns})

    def omit(self, failed: Mapping[str, tuple[str, str]], passed_over: Mapping[str, str]) -> None:
        """Record by name the stamp and fault of each file that could not be read, and why others were not tried."""
        rows = {**{name: (None, reason) for name, reason in passed_over.items()}, **failed}
        self._replace(
            "omissions", {(to_blob(name), stamp, to_blob(why)) for name, (stamp, why) in rows.items()}
        )

    def failures(self) -> dict[str, str]:
        """By name, the stamp of each file that its last run could not read."""
        sql = "SELECT path, failed_stamp FROM omissions WHERE root_id = ? AND failed_stamp NOT NULL"
        return {from_blob(path): stamp for path, stamp in self._store.sql(sql, self.id)}

    def link(self, name: str, stamp: str, content_id: int) -> None:
        """Record that a file has this content."""
        self._store.sql(
            "REPLACE INTO files VALUES (?, ?, ?, ?, 0)", self.id, to_blob(name), content_id, stamp
        )

    def mark_gone(self, names: Iterable[str]) -> None:
        """Leave files out of the next published collection, but remember them."""
        self._for_each("UPDATE files SET gone = 1 WHERE root_id = ? AND path = ? AND NOT gone", names)

    def drop(self, names: Iterable[str]) -> None:
        """Forget files, and the root itself if that leaves it none."""
        self._for_each("DELETE FROM files WHERE root_id = ? AND path = ?", names)
        self._store.sql(
            "DELETE FROM roots WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM files WHERE root_id = ?1)", self.id
        )

    def hand_over(self, name: str, other: Root, new_name: str) -> None:
        """Make a file another root's."""
        sql = "UPDATE OR REPLACE files SET root_id = ?, path = ? WHERE root_id = ? AND path = ?"
        self._store.sql(sql, other.id, to_blob(new_name), self.id, to_blob(name))

    def _replace(self, table: str, rows: set[Any]) -> None:
        """Make these its rows of a table. If they are already, nothing is written."""
        with self._store.transaction() as db:
            if rows != {
                row[1:] for row in db.execute(f"SELECT * FROM {table} WHERE root_id = ?", (self.id,))
            }:
                db.execute(f"DELETE FROM {table} WHERE root_id = ?", (self.id,))
                for row in rows:
                    db.execute(f"INSERT INTO {table} VALUES (?{', ?' * len(row)})", (self.id, *row))

    def _for_each(self, sql: str, names: Iterable[str]) -> None:
        with self._store.transaction() as db:
            db.executemany(sql, [(self.id, to_blob(name)) for name in names])


def all_roots(store: Store) -> dict[Path, Root]:
    """The roots by their folder."""
    found = store.sql("SELECT path, id FROM roots")
    return {Path(from_blob(path)): Root(store, root_id) for path, root_id in found}

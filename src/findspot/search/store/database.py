"""The SQLite file that is an index's truth: opening it, transactions, settings and the writer's lock."""

from __future__ import annotations

import json
import logging
import math
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from findspot.errors import FindspotError
from findspot.files import PathLike, caseless
from findspot.search.settings import IndexSettings
from findspot.search.store.migration import is_blank, migrate

logger = logging.getLogger(__name__)

DATABASE = "index.sqlite"
_BUSY_TIMEOUT_S = 120
_EARTH_RADIUS_M = 6_371_009


def to_blob(path: str) -> bytes:
    """A path as it is stored."""
    return path.encode("utf-8", "surrogateescape")


def from_blob(path: bytes) -> str:
    """A stored path as Python names it."""
    return path.decode("utf-8", "surrogateescape")


def folded(path: bytes) -> str:
    """A stored path, for comparing without regard to case. SQL knows it by this name too."""
    return caseless(path.decode("utf-8", "replace"))


def _distance_m(*degrees: float) -> float:
    """The great-circle distance between two points, each given as longitude and latitude."""
    lon, lat, other_lon, other_lat = map(math.radians, degrees)
    haversine = (
        math.sin((lat - other_lat) / 2) ** 2
        + math.cos(lat) * math.cos(other_lat) * math.sin((lon - other_lon) / 2) ** 2
    )
    return 2 * _EARTH_RADIUS_M * math.asin(min(math.sqrt(haversine), 1))


class Store:
    """One index folder, shared safely between threads. With ``create``, it is made at the first use."""

    def __init__(self, folder: PathLike, *, create: bool = False) -> None:
        self.folder = Path(folder).absolute()
        self._file = self.folder / DATABASE
        self._create = create
        self._turn = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        _stores.add(self)
        if not create:
            self.meta("settings")

    @property
    def exists(self) -> bool:
        """Whether the database has been made."""
        return self._file.is_file()

    def close(self) -> None:
        """Let go of the file. A later call opens it again."""
        with self._turn:
            if self._connection:
                self._connection.close()
            self._connection = None

    def sql(self, statement: str, *values: Any) -> list[Any]:
        """The result of one query."""
        with self._connected() as connection:
            return connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: Any) -> Any:
        """The first column of a query's first row, or None if it has no row."""
        return next((row[0] for row in self.sql(statement, *values)), None)

    def insert(self, statement: str, *values: Any) -> int:
        """Add one row, and give its id."""
        with self._connected() as connection:
            return connection.execute(statement, values).lastrowid or 0

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, on one state of the file; or part of the open one. Everyone else waits for it."""
        with self._connected() as connection:
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection

    def meta(self, key: str) -> str | None:
        """One value of the ``meta`` table."""
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: str) -> None:
        """Store one value, as part of the open transaction if there is one."""
        if self.meta(key) != value:
            self.sql("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    def count(self, key: str) -> None:
        """Add one to a counter in ``meta``, by which viewers tell that something has changed."""
        with self.transaction():
            self.set_meta(key, str(int(self.meta(key) or 0) + 1))

    def settings(self) -> IndexSettings:
        """What the index is made with."""
        return IndexSettings(**json.loads(self.meta("settings") or "{}"))

    def save_settings(self, settings: IndexSettings) -> None:
        """Take ``settings`` as the index's own, unless its summaries were made with others."""
        self.check_fingerprint(settings)
        # The size itself, so that the index outlives any change to what a preset means.
        values = asdict(settings) | {"side_px": settings.long_side_px}
        if settings.weights:
            values["backbone"] = f"{settings.architecture}={settings.weights.resolve()}"
        with self.transaction():
            self.set_meta("settings", json.dumps(values))
            self.set_meta("fingerprint", settings.fingerprint)
            if (wanted := settings.embedding_fingerprint) and wanted != self.meta("embedding_fingerprint"):
                self.sql("DELETE FROM embeddings")
                self.set_meta("embedding_fingerprint", wanted)

    def has_summaries(self) -> bool:
        """Whether any picture is stored."""
        return bool(self.sql("SELECT 1 FROM summaries LIMIT 1"))

    def check_fingerprint(self, settings: IndexSettings) -> None:
        """Refuse a backbone whose summaries cannot be compared with the stored ones."""
        own = self.meta("fingerprint")
        if own != settings.fingerprint and self.has_summaries():
            raise FindspotError(
                f"{self.folder} holds summaries with the fingerprint {own}, but these settings give "
                f"{settings.fingerprint}: keep its backbone and preset, or start another index"
            )

    @contextmanager
    def writer(self) -> Iterator[None]:
        """Be the only indexer, after waiting for any other. The lock ends with the process that holds it."""
        from filelock import FileLock, Timeout

        self._make_folder()
        lock = FileLock(self.folder / "writer.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            logger.info("%s is being updated by another run: waiting for it to finish", self.folder)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except sqlite3.OperationalError as error:
                advice = ": check the free space, then run it again" if "disk" in str(error) else ""
                raise FindspotError(f"{self._file}: {error}{advice}") from error
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError:
                    raise
                raise FindspotError(
                    f"{self._file} is damaged ({error}): restore it from a backup, or start another index"
                ) from error

    def _make_folder(self) -> None:
        if self.folder.is_file():
            raise FindspotError(f"{self.folder} is a file, but an index is a folder: choose another path")
        self.folder.mkdir(parents=True, exist_ok=True)

    def _connect(self) -> sqlite3.Connection:
        absent = FindspotError(f"there is no index at {self.folder}: make one with `findspot index FOLDER`")
        if self._create:
            self._make_folder()
        elif not self.exists:
            raise absent
        # The rollback journal, not WAL: reading then needs no free space, and network drives work.
        connection = sqlite3.connect(
            self._file, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, connection.close)
        connection.create_function("folded", 1, folded)
        connection.create_function("distance_m", 4, _distance_m)
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF"
        )
        if is_blank(connection) and not self._create:
            raise absent
        migrate(connection, self._file)
        return connection


def storable(number: int) -> int:
    """An id or a count, cut to what SQLite can hold."""
    return max(-1, min(int(number), 2**63 - 1))


_stores: weakref.WeakSet[Store] = weakref.WeakSet()
_paused: list[Store] = []
_forking = threading.Lock()


def _pause_stores() -> None:
    """Fork between transactions: a child that closed a connection within one would roll back its parent's writes."""
    _forking.acquire()
    _paused.extend(_stores)
    for store in _paused:
        store._turn.acquire()


def _resume_stores(*, in_child: bool) -> None:
    while _paused:
        store = _paused.pop()
        if in_child:  # SQLite forbids using a connection across a fork.
            store._turn = threading.RLock()
            store.close()
        else:
            store._turn.release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_stores,
        after_in_parent=lambda: _resume_stores(in_child=False),
        after_in_child=lambda: _resume_stores(in_child=True),
    )

"""The sure hits of a search as a download: prepared in the scratch folder, and zipped as they are sent."""

from __future__ import annotations

import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal
from zipfile import ZipFile, ZipInfo

from starlette.exceptions import HTTPException

from findspot.errors import FindspotError, UnreadableFileError
from findspot.reports import handover
from findspot.reports.exports import hits_csv
from findspot.reports.timelines import timeline_csv, timeline_svg
from findspot.search.filters import Filters
from findspot.search.index import Index

ExportKind = Literal["csv", "paths", "timeline", "picture", "crops", "clips", "originals", "dataset"]
Queries = dict[str, dict[str, Any]]

_TABLES = {"csv": "hits.csv", "paths": "paths.txt", "timeline": "timeline.csv", "picture": "timeline.svg"}
_CHUNK_BYTES = 2**20


class Exports:
    """Exports that wait under ``scratch`` until they are downloaded."""

    def __init__(self, index: Index, scratch: Path) -> None:
        self._index, self._scratch = index, scratch
        self._waiting: dict[str, tuple[str, Iterator[bytes]]] = {}

    def prepare(self, kind: ExportKind, queries: Queries, where: Filters) -> dict[str, Any]:
        """Write an export for some queries of ``Index.search``, by their labels.

        Returns its ``id``, its ``file_name``, and how many files are ``left_out`` because they cannot be read.
        """
        if kind in _TABLES:
            file_name, content, left_out = _TABLES[kind], iter([self._table(kind, queries, where)]), 0
        else:
            folder = Path(tempfile.mkdtemp(dir=self._scratch))
            try:
                wanted, written = self._fill(folder, kind, self._sure_hits(queries, where))
                if not written:
                    raise UnreadableFileError("the files of these hits are out of reach")
            except BaseException:
                shutil.rmtree(folder)
                raise
            file_name, content, left_out = f"{kind}.zip", _zipped(folder), wanted - written
        self._waiting[export_id := secrets.token_hex(8)] = file_name, content
        return {"id": export_id, "file_name": file_name, "left_out": left_out}

    def take(self, export_id: str) -> tuple[str, Iterator[bytes]]:
        """An export's file name and content."""
        if export := self._waiting.pop(export_id, None):
            return export
        raise HTTPException(404, "this export has been downloaded already: export again")

    def _table(self, kind: str, queries: Queries, where: Filters) -> bytes:
        if kind in ("timeline", "picture"):
            return (timeline_svg if kind == "picture" else timeline_csv)(
                self._index.timelines(queries, where=where)
            )
        return (hits_csv if kind == "csv" else handover.path_lines)(self._sure_hits(queries, where))

    def _fill(self, folder: Path, kind: str, found: handover.HitsByLabel) -> tuple[int, int]:
        """How many files there should be, and how many were written."""
        hits = [(label, hit) for label, own in found.items() for hit in own]
        if kind == "dataset":
            handover.write_dataset(folder, self._index, found)
            return len({hit.item_id for _, hit in hits}), len(list(folder.glob("data/[!.]*")))
        wanted = len(hits)
        if kind == "clips" and not (wanted := sum(hit.end_s is not None for _, hit in hits)):
            raise FindspotError("no sure hit is in a video, so there is no clip to export")
        if kind == "originals":  # Windows grants links to few users.
            kind, wanted = (
                "copies" if os.name == "nt" else "links",
                len({(label, hit.file) for label, hit in hits}),
            )
        return wanted, sum(map(len, handover.hand_on(kind, folder, self._index, found).values()))

    def _sure_hits(self, queries: Queries, where: Filters) -> handover.HitsByLabel:
        found = {
            label: self._index.search(**query, where=where, top=None) for label, query in queries.items()
        }
        if any(found.values()):
            return found
        raise FindspotError("there is no sure hit to export: accept the hits that you know to be right")


class _Pipe(io.RawIOBase):
    """Holds what was written until it is taken."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._chunks.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def _zipped(folder: Path) -> Iterator[bytes]:
    """The visible files of ``folder``, links followed, uncompressed. The folder is deleted afterwards."""
    pipe = _Pipe()
    try:
        with ZipFile(pipe, "w") as archive:
            for file in sorted(folder.rglob("[!.]*")):
                if file.is_file():
                    name = os.fsencode(file.relative_to(folder)).decode(errors="replace")
                    info = ZipInfo.from_file(file, name, strict_timestamps=False)
                    with file.open("rb") as source, archive.open(info, "w") as target:
                        while chunk := source.read(_CHUNK_BYTES):
                            target.write(chunk)
                            yield pipe.take()
        yield pipe.take()
    finally:
        shutil.rmtree(folder, ignore_errors=True)

"""Telling the files that findspot wrote from other people's, and from its own once they are edited.

Each output folder has a hidden record with one JSON line, ``[name, size, sha256]``, for every file that
findspot named and wrote there. It goes by content, so it holds in a copied or moved folder. Outputs with
no record (from version 0.1, or copied one by one) are recognised by their first bytes.
"""

from __future__ import annotations

import errno
import hashlib
import json
import logging
import os
import re
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from pathlib import Path

RECORD = ".findspot-outputs"

PAGE = rb"<!doctype html>.{0,400}<title>[^<]* \xc2\xb7 findspot</title>"
_SIGNED = PAGE + rb'|\{"info": ?\{"description": ?"[^"]* by findspot"|\x89PNG.{0,80}Software\x00Matplotlib'
_RESULTS = rb'\{"source": ?".*?", ?"status": ?"'
_MAP = rb'\{"type": "FeatureCollection", "features": \[\r?\n\{'
_OVERLAYS = (".jpg", ".png", ".mp4")
_HEAD_BYTES = 8192

_log = logging.getLogger(__name__)


class Origin(Enum):
    """Where an existing file came from. Each value completes a sentence about it."""

    OWN = "is as findspot wrote it"
    UNRECORDED = "was written by findspot, and may have been edited since"
    EDITED = "has been edited since findspot wrote it"
    FOREIGN = "was not written by findspot"


def origin(path: Path) -> Origin:
    """Where the file ``path`` came from."""
    real = path.resolve()
    if versions := _versions(real):
        size = real.stat().st_size
        unchanged = (
            any(size == known for known, _ in versions) and (size, content_hash(real).hex()) in versions
        )
        return Origin.OWN if unchanged else Origin.EDITED
    if _is_spot_output(real):
        return Origin.OWN
    return Origin.UNRECORDED if _is_saved_frame(real) or _starts(real, _SIGNED) else Origin.FOREIGN


def is_own_output(path: Path) -> bool:
    """Whether a picture or video is one that findspot made: an overlay, a plot or a saved frame.

    Quick enough for every file of a listing, since it compares sizes and reads no pixels.
    """
    if versions := _versions(path):
        return path.stat().st_size in {size for size, _ in versions}
    return _is_spot_output(path) or _is_saved_frame(path)


def record(path: Path, content: Path) -> None:
    """Note that ``path`` is about to hold the bytes of ``content``. Earlier versions stay on record."""
    version = content.stat().st_size, content_hash(content).hex()
    if version in _versions(path):
        return
    try:
        with ordinary(path.with_name(RECORD)).open("ab") as file:
            # The leading line break ends a line that a crash left unfinished.
            file.write(f"\n{json.dumps([path.name, *version])}\n".encode())
    except OSError as error:  # In a shared folder the record may be another user's. The output matters more.
        _log.warning(
            "%s: %s, so a later run may refuse to replace %s",
            path.with_name(RECORD),
            error.strerror,
            path.name,
        )


def adopt(path: Path) -> None:
    """Record the outputs that are known only by the results beside them, before those are replaced."""
    if _is_spot_output(results := path.with_suffix(".jsonl")):
        for file in (*map(path.with_suffix, (*_OVERLAYS, ".geojson")), results):
            if file.is_file() and not _versions(file) and _is_spot_output(file):
                record(file, file)


def ordinary(path: Path) -> Path:
    """``path``, for a file that findspot keeps for itself. A pipe or device there, which would hang, is an OSError."""
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "Not an ordinary file", os.fspath(path))
    return path


def content_hash(path: Path) -> bytes:
    """The SHA-256 of a file."""
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.digest()


def head(path: Path) -> bytes:
    """The first bytes of a file, by which its kind is judged."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


@dataclass
class _Record:
    """A folder's record, as far as it has been read. It only grows, so a long run reads each line once."""

    versions: dict[str, set[tuple[int, str]]] = field(default_factory=lambda: defaultdict(set))
    last_line: bytes = b""
    read_bytes: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def catch_up(self, path: Path) -> None:
        with self.lock, path.open("rb") as file:
            file.seek(self.read_bytes - len(self.last_line))
            if file.read(len(self.last_line)) != self.last_line:  # Another record has taken its place.
                self.versions.clear()
                self.last_line, self.read_bytes = b"", file.seek(0)
            for line in file:
                with suppress(ValueError, TypeError):
                    name, size, digest = json.loads(line)
                    self.versions[name].add((size, digest))
                    self.last_line, self.read_bytes = line, file.tell()


@lru_cache(maxsize=64)
def _record_in(folder: str) -> _Record:
    return _Record()


def _versions(path: Path) -> set[tuple[int, str]]:
    known = _record_in(os.fspath(path.parent))
    try:
        known.catch_up(ordinary(path.with_name(RECORD)))
    except OSError:
        return set()
    return known.versions.get(path.name, set())


def _starts(path: Path, pattern: bytes) -> bool:
    return path.is_file() and bool(re.match(pattern, head(path), re.DOTALL))


def _is_spot_output(path: Path) -> bool:
    """An overlay or a map counts only beside the unrecorded results that it was written with."""
    if not path.stem.endswith(".spot"):
        return False
    results = path.with_suffix(".jsonl")
    if _versions(results) or not _starts(results, _RESULTS):
        return False
    return path.suffix in (".jsonl", *_OVERLAYS) or _starts(path, _MAP)


def _is_saved_frame(path: Path) -> bool:
    """A frame in ``NAME.frames``, beside the unrecorded labels that it was written with."""
    folder = path.parent
    if folder.suffix != ".frames" or not re.fullmatch(r".*\d\.jpg", path.name):
        return False
    labels = (folder.with_suffix(suffix) for suffix in (".labels.json", ".coco.json"))
    return any(not _versions(file) and _starts(file, _SIGNED) for file in labels)

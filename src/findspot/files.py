"""Writing output files: whole or not at all, one run at a time, and never over someone's work.

A job takes its outputs with ``claimed`` before the long work, and writes them with ``replacing`` or
``write_whole`` inside that block.
"""

from __future__ import annotations

import filecmp
import hashlib
import logging
import os
import re
import secrets
import shutil
import stat
import tempfile
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from findspot import provenance
from findspot.errors import FindspotError
from findspot.provenance import Origin

PathLike = str | os.PathLike[str]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kind:
    """What an output that the user names may replace: files whose first bytes match ``pattern``."""

    noun: str
    pattern: bytes


MODEL = Kind("an ONNX model", rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")
REPORT = Kind("a findspot report", provenance.PAGE + rb'|(\xef\xbb\xbf)?"rank","root","path",')

_claims: dict[Path, tuple[int, Kind | None]] = {}
"""The thread that holds each claimed file, and the claim's kind."""


def check_output(path: PathLike, kind: Kind | None = None) -> None:
    """Raise ``FindspotError`` if writing ``path`` would fail or destroy work. Nothing is created.

    Args:
        kind: For a name that the user gave: an existing file must be of this kind. None for a name that
            findspot chose: an existing file must be as findspot wrote it.
    """
    target = Path(path)
    if kind is MODEL and (target.suffix.lower() != ".onnx" or target.is_dir()):
        raise FindspotError(f"{target}: a model is a file whose name ends in .onnx")
    _check_writable(target)
    if not target.is_file() or not target.stat().st_size:
        return
    if kind is None:
        origin = provenance.origin(target)
        if origin in (Origin.EDITED, Origin.FOREIGN):
            raise FindspotError(f"{target} {origin.value}, so it is kept: move it, or choose another output")
    elif not re.match(kind.pattern, provenance.head(target), re.DOTALL):
        raise FindspotError(f"{target} is not {kind.noun}, so it is kept: choose another name")


@contextmanager
def claimed(path: PathLike, kind: Kind | None = None) -> Iterator[Path]:
    """``check_output``, then keep other runs from ``path`` until the block ends. Missing folders are made.

    A thread may claim again what it holds. With no ``kind``, what ``replacing`` writes to ``path`` inside
    the block is recorded as findspot's own.

    >>> with claimed("m.onnx", MODEL) as model, claimed("m.curves.png") as curves:
    ...     write_whole(model, train())
    """
    target, thread = Path(path), threading.get_ident()
    check_output(target, kind)
    real = target.resolve()
    if _is_special(target) or (real in _claims and _claims[real][0] == thread):
        yield target
        return
    with _locked(target, real):
        if kind is None:
            provenance.adopt(real)
        _claims[real] = thread, kind
        try:
            yield target
        finally:
            del _claims[real]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden file to write to; on success it is synced and takes the place of ``path``.

    The draft keeps the suffix, since writers choose their format by it. Missing folders are made. As with
    ``cp``, a symbolic link is followed, a pipe or device is written into, a file keeps its permissions, and a
    read-only one is refused. Other hard links, which are often backups, keep the old content.

    >>> with replacing("out/result.json") as draft:
    ...     draft.write_text("{}")
    """
    target = Path(path)
    _check_writable(target)
    real = target.resolve()
    in_place = _is_special(target) or not _can_add_to(real.parent)
    folder = Path(tempfile.gettempdir()) if in_place else real.parent
    draft = folder / f".draft-{secrets.token_hex(6)}{target.suffix}"
    try:
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield draft
        if in_place:
            with draft.open("rb") as written, target.open("wb") as sink:
                shutil.copyfileobj(written, sink)
            return
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        _copy_permissions(real, draft)
        if real in _claims and _claims[real][1] is None:
            _set_aside(real, draft)
            provenance.record(real, draft)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: PathLike, content: bytes | str) -> None:
    """Write ``content`` (text as UTF-8) to ``path``, entirely or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_output(path: PathLike, content: bytes | str, kind: Kind | None = None) -> None:
    """``write_whole`` while the file is ``claimed``."""
    with claimed(path, kind):
        write_whole(path, content)


def numbered(name: str) -> Iterator[str]:
    """The name and then ``name-2``, ``name-3``..., to choose a free one from."""
    return chain([name], (f"{name}-{number}" for number in count(2)))


def caseless(name: object) -> str:
    """Equal for names that memory cards and Macs take for the same, by case or the encoding of accents."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def remove_output(path: PathLike) -> None:
    """Delete an earlier run's output that this run has no use for, if it is as findspot wrote it."""
    target = Path(path)
    if target.is_file() and not target.is_symlink() and provenance.origin(target) is Origin.OWN:
        target.unlink()


def _check_writable(target: Path) -> None:
    if target.is_dir():
        raise FindspotError(f"{target} is a folder: name a file to write")
    if target.exists():
        if not os.access(target, os.W_OK):
            raise FindspotError(f"{target} is read-only: make it writable, or choose another output")
    elif target.is_symlink():
        raise FindspotError(f"{target} is a link to nothing: remove it, or choose another output")
    else:
        folder = next(parent for parent in target.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise FindspotError(f"{folder} is a file, where a folder is needed")
        if not os.access(folder, os.W_OK):
            raise FindspotError(f"{folder}: cannot be written to, so {target.name} cannot go there")


def _is_special(target: Path) -> bool:
    return target.exists() and not target.is_file()


def _can_add_to(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _copy_permissions(old: Path, new: Path) -> None:
    # Memory cards have no permissions, and only root may give a file away.
    with suppress(OSError):
        status = old.stat()
        new.chmod(stat.S_IMODE(status.st_mode))
        if hasattr(os, "chown"):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)


def _set_aside(real: Path, draft: Path) -> None:
    """Keep a file that may hold edits: one with no record, or one that changed during the run."""
    if not real.is_file() or not real.stat().st_size or filecmp.cmp(real, draft, shallow=False):
        return
    if provenance.origin(real) is not Origin.OWN:
        names = (real.with_name(f"{real.name}.{number}.bak") for number in count(1))
        kept = real.rename(next(name for name in names if not name.exists()))
        _log.warning("%s may have been edited, so it is kept as %s", real, kept.name)


@contextmanager
def _locked(target: Path, real: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    folder = real.parent if _can_add_to(real.parent) else Path(tempfile.gettempdir())
    file = folder / f".findspot-{hashlib.sha256(os.fsencode(real.name)).hexdigest()[:16]}.lock"
    lock = FileLock(file, timeout=0, thread_local=False)
    try:
        file.touch()
        before = file.stat()
        lock.acquire()
        # A holder deletes the file as it leaves, and a lock on a deleted file excludes nobody.
        if not os.path.samestat(before, file.stat()):
            raise Timeout(str(file))
    except (Timeout, FileNotFoundError):
        lock.release()
        raise FindspotError(
            f"another run is writing {target}: wait for it, or choose another output"
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file; there the lock removes it itself.
            file.unlink()
        lock.release()

"""The temporary folder of one run of the server, and the notes that it leaves for the next run."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from findspot.provenance import ordinary

_PREFIX, _NOTE_PREFIX = ".serve-", ".unfinished-"


class Scratch:
    """A locked folder inside ``parent``. Making one clears away those of servers that were killed.

    It is beside the index, since the system's temporary folder is often memory and clips are large.

    Attributes:
        run: Differs from one run of the server to the next.
        note: A file outside the folder. If it exists when this run ends, the next run inherits its content.
        inherited: The notes of runs that have ended.
    """

    def __init__(self, parent: Path) -> None:
        for folder in parent.glob(f"{_PREFIX}*"):
            _delete_if_abandoned(folder)
        self.inherited = []
        for note in parent.glob(f"{_NOTE_PREFIX}*"):
            if not note.with_name(note.name.replace(_NOTE_PREFIX, _PREFIX)).exists():
                with suppress(OSError):
                    self.inherited.append(ordinary(note).read_bytes())
                    note.unlink()
        is_writable = os.access(parent, os.W_OK)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent if is_writable else None))
        self.run = self.path.name.removeprefix(_PREFIX)
        self.note = (parent if is_writable else self.path) / f"{_NOTE_PREFIX}{self.run}"
        self._lock = FileLock(self.path / "lock", thread_local=False)
        self._lock.acquire()

    def close(self) -> None:
        """Delete the folder."""
        self._lock.release()
        shutil.rmtree(self.path, ignore_errors=True)


def _delete_if_abandoned(folder: Path) -> None:
    """A server that was killed no longer holds the lock in its folder."""
    if (folder / "lock").exists():
        with suppress(Timeout, OSError):
            FileLock(folder / "lock", timeout=0).acquire().lock.release()
            shutil.rmtree(folder)

"""Writing files so that a crash or a full disk never leaves a partial one in place."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from findspot.errors import FindspotError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden sibling of ``path`` to write to; on success it is synced and takes the place of ``path``.

    The sibling keeps the suffix, since writers choose their format by it. Missing folders are made.

    >>> with replacing("out/result.json") as draft:
    ...     draft.write_text("{}")
    """
    target = Path(path)
    if target.is_dir():
        raise FindspotError(f"{target} is a folder: name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: PathLike, content: bytes | str) -> None:
    """Write ``content`` (text as UTF-8) to ``path``, entirely or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)

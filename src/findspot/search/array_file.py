"""Named arrays in one file that maps into memory, and that is noticed when it has been damaged.

The file is a checksum, then the list of names and each array in NumPy's own format, aligned.
"""

from __future__ import annotations

import math
import mmap
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from findspot.files import replacing
from findspot.provenance import ordinary

_ALIGNMENT = 64
_BLOCK = 1 << 14
_CHECKED_BLOCKS = 1 << 13
"""A file of up to 128 MB is checked whole, and a larger one in evenly spread blocks, for speed."""


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Write ``arrays``, entirely or not at all."""
    with replacing(ordinary(path)) as draft, draft.open("wb+") as file:
        file.write(bytes(_ALIGNMENT))
        for array in (np.array(list(arrays), str), *arrays.values()):
            file.write(bytes(-file.tell() % _ALIGNMENT))
            plain = np.asarray(array, order="C")
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(plain))
            file.write(plain.reshape(-1).view(np.uint8).data)
        file.flush()
        with _mapped(file) as content:
            checksum = _checksum(content)
        file.seek(0)
        file.write(checksum)


def read_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """The arrays, read-only, or None if the file is missing or not as it was written."""
    try:
        with ordinary(path).open("rb") as file:
            content = _mapped(file)
            if content[:_ALIGNMENT] != _checksum(content):
                return None
            file.seek(_ALIGNMENT)
            return {str(name): _next_array(file, content) for name in _next_array(file, content)}
    except (OSError, ValueError):
        return None


def _mapped(file: IO[bytes]) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _next_array(file: IO[bytes], content: mmap.mmap) -> np.ndarray:
    file.seek(-file.tell() % _ALIGNMENT, 1)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    array = np.frombuffer(content, dtype, math.prod(shape), file.tell())
    file.seek(array.nbytes, 1)
    return array.reshape(shape)


def _checksum(content: mmap.mmap) -> bytes:
    step = max(_BLOCK, len(content) // _CHECKED_BLOCKS)
    crc = zlib.crc32(content[max(_ALIGNMENT, len(content) - _BLOCK) :])
    for start in range(_ALIGNMENT, len(content), step):
        crc = zlib.crc32(content[start : start + _BLOCK], crc)
    return f"findspot arrays {len(content)} {crc}".encode().ljust(_ALIGNMENT)

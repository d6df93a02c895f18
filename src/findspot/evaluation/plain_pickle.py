"""Reading a pickle of plain values and numeric arrays, without calling anything that it names."""

from __future__ import annotations

import io
import pickle
import re
from typing import Any

import numpy as np


class _Dtype:
    """Stands in for ``numpy.dtype``, and admits numbers only: arrays of objects can be made to crash NumPy."""

    def __init__(self, code: str, *_: Any) -> None:
        if not re.fullmatch(r"[iuf][1248]", code):
            raise ValueError(f"it holds an array of type {code!r}, not of numbers")
        self.code = code

    def __setstate__(self, state: tuple) -> None:
        self.code = (">" if state[1] == ">" else "<") + self.code

    def values(self, data: bytes | str) -> list:
        return np.frombuffer(_to_bytes(data) if isinstance(data, str) else data, self.code).tolist()


class _Array(list):
    """An array, flattened into a list."""

    def __setstate__(self, state: tuple) -> None:
        *_, dtype, _, data = state
        self[:] = dtype.values(data)


def _to_bytes(text: str = "", _encoding: str = "") -> bytes:
    return text.encode("latin-1")


_STAND_INS = {
    "_reconstruct": lambda *_: _Array(),
    "_frombuffer": lambda data, dtype, *_: dtype.values(data),
    "scalar": lambda dtype, data: dtype.values(data)[0],
    "ndarray": None,
    "dtype": _Dtype,
    "encode": _to_bytes,
    "bytes": _to_bytes,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] not in ("numpy", "_codecs", "__builtin__") or name not in _STAND_INS:
            raise ValueError(f"it asks to run {module}.{name}, and only plain data is read")
        return _STAND_INS[name]


def load_plain(content: bytes) -> Any:
    """The value in a pickle, with arrays as flat lists. Anything else raises ValueError."""
    try:
        return _Unpickler(io.BytesIO(content), encoding="latin-1").load()
    except (pickle.UnpicklingError, EOFError, MemoryError) as error:
        raise ValueError(f"not a whole pickle ({error})") from error

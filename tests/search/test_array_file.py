import os

import numpy as np
import pytest

from findspot.search.array_file import read_arrays, write_arrays

ARRAYS = {
    "empty": np.zeros((0, 3), np.float16),
    "scalar": np.array(2.5),
    "turned": np.arange(12, dtype=np.int8).reshape(3, 4).T,
    "flags": np.array([True, False]),
    "large": np.arange(1, 50_000, dtype=np.float32),
    "also empty": np.zeros(0, int),
}


def test_arrays_come_back_as_they_were(tmp_path):
    write_arrays(tmp_path / "a", ARRAYS)
    arrays = read_arrays(tmp_path / "a")
    assert list(arrays) == list(ARRAYS)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: bytes(len(b)), lambda b: b[:-1], lambda b: b[:99_999] + bytes(8) + b[100_007:]],
    ids=["emptied", "zeroed", "truncated", "zeroed in the middle"],
)
def test_damage_is_noticed(tmp_path, damage):
    write_arrays(tmp_path / "a", ARRAYS)
    (tmp_path / "a").write_bytes(damage((tmp_path / "a").read_bytes()))
    assert read_arrays(tmp_path / "a") is None


@pytest.mark.skipif(os.name != "posix", reason="needs pipes")
def test_a_pipe_is_neither_read_nor_written(tmp_path):
    os.mkfifo(tmp_path / "a")
    assert read_arrays(tmp_path / "a") is None
    with pytest.raises(OSError, match="Not an ordinary file"):
        write_arrays(tmp_path / "a", ARRAYS)

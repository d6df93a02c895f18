"""The stored form of one picture's parts: about 26 KB, which depend on the picture and the backbone alone.

Version 1, little-endian, in order:

    header   "FSP1", then h, w, K and c as uint16
    whole    c float16
    low      c float16   each channel's least value over the parts
    step     c float16   and a fifteenth of its range
    codes    K x ceil(c / 2) bytes: channel j in the low half of byte j, channel j + ceil(c / 2) in the high half
    labels   h x w uint8
"""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from findspot.discovery.parts import Parts
from findspot.errors import FindspotError

MAX_PARTS = 120
_MAGIC = b"FSP1"
_HEADER = struct.Struct("<4s4H")
_VECTOR_BYTES = 25_344


def part_limit(channels: int) -> int:
    """The most parts of that width that fit in a summary."""
    return int(np.clip((_VECTOR_BYTES - 6 * channels) // ((channels + 1) // 2), 1, MAX_PARTS))


def encode(parts: Parts) -> bytes:
    """Round each channel to 16 levels between its extremes, which keeps a rectified network's zeros exact."""
    count, channels = parts.vectors.shape
    low = parts.vectors.min(axis=0).astype("<f2")
    step = (np.ptp(parts.vectors, axis=0) / 15).astype("<f2")
    levels = np.rint((parts.vectors - low) / np.maximum(step.astype(np.float32), 1e-12)).clip(0, 15)
    first, second = np.hsplit(np.pad(levels.astype(np.uint8), ((0, 0), (0, channels % 2))), 2)
    arrays = (parts.whole.astype("<f2"), low, step, first | second << 4, parts.labels.astype(np.uint8))
    return _HEADER.pack(_MAGIC, *parts.labels.shape, count, channels) + b"".join(a.tobytes() for a in arrays)


class Unpacked(NamedTuple):
    """A summary's fields. Its part vectors are ``low + step * levels``, with K x c ``levels`` in float32."""

    whole: np.ndarray
    low: np.ndarray
    step: np.ndarray
    levels: np.ndarray
    labels: np.ndarray


def unpack(summary: bytes) -> Unpacked:
    """Read the fields."""
    magic, height, width, count, channels = _HEADER.unpack(summary[: _HEADER.size].ljust(_HEADER.size))
    half = (channels + 1) // 2
    codes_at = _HEADER.size + 6 * channels
    labels_at = codes_at + count * half
    if magic != _MAGIC or len(summary) != labels_at + height * width:
        raise FindspotError("a stored summary is damaged: index the folder again into a new index")
    whole, low, step = (
        np.frombuffer(summary, "<f2", 3 * channels, _HEADER.size).astype(np.float32).reshape(3, -1)
    )
    codes = np.frombuffer(summary, np.uint8, count * half, codes_at).reshape(count, half)
    levels = np.concatenate([codes & 15, codes >> 4], axis=1)[:, :channels].astype(np.float32)
    return Unpacked(
        whole, low, step, levels, np.frombuffer(summary, np.uint8, offset=labels_at).reshape(height, width)
    )


def decode(summary: bytes) -> Parts:
    """The parts that ``encode`` was given, up to rounding."""
    whole, low, step, levels, labels = unpack(summary)
    return Parts(levels * step + low, labels, whole)

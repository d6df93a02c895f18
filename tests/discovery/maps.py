"""Synthetic feature maps: a few things that recur, beside clutter that stands out as much but does not."""

import numpy as np

from findspot.discovery.parts import Parts

CHANNELS = 192
SHAPE = (12, 16)


def _pattern(seed, signed):
    values = np.random.default_rng(seed).standard_normal(CHANNELS)
    return values if signed else 3 * np.maximum(values - 1, 0)


def feature_map(seed, thing=None, *, signed=True):
    """The map, and masks of the thing (a one-off if None) and of the clutter."""
    rng = np.random.default_rng([seed, 7])
    cells = np.tile(0.3 * _pattern([seed, 1], signed), (*SHAPE, 1))
    masks = np.zeros((2, *SHAPE), bool)
    patterns = [seed, 2] if thing is None else [thing, 3], [seed, 4]
    for mask, x, pattern in zip(masks, rng.permutation([2, 10]), patterns, strict=True):
        y = rng.integers(1, 7)
        mask[y : y + 4, x : x + 4] = True
        cells[mask] = _pattern(pattern, signed)
    noise = rng.standard_normal(cells.shape)
    return (cells + 0.1 * noise if signed else cells * np.abs(1 + 0.1 * noise)).astype(np.float32), *masks


def parts_of(cells, limit=24):
    return Parts.of(cells, np.zeros(cells.shape[-1], np.float32), limit=limit)

"""How the camera moved between two frames: phase correlation on a grid of tiles, and a robust fit.

Points are complex numbers throughout this package: x + iy.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

_ROWS, _COLUMNS, TILE = 3, 4, 40
_LEAST_TILES = 4
"""Fewer tiles that agree could all be showing one moving object."""
_LEAST_CONTRAST = 1.0
"""Grey levels. A flatter tile holds only sensor noise."""
LEAST_PEAK = 0.25
"""Under this, a phase correlation has found nothing."""
_TOLERANCE = 0.6
"""How far a tile's shift may be from the fit, in the tile's own samples."""
_WINDOW = np.outer(*[np.hanning(TILE + 2)[1:-1]] * 2).astype(np.float32)
# Sampling leaves the highest frequencies aliased. Damping them also rounds the peak, for a sub-sample fit.
_PASSBAND = np.exp(-12 * (np.fft.fftfreq(TILE)[:, None] ** 2 + np.fft.rfftfreq(TILE) ** 2))
_PASSBAND = (_PASSBAND / np.fft.irfft2(_PASSBAND)[0, 0]).astype(np.float32)
_AROUND_X, _AROUND_Y = np.array([[0, -1, 1, 0, 0], [0, 0, 0, -1, 1]])[..., None]
_PAIRS = np.array(list(combinations(range(_ROWS * _COLUMNS), 2))).T


@dataclass(frozen=True)
class CameraMotion:
    """A point that stands still moves from ``z`` to ``turn * z + shift``; ``abs(turn)`` is the zoom."""

    turn: complex = 1
    shift: complex = 0

    def moved(self, xy: complex) -> complex:
        """Where a point that stands still has gone."""
        return self.turn * xy + self.shift


@dataclass(frozen=True, eq=False)
class Tiles:
    """A frame's tiles as spectra of unit magnitude, zero for flat ones. It needs no other frame to make."""

    spectra: np.ndarray
    size_wh: tuple[int, int]

    @classmethod
    def of(cls, image: np.ndarray) -> Tiles:
        """Sample an RGB uint8 picture. The cost hardly depends on its size."""
        height, width = image.shape[:2]
        tiles = image.reshape(-1).take(_green_samples(width, height)).sum(axis=0, dtype=np.float32) / 4
        return cls(whitened(tiles), (width, height))


def whitened(tiles: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """The spectra of N x TILE x TILE grey levels, of unit magnitude, or zero for a flat tile."""
    tiles = (tiles - tiles.mean(axis=(1, 2), keepdims=True)) * weights
    textured = np.abs(tiles).mean(axis=(1, 2), keepdims=True) >= _LEAST_CONTRAST
    spectra = np.fft.rfft2(tiles * _WINDOW)
    return spectra * (textured / (np.abs(spectra) + 1e-3))


def shifts_between(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each of N ``whitened`` tiles has moved, in its samples, and the height of the match."""
    return peaks(np.fft.irfft2(after * before.conj() * _PASSBAND, (TILE, TILE)))


@lru_cache(maxsize=4)
def _green_samples(width: int, height: int) -> np.ndarray:
    """4 x tiles x side x side places in a picture's bytes: four samples to average for each of a tile's."""
    y, x = (
        ((np.arange(count) + 0.5) * side / count).astype(int)
        for side, count in ((height, 2 * _ROWS * TILE), (width, 2 * _COLUMNS * TILE))
    )
    places = (3 * (y[:, None] * width + x) + 1).reshape(_ROWS, TILE, 2, _COLUMNS, TILE, 2)
    return places.transpose(2, 5, 0, 3, 1, 4).reshape(4, -1, TILE, TILE)


def camera_motion(before: Tiles, after: Tiles) -> CameraMotion | None:
    """The pan, roll and zoom that most tiles agree on; None over water, sky or a cut.

    It reaches about a tenth of the picture's width or height a frame.
    """
    shifts, heights = shifts_between(before.spectra, after.spectra)
    usable = heights >= LEAST_PEAK
    if usable.sum() < _LEAST_TILES:
        return None
    step_x, step_y = np.divide(after.size_wh, (_COLUMNS * TILE, _ROWS * TILE))
    row, column = np.divmod(np.arange(len(shifts)), _COLUMNS)
    centres = TILE * ((column + 0.5) * step_x + 1j * (row + 0.5) * step_y)
    moves = shifts.real * step_x + 1j * shifts.imag * step_y
    start, end = centres - moves / 2, centres + moves / 2

    a, b = _PAIRS[:, usable[_PAIRS].all(axis=0)]
    turns = ((end[a] - end[b]) / (start[a] - start[b]))[:, None]
    errors = np.abs(turns * (start - start[a, None]) + end[a, None] - end) / (
        _TOLERANCE * max(step_x, step_y)
    )
    agreeing = usable & (errors[(np.maximum(1 - errors**2, 0) @ usable).argmax()] < 1)
    if agreeing.sum() < max(_LEAST_TILES, usable.sum() / 2):
        return None
    start, end = start[agreeing], end[agreeing]
    spread = start - start.mean()
    turn = np.vdot(spread, end) / np.vdot(spread, spread)
    return CameraMotion(complex(turn), complex((end - turn * start).mean()))


def peaks(surfaces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place, to a fraction of a sample, and the height of the top of N square circular correlations."""
    count, side, _ = surfaces.shape
    y, x = np.divmod(surfaces.reshape(count, -1).argmax(axis=1), side)
    top, left, right, above, below = surfaces[
        np.arange(count), (y + _AROUND_Y) % side, (x + _AROUND_X) % side
    ]
    x = (x + side // 2) % side - side // 2 + (right - left) / (2 * (2 * top - left - right) + 1e-9)
    y = (y + side // 2) % side - side // 2 + (below - above) / (2 * (2 * top - above - below) + 1e-9)
    return x + 1j * y, top

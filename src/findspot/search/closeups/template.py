"""Scanning a whole picture for an example's own pixels, which is cheap enough at full resolution."""

from __future__ import annotations

import numpy as np
from PIL import Image
from scipy import fft

from findspot.spotting.following.correlation import CentredBox

_SIDE_PX = 12
"""Pictures are shrunk until the object is about this large."""
_ZOOMS = (1, 0.8, 1.25, 0.64, 1.56)
_COLOUR_WEIGHT = 0.25


class Template:
    """An RGB uint8 crop to look for, at about its own size in pixels."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._picture = Image.fromarray(pixels)
        self._size = complex(*self._picture.size)

    def best_place(self, image: np.ndarray) -> tuple[CentredBox, float]:
        """The box most like it in a picture, and their likeness: 1 for the same pixels, 0 for unrelated ones."""
        picture, coarse = Image.fromarray(image), max(CentredBox(0, self._size).side_px / _SIDE_PX, 1)
        shrunk = _Scan(picture, np.array([0, 0, *picture.size]), coarse)
        place, _ = max((shrunk.best(self._picture, zoom) for zoom in _ZOOMS), key=lambda one: one[1])
        # Again around that place, with twice the detail and finer steps of size.
        around = CentredBox(place.xy, 1.3 * place.size + 4 * coarse * (1 + 1j)).box.round()
        near = _Scan(picture, around.clip(0, picture.size * 2), max(coarse / 2, 1))
        zooms = abs(place.size / self._size) * np.array([1, 0.9, 1.11])
        return max((near.best(self._picture, zoom) for zoom in zooms), key=lambda one: one[1])


class _Scan:
    """A window of a picture, with a sample every ``step_px``, ready to be correlated."""

    def __init__(self, picture: Image.Image, window: np.ndarray, step_px: float) -> None:
        self._corner, self._step_px = window[:2], step_px
        size_wh = np.maximum((window[2:] - window[:2]) // step_px, 1).astype(int)
        self._shape = size_wh[::-1]
        self._padded = [fft.next_fast_len(side, real=True) for side in self._shape]
        box = np.r_[window[:2], np.minimum(window[:2] + size_wh * step_px, window[2:])]
        planes = _planes(picture.resize(size_wh.tolist(), Image.Resampling.BILINEAR, box.tolist()))
        self._spectra = fft.rfft2(planes, self._padded)
        self._energy = fft.rfft2(np.square(planes).sum(axis=0), self._padded)

    def best(self, example: Image.Image, zoom: float) -> tuple[CentredBox, float]:
        """By the covariance over the mean of the two variances, which count the box's middle most."""
        size_wh = np.maximum(np.rint(np.multiply(example.size, zoom / self._step_px)), 2).astype(int)
        rows, columns = self._shape - size_wh[::-1] + 1
        if min(rows, columns) < 1:
            return CentredBox(complex(*self._corner), zoom * complex(*example.size)), 0.0
        weights = np.outer(*(np.hanning(side + 4)[2:-2] for side in size_wh[::-1])).astype(np.float32)
        weights /= weights.sum()
        wanted = _planes(example.resize(size_wh.tolist(), Image.Resampling.BILINEAR))
        colour = (wanted * weights).sum(axis=(1, 2), keepdims=True)
        wanted -= colour
        kernels = fft.rfft2(np.concatenate([wanted * weights, weights[None]]), self._padded).conj()
        products = [
            (self._spectra * kernels[:3]).sum(axis=0),
            *(self._spectra * kernels[3]),
            self._energy * kernels[3],
        ]
        maps = fft.irfft2(np.stack(products), self._padded)[:, :rows, :columns]
        covariance, means, energy = maps[0], maps[1:4], maps[4]
        variances = energy - np.square(means).sum(axis=0) + (np.square(wanted) * weights).sum()
        likeness = (
            2 * covariance / (variances + _COLOUR_WEIGHT * np.square(means - colour).sum(axis=0) + 1e-4)
        )
        row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        middle = self._corner + ((column, row) + size_wh / 2) * self._step_px
        return CentredBox(complex(*middle), zoom * complex(*example.size)), float(likeness[row, column])


def _planes(picture: Image.Image) -> np.ndarray:
    return np.asarray(picture).transpose(2, 0, 1).astype(np.float32, order="C") / 255 - 0.5

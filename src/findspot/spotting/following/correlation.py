"""Finding one object again from its own pixels, in the frames where the detector misses it.

Two complementary models, as in Staple (Bertinetto et al., CVPR 2016): a linear correlation filter over colours
and gradient orientations, which knows the object's shape, and colour histograms of the object and of its
surroundings, which do not mind when the shape changes. The filter's response also rewards unchanged
surroundings, so whether the object is really there is judged apart, on the box alone.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from findspot.boxes import Box
from findspot.spotting.following.camera import CameraMotion, peaks

LEAST_RESPONSE = 0.2
"""Under this, the best place in a window is no match at all. An unchanged object gives about 1."""
_CELLS = 32
_CONTEXT = 2.5
"""The window's side over the box's."""
_SMALLEST_WINDOW_PX = 16
_ORIENTATIONS = 6
_RIDGE = 1e-2
_RATE, _TEMPLATE_RATE = 0.05, 0.15
_COLOUR_WEIGHT = 0.8
_HUE_WEIGHT = 2.5
"""Far things are pale, and differ from the ground by far less in hue than in brightness."""
_BINS = 16
_TEMPLATE_PX = 16
_TEMPLATE_CONTEXT = 1.5
_TAPER = np.outer(*[np.hanning(_CELLS + 2)[1:-1]] * 2).astype(np.float32)
_OFFSETS = np.fft.fftfreq(_CELLS, 1 / _CELLS)
_WANTED = np.fft.rfft2(np.exp(-(_OFFSETS[:, None] ** 2 + _OFFSETS**2) / (2 * 1.1**2)).astype(np.float32))
_IN_BOX = (np.arange(_TEMPLATE_PX) + 0.5 - _TEMPLATE_PX / 2) * 2 * _TEMPLATE_CONTEXT / _TEMPLATE_PX
_MIDDLE = np.exp(-(_IN_BOX[:, None] ** 2 + _IN_BOX**2) / 1.5).astype(np.float32)
_MIDDLE_AGAINST_RIM = _MIDDLE**4 / (_MIDDLE**4).sum() - (_MIDDLE < 0.4) / (_MIDDLE < 0.4).sum()
_DIRECTIONS = np.exp(2j * np.pi * np.arange(_ORIENTATIONS) / _ORIENTATIONS)
_DIRECTIONS = np.column_stack([_DIRECTIONS.real, _DIRECTIONS.imag]).astype(np.float32)


@dataclass(frozen=True)
class CentredBox:
    """A box as its centre, and its width + i height."""

    xy: complex
    size: complex

    @classmethod
    def of(cls, box: np.ndarray | Box) -> CentredBox:
        """From x1, y1, x2, y2."""
        x1, y1, x2, y2 = map(float, box)
        return cls(complex(x1 + x2, y1 + y2) / 2, complex(max(x2 - x1, 1), max(y2 - y1, 1)))

    def moved(self, camera: CameraMotion) -> CentredBox:
        """Where it has gone, if it stands still."""
        return CentredBox(camera.moved(self.xy), self.size * abs(camera.turn))

    @property
    def box(self) -> np.ndarray:
        """x1, y1, x2, y2."""
        return np.array([self.xy - self.size / 2, self.xy + self.size / 2]).view(float)

    @property
    def side_px(self) -> float:
        """The side of a square of its area."""
        return (self.size.real * self.size.imag) ** 0.5

    def window(self, context: float, least_px: float = 0) -> complex:
        """The size of an area ``context`` times as wide, but squarer: a thin object moves sideways as fast as any."""
        sides = (context * (side * self.side_px) ** 0.5 for side in (self.size.real, self.size.imag))
        return complex(*(max(side, least_px) for side in sides))


class Colours:
    """Histograms of an object's colours and of its surroundings', from ``place`` in an RGB uint8 picture."""

    def __init__(self, image: np.ndarray, place: CentredBox) -> None:
        self._histograms, self._usual_contrast = np.zeros((2, _BINS**3)), 0.0
        self.learn(image, place, 1)

    def learn(self, image: np.ndarray, place: CentredBox, rate: float) -> None:
        """Blend in the present ones."""
        bins = _bins(cut_patch(image, place.xy, _window_of(place), _CELLS)).ravel()
        present = [np.bincount(bins, weights.ravel(), _BINS**3) for weights in _box_weights(place)]
        self._histograms += rate * (present - self._histograms)
        self._shares = self._histograms[0] / (self._histograms.sum(axis=0) + 1e-4)
        self._usual_contrast += rate * (self._contrast(image, place) - self._usual_contrast)

    def shares(self, patch: np.ndarray) -> np.ndarray:
        """For each pixel, the chance that its colour is the object's and not the surroundings'."""
        return self._shares.take(_bins(patch))

    def presence(self, image: np.ndarray, place: CentredBox) -> float:
        """1 where the middle of the box stands out by the object's colours as it usually does; about 0 elsewhere."""
        return min(self._contrast(image, place) / max(self._usual_contrast, 0.1), 1)

    def _contrast(self, image: np.ndarray, place: CentredBox) -> float:
        return float(np.vdot(self.shares(_box_patch(image, place)), _MIDDLE_AGAINST_RIM))


class CorrelationFilter:
    """What one object has looked like lately, learned from ``place`` in an RGB uint8 picture."""

    def __init__(self, image: np.ndarray, place: CentredBox) -> None:
        self._numerator, self._denominator = _fitted(image, place)
        self._template, self._colours = _template(image, place), Colours(image, place)

    def learn(self, image: np.ndarray, place: CentredBox) -> None:
        """Blend in the object's present look."""
        numerator, denominator = _fitted(image, place)
        self._numerator += _RATE * (numerator - self._numerator)
        self._denominator += _RATE * (denominator - self._denominator)
        self._template += _TEMPLATE_RATE * (_template(image, place) - self._template)
        self._colours.learn(image, place, _RATE)

    def locate(self, image: np.ndarray, near: CentredBox) -> tuple[CentredBox, float]:
        """The best place within about a box's side of ``near``, and the response there."""
        window = _window_of(near)
        patch = cut_patch(image, near.xy, window, 2 * _CELLS + 2)
        by_shape = (self._numerator * _spectra(patch, _TAPER)).sum(axis=0) / (self._denominator + _RIDGE)
        shares = self._colours.shares(patch[1:-1:2, 1:-1:2])
        kernel = _box_weights(near)[0]
        by_colour = np.fft.rfft2((shares - shares.mean()) * np.sqrt(_TAPER)) * np.fft.rfft2(kernel).conj()
        (shift,), (response,) = peaks(np.fft.irfft2(by_shape + _COLOUR_WEIGHT * by_colour)[None])
        moved = complex(shift.real * window.real, shift.imag * window.imag) / _CELLS
        return CentredBox(near.xy + moved, near.size), float(response)

    def likeness(self, image: np.ndarray, place: CentredBox) -> float:
        """Up to 1 where the box holds the shape and colours that it held lately; about 0 for anything else."""
        seen = _template(image, place)
        # The mean of the two energies, not their product's root, so that faint noise resembles nothing.
        energy = np.vdot(seen, seen) + np.vdot(self._template, self._template)
        by_shape = 2 * np.vdot(seen, self._template) / (energy + 1e-3)
        return (float(by_shape) + self._colours.presence(image, place)) / 2


def _fitted(image: np.ndarray, place: CentredBox) -> tuple[np.ndarray, np.ndarray]:
    """The filter's numerator and denominator for this picture alone."""
    # A narrower taper than in the search keeps the filter from learning the ground instead of the object.
    spectra = _spectra(cut_patch(image, place.xy, _window_of(place), 2 * _CELLS + 2), _TAPER**2)
    return _WANTED * spectra.conj(), (spectra.real**2 + spectra.imag**2).sum(axis=0)


def _box_weights(place: CentredBox) -> tuple[np.ndarray, np.ndarray]:
    """Over the window's cells, each summing to 1: towards the box's middle, and evenly outside it."""
    window, steps = _window_of(place), (np.arange(_CELLS) + 0.5) / _CELLS * 2 - 1
    x, y = steps * window.real / place.size.real, steps * window.imag / place.size.imag
    radius = y[:, None] ** 2 + x**2
    inside, around = np.maximum(1 - radius, 1e-9), radius > 1.5
    return inside / inside.sum(), around / around.sum()


def _bins(patch: np.ndarray) -> np.ndarray:
    return (patch // (256 // _BINS)) @ (_BINS ** np.arange(3))


def _window_of(place: CentredBox) -> complex:
    return place.window(_CONTEXT, _SMALLEST_WINDOW_PX)


def cut_patch(image: np.ndarray, xy: complex, size: complex, side: int) -> np.ndarray:
    """A side x side picture of a box. Beyond the picture its edge is repeated."""
    left, top = xy.real - size.real / 2, xy.imag - size.imag / 2
    step = max(int(min(size.real, size.imag) / (2 * side)), 1)
    x, y = (
        np.arange(int(np.floor(start)), start + length + step, step).astype(int)
        for start, length in ((left, size.real), (top, size.imag))
    )
    if x[0] >= 0 and y[0] >= 0 and x[-1] < image.shape[1] and y[-1] < image.shape[0]:
        cut = image[y[0] : y[-1] + 1 : step, x[0] : x[-1] + 1 : step]
    else:
        cut = image[np.ix_(y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1))]
    # A sample stands for the middle of its step.
    left, top = ((start - first + (step - 1) / 2) / step for start, first in ((left, x[0]), (top, y[0])))
    box = (left, top, min(left + size.real / step, len(x)), min(top + size.imag / step, len(y)))
    return np.asarray(Image.fromarray(cut).resize((side, side), Image.Resampling.BILINEAR, box))


def _box_patch(image: np.ndarray, place: CentredBox) -> np.ndarray:
    return cut_patch(image, place.xy, _TEMPLATE_CONTEXT * place.size, _TEMPLATE_PX)


def _template(image: np.ndarray, place: CentredBox) -> np.ndarray:
    pixels = _box_patch(image, place).reshape(-1, 3) / 255
    return (pixels - _MIDDLE.ravel() @ pixels / _MIDDLE.sum()) * _MIDDLE.reshape(-1, 1)


def _spectra(pixels: np.ndarray, taper: np.ndarray) -> np.ndarray:
    patch = pixels.transpose(2, 0, 1).astype(np.float32, order="C") / 255
    grey = patch.sum(axis=0)
    dx, dy = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    strength = np.sqrt(dx * dx + dy * dy)
    # Doubling the angle makes an edge's two signs alike. The root evens out strong and faint edges.
    doubled = np.stack([dx * dx - dy * dy, 2 * dx * dy]) / (strength * np.sqrt(strength) + 1e-4)
    edges = np.maximum(_DIRECTIONS @ doubled.reshape(2, -1) - 0.5 * np.sqrt(strength).ravel(), 0)
    colours = grey / 6 + _HUE_WEIGHT * (patch - grey / 3)
    channels = np.concatenate([edges.reshape(-1, *dx.shape), colours[:, 1:-1, 1:-1]])
    channels = channels[:, ::2] + channels[:, 1::2]
    channels = channels[:, :, ::2] + channels[:, :, 1::2]
    channels -= channels.mean(axis=(1, 2), keepdims=True)
    channels *= taper
    return np.fft.rfft2(channels / (np.sqrt(np.vdot(channels, channels)) + 1))

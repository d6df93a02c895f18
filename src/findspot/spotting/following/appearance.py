"""What an object looks like, in few enough numbers to compare every object of every frame."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from findspot.spotting.following.correlation import CentredBox, cut_patch

BANDS = 3
_BAND_ROWS = 3
_DOWN = np.linspace(0.1, 0.9, BANDS * _BAND_ROWS)
_ACROSS = np.array([-0.25, 0.2, 0.35, 0.5, 0.65, 0.8, 1.25])
"""Where a box is sampled, in shares of its width. The first and last columns are its background."""
# Brightness counts for half as much as hue, since shade changes it.
_TO_OPPONENT = np.array([[1 / 6, 1 / 6, 1 / 6], [1, -1, 0], [-0.5, -0.5, 1]], np.float32).T
_TONES = np.sqrt(np.arange(256, dtype=np.float32) / 255)
_SPOT_SIDES_PX = ((6, 8.5), (12, 17), (24, 34), (48, 68))
_SPOT_SHAPES = ((6, 6), (4, 8), (8, 4))
"""Widths and heights in samples, six of which make a side."""
_SPOT_SAMPLES = 32
_LEAST_CONTRASTS = (0.015, 0.02, 0.025, 0.03)
"""For each octave. A small object is blurred into its ground; a large pale patch is only ground."""


def band_colours(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """N x 9: the colour of the top, middle and bottom of each box, leaving out what is like its background."""
    height, width = image.shape[:2]
    x = (boxes[:, :1] + _ACROSS * (boxes[:, 2:3] - boxes[:, :1])).clip(0, width - 1).astype(int)
    y = (boxes[:, 1:2] + _DOWN * (boxes[:, 3:] - boxes[:, 1:2])).clip(0, height - 1).astype(int)
    samples = _TONES.take(image[y[:, :, None], x[:, None]]).reshape(-1, 3) @ _TO_OPPONENT
    samples = samples.reshape(len(boxes), BANDS, _BAND_ROWS, len(_ACROSS), 3)
    background = np.einsum("nbrsc->nbc", samples[:, :, :, :: len(_ACROSS) - 1]) / (2 * _BAND_ROWS)
    inside = samples[:, :, :, 1:-1]
    offsets = inside - background[:, :, None, None]
    weights = np.minimum(np.einsum("nbrsc,nbrsc->nbrs", offsets, offsets), 0.03) + 1e-4
    colours = np.einsum("nbrs,nbrsc->nbc", weights, inside) / weights.sum(axis=(2, 3))[..., None]
    return colours.reshape(len(boxes), 3 * BANDS)


def standing_out(image: np.ndarray, point: complex) -> list[tuple[CentredBox, float]]:
    """Boxes over the point, at most one an octave from small to large, that differ from all around, and by how much.

    A shirt, its wearer and the patch of shade they stand in all may. Plain ground gives none.
    """
    octaves = [
        max((spot for side_px in sides for spot in _spots(image, point, side_px)), key=lambda spot: spot[1])
        for sides in _SPOT_SIDES_PX
    ]
    best = max(contrast for _, contrast in octaves)
    return [
        (place, contrast)
        for (place, contrast), least in zip(octaves, _LEAST_CONTRASTS, strict=True)
        if contrast >= max(least, best / 2)
    ]


def _spots(image: np.ndarray, point: complex, side_px: float) -> Iterator[tuple[CentredBox, float]]:
    """For each shape, the best box over the point, and its least colour distance from the eight boxes around it."""
    step_px = side_px / _SPOT_SHAPES[0][0]
    patch = cut_patch(image, point, step_px * _SPOT_SAMPLES * (1 + 1j), _SPOT_SAMPLES)
    colours = _TONES.take(patch) @ _TO_OPPONENT
    down, across = np.mgrid[-1:2, -1:2].reshape(2, -1, 1)
    for width, height in _SPOT_SHAPES:
        y, x = np.mgrid[-height // 2 : height // 2 + 1, -width // 2 : width // 2 + 1].reshape(2, -1)
        top, left = (_SPOT_SAMPLES - height) // 2 + y, (_SPOT_SAMPLES - width) // 2 + x
        windows = np.lib.stride_tricks.sliding_window_view(colours, (height, width), (0, 1))
        means = windows[top + down * height, left + across * width].mean(axis=(3, 4))
        contrasts = np.delete(np.linalg.norm(means - means[4], axis=2), 4, 0).min(axis=0)
        contrasts *= np.exp(-4 * ((x / width) ** 2 + (y / height) ** 2))  # People aim at the middle.
        at = contrasts.argmax()
        size = complex(width, height) * step_px
        yield CentredBox(point + complex(x[at], y[at]) * step_px, size), float(contrasts[at])


def colour_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between rows of ``band_colours``: under 0.1 for one object in two frames, 0.3 for blue and white shirts."""
    return np.sqrt(np.square(a - b).sum(axis=-1) / BANDS)

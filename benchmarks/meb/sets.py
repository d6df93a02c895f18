"""The three tasks, and the balanced patches that are cut from them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from findspot.boxes import centres, inside
from findspot.evaluation.detection import area_truth
from findspot.labels.dataset import Dataset, Sample
from findspot.labels.read import read_dataset
from findspot.labels.splits import with_validation
from findspot.media.images import load_image

WINDOWS_PX = {"crowds": 128, "cyclists": 64, "players": 32}
_CLASSES = {"players": {"person": ["goalkeeper", "player", "referee"]}}
_AREA_GRID_PX = 16


@dataclass(frozen=True)
class Patches:
    """N x window x window x 3 uint8 pixels and their 0 or 1 labels, which alternate."""

    pixels: np.ndarray
    labels: np.ndarray


def read_set(data: Path, name: str) -> Dataset:
    """One task's pictures, with a single class and a validation split."""
    return with_validation(read_dataset(data / name, classes=_CLASSES.get(name)))


def cut_patches(samples: tuple[Sample, ...], dataset: Dataset, window_px: int, count: int) -> Patches:
    """``count`` windows at the pictures' own scale, the same ones on every run.

    An object's window is centred within the middle fifth of its box, and every object is used before any
    repeats. Background is a window whose centre lies in no box, half of it right beside one. Areas follow
    ``area_truth``. No window reaches past its picture, since padding would give its label away.
    """
    rng, (name,) = np.random.default_rng(0), dataset.classes
    pools: list[list[tuple[int, np.ndarray]]] = [[], [], []]
    for number, sample in enumerate(samples):
        found = (_area_spots if dataset.areas else _object_spots)(sample, name, rng)
        for pool, spots in zip(pools, found, strict=True):
            corners = np.rint(spots - window_px / 2).astype(int)
            fits = ((corners >= 0) & (corners + window_px <= sample.size_wh)).all(-1)
            pool += [(number, own[ok]) for own, ok in zip(corners, fits, strict=True) if ok.any()]
    positives, near, anywhere = ([pool[at] for at in rng.permutation(len(pool))] for pool in pools)

    wanted: dict[int, list[tuple[int, np.ndarray]]] = {}
    for row in range(count):
        pool, turn = (positives, row // 2) if row % 2 else (near if row % 4 else anywhere, row // 4)
        number, corners = pool[turn % len(pool)]
        wanted.setdefault(number, []).append((row, rng.choice(corners)))
    pixels = np.empty((count, window_px, window_px, 3), np.uint8)
    for number, windows in wanted.items():
        image = load_image(samples[number].path)
        for row, (x, y) in windows:
            pixels[row] = image[y : y + window_px, x : x + window_px]
    return Patches(pixels, np.arange(count) % 2)


def _object_spots(sample: Sample, name: str, rng: np.random.Generator) -> list[np.ndarray]:
    """Candidate centres on objects, beside them and anywhere; each is groups x tries x 2."""
    boxes = sample.boxes.get(name, np.zeros((0, 4)))
    middles, sizes = centres(boxes)[:, None], (boxes[:, 2:] - boxes[:, :2])[:, None]
    on, beside = (middles + sizes * rng.uniform(-reach, reach, (len(boxes), 32, 2)) for reach in (0.1, 1.0))
    taken = np.concatenate([boxes, sample.ignore])
    free = [
        spots[~inside(spots, taken).any(1)]
        for spots in (beside.reshape(-1, 2), rng.random((64, 2)) * sample.size_wh)
    ]
    return [on, *(spots[:, None] for spots in free)]


def _area_spots(sample: Sample, name: str, rng: np.random.Generator) -> list[np.ndarray]:
    """Candidate centres of crowded windows, and twice over of empty ones, on a randomly shifted grid."""
    x, y = (np.arange(rng.integers(_AREA_GRID_PX), side, _AREA_GRID_PX) for side in sample.size_wh)
    truth, grid = area_truth(sample, name, x, y), np.stack(np.meshgrid(x, y), axis=-1)
    return [grid[truth == label][:, None] for label in (1, 0, 0)]

"""Spatial verification: which cells of two crops' feature maps match, and agree on one affine map."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from findspot.backbones.backbone import Features
from findspot.discovery.vectors import unit

CROP_SIDE_PX = 224
"""The long side at which crops are compared, whatever the index's preset."""
_TRIALS = 300
_TOLERANCE = 0.08
"""How far from its predicted place a match may lie, as a share of the crop's side."""
_LEAST_AREA = 0.05
"""A map that shrinks or grows areas more than this, or mirrors them, explains matches only by chance."""
_AS_GOOD = 0.03
_BLOCKS = 8
_LEAST_CONTRAST = 1.5
_LEAST_SHAPE = 0.25


@dataclass(frozen=True)
class CropFeatures:
    """The backbone's unit vectors of a crop: h x w x c ``cells``, and its class token."""

    cells: np.ndarray
    whole: np.ndarray
    has_shape: bool

    @classmethod
    def of(cls, features: Features, pixels: np.ndarray) -> CropFeatures:
        """Of an RGB uint8 crop, from the backbone's ``features`` of it."""
        return cls(unit(features.cells).astype(np.float16), unit(features.whole), has_shape(pixels))


@dataclass(frozen=True)
class Correspondence:
    """How two crops match.

    Attributes:
        points: N x 4, the x and y in 0..1 of each matched point in the first crop and in the second.
        support: the root of the share of cells that are such points, each counted by its similarity cubed.
        alignment: the same for all cells that the map lays on about their best match. It suits repeating patterns.
        kind: the similarity of the class tokens, which is as high for two cans as for two views of one.
    """

    points: np.ndarray
    support: float
    alignment: float
    kind: float


def correspond(first: CropFeatures, second: CropFeatures) -> Correspondence:
    """Match cells that are each other's nearest, and keep those that fit one affine map."""
    a, b = (crop.cells.reshape(-1, len(crop.whole)).astype(np.float32) for crop in (first, second))
    similarities = a @ b.T
    partners = similarities.argmax(axis=1)
    mutual = np.flatnonzero(similarities.argmax(axis=0)[partners] == np.arange(len(a)))
    sources, targets, kind = _centres(first.cells), _centres(second.cells), float(first.whole @ second.whole)
    fit = mutual[affine_inliers(sources[mutual], targets[partners[mutual]])]
    if len(fit) < 4:
        return Correspondence(np.zeros((0, 4)), 0, 0, kind)
    best, homogeneous = similarities.max(axis=1).clip(0), np.hstack([sources, np.ones((len(a), 1))])
    predicted = homogeneous @ np.linalg.lstsq(homogeneous[fit], targets[partners[fit]], rcond=None)[0]
    aligned = (similarities * _are_near(predicted[:, None], targets)).max(axis=1)
    return Correspondence(
        points=np.hstack([sources[fit], targets[partners[fit]]]),
        support=float(np.sum(best[fit] ** 3) / min(len(a), len(b))) ** 0.5,
        alignment=float(np.mean(aligned.clip(0) ** 3 * (aligned >= best - _AS_GOOD))) ** 0.5,
        kind=kind,
    )


def points_within(
    points: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[tuple[float, float, float, float], ...]:
    """Those of N x 4 matched points that lie in a box in 0..1 of each crop, in 0..1 of those boxes."""
    low, high = np.r_[first[:2], second[:2]], np.r_[first[2:], second[2:]]
    moved = (points - low) / (high - low)
    return tuple(map(tuple, moved[((moved >= 0) & (moved <= 1)).all(axis=1)].round(4).tolist()))


def _centres(cells: np.ndarray) -> np.ndarray:
    return ((np.indices(cells.shape[:2]).reshape(2, -1).T + 0.5) / cells.shape[:2])[:, ::-1]


def _are_near(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.square(a[..., 0] - b[..., 0]) + np.square(a[..., 1] - b[..., 1]) < _TOLERANCE**2


def affine_inliers(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Which of N pairs of points in 0..1 fit the affine map that most fit, by seeded RANSAC."""
    none = np.zeros(len(source), bool)
    if len(source) < 4:
        return none
    points = np.hstack([source, np.ones((len(source), 1))])
    triples = np.random.default_rng(0).integers(len(source), size=(_TRIALS, 3))
    triples = triples[np.abs(np.linalg.det(points[triples])) > 1e-3]
    maps = np.linalg.solve(points[triples], target[triples])
    areas = np.linalg.det(maps[:, :2])
    maps = maps[(areas > _LEAST_AREA) & (areas < 1 / _LEAST_AREA)]
    inliers = _are_near(points @ maps, target)
    return inliers[inliers.sum(axis=1).argmax()] if len(maps) else none


def has_shape(pixels: np.ndarray) -> bool:
    """False for a crop that is blank, a gradient or noise, whose cells would match by their position alone.

    Its block means, less their best plane, must keep some contrast and a fair share of the pixels' own.
    """
    picture = Image.fromarray(pixels)
    side = int(np.clip(min(picture.size) // 4, 3, _BLOCKS))
    blocks = np.asarray(picture.resize((side, side), Image.Resampling.BOX), np.float32)
    plane = np.hstack([_centres(blocks), np.ones((side * side, 1))])
    means = blocks.reshape(-1, 3)
    contrast = (means - plane @ np.linalg.lstsq(plane, means, rcond=None)[0]).std(axis=0).max()
    step = max(picture.size) // CROP_SIDE_PX + 1
    return bool(contrast > max(_LEAST_CONTRAST, _LEAST_SHAPE * pixels[::step, ::step].std(axis=(0, 1)).max()))

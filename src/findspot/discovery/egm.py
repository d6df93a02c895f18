"""Regions of a saliency map, by the expanding Gaussian mixture (Avrithis and Kalantidis, ECCV 2012).

The equations printed by Siméoni et al. do not give their Figure 3. Two changes do: the second moment
is taken about the previous mean, and components under a tenth of the strongest are purged.
Every Gaussian is diagonal and every sample lies on a grid, so each step factors into rows and columns.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from findspot.discovery.vectors import peak_one

_MIN_VARIANCE = 0.1
_EXPANSION = 0.1
_OWN_SHARE = 0.55
_MIN_STRENGTH = 0.1


@dataclass(frozen=True)
class Mixture:
    """K components, strongest first: ``centres`` and ``half_sides`` are K x 2 (x, y), cell centres at integers."""

    centres: np.ndarray
    half_sides: np.ndarray


def _density(squared_distance: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """One axis of a normal density, up to a constant. The floor keeps far samples from underflowing."""
    return np.exp(np.maximum(-0.5 * squared_distance / variance, -300)) / np.sqrt(variance)


def _purge(weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The components that stronger ones do not already explain, strongest first."""
    order = np.argsort(-weights, kind="stable")
    order = order[weights[order] >= _MIN_STRENGTH * weights.max()]
    weights, means, variances = weights[order], means[order].T, variances[order].T
    room = weights / np.sqrt(4 * variances[0] * variances[1]) * (1 / _OWN_SHARE - 1)
    kept = []
    for i in range(len(order)):
        if room[i] >= 0:
            kept.append(i)
            along = _density((means - means[:, i, None]) ** 2, variances + variances[:, i, None])
            room -= weights[i] * along[0] * along[1]
    return order[kept]


def fit_mixture(saliency: np.ndarray, *, sample_variance: float, iterations: int = 15) -> Mixture:
    """Fit an h x w non-negative map that is not all zero, from one component per non-zero cell."""
    ys, xs = np.nonzero(saliency)
    mass = saliency[ys, xs].astype(np.float64)
    points = np.stack([xs, ys], axis=1).astype(np.float64)
    columns, rows = np.arange(saliency.shape[1]), np.arange(saliency.shape[0])
    weights, means, variances = mass, points, np.full(points.shape, sample_variance)
    moments = variances
    for _ in range(iterations):
        dx, dy = (columns - means[:, :1]) ** 2, (rows - means[:, 1:]) ** 2
        gx = _density(dx, variances[:, :1] + sample_variance) * (weights / weights.sum())[:, None]
        gy = _density(dy, variances[:, 1:] + sample_variance)
        shares = saliency / (gy.T @ gx)
        by_column, by_row = gx * (gy @ shares), gy * (gx @ shares.T)
        weights = np.maximum(by_column.sum(axis=1), 1e-300)
        spread = np.stack([(by_column * dx).sum(axis=1), (by_row * dy).sum(axis=1)], axis=1)

        owner = (gx.T[xs] * gy.T[ys]).argmax(axis=1)
        owned = gx[owner, xs] * gy[owner, ys] * shares[ys, xs]
        inner = np.bincount(owner, owned, len(weights))[:, None]
        inner_spread = np.stack(
            [np.bincount(owner, owned * d, len(weights)) for d in (dx[owner, xs], dy[owner, ys])], axis=1
        )
        outer = weights[:, None] - inner
        outer_moment = np.where(outer > 1e-9 * inner, (spread - inner_spread) / np.maximum(outer, 1e-300), 0)
        blend = (1 - _EXPANSION) * inner / weights[:, None]
        variances = blend * inner_spread / np.maximum(inner, 1e-300) + (1 - blend) * outer_moment
        variances = np.maximum(variances, _MIN_VARIANCE)
        means = np.stack([by_column @ columns, by_row @ rows], axis=1) / weights[:, None]

        kept = _purge(weights, means, variances)
        moments = np.maximum(spread[kept] / weights[kept, None], _MIN_VARIANCE)
        weights, means, variances = weights[kept], means[kept], variances[kept]
    return Mixture(means, 2 * np.sqrt(moments))


def detect_regions(saliency: np.ndarray, *, threshold: float, power: float, scale: float) -> np.ndarray:
    """K x 4 boxes in 0..1, strongest first, with the paper's tau, rho and sigma. An empty map gives one whole box."""
    saliency = peak_one(saliency.astype(np.float64))
    saliency = np.where(saliency >= threshold, saliency, 0) ** power
    # Cells this faint would be purged in the first step.
    saliency[saliency < 1e-3] = 0
    if not saliency.any():
        return np.array([[0, 0, 1, 1]], np.float32)
    mixture = fit_mixture(saliency, sample_variance=(scale / 2) ** 2)
    centres, half_sides = mixture.centres + 0.5, np.maximum(mixture.half_sides, 0.5)
    boxes = np.hstack([centres - half_sides, centres + half_sides]) / np.tile(saliency.shape[::-1], 2)
    return boxes.clip(0, 1).astype(np.float32)

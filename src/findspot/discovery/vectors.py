"""Unit vectors, and the whitening that makes their dot products informative."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

SOFT_POWER = 0.15
_FEW_TO_CENTRE = 10
_FEW_TO_WHITEN = 100


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector (the last axis) at length 1; zero stays zero."""
    return vectors / np.sqrt(np.maximum(np.einsum("...i,...i->...", vectors, vectors), 1e-24))[..., None]


def peak_one(values: np.ndarray) -> np.ndarray:
    """A non-negative map scaled so that its maximum is 1; zero stays zero."""
    return values / max(float(values.max(initial=0)), 1e-30)


@dataclass(frozen=True)
class Whitening:
    """Centres unit vectors, rotates and rescales them, and returns them at unit length."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def learn(
        cls, samples: np.ndarray, *, pictures: int, power: float = SOFT_POWER, width: int | None = None
    ) -> Whitening:
        """PCA of N x c unit ``samples``: at most ``width`` axes, each divided by its variance to ``power``.

        The paper whitens fully (power 0.5) with supervision. Learned from the collection itself, that
        would flatten the very directions in which objects repeat. The fewer ``pictures`` the samples
        come from, the more those directions dominate, so the less is centred and whitened.
        """
        mean = (samples.mean(axis=0, dtype=np.float64) * pictures / (pictures + _FEW_TO_CENTRE)).astype(
            np.float32
        )
        centred = samples - mean
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
        variances = np.maximum(variances, 0)
        variances += variances.mean() * (0.01 + (_FEW_TO_WHITEN / pictures) ** 2) + 1e-12
        matrix = (axes * (variances / variances.mean()) ** -power)[:, ::-1][:, :width]
        return cls(mean, np.ascontiguousarray(matrix, dtype=np.float32))

    def narrowed(self, width: int) -> Whitening:
        """The same whitening, keeping only the axes of greatest variance."""
        return Whitening(self.mean, np.ascontiguousarray(self.matrix[:, :width]))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return unit((unit(vectors) - self.mean) @ self.matrix)

"""The mutual nearest-neighbour graph, and the linear system behind both Katz centrality and diffusion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from findspot.discovery.neighbours import Neighbours

GAMMA = 3
ALPHA = 0.99


@dataclass(frozen=True)
class Graph:
    """A symmetric graph as N x k tables of each vertex's neighbours; a weight of 0 is no edge."""

    ids: np.ndarray
    weights: np.ndarray

    @classmethod
    def mutual(cls, similarities: np.ndarray, ids: np.ndarray, groups: np.ndarray | None = None) -> Graph:
        """Join vertices that list each other, with weight max(similarity, 0) ** gamma.

        Vertices of one group are never joined; by default each is its own, which drops self-matches by id.
        """
        count = len(ids)
        own = np.arange(count)
        groups = own if groups is None else groups
        weights = np.maximum(similarities, 0) ** GAMMA * (groups[ids] != groups[:, None])
        step = 2**22 // max(ids.shape[1] ** 2, 1)
        for start in range(0, count, step):
            block = slice(start, start + step)
            weights[block] *= (ids[ids[block]] == own[block, None, None]).any(axis=2)
        return cls(ids, weights)

    @classmethod
    def of(cls, vectors: np.ndarray, k: int, groups: np.ndarray | None = None) -> Graph:
        """The mutual k-nearest-neighbour graph of unit vectors."""
        return cls.mutual(*Neighbours(vectors).search(vectors, k + 1), groups)

    def among(self, vertices: np.ndarray) -> Graph:
        """The subgraph on ``vertices``, numbered in their order."""
        places = np.full(len(self.ids), -1)
        places[vertices] = np.arange(len(vertices))
        ids = places[self.ids[vertices]]
        return Graph(np.maximum(ids, 0), self.weights[vertices].astype(np.float32) * (ids >= 0))

    def diffuse(
        self, seeds: np.ndarray, *, alpha: float = ALPHA, steps: int = 20, least_degree: float = 1e-30
    ) -> np.ndarray:
        """Solve (I - alpha D^-1/2 W D^-1/2) f = seeds by conjugate gradients (Iscen et al., CVPR 2017).

        Normalising makes the faintest edge of a lone pair as good as any, unless ``least_degree`` is raised.
        Written out because importing SciPy's solver would be a large share of a cold search.
        """
        degrees = self.weights.sum(axis=1)
        scale = np.where(degrees > 0, np.maximum(degrees, least_degree) ** -0.5, 0)
        solution, residual = np.zeros(len(seeds)), seeds.astype(np.float64)
        direction = residual
        error = start = residual @ residual
        for _ in range(steps):
            if error <= 1e-12 * start:
                break
            spread = np.einsum("ij,ij->i", self.weights, (scale * direction).astype(np.float32)[self.ids])
            product = direction - alpha * scale * spread
            length = error / (direction @ product)
            solution, residual = solution + length * direction, residual - length * product
            previous, error = error, residual @ residual
            direction = residual + error / previous * direction
        return solution

    def katz_centrality(self) -> np.ndarray:
        """g with (I - alpha Wn) g = (1 - alpha) 1: 1 - alpha at an isolated vertex, about 1 inside a cluster."""
        return self.diffuse(np.full(len(self.ids), 1 - ALPHA), steps=100).astype(np.float32)


def neighbour_count(pictures: int) -> int:
    """k for a graph: 50, lowered for collections in which that would join everything."""
    return int(np.clip(pictures**0.5 / 2, 5, 50))

"""Object saliency (OS): how much a place resembles regions that are salient and recur across the collection."""

from __future__ import annotations

import numpy as np

from findspot.discovery.duplicates import collapse
from findspot.discovery.graph import GAMMA, Graph, neighbour_count
from findspot.discovery.neighbours import Neighbours

_VOTERS = 10
_SPARE_VOTERS = 6
_REGION_SALIENCY_POWER = 3
_CELL_SALIENCY_POWER = 2


class Recurrence:
    """The collection's regions, each weighted by its saliency and its Katz centrality in their graph.

    Args:
        vectors: N x c whitened descriptors of the regions.
        saliencies: the mean FS of each.
        rows: the picture of each.
        scenes: the label of each picture. Regions of one scene never support each other.
    """

    def __init__(self, vectors: np.ndarray, saliencies: np.ndarray, rows: np.ndarray, scenes: np.ndarray):
        kept, _ = collapse(vectors, rows, scenes)
        vectors, self._scenes = vectors[kept], scenes[rows[kept]]
        self._neighbours = Neighbours(vectors)
        nearest = self._neighbours.search(vectors, neighbour_count(scenes.max() + 1) + 1, probes=8)
        centrality = Graph.mutual(*nearest, self._scenes).katz_centrality()
        self._weights = saliencies[kept] ** _REGION_SALIENCY_POWER * centrality

    def saliency(self, vectors: np.ndarray, feature_saliency: np.ndarray, scene: int = -1) -> np.ndarray:
        """S_p = F_p^2 sum_i (v_i . u_p)^gamma f_i^3 g_i over the regions nearest each whitened vector u_p.

        Leave out ``scene`` for a picture that is not in the collection.
        """
        similarities, ids = self._neighbours.search(vectors, _VOTERS + _SPARE_VOTERS, probes=3)
        votes = self._scenes[ids] != scene
        votes &= votes.cumsum(axis=1) <= _VOTERS
        support = (np.maximum(similarities, 0) ** GAMMA * self._weights[ids] * votes).sum(axis=1)
        return feature_saliency**_CELL_SALIENCY_POWER * support

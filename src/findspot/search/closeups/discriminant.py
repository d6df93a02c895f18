"""Telling one object from its surroundings in a close-up, by ridge regression on the backbone's cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from findspot.backbones.backbone import Backbone
from findspot.discovery.vectors import unit
from findspot.spotting.following.correlation import CentredBox, cut_patch

CONTEXT = 3.0
"""A close-up's side over its box's."""
_SIDE_PX = 140
_RIDGE = 0.1
_FORGETTING = 0.9
_LESSON_WEIGHT = 0.5
_FIRST_VIEWS = ((0, 1), (0.45 + 0.25j, 0.8), (-0.3 + 0.55j, 1.25), (-0.55 - 0.35j, 1), (0.5 - 0.8j, 1.5))
"""Shifts in box sides, and zooms. A cell knows its place in the picture, which must not be what is learned."""
_STRETCHES = 1.08 ** np.arange(-4, 5)
_STEPS = 41


@dataclass(frozen=True)
class CloseUp:
    """The backbone's h x w x c unit ``cells`` of a ``window`` of a picture."""

    cells: np.ndarray
    window: CentredBox

    @classmethod
    def of(cls, backbone: Backbone, image: np.ndarray, place: CentredBox, wider: float = 1) -> CloseUp:
        """Around ``place`` in an RGB uint8 picture. A ``wider`` one has more cells, of the same size."""
        window, side_px = CentredBox(place.xy, place.window(wider * CONTEXT)), round(wider * _SIDE_PX)
        return cls(
            unit(backbone.features(cut_patch(image, window.xy, window.size, side_px), side_px).cells), window
        )

    def across(self, axis: int, count: int) -> np.ndarray:
        """Evenly spaced x (``axis`` 0) or y (1), from one edge of the window to the other."""
        return np.linspace(self.window.box[axis], self.window.box[axis + 2], count)

    def covered(self, axis: int, middles: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """N x cells: how much of each column (``axis`` 0) or row (1) lies in each of N stretches of pixels."""
        count = self.cells.shape[1 - axis]
        edges = self.across(axis, count + 1)
        inside = np.clip(edges, (middles - sides / 2)[:, None], (middles + sides / 2)[:, None])
        return np.diff(inside) / (edges[1] - edges[0])

    def mask(self, place: CentredBox) -> np.ndarray:
        """h x w: the share of each cell that lies in a box."""
        xy, size = np.array([[place.xy], [place.size]]).view(float)
        return self.covered(1, xy[1:], size[1:]).T * self.covered(0, xy[:1], size[:1])


class CloseUpDiscriminant:
    """What the object looks like: at first, which is never forgotten, and lately."""

    def __init__(self, backbone: Backbone, image: np.ndarray, place: CentredBox) -> None:
        views = [
            CentredBox(place.xy + shift * place.side_px, place.size * zoom) for shift, zoom in _FIRST_VIEWS
        ]
        self._first = np.sum([_moments(CloseUp.of(backbone, image, view), place) for view in views], axis=0)
        self._lately = np.zeros_like(self._first)
        self._weights = self._solved()

    def learn(self, closeup: CloseUp, place: CentredBox) -> None:
        """Add a sighting."""
        self._lately = _FORGETTING * self._lately + _LESSON_WEIGHT * _moments(closeup, place)
        self._weights = self._solved()

    def find(self, closeup: CloseUp, near: CentredBox) -> tuple[CentredBox, float]:
        """The box of about that size that best explains the object's heat, and that heat: 1 at best, 0 on ground."""
        heat = (closeup.cells @ self._weights).clip(0)
        heat = (heat - np.median(heat)).clip(0)  # Unfamiliar ground is faintly warm all over.
        stretches = []
        for axis, side in enumerate((near.size.real, near.size.imag)):
            middles, sides = np.meshgrid(closeup.across(axis, _STEPS), side * _STRETCHES)
            stretches.append((middles.ravel(), sides.ravel()))
        columns, rows = (closeup.covered(axis, *one) for axis, one in enumerate(stretches))
        norms = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(columns, axis=1))
        fits = rows @ heat @ columns.T / norms
        row, column = np.unravel_index(fits.argmax(), fits.shape)
        xy, size = (complex(xs[column], ys[row]) for xs, ys in zip(*stretches, strict=True))
        return CentredBox(xy, size), float(fits[row, column] / norms[row, column])

    def _solved(self) -> np.ndarray:
        moments = self._first + self._lately
        return np.linalg.solve(
            moments[:, :-1] + _RIDGE * np.eye(len(moments), dtype=np.float32), moments[:, -1]
        )


def _moments(closeup: CloseUp, place: CentredBox) -> np.ndarray:
    """c x (c + 1): the cells' products with each other, and with the box's mask."""
    cells = closeup.cells.reshape(-1, closeup.cells.shape[-1])
    return cells.T @ np.column_stack([cells, closeup.mask(place).ravel().astype(np.float32)])

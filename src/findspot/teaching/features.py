"""The backbone's features over a whole picture at any scale, tile by tile."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from findspot.backbones.backbone import Backbone
from findspot.discovery.vectors import unit
from findspot.media.tiling import Strip, Window, even, map_tiles

VIEW_CELLS = 32
"""The longest side that the backbone is shown at once: attention costs the square of the cells."""

_OVERLAP_CELLS = 1
_INNER, _RING_CELLS = 0.8, (0.2, 1.7)


@dataclass(frozen=True, eq=False)
class DenseFeatures:
    """``cells`` is h x w x c float16, each of length 1, and covers a picture of ``size_wh`` exactly."""

    cells: np.ndarray
    size_wh: tuple[int, int]

    @property
    def cell_wh(self) -> np.ndarray:
        """The size of a cell in the picture's pixels."""
        return np.divide(self.size_wh, self.cells.shape[1::-1])


@dataclass(frozen=True, eq=False)
class BoxFeatures:
    """A box, in pixels, on the tokens of its picture."""

    tokens: DenseFeatures
    box: np.ndarray

    def inner(self) -> np.ndarray:
        """N x c float32: the tokens in an ellipse well inside the box, and at least one."""
        low, high = self.box.reshape(2, 2) / self.tokens.cell_wh
        reach = np.square((self._places() - (low + high) / 2) / np.maximum((high - low) / 2, 1e-3)).sum(2)
        return self.tokens.cells[reach <= max(_INNER**2, reach.min())].astype(np.float32)

    def surroundings(self) -> np.ndarray | None:
        """The mean of the tokens in a ring around the box, or None if it fills the picture."""
        low, high = self.box.reshape(2, 2) / self.tokens.cell_wh
        outside = np.maximum(low - self._places(), self._places() - high).max(2)
        ring = self.tokens.cells[(outside > _RING_CELLS[0]) & (outside < _RING_CELLS[1])]
        return ring.mean(0, dtype=np.float32) if len(ring) else None

    def _places(self) -> np.ndarray:
        return np.moveaxis(np.indices(self.tokens.cells.shape[:2])[::-1], 0, 2) + 0.5

    def vector(self) -> np.ndarray:
        """The mean of its tokens, weighted to the middle, since a box's corners hold background."""
        corners = self.box.reshape(2, 2) / self.tokens.cell_wh
        middle, size = corners.mean(0), corners[1] - corners[0]
        # The fewer its cells, the more of a box's rim is mixed with what surrounds it.
        spread = np.maximum(size * np.interp(np.sqrt(size.prod()), (3, 7), (0.22, 0.4)), 0.35)
        low = np.maximum(np.floor(corners[0]), 0).astype(int)
        high = np.minimum(np.ceil(corners[1]), self.tokens.cells.shape[1::-1]).astype(int)
        x, y = (np.exp(-(((np.arange(low[i], high[i]) + 0.5 - middle[i]) / spread[i]) ** 2)) for i in (0, 1))
        weights = np.outer(y, x).astype(np.float32)
        return np.tensordot(weights, self.tokens.cells[low[1] : high[1], low[0] : high[0]], 2) / weights.sum()


def dense_features(backbone: Backbone, image: np.ndarray, cell_px: float) -> DenseFeatures:
    """Describe an RGB uint8 picture with one token to about ``cell_px`` of its pixels."""
    size_wh, stride = (image.shape[1], image.shape[0]), backbone.stride_px
    columns, rows = (max(1, round(side / cell_px)) for side in size_wh)
    resized = Image.fromarray(image).resize((columns * stride, rows * stride), reducing_gap=3)

    def tile(window: Window, _owned: Window) -> list[np.ndarray]:
        x1, y1, x2, y2 = (edge * stride for edge in window)
        pixels = np.asarray(resized.crop((x1, y1, x2, y2)))
        return [unit(backbone.features(pixels, max(pixels.shape[:2])).cells).astype(np.float16)]

    def cut(cells: int) -> list[Strip]:
        longest = VIEW_CELLS if cells <= VIEW_CELLS else VIEW_CELLS - 4 * _OVERLAP_CELLS
        return even(longest, margin=_OVERLAP_CELLS)(cells)

    return DenseFeatures(map_tiles(tile, (columns, rows), cut)[0], size_wh)

"""The tiny dense network."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from findspot.training.data.crops import Mix
from findspot.training.design import Design
from findspot.training.networks.blocks import Block, Branch
from findspot.training.networks.dense import DenseNetwork
from findspot.training.settings import Recipe

_AREA_CROP_CELLS, _AREA_BATCH = 24, 16
"""An area's cell is judged by the window around it, which a smaller crop would mostly cut off."""


class FastNetwork(DenseNetwork):
    """Thin where the map is large, and wide on a detour through coarser maps, which buys a wide view cheaply."""

    kind, preset, pixels_per_check = "fast", "default", 400e6
    recipe = Recipe(5000, 32, "focal", "muon", 0.02, 1e-4)

    def __init__(self, design: Design) -> None:
        stem = Block(3, 16, 4, design.scale_px // 2)
        coarsest = Branch(Block(64, 64, 3, 2), Block(64, 64), Block(64, 64, linear=True), coarser=True)
        # At stride 8 this layer costs an eighth of the time and gains nothing; tiny objects do need it.
        middle = [Block(64, 64)] if design.scale_px == 4 else []
        coarse = Branch(Block(32, 64, 3, 2), *middle, coarsest, Block(64, 32, 1, linear=True), coarser=True)
        super().__init__(design, [stem, Block(16, 32, 3, 2), coarse, Block(32, 32)], 32, 4096)
        if all(entry.is_area for entry in design.classes):
            # One false patch is an alarm for the whole picture, so most crops show background.
            self.mix = Mix(_AREA_CROP_CELLS * self.stride_px, on_objects=0.3, on_mistakes=0.4)
            self.cells_px = (np.arange(_AREA_CROP_CELLS) + 0.5) * self.stride_px
            self.recipe = replace(self.recipe, batch=_AREA_BATCH)  # type: ignore[misc]

"""Networks that are trained on every cell of a crop, and give a heatmap and a box size per cell."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from findspot.spotting.metadata import ModelInfo
from findspot.training.data.crops import Mix
from findspot.training.design import Census, Design
from findspot.training.export.graph import GraphBuilder, Value
from findspot.training.losses import SIZE_GAIN, dense_loss
from findspot.training.networks.base import Network
from findspot.training.networks.blocks import MID_GREY, Block, Branch
from findspot.training.settings import Settings

LOGIT_LIMIT = 8.0
"""Outputs are kept within plus and minus this, so that 8 bits resolve them."""

_BACKGROUND_LOGIT = -4.0
_CROP_CELLS = 16
_CELLS_ACROSS = 3.2
"""A small object of the smallest class spans at least this many cells, down to a stride of 4."""


class DenseNetwork(Network):
    """N x 3 x H x W pixels (0 to 255) to N x (classes + 2) x h x w: a logit per class, then the box size.

    Cell k is centred on pixel (k + 0.5) * ``stride_px``, which is 4 or 8.
    """

    preset: ClassVar[str]
    box_channels: ClassVar[tuple[str, ...]] = ("width", "height")
    dense_loss = staticmethod(dense_loss)
    cells_across: ClassVar[int] = 1
    """The head answers for this many cells along each side of one of its own."""

    def __init__(self, design: Design, body: list[nn.Module], maps: int, tile_px: int) -> None:
        super().__init__()
        biases = torch.tensor([_BACKGROUND_LOGIT] * len(design.classes) + [0.0] * len(self.box_channels))
        head = nn.Conv2d(maps, len(biases) * self.cells_across**2, 1)
        nn.init.normal_(head.weight, std=0.01)
        head.bias = nn.Parameter(biases.repeat_interleave(self.cells_across**2))
        self.design, self.layers, self.stride_px = design, nn.Sequential(*body, head), design.scale_px
        self.tapped = tuple(f"layers.{k}" for k, one in enumerate(body) if isinstance(one, Block | Branch))
        self.mix = Mix(_CROP_CELLS * self.stride_px)
        self.cells_px = (np.arange(_CROP_CELLS) + 0.5) * self.stride_px
        self._tile_px = tile_px

    def forward(self, pixels: Tensor) -> Tensor:
        return self.layers(pixels - MID_GREY)

    @classmethod
    def plan(cls, census: Census, settings: Settings) -> Design:
        smallest = min((float(np.percentile(own, 25)) for own in census.sides_px), default=math.inf)
        coarsest = 8 if census.has_areas else 128  # Areas are texture, which shrinking would wipe out.
        stride = 2 ** int(math.log2(min(max(smallest / _CELLS_ACROSS, 4), coarsest)))
        return Design(cls.kind, census.classes, min(stride, 8), max(stride // 8, 1))

    def fixed_settings(self) -> dict[str, Any]:
        return {"arch": "fast", "preset": self.preset, "window_px": None, "width": 1.0}

    def outputs(self) -> list[object]:
        return [*((entry.name, entry.kind) for entry in self.design.classes), *self.box_channels]

    def loss(self, outputs: Tensor, targets: Tensor, name: str) -> Tensor:
        is_area = torch.tensor([entry.is_area for entry in self.design.classes], device=outputs.device)
        return self.dense_loss(outputs, targets, is_area, self.stride_px)

    def info(self) -> ModelInfo:
        stride, tile = self.stride_px * self.design.shrink, self._tile_px * self.design.shrink
        align = 4 * self.cells_across * stride
        return ModelInfo(self.design.classes, stride, stride / 2, stride, 20 * stride, align, tile)

    def write(self, graph: GraphBuilder) -> None:
        features, cells_hw = self.write_body(graph)
        x = graph.store(graph.layer(self.layers[-1], features).name, (-LOGIT_LIMIT, LOGIT_LIMIT))
        outputs = graph.node("Slice", graph.read(x), [0, 0], cells_hw, [2, 3])
        heatmap = graph.node("Sigmoid", graph.columns(outputs, 0, -2))
        graph.output("heatmap", heatmap, len(self.design.classes))
        log_size = graph.node("Mul", graph.columns(outputs, -2), 1 / SIZE_GAIN)
        size = graph.node("Mul", graph.node("Exp", log_size), 4.0 * self.stride_px * graph.shrink)
        graph.output("size", size, 2)

    def write_body(self, graph: GraphBuilder) -> tuple[Value, str]:
        """The features under the head, which are padded, and the height and width of the picture's own cells."""
        stem: Any = self.layers[0]
        stride, stem_px = self.stride_px * graph.shrink, stem.conv.stride[0] * graph.shrink
        graph.cells = lambda side: (side + stride - stem_px) // stride
        size_hw = graph.node("Shape", "image", start=1, end=3)
        cells_hw = graph.node("Div", graph.node("Add", size_hw, [stride - stem_px]), [stride])
        return graph.layer(self.layers[1:-1], graph.stem(stem, self.info().align_px, self.row_step)), cells_hw

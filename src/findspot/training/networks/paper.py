"""The paper's network, as the trainer and the exporter see it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from onnx import TensorProto
from torch import Tensor

from findspot.evaluation.detection import WINDOW_PX
from findspot.spotting.metadata import ModelInfo
from findspot.training.data.crops import Mix
from findspot.training.design import Census, Design
from findspot.training.export.graph import GraphBuilder, Value
from findspot.training.losses import patch_loss
from findspot.training.networks.base import Network
from findspot.training.paper_network import WINDOWS_PX, PaperNetwork
from findspot.training.settings import Recipe, Settings


class PatchClassifier(PaperNetwork, Network):
    """Trained on patches that are centred on an object or on none, and run in float."""

    kind, pixels_per_check, has_int8 = "paper", 4e6, False
    keeps_best = True  # Patch training wanders.
    recipe = Recipe(1500, 64, "softmax", "adam", 3e-4, 0.01)

    def __init__(self, design: Design) -> None:
        window, published = design.scale_px, design.published_start
        super().__init__(window, classes=len(design.classes), width=design.width, published_start=published)
        self.design, self.cells_px = design, np.array([window / 2])
        self.mix = Mix(window, centred=True, zoom=0.15, stretch=0.05, pasted=0)

    @classmethod
    def plan(cls, census: Census, settings: Settings) -> Design:
        if census.has_areas:
            side: float = max(max(sample.patch_wh or [WINDOW_PX]) for sample in census.samples)
        else:
            side = max(float(np.median(own)) for own in census.sides_px)
        window = settings.window_px or min(WINDOWS_PX, key=lambda px: abs(math.log(px / side)))
        return Design(cls.kind, census.classes, window, 1, settings.width, settings.optimizer == "sgd")

    def fixed_settings(self) -> dict[str, Any]:
        return {"arch": "paper", "preset": "default", "window_px": self.window_px, "width": self.design.width}

    def outputs(self) -> list[object]:
        return ["background", *((entry.name, entry.kind) for entry in self.design.classes)]

    def loss(self, outputs: Tensor, targets: Tensor, name: str) -> Tensor:
        return patch_loss(outputs, targets, name)

    def info(self) -> ModelInfo:
        window, stride = self.window_px, self.stride_px
        return ModelInfo(self.design.classes, stride, window / 2, window, window // 2, stride, tile_px=768)

    def write(self, graph: GraphBuilder) -> None:
        planes = graph.node("Transpose", graph.node("Cast", "image", to=TensorProto.FLOAT), perm=(0, 3, 1, 2))
        pixels = graph.node("Mul", graph.node("Sub", planes, self.mean), self.pixel_scale)
        shares = graph.node("Softmax", graph.layer(self.layers, Value(pixels)).name, axis=1)
        graph.output("heatmap", graph.node("Slice", shares, [1], [2**31], [1]), len(self.design.classes))

"""The patch network that judges each proposal at full resolution, and corrects its box."""

from __future__ import annotations

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn

from findspot.training.data.patches import CONTEXT, GRID, HINTS, MARGIN_PX, PATCH_PX
from findspot.training.export.detections import Boxes
from findspot.training.export.graph import GraphBuilder
from findspot.training.networks.blocks import MID_GREY, Block, FullyConnected, residual

_MAPS = 128
FEATURES = _MAPS + 2


class SecondLook(nn.Module):
    """Patches and hints to N x (classes + 4): a logit per class, then the box's shift and log change of size.

    The hints say how a training patch was mirrored and recoloured. Where side or colour tells classes apart the
    network learns to allow for that, and elsewhere to disregard it, so augmentation cannot merge classes.
    """

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            Block(12, 32),
            Block(32, 64, 3, 2),
            residual(64),
            Block(64, 128, 3, 2),
            residual(128),
            FullyConnected(128, _MAPS, 4),
        )
        self.hidden = nn.Linear(_MAPS, 128)
        self.hinted = nn.Linear(HINTS, 128, bias=False)
        self.head = nn.Linear(128, classes + 4)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias = nn.Parameter(torch.tensor([-2.0] * classes + [0.0] * 4))

    def forward(self, patches: Tensor, hints: Tensor) -> Tensor:
        features = self.trunk(patches - MID_GREY)
        return self.head((self.hidden(features) + self.hinted(hints)).relu())

    def write(self, graph: GraphBuilder, boxes: Boxes) -> tuple[str, str]:
        """The outputs of ``forward``, and K x FEATURES that they were made from, the size hints last."""
        node = graph.node
        x = graph.on_pixel_pairs(self.trunk[0], _patches(graph, *boxes[:3]), PATCH_PX)
        features = graph.fully_connected(self.trunk[-1], graph.layer(self.trunk[1:-1], x))
        hints = node("Log", node("Div", boxes.sizes, 16.0 * graph.shrink))
        hidden = node("Gemm", hints, self.hinted.weight[:, :2], graph.linear(self.hidden, features), transB=1)
        return graph.linear(self.head, node("Relu", hidden)), node("Concat", features, hints, axis=1)


def _patches(graph: GraphBuilder, pictures: str, xy: str, sizes: str) -> str:
    """The pixels of ``cut_patches``, as K x 32 x 32 x 3."""
    node = graph.node
    size_wh = node("Gather", node("Shape", "image"), np.array([[2], [1]]))
    windows = node("Add", node("Mul", sizes, CONTEXT), MARGIN_PX * graph.shrink)
    grids = node("Add", node("Unsqueeze", xy, [2]), node("Mul", node("Unsqueeze", windows, [2]), GRID))
    last = node("Cast", node("Sub", size_wh, [1]), to=TensorProto.FLOAT)
    grids = node("Cast", node("Min", node("Relu", grids), last), to=TensorProto.INT64)
    x, y = (node("Gather", grids, np.int64(axis), axis=1) for axis in (0, 1))
    width, height = (node("Gather", size_wh, np.int64(axis)) for axis in (0, 1))
    rows = node("Mul", node("Add", y, node("Mul", pictures, height)), width)
    places = node("Add", node("Unsqueeze", rows, [2]), node("Unsqueeze", x, [1]))
    return node("Gather", node("Reshape", "image", [-1, 3]), places)

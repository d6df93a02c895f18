"""The relation stage, which judges each box by the sure boxes around it.

People walk among people, bicycles stand in rows, and in one view things of a kind are of a size: no patch shows that.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn

from findspot.training.export.detections import Boxes
from findspot.training.export.graph import GraphBuilder

_WIDTH = 96
_REACHES = np.array([0.7, 4, 45], np.float32)
"""In box sides, how far off a neighbour counts for a quarter: the same object, its group, and the whole view."""

_LEAST_SAY, _MOST_NEIGHBOURS = 0.1, 300
"""A box's say is the square of its score's excess over _LEAST_SAY. So many of a picture's surest have one."""

_NOBODY = 0.03
"""The say of no neighbour at all, beside which a few faint ones count for little."""

_LEAST_SCORE = 1e-4
_ALONE = 0.3
"""The share of training pictures whose neighbours are thinned out, so that an object on its own is still found."""


class Scene(NamedTuple):
    """The boxes of one picture by falling score, as ``Boxes`` has them."""

    xy: Tensor
    sizes: Tensor
    scores: Tensor
    features: Tensor


class RelationStage(nn.Module):
    """Scenes to one row per box, as the second look gives them: a logit per class, then the box's correction."""

    def __init__(self, classes: int, features: int) -> None:
        super().__init__()
        self.own = nn.Linear(features, _WIDTH)
        self.around = nn.Linear(len(_REACHES) * (_WIDTH + classes + 3), _WIDTH)
        self.hidden = nn.Linear(_WIDTH, _WIDTH)
        self.head = nn.Linear(_WIDTH, classes + 4)
        for parameter in self.head.parameters():  # It starts as no change.
            nn.init.zeros_(parameter)

    def forward(self, scenes: Sequence[Scene]) -> Tensor:
        own = self.own(torch.cat([scene.features for scene in scenes])).relu()
        around = torch.cat([*map(self._around, scenes, own.split([len(scene.xy) for scene in scenes]))])
        outputs = self.head(self.hidden((own + self.around(around)).relu()).relu())
        logits = torch.cat([scene.scores for scene in scenes]).logit(_LEAST_SCORE)
        return torch.cat([outputs[:, :-4] + logits, outputs[:, -4:]], 1)

    def _around(self, scene: Scene, own: Tensor) -> Tensor:
        """Per reach: the neighbours' mean features and scores, their size relative to the box's, and their say."""
        says = (scene.scores.amax(1) - _LEAST_SAY).relu().square()
        count = min(int(says.count_nonzero()), _MOST_NEIGHBOURS)
        says, sides = says[:count] * (1 - torch.eye(len(own), count)), scene.sizes.prod(1).sqrt()
        if self.training and torch.rand(()) < _ALONE:
            says = says * (torch.rand(count) < torch.rand(()) ** 2)
        away = (scene.xy[:, None] - scene.xy[:count]).square().sum(2) / (sides[:, None] * sides[:count])
        weights = says / (1 + away / torch.from_numpy(_REACHES**2)[:, None, None]).square()
        total, log_sizes = weights.sum(2, keepdim=True), scene.sizes.log()
        sums = weights @ torch.cat([own[:count], scene.scores[:count], log_sizes[:count]], 1)
        means = torch.cat([sums[..., :-2], sums[..., -2:] - total * log_sizes], 2) / (total + _NOBODY)
        return torch.cat([means, total.log1p()], 2).transpose(0, 1).flatten(1)

    def write(self, graph: GraphBuilder, boxes: Boxes) -> str:
        """``forward`` on the boxes of all pictures, which come by falling score."""
        node = graph.node
        own = node("Relu", graph.linear(self.own, boxes.features))
        hidden = node("Relu", node("Add", own, graph.linear(self.around, _write_around(graph, boxes, own))))
        outputs = graph.linear(self.head, node("Relu", graph.linear(self.hidden, hidden)))
        scores = node("Clip", boxes.scores, _LEAST_SCORE, 1 - _LEAST_SCORE)
        logits = node("Log", node("Div", scores, node("Sub", 1.0, scores)))
        return node("Add", outputs, node("Pad", logits, [0, 0, 0, 4]))


def _write_around(graph: GraphBuilder, boxes: Boxes, own: str) -> str:
    node = graph.node
    excess = node("Relu", node("Sub", node("ReduceMax", boxes.scores, axes=[1]), _LEAST_SAY))
    count = node("Cast", node("ReduceSum", node("Sign", excess), [0], keepdims=0), to=TensorProto.INT64)
    count = node(
        "Min", node("Max", count, [1]), node("Mul", node("Shape", "image", end=1), [_MOST_NEIGHBOURS])
    )

    def of_neighbours(column: str) -> str:
        return node("Slice", column, [0], count)

    def paired(op: str, column: str) -> str:
        return node(op, column, node("Transpose", of_neighbours(column)))

    same = node("Cast", paired("Equal", boxes.pictures), to=TensorProto.FLOAT)
    others = node("Sub", same, node("EyeLike", same))
    says = node("Mul", others, node("Transpose", of_neighbours(node("Mul", excess, excess))))
    x, y = (paired("Sub", graph.columns(boxes.xy, axis, axis + 1)) for axis in (0, 1))
    sides = node("Sqrt", node("ReduceProd", boxes.sizes, axes=[1]))
    away = node("Div", node("Add", node("Mul", x, x), node("Mul", y, y)), paired("Mul", sides))
    falls = node("Add", node("Mul", away, _REACHES[:, None, None] ** -2), 1.0)
    weights = node("Div", says, node("Mul", falls, falls))
    total, log_sizes = node("ReduceSum", weights, [2]), node("Log", boxes.sizes)
    sums = node(
        "MatMul", weights, node("Concat", *map(of_neighbours, (own, boxes.scores, log_sizes)), axis=1)
    )
    relative = node("Sub", graph.columns(sums, -2, axis=2), node("Mul", total, log_sizes))
    sums = node("Concat", graph.columns(sums, 0, -2, axis=2), relative, axis=2)
    means = node("Div", sums, node("Add", total, _NOBODY))
    around = node("Concat", means, node("Log", node("Add", total, 1.0)), axis=2)
    return node("Flatten", node("Transpose", around, perm=[1, 0, 2]))

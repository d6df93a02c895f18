"""The default detector: a dense network proposes boxes, and a second look at each decides."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.torch
import torch
from onnx import TensorProto
from torch import Tensor, nn
from torch.nn import functional

from findspot.spotting.metadata import ModelInfo
from findspot.training.data.batches import Cutter
from findspot.training.data.crops import Mix
from findspot.training.data.frames import LabelledFrame, Mined
from findspot.training.data.patches import PatchSampler, cut_patches, size_hints
from findspot.training.design import Census, Design
from findspot.training.export.detections import Boxes, best_class_ahead, corrected, suppressed, write_outputs
from findspot.training.export.graph import GraphBuilder, Value
from findspot.training.losses import SIZE_GAIN, proposal_loss, second_look_loss
from findspot.training.networks.base import Network, Stage, inherit_rows
from findspot.training.networks.blocks import MID_GREY, Block, Branch, residual
from findspot.training.networks.dense import LOGIT_LIMIT, DenseNetwork
from findspot.training.networks.relations import RelationStage
from findspot.training.networks.second_look import FEATURES, SecondLook
from findspot.training.settings import Recipe, Settings

START = Path(__file__).with_name("two_stage.safetensors")

_SHRINKS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_SMALL_PX, _TINIEST_PX = 8.0, 3.5
"""Shrinking leaves nine boxes in ten at least _SMALL_PX across, and each class's median box _TINIEST_PX."""

_MAPS = 64
_CROP_PX = 128
_PATCHES_PER_CROP = 4
_LEAST_PROPOSAL = 0.05
_PEAK_SLACK = 1.0
"""A cell this far below its best neighbour's logit is still a peak, so that touching objects both have one."""

_PROPOSAL_IOU, _OBJECT_IOU, _CONVERGED_IOU = 0.57, 0.58, 0.7
"""The most that two boxes may overlap after each stage. The last one's corrections can bring two onto one object."""

_FIRST_WEIGHT = 0.25
"""A score is the two stages' geometric mean, with this weight on the first."""


class TwoStageNetwork(DenseNetwork):
    """The first stage works at stride 8 and answers for the 2 x 2 cells of stride 4 within each of its own.

    Its channels are a logit per class, the box's size, and the offset to its centre. The second look costs by
    the object, not by the pixel, so it can read the picture at full resolution however far the first shrinks it.
    """

    kind, preset, pixels_per_check = "two-stage", "default", 700e6
    recipe = Recipe(8000, 32, "focal", "muon", 0.035, 1e-4)
    dense_loss = staticmethod(proposal_loss)
    box_channels, cells_across = ("width", "height", "x", "y"), 2

    def __init__(self, design: Design) -> None:
        super().__init__(design, self.body(), _MAPS, 2048)
        self.second_look = SecondLook(len(design.classes))
        self.tapped = ("second_look.trunk.4", "second_look.trunk.5")
        self.mix, self.cells_px = Mix(_CROP_PX, zoom=0.35), np.arange(2, _CROP_PX, 4)
        self.relations = RelationStage(len(design.classes), self._features) if design.relates else None
        self._gives: Literal["proposals", "scenes", "objects"] = "objects"

    @property
    def _features(self) -> int:
        """How many numbers describe a box to the relation stage."""
        return _MAPS + FEATURES + 3 * len(self.design.classes) + 4

    def with_relations(self) -> TwoStageNetwork:
        """A copy with an untrained relation stage."""
        related = type(self)(replace(self.design, relates=True))
        related.layers, related.second_look = self.layers, self.second_look
        return related

    def body(self) -> list[nn.Module]:
        """The layers that take pixels to 64 maps at stride 8."""
        coarsest = Branch(Block(96, 128, 3, 2), residual(128), Block(128, 96, 1, linear=True), coarser=True)
        coarse = Branch(
            Block(64, 96, 3, 2), residual(96), coarsest, Block(96, 64, 1, linear=True), coarser=True
        )
        fine = Branch(Block(64, 64), Block(64, 64, linear=True))
        last = Branch(Block(64, 64, 1), Block(64, 64, linear=True))
        return [Block(3, 32, 4, 4), Block(32, 64, 3, 2), fine, coarse, last]

    def forward(self, pixels: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.layers(pixels - MID_GREY), 2)

    @classmethod
    def plan(cls, census: Census, settings: Settings) -> Design:
        small = np.percentile(np.concatenate(census.sides_px or [np.zeros(1)]), 10) / _SMALL_PX
        most = min([small, *(np.median(own) / _TINIEST_PX for own in census.sides_px)])
        most = 1 if census.has_areas else most  # Areas are texture, which shrinking would wipe out.
        return Design(cls.kind, census.classes, 4, max(k for k in _SHRINKS if k <= max(most, 1)))

    @classmethod
    def steps_for(cls, census: Census) -> int:
        boxes = sum(map(len, census.sides_px))
        return min(max(round(0.75 * math.sqrt(boxes)) * 100, 2000), cls.recipe.steps)

    def start(self) -> None:
        if START.exists():  # It is absent while it is itself being trained.
            self.load_state_dict(safetensors.torch.load_file(START), strict=False)

    @property
    def reduction(self) -> int:
        return max(self.design.shrink // (4 if self.design.shrink % 3 else 3), 1)

    @property
    def row_step(self) -> int:
        """Shrinking costs a fifth of the time, and proposals need no more: the second look has every row."""
        return 3 if self.design.shrink % 3 == 0 else 2 if self.design.shrink % 4 == 0 else 1

    def heads(self) -> list[nn.Module]:
        return [self.layers[-1], self.second_look.head, self.second_look.hinted]

    def inherit(self, earlier: Any) -> None:
        super().inherit(earlier)
        for name in ("trunk", "hidden", "hinted"):
            self.second_look.get_submodule(name).load_state_dict(
                earlier.second_look.get_submodule(name).state_dict()
            )
        inherit_rows(self.second_look.head, self.outputs(), earlier.second_look.head, earlier.outputs())

    def may_merge_classes(self) -> bool:
        return sum(entry.is_area for entry in self.design.classes) > 1

    def stages(self, frames: Sequence[LabelledFrame], mined: Mined, settings: Settings) -> list[Stage]:
        count = _PATCHES_PER_CROP * settings.over(self.recipe).batch
        cut: Cutter = partial(PatchSampler(frames, mined.proposals).batch, count, settings.colour_jitter)
        return [*super().stages(frames, mined, settings), Stage(self.second_look, cut, second_look_loss)]

    def calibration(self, picture: np.ndarray, boxes: np.ndarray) -> Iterator[tuple[nn.Module, Any]]:
        yield from super().calibration(picture, boxes)
        for own in np.array_split(boxes, len(boxes) // 256 + 1) if len(boxes) else ():
            own = np.hstack([own[:, :2], np.maximum(own[:, 2:], own[:, :2] + 1)])
            patches = cut_patches([picture] * len(own), own, self.design.shrink, np.ones(len(own)))
            hints = torch.from_numpy(size_hints(own, self.design.shrink))
            yield self.second_look, (torch.from_numpy(patches).permute(0, 3, 1, 2).float(), hints)

    def proposer(self) -> Network:
        first = copy(self)
        first._gives = "proposals"
        return first

    def describer(self) -> Network:
        """What the relation stage is trained on: its graph gives the columns of a ``Scene``, side by side."""
        both = copy(self)
        both._gives = "scenes"
        return both

    def info(self) -> ModelInfo:
        return replace(super().info(), view_px=192 * self.design.shrink)

    def write(self, graph: GraphBuilder) -> None:
        node, classes = graph.node, len(self.design.classes)
        is_area = np.array([entry.is_area for entry in self.design.classes], np.float32)
        features, cells_hw = self.write_body(graph)
        logits = self._cells(graph, features, slice(-4))
        boxes = self._proposals(graph, features, logits, _peaks(graph, logits, is_area, cells_hw), is_area)
        if self._gives != "proposals":
            boxes = self._looked_at(graph, boxes)
        if self._gives == "scenes":
            graph.output(
                "scene", node("Concat", *boxes[1:], axis=1), 4 + classes + self._features, is_list=True
            )
            return
        if self.relations:
            related = corrected(graph, boxes, self.relations.write(graph, boxes))
            # Areas, and the box that scores nothing, stay at zero.
            boxes = related._replace(scores=node("Mul", related.scores, node("Sign", boxes.scores)))
            boxes = suppressed(graph, boxes, _CONVERGED_IOU)
        else:
            boxes = boxes._replace(scores=best_class_ahead(graph, boxes.scores))
        if is_area.any():
            dense = node("Slice", graph.read(logits), [0, 0], cells_hw, [1, 2])
            heatmap = node("Transpose", node("Mul", node("Sigmoid", dense), is_area), perm=[0, 3, 1, 2])
        else:
            shape = node("Concat", node("Shape", "image", end=1), [classes], cells_hw, axis=0)
            heatmap = node("ConstantOfShape", shape)
        write_outputs(graph, boxes, heatmap, classes, self.stride_px * graph.shrink)

    def _proposals(
        self, graph: GraphBuilder, features: Value, logits: Value, peaks: str, is_area: np.ndarray
    ) -> Boxes:
        node, stride = graph.node, self.stride_px * graph.shrink
        first, shape = (
            graph.read(replace(it, name=node("GatherND", it.name, peaks)))
            for it in (logits, self._cells(graph, features, slice(-4, None)))
        )
        real = node("Pad", graph.columns(node("Sigmoid", first), 1, axis=0), [1, 0, 0, 0])
        sizes = node("Mul", node("Exp", node("Div", graph.columns(shape, 0, 2), SIZE_GAIN)), 4.0 * stride)
        cells = node("Cast", node("Gather", peaks, [2, 1], axis=1), to=TensorProto.FLOAT)
        shift = node("Mul", node("Div", graph.columns(shape, 2), 2 * SIZE_GAIN), sizes)
        xy = node("Add", node("Mul", node("Add", cells, 0.5), float(stride)), shift)
        seen = node("Concat", graph.at_cells(features, node("Div", peaks, [1, 2, 2])), first, axis=1)
        boxes = Boxes(graph.columns(peaks, 0, 1), xy, sizes, node("Mul", real, 1 - is_area), seen)
        return suppressed(graph, boxes, _PROPOSAL_IOU)

    def _looked_at(self, graph: GraphBuilder, proposals: Boxes) -> Boxes:
        node = graph.node
        outputs, features = self.second_look.write(graph, proposals)
        boxes = corrected(graph, proposals, outputs)
        scores = node(
            "Mul", node("Pow", proposals.scores, _FIRST_WEIGHT), node("Pow", boxes.scores, 1 - _FIRST_WEIGHT)
        )
        features = node("Concat", boxes.features, features, outputs, scores, axis=1)
        return suppressed(graph, boxes._replace(scores=scores, features=features), _OBJECT_IOU)

    def _cells(self, graph: GraphBuilder, features: Value, channels: slice) -> Value:
        """Some of the head's channels, as N x h x w x channels at stride 4."""
        node, head = graph.node, self.layers[-1]
        weight, bias = (it.unflatten(0, (-1, 4))[channels].transpose(0, 1) for it in head.parameters())
        x = graph.store(
            graph.conv(features, weight.flatten(0, 1), bias.flatten()), (-LOGIT_LIMIT, LOGIT_LIMIT)
        )
        count, cells = bias.shape[1], node("Transpose", x.name, perm=[0, 2, 3, 1])
        shape = node("Add", node("Mul", node("Shape", cells), [1, 2, 2, 0]), [0, 0, 0, count])
        rows = node("Transpose", node("Reshape", cells, [0, 0, 0, 2, 2 * count]), perm=[0, 1, 3, 2, 4])
        return replace(x, name=node("Reshape", rows, shape))


def _peaks(graph: GraphBuilder, logits: Value, is_area: np.ndarray, cells_hw: str) -> str:
    """K x 3 picture numbers, rows and columns of the cells that propose an object."""
    node = graph.node
    objects = (
        node("Gather", logits.name, np.flatnonzero(is_area == 0), axis=3) if is_area.any() else logits.name
    )
    best = node("ReduceMax", objects, axes=[3], keepdims=0)
    best = node("Slice", graph.read(replace(logits, name=best)), [0, 0], cells_hw, [1, 2])
    around = best
    for axis in (1, 2):  # A 3 x 3 maximum, for which MaxPool takes five times as long on one channel.
        padded = node("Pad", around, [0, axis % 2, axis // 2] * 2, mode="edge")
        around = node(
            "Max", around, graph.columns(padded, 2, axis=axis), graph.columns(padded, 0, -2, axis=axis)
        )
    least = math.log(_LEAST_PROPOSAL / (1 - _LEAST_PROPOSAL))
    bar = node("Clip", node("Sub", around, _PEAK_SLACK), least)
    peaks = node("Transpose", node("NonZero", node("Greater", best, bar)))
    # One more box, which scores nothing, spares every later node an empty input.
    return node("Concat", np.zeros((1, 3), np.int64), peaks, axis=0)

"""The part of a two-stage graph that works on lists of boxes: suppression, and the model file's outputs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from findspot.evaluation.detection import LOWEST_SCORE
from findspot.training.export.graph import GraphBuilder
from findspot.training.losses import CORRECTION_SCALE

_RUNNER_UP = 0.6
"""The factor on all but a box's best class: they still count towards AP, but seldom reach a threshold."""

_APART_PX = 32768.0
_AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], np.float32)


class Boxes(NamedTuple):
    """The names of K x 1 picture numbers, K x 2 centres, K x 2 sizes, K x classes scores, and K rows of features."""

    pictures: str
    xy: str
    sizes: str
    scores: str
    features: str


def suppressed(graph: GraphBuilder, boxes: Boxes, most_iou: float) -> Boxes:
    """``boxes`` by falling score, less those that overlap a better one of any class by more than ``most_iou``."""
    node = graph.node
    apart = node("Mul", node("Cast", boxes.pictures, to=TensorProto.FLOAT), _APART_PX)
    shapes = node("Unsqueeze", node("Concat", node("Add", boxes.xy, apart), boxes.sizes, axis=1), [0])
    best = node("Reshape", node("ReduceMax", boxes.scores, axes=[1]), [1, 1, -1])
    kept = node("NonMaxSuppression", shapes, best, [2**31], most_iou, center_point_box=1)
    rows = node("Gather", kept, np.int64(2), axis=1)
    return Boxes(*(node("Gather", column, rows) for column in boxes))


def corrected(graph: GraphBuilder, boxes: Boxes, outputs: str) -> Boxes:
    """``boxes`` with the scores and corrections of ``outputs``, which are as the second look gives them."""
    node = graph.node
    change = node("Mul", graph.columns(outputs, -4), CORRECTION_SCALE)
    return boxes._replace(
        xy=node("Add", boxes.xy, node("Mul", graph.columns(change, 0, 2), boxes.sizes)),
        sizes=node("Mul", boxes.sizes, node("Exp", graph.columns(change, 2))),
        scores=node("Sigmoid", graph.columns(outputs, 0, -4)),
    )


def best_class_ahead(graph: GraphBuilder, scores: str) -> str:
    """``scores`` with all but each box's best class lowered."""
    lesser = graph.node("Less", scores, graph.node("ReduceMax", scores, axes=[1]))
    return graph.node("Where", lesser, graph.node("Mul", scores, _RUNNER_UP), scores)


def write_outputs(graph: GraphBuilder, boxes: Boxes, heatmap: str, classes: int, stride_px: int) -> None:
    """The ``objects``, and the same drawn as peaks into ``heatmap`` and a map of sizes."""
    node, whole, real = graph.node, {"to": TensorProto.INT64}, {"to": TensorProto.FLOAT}
    pairs = node("Transpose", node("NonZero", node("GreaterOrEqual", boxes.scores, LOWEST_SCORE)))
    rows, kinds = node("Gather", pairs, np.int64(0), axis=1), graph.columns(pairs, 1)
    pictures, xy, sizes = (node("Gather", column, rows) for column in boxes[:3])
    scores, reach = node("Unsqueeze", node("GatherND", boxes.scores, pairs), [1]), node("Mul", sizes, 0.5)
    numbers = node("Cast", node("Concat", pictures, kinds, axis=1), **real)
    corners = node("Sub", xy, reach), node("Add", xy, reach)
    objects = node("Concat", numbers, scores, *corners, axis=1)

    # Each is a Gaussian over 3 x 3 cells, whose highest cell holds its score. Stronger ones are drawn last.
    shape = node("Shape", heatmap)
    cells_wh = node("Gather", shape, [3, 2])
    last = node("Cast", node("Sub", cells_wh, [1]), **real)
    centre = node(
        "Unsqueeze", node("Min", node("Relu", node("Sub", node("Div", xy, float(stride_px)), 0.5)), last), [1]
    )
    cells = node("Min", node("Relu", node("Add", node("Round", centre), _AROUND)), last)
    away = node("ReduceSumSquare", node("Sub", cells, centre), axes=[2], keepdims=0)
    heights = node("Mul", scores, node("Exp", node("Mul", node("Sub", graph.columns(away, 4, 5), away), 0.7)))
    heights = node("Reshape", heights, [-1])
    heights, order = graph.nodes_of("TopK", 2, heights, node("Shape", heights), largest=0)
    x, y = (node("Gather", node("Cast", cells, **whole), np.int64(axis), axis=2) for axis in (0, 1))
    place, plane = node("Add", node("Mul", y, node("Gather", shape, [3])), x), node("ReduceProd", cells_wh)

    def drawn(flat: str, channels: int, channel: str | list[int], values: str) -> str:
        first = node("Mul", node("Add", node("Mul", pictures, [channels]), channel), plane)
        return node(
            "ScatterElements",
            flat,
            node("Gather", node("Reshape", node("Add", first, place), [-1]), order),
            values,
        )

    heat = drawn(node("Reshape", heatmap, [-1]), classes, kinds, heights)
    graph.output("heatmap", node("Reshape", heat, shape), classes)
    shape = node("Add", node("Mul", shape, [1, 0, 1, 1]), [0, 2, 0, 0])
    size, sides = (
        node("ConstantOfShape", node("ReduceProd", shape)),
        node("Gather", sizes, node("Div", order, [9])),
    )
    for axis in (0, 1):
        size = drawn(size, 2, [axis], node("Gather", sides, np.int64(axis), axis=1))
    graph.output("size", node("Reshape", size, shape), 2)
    graph.output("objects", objects, 7, is_list=True)

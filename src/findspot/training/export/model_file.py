"""A trained network as a model file, and back again."""

from __future__ import annotations

import json
from typing import Any

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.spotting.metadata import ModelInfo
from findspot.spotting.model import model_path
from findspot.training.design import Design
from findspot.training.export.graph import GraphBuilder, Ranges
from findspot.training.networks.base import Network
from findspot.training.networks.registry import build

_OPSET, _IR_VERSION = 17, 8
_DESIGN_FIELDS = ("kind", "scale_px", "shrink", "width", "published_start", "relates")


def to_onnx(
    network: Network,
    ranges: Ranges | None = None,
    *,
    size_wh: tuple[int, int] | None = None,
    trainable: bool = False,
) -> bytes:
    """The model file's content.

    Args:
        ranges: From ``calibrate``, to compute in int8.
        size_wh: Fixes the input to one picture of this size.
        trainable: Also keep the float weights, where runtimes pass over them, for fine-tuning and export.
    """
    graph = GraphBuilder(network.design.shrink, ranges)
    network.write(graph)
    shape: list[int | str] = [1, size_wh[1], size_wh[0], 3] if size_wh else ["n", "height", "width", 3]
    inputs = [helper.make_tensor_value_info("image", TensorProto.UINT8, shape)]
    cells = list(map(graph.cells, size_wh[::-1])) if size_wh and graph.cells else ["h", "w"]
    shapes: dict[str, list[Any]] = {name: [shape[0], count, *cells] for name, count in graph.maps.items()}
    shapes |= {name: ["k", count] for name, count in graph.lists.items()}
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, own) for name, own in shapes.items()]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "findspot", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="findspot",
    )
    description = json.dumps({name: getattr(network.design, name) for name in _DESIGN_FIELDS})
    helper.set_model_props(model, network.info().to_metadata() | {"network": description})
    if trainable:
        weights = [
            numpy_helper.from_array(value.cpu().numpy(), name) for name, value in network.state_dict().items()
        ]
        model.training_info.add().initialization.CopyFrom(helper.make_graph([], "weights", [], [], weights))
    return (
        onnx.shape_inference.infer_shapes(model, data_prop=True) if size_wh else model
    ).SerializeToString()


def from_onnx(model: PathLike) -> Network:
    """The float network inside a model file, or a bundled model, that ``train`` wrote."""
    try:
        content = onnx.load_model_from_string(model_path(model).read_bytes())
    except DecodeError as error:
        raise FindspotError(f"{model} is not an ONNX model, or is damaged") from error
    metadata = {entry.key: entry.value for entry in content.metadata_props}
    classes = ModelInfo.from_metadata(metadata, str(model)).classes
    if not content.training_info:
        raise FindspotError(f"{model} is an export, without training weights: use the model it was made from")
    design = Design(classes=classes, **json.loads(metadata["network"]))
    with torch.random.fork_rng(()):  # Loading a model should draw none of the caller's random numbers.
        network = build(design)
    weights = content.training_info[0].initialization.initializer
    network.load_state_dict({weight.name: torch.tensor(numpy_helper.to_array(weight)) for weight in weights})
    return network.eval()

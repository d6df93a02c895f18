"""A network's layers as an ONNX graph, in float or in int8.

The graph is written directly because its speed comes from choices that no exporter makes: the
frame's own bytes are the first quantised tensor, and the stem reads them without a copy to float.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from findspot.training.networks.blocks import MID_GREY, Block, Branch

Ranges = Mapping[nn.Module, tuple[float, float]]

_CELLS, _PLANES = (0, 2, 3, 1), (0, 3, 1, 2)
_WEIGHT_LIMIT = 63
"""Weights keep to 7 bits: with 8, processors without VNNI overflow while they add pairs of products."""


@torch.no_grad()
def calibrate(network: nn.Module, calls: Iterable[tuple[nn.Module, Any]]) -> Ranges:
    """The lowest and highest output of each block, as parts of the network run on their arguments.

    Leaves the network in eval mode.
    """
    ranges: dict[nn.Module, tuple[float, float]] = {}

    def note(block: nn.Module, _: object, output: Tensor) -> None:
        low, high = ranges.get(block, (0.0, 1e-3))
        ranges[block] = min(low, output.min().item()), max(high, output.max().item())

    hooks = [
        block.register_forward_hook(note) for block in network.modules() if isinstance(block, Block | Branch)
    ]
    network.eval()
    for part, arguments in calls:
        part(*arguments)
    for hook in hooks:
        hook.remove()
    return ranges


@dataclass(frozen=True)
class Value:
    """A tensor of the graph. With a ``scale`` it holds bytes that stand for scale * (byte - zero)."""

    name: str
    scale: float | None = None
    zero: int = 0


class GraphBuilder:
    """The nodes and constants that follow the input ``image``, as a network adds them.

    Args:
        shrink: The network sees the picture averaged over squares of this side; the stem does that too.
        ranges: From ``calibrate``, for int8; None for float.

    Attributes:
        maps, lists: The outputs, each with its number of channels or of columns.
        cells: From a side of the picture to that of the maps, where ONNX cannot infer it.
    """

    def __init__(self, shrink: int, ranges: Ranges | None) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.maps: dict[str, int] = {}
        self.lists: dict[str, int] = {}
        self.cells: Callable[[int], int] | None = None
        self.shrink, self._ranges = shrink, ranges

    def output(self, name: str, value: str, channels: int, *, is_list: bool = False) -> None:
        """Make ``value`` an output of the model."""
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        (self.lists if is_list else self.maps)[name] = channels

    def node(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is not a name becomes a constant: int64 if a list, float32 if a float."""
        return self.nodes_of(op, 1, *inputs, **attributes)[0]

    def nodes_of(self, op: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        """``node`` for an operator with ``count`` outputs."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                value = value.detach().cpu().numpy() if isinstance(value, Tensor) else value
                array = np.asarray(value, {list: np.int64, float: np.float32}.get(type(value)))
                self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        outputs = [f"{op}{len(self.nodes)}.{number}" for number in range(count)]
        # ONNX Runtime 1.19 names fused nodes after their sources, and refuses two of one name.
        self.nodes.append(helper.make_node(op, names, outputs, name=outputs[0], **attributes))
        return outputs

    def columns(self, name: str, start: int, stop: int = 2**31, *, axis: int = 1) -> str:
        """A slice along one axis."""
        return self.node("Slice", name, [start], [stop], [axis])

    def linear(self, layer: nn.Linear, rows: str) -> str:
        """``layer`` on float ``rows``."""
        return self.node("Gemm", rows, layer.weight, layer.bias, transB=1)

    def pixels(self, planes: str) -> Value:
        """Bytes of a picture, less MID_GREY. In int8 they are taken as they are."""
        if self._ranges:
            return Value(planes, 1.0, MID_GREY)
        return Value(self.node("Sub", self.node("Cast", planes, to=TensorProto.FLOAT), float(MID_GREY)))

    def read(self, x: Value) -> str:
        """``x`` in float."""
        if x.scale is None:
            return x.name
        return self.node("DequantizeLinear", x.name, np.float32(x.scale), np.uint8(x.zero))

    def _like(self, name: str, x: Value) -> Value:
        """The float tensor ``name``, held as ``x`` is."""
        if x.scale is None:
            return Value(name)
        return replace(x, name=self.node("QuantizeLinear", name, np.float32(x.scale), np.uint8(x.zero)))

    def store(self, name: str, span: tuple[float, float]) -> Value:
        """The float tensor ``name``, as bytes that cover ``span`` if the graph is int8."""
        scale = (span[1] - span[0]) / 255
        return self._like(name, Value("", scale, round(-span[0] / scale)) if self._ranges else Value(""))

    def _finish(self, name: str, block: Block | Branch) -> Value:
        if self._ranges:  # A range that starts at zero is the ReLU.
            return self.store(name, self._ranges[block])
        return Value(name if getattr(block, "linear", False) else self.node("Relu", name))

    def stem(self, stem: Any, align_px: int, step: int) -> Value:
        """The first block, on the picture with its last row and column repeated to a multiple of ``align_px``.

        Training sees only maps that halve evenly, and at the edge of any other a network can answer anything.
        A stem whose windows do not overlap may read only every ``step``-th row, which must divide ``shrink``.
        """
        weight, bias = _folded(stem)
        k = self.shrink
        weight = weight.repeat_interleave(k // step, 2).repeat_interleave(k, 3) * step / k**2
        stride, padding = stem.conv.stride[0] * k, int(stem.conv.padding[0]) * k
        image, strides = self._padded("image", align_px) if padding else "image", (stride // step, stride)
        if not padding and (self._ranges or step > 1):
            # The fastest kernels want channels in fours, so each run of `stride` pixels is read as one.
            ends = self.node(
                "Mul", self.node("Div", self.node("Shape", image, start=1, end=3), [stride]), [stride]
            )
            image = self.node("Slice", image, [step // 2, 0], ends, [1, 2], [step, 1])
            image = self.node("Reshape", image, [0, 0, -1, 3 * stride])
            weight, strides = weight.permute(0, 3, 1, 2).flatten(1, 2)[..., None], (stride // step, 1)
        x = self.pixels(self.node("Transpose", image, perm=_PLANES))
        x = self._finish(self.conv(x, weight, bias, strides, padding), stem)
        if padding:
            return x
        # Where the stem's windows do not overlap, its output can be padded instead, which is far smaller.
        cells = self._padded(self.node("Transpose", x.name, perm=_CELLS), align_px // stride)
        return replace(x, name=self.node("Transpose", cells, perm=_PLANES))

    def _padded(self, rows: str, multiple: int) -> str:
        ends = self.node("Mod", self.node("Neg", self.node("Shape", rows)), [1, multiple, multiple, 1])
        return self.node("Pad", rows, self.node("Concat", [0] * 4, ends, axis=0), mode="edge")

    def conv(
        self,
        x: Value,
        weight: Tensor,
        bias: Tensor,
        strides: Any = (1, 1),
        padding: Any = 0,
        groups: int = 1,
    ) -> str:
        """A convolution, whose result is float until it is stored."""
        kernel, offsets = weight.detach().cpu().numpy(), bias.detach().cpu().numpy()
        parameters: list[Any] = [kernel, offsets]
        if x.scale is not None:
            # A dead channel has tiny weights and an ordinary bias, which must still fit 32 bits.
            steps = np.maximum(
                np.abs(kernel).max((1, 2, 3)) / _WEIGHT_LIMIT, (np.abs(offsets) + 1e-6) / x.scale / 2**24
            )
            bias_steps = steps * np.float32(x.scale)
            integers = _rounded(kernel / steps[:, None, None, None])
            parameters = [
                self.node("DequantizeLinear", integers, steps, np.zeros(len(steps), np.int8), axis=0),
                self.node(
                    "DequantizeLinear", np.rint(offsets / bias_steps).astype(np.int32), bias_steps, axis=0
                ),
            ]
        return self.node(
            "Conv",
            self.read(x),
            *parameters,
            strides=strides,
            pads=np.resize(padding, 4).tolist(),
            group=groups,
        )

    def on_pixel_pairs(self, block: Any, pictures: str, side: int) -> Value:
        """A 3 x 3 block whose 12 channels are 2 x 2 pixels, on N x side x side x 3 bytes that are not regrouped.

        Each run of four pixels is read as one, and gives two outputs, which costs less than moving the bytes.
        """
        weight, bias = _folded(block)
        weight = weight.reshape(-1, 2, 2, 3, 3, 3).permute(0, 3, 4, 1, 5, 2).reshape(-1, 3, 6, 6)
        weight = torch.cat([functional.pad(weight, (left, 6 - left)) for left in (2, 4)])
        weight = weight.unflatten(3, (3, 4)).permute(0, 4, 1, 2, 3).flatten(1, 2)
        x = self.pixels(self.node("Transpose", self.node("Reshape", pictures, [0, 0, -1, 12]), perm=_PLANES))
        x = self._finish(self.conv(x, weight, bias.repeat(2), (2, 1), (2, 1)), block)
        return self._reshaped(x, [0, 0, side // 2, -1])

    def at_cells(self, x: Value, places: str) -> str:
        """K x maps floats of ``x``, at K x 3 picture numbers, rows and columns."""
        cells = self.node("Transpose", x.name, perm=_CELLS)
        return self.read(replace(x, name=self.node("GatherND", cells, places)))

    def _reshaped(self, x: Value, shape: list[int]) -> Value:
        """``x`` reshaped as N x h x w x channels, the order that int8 kernels keep it in."""
        cells = self.node("Reshape", self.node("Transpose", x.name, perm=_CELLS), shape)
        return replace(x, name=self.node("Transpose", cells, perm=_PLANES))

    def fully_connected(self, block: Any, x: Value) -> str:
        """N x maps floats from a block whose kernel covers all of ``x``: one product, not one for each of the N."""
        weight, bias = _folded(block)
        weight = weight.permute(0, 2, 3, 1).flatten(1)[..., None, None]
        x = self._finish(self.conv(self._reshaped(x, [1, -1, 1, weight.shape[1]]), weight, bias), block)
        x = replace(x, name=self.node("Transpose", x.name, perm=_CELLS))
        return self.node("Reshape", self.read(x), [-1, len(weight)])

    def _enlarged(self, x: Value, like: Value) -> Value:
        """``x`` with each cell repeated twice on both axes, and cut to the size of ``like``."""
        shape = self.node("Shape", like.name)
        if x.scale is None:
            rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return Value(self.node("Resize", x.name, "", "", shape, **rule))
        # On bytes Resize copies one channel at a time; gathering whole cells and rows is ten times faster.
        cells = self.node("Transpose", x.name, perm=_CELLS)
        for axis in (2, 1):
            places = self.node(
                "Range", np.int64(0), self.node("Gather", shape, np.int64(axis + 1)), np.int64(1)
            )
            cells = self.node("Gather", cells, self.node("Div", places, np.int64(2)), axis=axis)
        return replace(x, name=self.node("Transpose", cells, perm=_PLANES))

    def layer(self, layer: Any, x: Value) -> Value:
        """``layer`` applied to ``x``."""
        match layer:
            case nn.Sequential():
                for part in layer:
                    x = self.layer(part, x)
                return x
            case nn.Identity() | nn.Dropout():
                return x
            case Block(conv=conv):
                return self._finish(self.conv(x, *_folded(layer), conv.stride, conv.padding[0]), layer)
            case Branch():
                inner, shortcut = self.layer(layer.inner, x), self.layer(layer.shortcut, x)
                inner = self._enlarged(inner, shortcut) if layer.coarser else inner
                return self._finish(self.node("Add", self.read(inner), self.read(shortcut)), layer)
            case nn.MaxPool2d(kernel_size=side, stride=stride, padding=padding):
                shape: dict[str, Any] = {
                    "kernel_shape": [side] * 2,
                    "strides": [stride] * 2,
                    "pads": [padding] * 4,
                }
                return self._like(self.node("MaxPool", self.read(x), **shape), x)
            case nn.Conv2d(bias=Tensor() as bias):
                return Value(self.conv(x, layer.weight, bias, layer.stride, layer.padding[0], layer.groups))
            case nn.PReLU():
                return Value(self.node("PRelu", x.name, layer.weight.detach().cpu().numpy()[:, None, None]))
            case nn.LocalResponseNorm(size=size, alpha=alpha, beta=beta, k=k):
                return Value(self.node("LRN", x.name, size=size, alpha=alpha, beta=beta, bias=k))
        raise TypeError(f"no ONNX form for {layer}")


def _folded(block: Block) -> tuple[Tensor, Tensor]:
    """The kernel and bias of a block's convolution with its batch normalisation folded in."""
    norm = block.norm
    assert norm.running_mean is not None and norm.running_var is not None
    return nn.utils.fuse_conv_bn_weights(
        block.conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )


def _rounded(kernel: np.ndarray) -> np.ndarray:
    """Round to int8 so that each spatial kernel keeps its sum, by rounding its most borderline weights the other way.

    Neighbouring cells are alike, so errors that cancel within a kernel hardly reach the output.
    """
    exact = kernel.reshape(*kernel.shape[:2], -1)
    floors = np.floor(exact)
    place = np.argsort(np.argsort(floors - exact, axis=2), axis=2)
    raised = place < np.rint((exact - floors).sum(2, keepdims=True))
    return (floors + raised).clip(-_WEIGHT_LIMIT, _WEIGHT_LIMIT).astype(np.int8).reshape(kernel.shape)

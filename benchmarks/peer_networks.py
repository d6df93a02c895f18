"""The peers, with random weights: they are compared on time only. Run by ``peers`` in its environment."""

import json
import sys
import warnings
from functools import partial

import numpy as np
import openvino

from benchmarks.peers import ENVIRONMENT, median_seconds
from findspot.runtime import open_session

SHAPE = (1, 3, 1088, 1920)


def yolo():
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel("yolo11n.yaml", verbose=False).eval().fuse(verbose=False)
    network.model[-1].export, network.model[-1].format = True, "onnx"
    return network


def fomo():
    """MobileNetV2-0.35 up to its last expansion at stride 8, with a small head, after Edge Impulse's FOMO."""
    import timm
    from torch import nn

    trunk = timm.create_model("mobilenetv2_035")
    cut = trunk.blocks[3][0]
    head = [nn.Conv2d(cut.conv_pw.out_channels, 32, 1), nn.ReLU(), nn.Conv2d(32, 2, 1)]
    return nn.Sequential(trunk.conv_stem, trunk.bn1, trunk.blocks[:3], cut.conv_pw, cut.bn1, *head)


def vgg_1080p():
    """The dimensions of the MEB authors' later network, in OpenDR."""
    from torch import nn

    shapes = [(3, 8, 1), (8, 8, 2), (8, 6, 1), (6, 6, 2)]
    layers = [layer for ins, outs, stride in shapes for layer in (nn.Conv2d(ins, outs, 3, stride), nn.ReLU())]
    return nn.Sequential(*layers, nn.Conv2d(6, 2, 13))


PEERS = {"YOLO11n": yolo, "FOMO-style": fomo, "VGG-1080p": vgg_1080p}


def timings(name):
    path = ENVIRONMENT / f"{name}.onnx"
    if not path.exists():
        import torch

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                PEERS[name]().eval(), (torch.zeros(SHAPE),), path, input_names=["x"], dynamo=False
            )
    frame = np.random.default_rng(0).random(SHAPE, np.float32)
    core = openvino.Core()
    calls = {"ONNX Runtime": partial(open_session(path, gpu=False).run, None, {"x": frame})}
    precisions = {"OpenVINO": "f32"}
    if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        precisions["OpenVINO, bfloat16"] = "bf16"
    for runtime, precision in precisions.items():
        calls[runtime] = partial(
            core.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": precision}), frame
        )
    return {runtime: median_seconds(call, 9) for runtime, call in calls.items()}


if __name__ == "__main__":
    print(json.dumps({name: timings(name) for name in sys.argv[1:]}))

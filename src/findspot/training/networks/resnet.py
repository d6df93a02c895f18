"""The dense and the two-stage network on ImageNet features, for hard classes."""

from __future__ import annotations

from typing import Any

from torch import nn

from findspot.backbones.pretrained import load_pretrained
from findspot.backbones.spec import BackboneSpec
from findspot.errors import needs_extra
from findspot.training.design import Design
from findspot.training.networks.blocks import Block, Branch
from findspot.training.networks.dense import DenseNetwork
from findspot.training.networks.two_stage import TwoStageNetwork
from findspot.training.settings import Recipe

PRETRAINED = "resnet18.a1_in1k"


class ResNetNetwork(DenseNetwork):
    """The first three stages of timm's ResNet-18, with the third added back onto the second."""

    kind, preset, pixels_per_check = "accurate", "accurate", 60e6
    recipe = Recipe(1500, 16, "focal", "adam", 1e-3, 1e-5)

    def __init__(self, design: Design) -> None:
        super().__init__(design, _body(design.scale_px), 64, 256 * design.scale_px)

    def start(self) -> None:
        self.layers[:-1].load_state_dict(nn.Sequential(*_body(self.stride_px, pretrained=True)).state_dict())


class TwoStageResNet(TwoStageNetwork):
    """The same layers as a first stage."""

    kind, preset, pixels_per_check = "two-stage-resnet", "accurate", 200e6
    recipe = Recipe(6000, 32, "focal", "muon", 0.005, 1e-4)

    row_step = 1

    def body(self) -> list[nn.Module]:
        return _body(8)

    def start(self) -> None:
        self.second_look = TwoStageNetwork.started(self.design).second_look
        self.layers[:-1].load_state_dict(nn.Sequential(*_body(8, pretrained=True)).state_dict())


def _body(stride_px: int, *, pretrained: bool = False) -> list[nn.Module]:
    with needs_extra("find"):
        import timm
    # Its input was normalised; ours is not, and the stem's batch normalisation absorbs the difference.
    resnet: Any = load_pretrained(BackboneSpec(PRETRAINED)) if pretrained else timm.create_model(PRETRAINED)
    stem = [Block.of(resnet.conv1, resnet.bn1), nn.MaxPool2d(3, stride_px // 4, 1)]
    coarse = Branch(*map(_residual, resnet.layer3), Block(256, 128, 1, linear=True), coarser=True)
    return [*stem, *map(_residual, (*resnet.layer1, *resnet.layer2)), coarse, Block(128, 64)]


def _residual(block: Any) -> Branch:
    shortcut = block.downsample and Block.of(*block.downsample, linear=True)
    inner = Block.of(block.conv1, block.bn1), Block.of(block.conv2, block.bn2, linear=True)
    return Branch(*inner, shortcut=shortcut)

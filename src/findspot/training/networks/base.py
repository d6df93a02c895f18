"""What the trainer and the exporter ask of a network."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from findspot.media.tiling import cut_out, strided, windows
from findspot.spotting.metadata import ModelInfo
from findspot.training.data.augmentation import colour_changes, resized
from findspot.training.data.batches import Batch, Cutter
from findspot.training.data.crops import Mix, Sampler
from findspot.training.data.frames import LabelledFrame, Mined
from findspot.training.data.targets import targets
from findspot.training.design import Census, Design
from findspot.training.export.graph import GraphBuilder
from findspot.training.settings import Recipe, Settings


class Stage(NamedTuple):
    """A part of a network that learns from its own batches: the part, how they are cut, and its loss."""

    part: nn.Module
    cut: Cutter
    loss: Callable[[Tensor, Tensor], Tensor]


class Network(nn.Module):
    """Built from a ``Design``. A new one subclasses this in a file of its own, and joins ``registry.NETWORKS``.

    Attributes:
        kind: Its name in model files.
        recipe: How it is trained, unless ``Settings`` say otherwise.
        pixels_per_check: How much it can look at in a few seconds, to validate and again to mine mistakes.
        has_int8: Whether its graph can be quantised.
        keeps_best: Whether a run ends on the weights that validated best, rather than on the last.
        layers: The last is the only one that depends on the classes.
        tapped: The layers that MEB acts on.
        mix: How its crops are drawn.
        cells_px: Where its cells lie along a side of a crop.
    """

    kind: ClassVar[str]
    recipe: ClassVar[Recipe]
    pixels_per_check: ClassVar[float]
    has_int8: ClassVar[bool] = True
    keeps_best: ClassVar[bool] = False

    design: Design
    layers: nn.Sequential
    stride_px: int
    tapped: tuple[str, ...]
    mix: Mix
    cells_px: np.ndarray

    @classmethod
    def plan(cls, census: Census, settings: Settings) -> Design:
        """The design that suits these labels."""
        raise NotImplementedError

    @classmethod
    def steps_for(cls, census: Census) -> int:
        """How long to train on these labels."""
        return cls.recipe.steps

    @property
    def reduction(self) -> int:
        """How many times smaller than their files the training frames can be kept."""
        return self.design.shrink

    @property
    def row_step(self) -> int:
        """The model file reads every so many rows of the picture for its first stage."""
        return 1

    @classmethod
    def started(cls, design: Design) -> Any:
        """The network that a new run starts from."""
        network = cls(design)
        network.start()
        return network

    def start(self) -> None:
        """Load pretrained weights, if it has any."""

    def fixed_settings(self) -> dict[str, Any]:
        """The ``Settings`` that ask for this network, which fine-tuning cannot change."""
        raise NotImplementedError

    def outputs(self) -> list[object]:
        """What each channel of the last layer means."""
        raise NotImplementedError

    def loss(self, outputs: Tensor, targets: Tensor, name: str) -> Tensor:
        """The loss ``name`` of a batch."""
        raise NotImplementedError

    def info(self) -> ModelInfo:
        """The model file's metadata."""
        raise NotImplementedError

    def write(self, graph: GraphBuilder) -> None:
        """Add the nodes that take ``image`` to the model file's outputs."""
        raise NotImplementedError

    def heads(self) -> list[nn.Module]:
        """The layers that Muon leaves to Adam."""
        return [self.layers[-1]]

    def reduced(self) -> Network:
        """The same network, for frames that are already ``reduction`` times smaller."""
        reduced = copy(self)
        reduced.design = replace(self.design, shrink=self.design.shrink // self.reduction)
        return reduced

    def proposer(self) -> Network:
        """What runs over the training frames to mine them."""
        return self

    def may_merge_classes(self) -> bool:
        """Whether mirroring or recolouring crops could hide what tells two of its classes apart."""
        return len(self.design.classes) > 1

    def stages(self, frames: Sequence[LabelledFrame], mined: Mined, settings: Settings) -> list[Stage]:
        """What to train in each step."""
        sampler, recipe = Sampler(frames, mined.mistakes, self.mix), settings.over(self.recipe)
        varied = not self.may_merge_classes()

        def cut(rng: np.random.Generator) -> Batch:
            lots = sampler.batch(recipe.batch, rng)
            maps = targets(
                [crop for lot in lots for crop in lot], self.mix.crop_px, self.cells_px, self.stride_px
            )
            pixels = resized(lots, maps, self.mix.crop_px, mirror=varied)
            colours, _ = colour_changes(len(maps), settings.colour_jitter * varied, rng)
            return Batch(pixels, colours, torch.from_numpy(maps))

        return [Stage(self, cut, partial(self.loss, name=recipe.loss))]

    def calibration(self, picture: np.ndarray, boxes: np.ndarray) -> Iterator[tuple[nn.Module, Any]]:
        """For ``calibrate``: each part with its arguments, on a picture in which ``boxes`` were found."""
        shrink, step = self.design.shrink, self.row_step
        for window in windows((picture.shape[1], picture.shape[0]), strided(1024 * shrink)):
            tile = torch.tensor(cut_out(picture, window)).permute(2, 0, 1)
            if min(tile.shape[1:]) >= 8 * shrink:
                yield (
                    self,
                    (
                        functional.avg_pool2d(
                            tile[None, :, step // 2 :: step].float(), (shrink // step, shrink)
                        ),
                    ),
                )

    def inherit(self, earlier: Network) -> None:
        """Copy every layer, and of the last one the outputs that mean the same in both networks."""
        self.layers[:-1].load_state_dict(earlier.layers[:-1].state_dict())
        inherit_rows(self.layers[-1], self.outputs(), earlier.layers[-1], earlier.outputs())


@torch.no_grad()
def inherit_rows(head: nn.Module, meanings: list[object], earlier: nn.Module, known: list[object]) -> None:
    """Copy from the ``earlier`` head the outputs whose meaning it knew. Each may span several channels."""
    for ours, theirs in zip(head.parameters(), earlier.parameters(), strict=True):
        for own, meaning in zip(ours.chunk(len(meanings)), meanings, strict=True):
            if meaning in known:
                own.copy_(theirs.chunk(len(known))[known.index(meaning)])

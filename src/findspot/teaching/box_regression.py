"""Boxes drawn as the examples are: the pretrained second look, tuned on those boxes alone, corrects the teacher's.

The teacher's cells are half an object wide, so its boxes are loose in ways that a student would learn.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from findspot.boxes import areas, centres
from findspot.labels.dataset import Sample
from findspot.spotting.metadata import ModelClass
from findspot.teaching.examples import ExampleBox
from findspot.teaching.views import with_images
from findspot.training.data.batches import Batch
from findspot.training.data.frames import LabelledFrame
from findspot.training.data.patches import HINTS, PatchSampler, cut_patches
from findspot.training.design import Design
from findspot.training.losses import CORRECTION_SCALE, second_look_loss
from findspot.training.networks.base import Stage
from findspot.training.networks.two_stage import TwoStageNetwork
from findspot.training.settings import Settings
from findspot.training.trainer import Trainer, seeded

MOST_STEPS = 150
"""With more it learns the examples by heart."""

_BATCH, _RATE, _COLOUR_JITTER = 72, 0.008, 0.8
_SIDE_PX, _KEPT_SIDES = 16, 3


class BoxRegressor:
    """Corrects rough boxes of the thing that ``examples`` show.

    It is told nothing of a box's size, from which it would guess the examples' own.
    """

    def __init__(
        self, examples: Sequence[ExampleBox], steps: int, settings: Settings, report: Callable[[int], None]
    ) -> None:
        self._shrink = max(int(np.median([np.sqrt(areas(one.box)) for one in examples]) / _SIDE_PX), 1)
        sampler = PatchSampler([self._frame(one.box, image) for one, image in with_images(examples)], {})

        def cut(rng: np.random.Generator) -> Batch:
            return sampler.batch(_BATCH, _COLOUR_JITTER, rng)._replace(hints=(torch.zeros(_BATCH, HINTS),))

        own = Settings(
            steps=steps, learning_rate=_RATE, regularizer="none", seed=settings.seed, device=settings.device
        )
        with seeded(settings.seed):
            network = TwoStageNetwork.started(Design(TwoStageNetwork.kind, (ModelClass("", "object"),), 4))
            Trainer(network, own).run(
                range(steps), [Stage(network.second_look, cut, second_look_loss)], report
            )
        self._look = network.second_look.cpu().eval()

    def _frame(self, box: np.ndarray, image: np.ndarray) -> LabelledFrame:
        """Only the box's surroundings are kept. The class is unknown there, since other appearances have no box."""
        reach = _KEPT_SIDES * (box[2:] - box[:2]).max()
        left, top, right, bottom = np.r_[box[:2] - reach, box[2:] + reach].clip(0).astype(int)
        pixels = image[top:bottom, left:right].copy()
        sample, boxes = Sample(Path(), pixels.shape[1::-1]), (box[None] - (left, top) * 2) / self._shrink
        return LabelledFrame(
            0, pixels, sample, self._shrink, pixels, np.array([False]), boxes, np.array([0]), {}
        )

    @torch.no_grad()
    def corrected(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """N x 4 ``boxes`` in an RGB uint8 picture, by the mean of a plain and a mirrored look."""
        changes = []
        for side in (1, -1):
            patches = cut_patches([image] * len(boxes), boxes, self._shrink, np.full(len(boxes), side))
            pixels = torch.from_numpy(patches).permute(0, 3, 1, 2).float()
            changes.append(
                self._look(pixels, torch.zeros(len(boxes), HINTS))[:, -4:].numpy() * (side, 1, 1, 1)
            )
        shift, growth = np.hsplit(CORRECTION_SCALE * np.mean(changes, 0), 2)
        sizes = boxes[:, 2:] - boxes[:, :2]
        xy, reach = centres(boxes) + shift * sizes, sizes * np.exp(growth) / 2
        return np.hstack([xy - reach, xy + reach]).clip(0, image.shape[1::-1] * 2).astype(np.float32)

"""Fitting the relation stage, once the two stages under it are trained."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from findspot.progress import Progress, Step
from findspot.runtime import open_session
from findspot.training.data.frames import Entry, readable_frames
from findspot.training.data.scenes import LabelledScene, labelled_scene
from findspot.training.export.graph import Ranges
from findspot.training.export.model_file import to_onnx
from findspot.training.losses import relation_loss
from findspot.training.networks.relations import RelationStage
from findspot.training.networks.two_stage import TwoStageNetwork
from findspot.training.optimizers import rate_share

LEAST_TRUTHS = 2000
"""With fewer labelled boxes no relation stage is fitted."""

_MOST_BOXES, _MOST_PIXELS = 450_000, 2.5e9
_LOADED = 32
_EPOCHS, _BATCH, _RATE, _WEIGHT_DECAY, _DROPOUT = 8, 8, 5e-3, 0.3, 0.3
_TRUST = 0.7
"""The share of its change to a logit that is kept. On other footage than it was fitted to, the whole is too sure."""

_LIFT = 1.0
"""Added to every logit. A tiny object's box seldom fits well, so its scores would lie near the lowest kept."""

_LEAST_SPREAD = 0.1
"""A feature that hardly varies in training must not be magnified: other footage may set it off."""


def with_relations(
    network: TwoStageNetwork, ranges: Ranges | None, pictures: Sequence[Entry], progress: Progress
) -> TwoStageNetwork:
    """A copy of ``network`` with a relation stage, fitted to what it finds in ``pictures``."""
    torch.manual_seed(0)
    related = network.with_relations()
    assert related.relations
    if examples := list(_scenes(network, ranges, pictures, progress)):
        fit_relations(related.relations, examples)
    return related


def _scenes(
    network: TwoStageNetwork, ranges: Ranges | None, pictures: Sequence[Entry], progress: Progress
) -> Iterator[LabelledScene]:
    """What ``network`` finds in a random choice of ``pictures``, run as it would ship."""
    describer = network.describer().reduced()
    session = open_session(to_onnx(describer, ranges), threads=torch.get_num_threads())
    order, boxes, pixels = np.random.default_rng(0).permutation(len(pictures)).tolist(), 0, 0
    for start in range(0, len(order), _LOADED):
        progress(Step("Relating", start, len(order)))
        for frame in readable_frames(
            pictures, order[start : start + _LOADED], network.design, network.reduction
        ):
            if min(frame.original.shape[:2]) >= describer.info().min_side_px:
                (rows,) = session.run(None, {"image": frame.original[None]})
                boxes, pixels = boxes + len(rows), pixels + frame.pixels.size // 3
                yield labelled_scene(rows, frame)
        if boxes > _MOST_BOXES or pixels > _MOST_PIXELS:
            break
    progress(Step("Relating", len(order), len(order)))


def fit_relations(stage: RelationStage, examples: Sequence[LabelledScene]) -> None:
    """Train ``stage`` on standardised features, and fold the standardising into its first layer."""
    spread, mean = torch.std_mean(torch.cat([one.scene.features[::4] for one in examples]), 0, correction=0)
    gain, steps = 1 / (spread + _LEAST_SPREAD), _EPOCHS * len(examples) // _BATCH + 1
    optimizer = torch.optim.AdamW(stage.train().parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for step in range(steps):
        scenes, targets, matches = zip(
            *(examples[at] for at in torch.randint(len(examples), [_BATCH])), strict=True
        )
        outputs = stage([
            scene._replace(features=(scene.features - mean) * functional.dropout(gain, _DROPOUT)) for scene in scenes
        ])  # fmt: skip
        optimizer.zero_grad()
        (relation_loss(outputs, torch.cat(targets), matches) / _BATCH).backward()
        optimizer.param_groups[0]["lr"] = _RATE * rate_share(step, steps)
        optimizer.step()
    with torch.no_grad():
        stage.own.bias.sub_(stage.own.weight.mul_(gain) @ mean)
        stage.head.weight[:-4] *= _TRUST
        stage.head.bias[:-4] = _TRUST * (stage.head.bias[:-4] + _LIFT)
    stage.eval()

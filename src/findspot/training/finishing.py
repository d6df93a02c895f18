"""After the last step: whether the model ships in int8, with a relation stage, and at which thresholds."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch

from findspot.errors import FindspotError
from findspot.evaluation.detection import ClassScores
from findspot.progress import Progress
from findspot.spotting.model import Model
from findspot.training.data.frames import Entry, LabelledFrame, load_some
from findspot.training.export.graph import Ranges
from findspot.training.export.model_file import to_onnx
from findspot.training.networks.base import Network
from findspot.training.networks.two_stage import TwoStageNetwork
from findspot.training.relating import LEAST_TRUTHS, with_relations
from findspot.training.validation import validate, within

INT8_TOLERANCE = 0.02
"""A model is saved in float when int8 loses more validation AP than this, beyond one object's worth."""

_ENOUGH_TRUTHS = 100
"""A class with fewer counts for less in a comparison, since one object moves its AP by a point."""

_STAND_IN_FRAMES = 32
_log = logging.getLogger(__name__)


def runnable(network: Network, ranges: Ranges | None) -> Model:
    """The network as it would ship, for frames that are already reduced."""
    return Model(to_onnx(network.reduced(), ranges), threads=torch.get_num_threads())


def choose_precision(
    network: Network, ranges: Ranges | None, validation: Sequence[LabelledFrame]
) -> tuple[list[ClassScores], Ranges | None]:
    """Validate in full, and keep int8 unless it scores clearly below float."""
    if ranges:
        some = within(validation, network.pixels_per_check / 5, seed=0)
        exact, rounded = (validate(runnable(network, own), some) for own in (None, ranges))
        luck = 1 / max(sum(score.truths for score in exact), 1)
        if _lead(exact, rounded) <= INT8_TOLERANCE + luck:
            if len(some) < len(validation):
                rounded = validate(runnable(network, ranges), validation)
            return rounded, ranges
        _log.warning(
            "int8 scored clearly below float on validation, so the model stays in float, and is slower"
        )
    return validate(runnable(network, None), validation), None


def choose_relations(
    network: Network,
    ranges: Ranges | None,
    scores: list[ClassScores],
    pictures: Sequence[Entry],
    validation: Sequence[LabelledFrame],
    progress: Progress,
) -> tuple[Network, list[ClassScores]]:
    """Add a relation stage if there are labels enough, and keep it if it improves on the validation ``scores``."""
    truths = sum(len(boxes) for sample, _ in pictures for boxes in sample.boxes.values())
    if not isinstance(network, TwoStageNetwork) or truths < LEAST_TRUTHS:
        return network, scores
    related = with_relations(network, ranges, pictures, progress)
    rescored = validate(runnable(related, ranges), validation)
    return (related, rescored) if _lead(rescored, scores) > 0 else (network, scores)


def _lead(scores: Sequence[ClassScores], others: Sequence[ClassScores]) -> float:
    """The mean difference in AP."""
    weights = [min(score.truths, _ENOUGH_TRUTHS) + 1e-9 for score in scores]
    return float(np.average([a.ap - b.ap for a, b in zip(scores, others, strict=True)], weights=weights))


def choose_thresholds(
    network: Network, ranges: Ranges | None, scores: Sequence[ClassScores], pictures: Sequence[Entry]
) -> list[ClassScores]:
    """``scores`` for every class. One that validation lacks takes its threshold from the training ``pictures``."""
    design, validated = network.design, {score.name: score for score in scores if score.truths}

    def stand_in(name: str, threshold: float) -> ClassScores:
        _log.warning(
            "%r is not in the validation split: it has no score, and its threshold comes from training pictures",
            name,
        )
        own = [picture for picture in pictures if name in picture[0].classes]
        with suppress(FindspotError):  # Unreadable pictures are reported, and must not cost the whole run.
            frames = load_some(own, design, network.reduction, _STAND_IN_FRAMES)
            (threshold,) = (
                s.threshold for s in validate(runnable(network, ranges), frames) if s.name == name
            )
        return ClassScores(name, truths=0, ap=0, threshold=threshold, f1=0, precision=0, recall=0)

    return [validated.get(entry.name) or stand_in(entry.name, entry.threshold) for entry in design.classes]

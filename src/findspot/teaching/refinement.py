"""A closer look at each candidate, at one fixed scale, which corrects its box and gives a second score.

In the footage's own tokens a small object spans a cell or two, so its blob says little about its size, and it
scores lower than a large one. In a close-up every candidate spans the same number of cells.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from findspot.backbones.backbone import Backbone
from findspot.boxes import centres, iou
from findspot.detections import Detections
from findspot.media.images import load_image
from findspot.teaching.blobs import as_detections
from findspot.teaching.discriminant import Discriminant, background, box_gain, discriminant_for
from findspot.teaching.examples import ExampleBox
from findspot.teaching.features import BoxFeatures, DenseFeatures
from findspot.teaching.views import Patch, close_up, example_close_ups, patch_features

MOST_CLOSE_UPS = 2000
_BATCH = 72
_FAINTEST = 0.15
_OFF_CENTRE_CELLS = 2.0
"""The deviation of the Gaussian by which a blob counts less, away from the close-up's middle."""

_CLOSE_UP_WEIGHT = 2 / 3
_SEED_SHARE = 1 / 3
_SAME_IOU = 0.5


def refined(
    backbone: Backbone,
    examples: Sequence[ExampleBox],
    pictures: Sequence[Path],
    candidates: Sequence[Detections],
    least_score: float,
    report: Callable[[int, int], None],
) -> list[Detections]:
    """Each picture's ``candidates``, of which the best from ``least_score`` up have had a closer look.

    Their boxes and scores are then means of both looks, and those that turn out to be one object are merged.
    """
    owners = np.repeat(np.arange(len(pictures)), list(map(len, candidates)))
    boxes, scores = (np.concatenate([vars(one)[key] for one in candidates]) for key in ("boxes", "scores"))
    best = np.argsort(-scores, kind="stable")[:MOST_CLOSE_UPS]
    chosen = np.sort(best[scores[best] >= least_score])
    if not len(chosen):
        return list(candidates)

    views: list[BoxFeatures] = []
    to_picture, patches, shown = [], list[Patch](), -1
    for at in chosen:
        if owners[at] != shown:
            image = load_image(pictures[shown := owners[at]])
        patches.append(close_up(image, boxes[at], backbone.stride_px))
        to_picture.append((patches[-1].scale, patches[-1].origin, image.shape[1::-1] * 2))
        if len(patches) == _BATCH or at == chosen[-1]:
            views, patches = views + patch_features(backbone, patches), []
            report(len(views), len(chosen))

    found, second = _located(example_close_ups(backbone, examples), views, scores[chosen])
    scale, origin, edges = np.swapaxes(to_picture, 0, 1)
    boxes[chosen] += _CLOSE_UP_WEIGHT * ((found * scale + origin).clip(0, edges) - boxes[chosen])
    scores[chosen] = np.sqrt(scores[chosen] * second)
    return [distinct(boxes[owners == at], scores[owners == at]) for at in range(len(pictures))]


def _located(
    examples: Sequence[BoxFeatures], views: Sequence[BoxFeatures], first_scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The box and score in each view, by a discriminant that is fitted once more with the best of them added."""
    rim = np.ones(views[0].tokens.cells.shape[:2], bool)
    rim[2:-2, 2:-2] = False
    rims = [DenseFeatures(view.tokens.cells[rim][None], (1, 1)) for view in (*examples, *views)]
    mean, covariance = background(rims, np.mean([view.vector() for view in examples], 0))
    seeds: list[BoxFeatures] = []
    for _ in range(2):
        discriminant = discriminant_for([*examples, *seeds], mean, covariance)
        discriminant = replace(discriminant, gain_wh=box_gain(discriminant, examples)[0])
        boxes, scores = map(np.array, zip(*(_central(discriminant, view) for view in views), strict=True))
        best = np.argsort(-first_scores * scores)[: int(len(views) * _SEED_SHARE)]
        seeds = [BoxFeatures(views[at].tokens, boxes[at]) for at in best]
    return boxes, scores


def _central(discriminant: Discriminant, view: BoxFeatures) -> tuple[np.ndarray, float]:
    blobs = discriminant.find(view.tokens, _FAINTEST)
    if not len(blobs):
        return view.box, 0.0
    away = (blobs.xy - centres(view.box)) / view.tokens.cell_wh / _OFF_CENTRE_CELLS
    at = (blobs.scores * np.exp(-np.square(away).sum(1) / 2)).argmax()
    return blobs.boxes[at], blobs.scores[at]


def distinct(boxes: np.ndarray, scores: np.ndarray) -> Detections:
    """The best of each lot of boxes that have come to lie on one object."""
    found = as_detections(boxes, scores)
    return found[np.triu(iou(found.boxes, found.boxes), 1).max(0, initial=0) < _SAME_IOU]

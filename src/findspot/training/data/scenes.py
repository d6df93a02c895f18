"""Scenes for the relation stage: the boxes that the first two stages give, and what each should have been."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from findspot.boxes import inside, iou
from findspot.training.data.frames import LabelledFrame
from findspot.training.data.patches import NO_MATCH, NO_TRUTH, patch_targets
from findspot.training.networks.relations import Scene


class LabelledScene(NamedTuple):
    """A scene, its ``patch_targets``, and the number of the true box that each of its boxes overlaps most."""

    scene: Scene
    targets: Tensor
    matches: Tensor


def labelled_scene(rows: np.ndarray, frame: LabelledFrame) -> LabelledScene:
    """From rows that hold a ``Scene``'s columns side by side."""
    xy, sizes, scores, features = np.split(rows, [2, 4, 4 + len(frame.known)], axis=1)
    boxes = np.hstack([xy - sizes / 2, xy + sizes / 2])
    truths = np.vstack([NO_TRUTH, frame.boxes * frame.shrink])
    matches = iou(boxes, truths).argmax(1)
    classes, ignored = (
        np.insert(frame.classes, 0, NO_MATCH)[matches],
        inside(xy, frame.sample.ignore).sum(1) > 0,
    )
    targets = patch_targets(boxes, truths[matches], classes, ignored, np.tile(frame.known, (len(xy), 1)))
    scene = Scene(*map(torch.from_numpy, (xy, sizes, scores, features)))
    return LabelledScene(scene, torch.from_numpy(targets), torch.from_numpy(matches))

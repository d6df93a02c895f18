"""Patches for the second look: a box and its surroundings, sampled on a fixed grid."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from findspot.boxes import centres, inside, iou, paired_iou
from findspot.training.data.augmentation import colour_changes
from findspot.training.data.batches import Batch
from findspot.training.data.frames import LabelledFrame

PATCH_PX = 32
CONTEXT, MARGIN_PX = 1.5, 8.0
"""Along each axis a patch covers CONTEXT times its box, and MARGIN_PX of the first stage's pixels more."""

GRID = ((np.arange(PATCH_PX) + 0.5) / PATCH_PX - 0.5).astype(np.float32)
"""Where a patch's pixels lie, as shares of its window from the centre."""

HINTS = 6
"""The box's width and height, whether the patch was mirrored, and three numbers for its change of colour."""

NO_MATCH, IGNORED = -1, -2
NO_TRUTH = np.array([[-9, -9, -8, -8]])
"""A box that stands for no truth, outside any picture."""

_LEAST_IOU = 0.2
_NEIGHBOURS = 4
_SHARES = {"truth": 0.2, "right": 0.4, "wrong": 0.37, "anywhere": 0.03}
_JITTER = {"truth": 0.16, "right": 0.07, "wrong": 0.07, "anywhere": 0.2}
"""The deviation of a box's centre, as a share of its side, and 1.4 times that of its log size."""


def cut_patches(
    pictures: Sequence[np.ndarray], boxes: np.ndarray, shrink: int, sides: np.ndarray
) -> np.ndarray:
    """The nearest pixels on each box's grid, as the model file gathers them: N x 16 x 16 x 12 bytes.

    Each 2 x 2 pixels become 12 channels, which int8 kernels read faster than 3. A ``side`` of -1 mirrors.
    """
    windows = CONTEXT * (boxes[:, 2:] - boxes[:, :2]) + MARGIN_PX * shrink
    windows[:, 0] *= sides
    sizes = np.array([picture.shape[1::-1] for picture in pictures]).reshape(-1, 2, 1)
    x, y = (
        (centres(boxes)[..., None] + windows[..., None] * GRID).clip(0, sizes - 1).astype(int).swapaxes(0, 1)
    )
    half = PATCH_PX // 2
    places = (y * sizes[:, 0]).reshape(-1, half, 1, 2, 1) + x.reshape(-1, 1, half, 1, 2)
    patches = np.empty(places.shape, "V3")
    for picture, own, patch in zip(pictures, places, patches, strict=True):
        picture.reshape(-1).view("V3").take(own, out=patch, mode="clip")
    return patches.view(np.uint8).reshape(-1, half, half, 12)


def size_hints(boxes: np.ndarray, shrink: int) -> np.ndarray:
    """N x HINTS for patches as they are: resizing hides a box's size and shape, so they are told."""
    hints = np.zeros((len(boxes), HINTS), np.float32)
    hints[:, :2] = np.log((boxes[:, 2:] - boxes[:, :2]) / (16 * shrink))
    return hints


def patch_targets(
    boxes: np.ndarray, truths: np.ndarray, classes: np.ndarray, ignored: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """One row for each of ``boxes``, from the true box that it overlaps most.

    A row is that one's class (or NO_MATCH, or IGNORED), its corners in units of the box from its centre, and
    whether each class was labelled in that picture.
    """
    classes = np.where(paired_iou(boxes, truths) >= _LEAST_IOU, classes, np.where(ignored, IGNORED, NO_MATCH))
    corners = (truths - np.tile(centres(boxes), 2)) / np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return np.column_stack([classes, corners, known]).astype(np.float32)


class PatchSampler:
    """Draws jittered boxes: true ones, the first stage's right and wrong proposals, and a few anywhere.

    Args:
        proposals: By frame number, rows of x1, y1, x2, y2 and score in the pixels of ``original``.
    """

    def __init__(self, frames: Sequence[LabelledFrame], proposals: dict[int, np.ndarray]) -> None:
        self._frames, self._shrink = frames, frames[0].shrink
        self._known = np.array([frame.known for frame in frames])
        self._truths = np.concatenate([NO_TRUTH, *(f.boxes * f.shrink for f in frames)])
        self._classes = np.concatenate([[NO_MATCH], *(frame.classes for frame in frames)])
        firsts = np.cumsum([1, *(len(frame.boxes) for frame in frames)])
        rng, rows = np.random.default_rng(0), []
        for place, frame in enumerate(frames):
            own = proposals.get(frame.number, np.zeros((0, 5)))
            examples = self._truths[1:] if firsts[-1] > 1 else self._truths
            sizes = np.diff(rng.choice(examples, 8).reshape(-1, 2, 2), axis=1)
            anywhere = rng.random((8, 1, 2)) * frame.sample.size_wh + sizes * [[-0.5], [0.5]]
            truths = self._truths[firsts[place] : firsts[place + 1]]
            boxes = np.concatenate([truths, own[:, :4], anywhere.reshape(-1, 4)])
            overlaps = np.pad(iou(boxes, truths), ((0, 0), (0, _NEIGHBOURS)))
            near = np.argsort(-overlaps, axis=1)[:, :_NEIGHBOURS]
            right = overlaps[len(truths) : -8].max(1) >= 0.5
            rows.append((
                np.full(len(boxes), place),
                boxes,
                np.where(near < len(truths), near + firsts[place], 0),
                inside(centres(boxes), frame.sample.ignore).any(1),
                np.r_[np.zeros(len(truths), int), np.where(right, 1, 2), np.full(8, 3)],
                np.r_[np.ones(len(truths)), own[:, 4], np.ones(8)],
            ))  # fmt: skip
        self._places, self._boxes, self._near, self._ignored, self._kinds, scores = map(
            np.concatenate, zip(*rows, strict=True)
        )
        rarity = np.bincount(self._classes + 1).clip(1)[self._classes[self._near[:, 0]] + 1] ** -0.5
        odds = np.where(self._kinds < 2, rarity, scores * ~self._ignored)
        totals = np.bincount(self._kinds, odds, len(_SHARES)).clip(1e-9)
        self._odds = np.cumsum(odds * (np.array([*_SHARES.values()]) / totals)[self._kinds])

    def batch(self, count: int, colour_jitter: float, rng: np.random.Generator) -> Batch:
        """Patches, half of them mirrored, and their ``patch_targets``."""
        rows = np.searchsorted(self._odds, rng.random(count) * self._odds[-1])
        places, boxes = self._places[rows], self._boxes[rows]
        noise = rng.normal(size=(count, 4)) * np.array([*_JITTER.values()])[self._kinds[rows], None]
        sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 2 * self._shrink) * np.exp(1.4 * noise[:, 2:])
        xy = centres(boxes) + noise[:, :2] * sizes
        boxes = np.hstack([xy - sizes / 2, xy + sizes / 2])

        overlaps = paired_iou(boxes[:, None], self._truths[self._near[rows]])
        matched = self._near[rows, overlaps.argmax(1)]
        targets = patch_targets(
            boxes, self._truths[matched], self._classes[matched], self._ignored[rows], self._known[places]
        )
        sides = rng.choice([1, -1], count)
        targets[:, 1:5:2] = np.sort(targets[:, 1:5:2] * sides[:, None], axis=1)

        colours, described = colour_changes(count, colour_jitter, rng)
        hints = size_hints(boxes, self._shrink)
        hints[:, 2], hints[:, 3:] = sides < 0, described
        patches = cut_patches([self._frames[at].original for at in places], boxes, self._shrink, sides)
        return Batch(
            torch.from_numpy(patches), colours, torch.from_numpy(targets), (torch.from_numpy(hints),)
        )

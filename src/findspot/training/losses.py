"""The losses, on a network's raw outputs and the maps of ``targets``."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from findspot.training.data.patches import IGNORED
from findspot.training.data.targets import BOX_CHANNELS, OFFSET_X

SIZE_GAIN = 2.5
"""A dense network's size channels hold SIZE_GAIN * log(box side / (4 * stride)), and its offset
channels, if it has them, 2 * SIZE_GAIN * offset / box side."""

CORRECTION_SCALE = 0.2
"""From the second look's last four outputs to shares of a box's sides, and logarithms of its growth."""

_AREA_WEIGHT = 4.0
_BOX_WEIGHT = 2.0
_WRONG_IOU, _RIGHT_IOU = 0.3, 0.8
"""Between these, the score that a corrected box should get rises from 0 to 1."""


def dense_loss(outputs: Tensor, targets: Tensor, is_area: Tensor, stride_px: int) -> Tensor:
    """CenterNet's focal loss for objects with an L1 loss on their log size, and cross-entropy for areas.

    Args:
        is_area: One boolean per class.
    """
    logits, truth = outputs[:, : len(is_area)], targets[:, :-BOX_CHANNELS]
    is_area, scored = is_area[:, None, None], truth >= 0
    log_yes = functional.logsigmoid(logits)
    log_no, yes, peak = log_yes - logits, log_yes.exp(), truth == 1

    focal = torch.where(peak, (1 - yes).square() * log_yes, (1 - truth) ** 4 * yes.square() * log_no)
    objects = -(focal * (scored & ~is_area)).sum() / (peak & ~is_area).sum().clamp(min=len(outputs) / 4)

    weight, log_sizes = targets[:, -1:], outputs[:, -2:] / SIZE_GAIN + math.log(4 * stride_px)
    boxes = _mean((log_sizes - targets[:, -BOX_CHANNELS:OFFSET_X]).abs(), weight)
    return objects + _AREA_WEIGHT * _mean(-torch.where(peak, log_yes, log_no), scored & is_area) + boxes


def proposal_loss(outputs: Tensor, targets: Tensor, is_area: Tensor, stride_px: int) -> Tensor:
    """As ``dense_loss``, but each cell near a centre learns its bump's height times how well its own box fits.

    Plain cross-entropy keeps the background's scores low, so that few proposals reach the second look.
    """
    logits, truth = outputs[:, : len(is_area)], targets[:, :-BOX_CHANNELS]
    is_area, scored, cells = is_area[:, None, None], truth >= 0, targets[:, -1].nonzero(as_tuple=True)
    shapes = outputs[:, len(is_area) :].movedim(1, -1)[cells] / SIZE_GAIN
    log_sizes, shifts, weights = targets[:, -BOX_CHANNELS:].movedim(1, -1)[cells].split(2, 1)
    # In units of the true box, from its centre.
    growth = (shapes[:, :2] + math.log(4 * stride_px) - log_sizes).clamp(max=4)
    xy = shapes[:, 2:] / 2 * growth.exp() - shifts
    overlap = _iou(_corners(xy, growth), outputs.new_tensor([[-0.5, -0.5, 0.5, 0.5]]))
    errors = 1 - overlap + (growth.abs() + 2 * xy.abs().clamp(max=1)).mean(1)
    fit = torch.zeros_like(targets[:, -1]).index_put_(cells, 0.2 + 0.8 * overlap.detach())
    truth = truth.clamp(min=0) * torch.where(is_area, 1, fit[:, None])
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, scored.float(), reduction="none")
    objects = (entropy * ~is_area).sum() / (truth * ~is_area).sum().clamp(min=len(outputs) / 4)
    return (
        objects + _AREA_WEIGHT * _mean(entropy, scored & is_area) + _BOX_WEIGHT * _mean(errors, weights[:, 0])
    )


def second_look_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy towards how well the corrected box fits, for its class alone, and 1 - IoU plus L1 on the box.

    Args:
        targets: From ``patch_targets``.
    """
    fit, errors = _corrected(outputs, targets)
    return _entropy(outputs, targets, fit) / len(outputs) + _BOX_WEIGHT * _mean(errors, targets[:, 0] >= 0)


def relation_loss(outputs: Tensor, targets: Tensor, matches: Sequence[Tensor]) -> Tensor:
    """As ``second_look_loss``, but a sum, and of the boxes on one object only the best is right.

    Args:
        matches: Per picture, the number of the true box that each of its boxes overlaps most.
    """
    fit, errors = _corrected(outputs, targets)
    objects = torch.cat([own * len(matches) + picture for picture, own in enumerate(matches)])
    merit = outputs[:, :-4].detach().amax(1).sigmoid() * fit.sqrt()
    best = merit.new_zeros(int(objects.max()) + 1).scatter_reduce_(0, objects, merit, "amax")
    return _entropy(outputs, targets, fit * (merit >= best[objects])) + _BOX_WEIGHT * errors[fit > 0].sum()


def _corrected(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """For each corrected box, how well it fits the true one from 0 to 1, and its loss."""
    truths, (xy, growth) = targets[:, 1:5], (CORRECTION_SCALE * outputs[:, -4:]).split(2, 1)
    boxes, sides = _corners(xy, growth.clamp(max=4)), truths[:, 2:] - truths[:, :2]
    overlap = _iou(boxes, truths)
    fit = ((overlap.detach() - _WRONG_IOU) / (_RIGHT_IOU - _WRONG_IOU)).clamp(0, 1)
    return fit, 1 - overlap + ((boxes - truths).abs() / sides.repeat(1, 2)).mean(1)


def _entropy(outputs: Tensor, targets: Tensor, fit: Tensor) -> Tensor:
    logits, classes, known = outputs[:, :-4], targets[:, :1], targets[:, 5:]
    wanted = fit[:, None] * (classes == torch.arange(logits.shape[1], device=classes.device))
    return functional.binary_cross_entropy_with_logits(
        logits, wanted, known * (classes != IGNORED), reduction="sum"
    )


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _corners(xy: Tensor, log_sizes: Tensor) -> Tensor:
    reach = log_sizes.exp() / 2
    return torch.cat([xy - reach, xy + reach], 1)


def _iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (a[:, 2:].minimum(b[:, 2:]) - a[:, :2].maximum(b[:, :2])).clamp(min=0)
    shared, own, other = (it[:, 0] * it[:, 1] for it in (shared, a[:, 2:] - a[:, :2], b[:, 2:] - b[:, :2]))
    return shared / (own + other - shared)


def classification_loss(logits: Tensor, labels: Tensor, loss: str) -> Tensor:
    """Per patch, the paper's softmax loss (equation 8) or the hinge loss, on N x classes logits."""
    if loss == "hinge":
        return functional.multi_margin_loss(logits, labels, reduction="none") * logits.shape[1]
    return functional.cross_entropy(logits, labels, reduction="none")


def patch_loss(outputs: Tensor, targets: Tensor, loss: str) -> Tensor:
    """The mean ``classification_loss`` of patches that are clearly centred on a class or clearly on none."""
    logits, truth = outputs.flatten(1), targets[:, :-BOX_CHANNELS].flatten(1)
    nearness, index = truth.max(1)
    labels = torch.where(nearness > 0.5, index + 1, 0)
    clear = (nearness > 0.5) | ((nearness >= 0) & (nearness < 0.05))
    # A class that was not labelled in this picture may well be there.
    logits = logits.masked_fill(functional.pad(truth < 0, (1, 0)), -1e4)
    return _mean(classification_loss(logits, labels, loss), clear)

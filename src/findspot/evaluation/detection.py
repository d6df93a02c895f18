"""Scores of a detector: which detections are right, and what that comes to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from findspot.boxes import areas, centres, inside, intersections, iou
from findspot.labels.dataset import Sample

WINDOW_PX = 128
CROWD_HEADS = 10
"""A window is crowd when it holds this many heads, empty when it holds none, and otherwise unscored."""

COCO_IOUS = np.linspace(0.5, 0.95, 10)
UNSCORED = -1
LOWEST_SCORE = 0.02
"""Peaks under this are not looked at."""

_USUAL_TRUTHS = 20
"""The threshold that suits all objects together counts as this many truths of each class."""


@dataclass(frozen=True)
class ClassScores:
    """How well one class is found. ``ap`` covers all thresholds; the rest hold at ``threshold``.

    Attributes:
        truths: True objects or, for an area class, true windows.
        false_alarms: The share of empty windows taken for the area; None for objects.
        map50, map50_95: COCO's average precision at an IoU of 0.5, and its mean up to 0.95; None for areas.
    """

    name: str
    truths: int
    ap: float
    threshold: float
    f1: float
    precision: float
    recall: float
    false_alarms: float | None = None
    map50: float | None = None
    map50_95: float | None = None


def match_centres(xy: np.ndarray, truth: np.ndarray, ignore: np.ndarray) -> np.ndarray:
    """Judge detections, given by falling score: 1 right, 0 wrong, or UNSCORED in an ignored region.

    One is right when its centre lies in a true box not yet matched; of several it takes the nearest.
    """
    verdicts = np.where(inside(xy, ignore).any(1), UNSCORED, 0)
    candidates = inside(xy, truth)
    for row in np.flatnonzero(candidates.any(1)):
        boxes = np.flatnonzero(candidates[row])
        if len(boxes):
            nearest = np.square(centres(truth[boxes]) - xy[row]).sum(1).argmin()
            candidates[:, boxes[nearest]] = False
            verdicts[row] = 1
    return verdicts


def match_boxes(boxes: np.ndarray, truth: np.ndarray, ignore: np.ndarray) -> np.ndarray:
    """Judge detections, given by falling score, by COCO's rules: len(boxes) x len(COCO_IOUS) verdicts.

    Each takes the true box not yet matched that it overlaps most. Ignored regions are COCO's crowd boxes.
    """
    covered = intersections(boxes, ignore).max(1, initial=0) / np.maximum(areas(boxes), 1e-12)
    verdicts = np.where(covered[:, None] >= COCO_IOUS, UNSCORED, 0)
    overlaps, levels = iou(boxes, truth), np.arange(len(COCO_IOUS))
    free = np.ones((len(COCO_IOUS), len(truth)), bool)
    for row in np.flatnonzero(overlaps.max(1, initial=0) >= COCO_IOUS[0]):
        left = overlaps[row] * free
        best = left.argmax(1)
        hit = left[levels, best] >= COCO_IOUS
        free[levels[hit], best[hit]], verdicts[row, hit] = False, 1
    return verdicts


def coco_precision(scores: np.ndarray, verdicts: np.ndarray, truths: int) -> np.ndarray:
    """Per column of ``verdicts``, the mean over 101 recalls of the best precision from that recall up."""
    averages = []
    for column in verdicts[np.argsort(-scores, kind="stable")].T:
        hits = np.cumsum(column[column != UNSCORED])
        best = np.maximum.accumulate(np.r_[hits / np.arange(1, len(hits) + 1), 0][::-1])[::-1]
        averages.append(best[np.searchsorted(hits / max(truths, 1), np.linspace(0, 1, 101))].mean())
    return np.array(averages)


def area_truth(sample: Sample, name: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """len(y) x len(x) int8: whether each grid point is in the area ``name`` (1), outside (0) or UNSCORED.

    Head points are judged by the window centred on the grid point, and polygons by the point itself.
    """
    heads = sample.points.get(name, np.zeros((0, 2)))
    in_column = (np.abs(heads[:, :1] - x) < WINDOW_PX / 2).astype(np.float32)
    in_row = (np.abs(heads[:, 1:] - y) < WINDOW_PX / 2).astype(np.float32)
    counts = in_row.T @ in_column
    truth = np.select([counts >= CROWD_HEADS, counts == 0], [1, 0], UNSCORED).astype(np.int8)
    for x1, y1, x2, y2 in sample.ignore:
        truth[np.ix_((y >= y1) & (y <= y2), (x >= x1) & (x <= x2))] = UNSCORED
    for outline in sample.polygons.get(name, ()):
        import shapely

        (x1, y1), (x2, y2) = outline.min(0), outline.max(0)
        rows, columns = slice(*np.searchsorted(y, [y1, y2])), slice(*np.searchsorted(x, [x1, x2]))
        truth[rows, columns][shapely.contains_xy(shapely.Polygon(outline), x[columns], y[rows, None])] = 1
    return truth


def _curve(scores: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, falling, with the numbers of right and of all detections that reach it."""
    order = np.argsort(-scores, kind="stable")
    last_of_equals = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    return scores[order][last_of_equals], np.cumsum(right[order])[last_of_equals], last_of_equals + 1


def best_threshold(scores: np.ndarray, right: np.ndarray, truths: int, usual: float | None = None) -> float:
    """The middle of the range of thresholds whose F1 is within half a point of the best, drawn towards ``usual``.

    The very best one sits on a single detection's score, and carries over to new scenes less well. A weak
    class has its best F1 where most of its detections are false; its threshold rises until half are right, or to 0.5.
    """
    levels, hits, taken = _curve(scores, right)
    if not truths or not right.any():
        return 0.5
    f1 = 2 * hits / (taken + truths)
    good = np.flatnonzero(f1 >= f1.max() - 0.005)
    middle = float(levels[good[0]] + np.r_[levels, min(levels[-1], LOWEST_SCORE)][good[-1] + 1]) / 2
    if usual is not None:
        middle += (usual - middle) * _USUAL_TRUTHS / (truths + _USUAL_TRUTHS)
    mostly_right = levels[2 * hits >= taken].min(initial=0.5)
    return middle if (2 * hits >= taken)[levels >= middle][-1:].all() else max(middle, float(mostly_right))


def class_scores(
    name: str, scores: np.ndarray, right: np.ndarray, truths: int, threshold: float, *, is_area: bool = False
) -> ClassScores:
    """Sum up scored detections (or windows) and whether each is ``right``. AP is not interpolated."""
    _, hits, taken = _curve(scores, right)
    ap = float(np.diff(hits, prepend=0) @ (hits / taken)) / max(truths, 1)
    chosen = scores >= threshold
    found, claimed = int(right[chosen].sum()), int(chosen.sum())
    return ClassScores(
        name=name,
        truths=truths,
        ap=ap,
        threshold=threshold,
        f1=2 * found / max(claimed + truths, 1),
        precision=found / max(claimed, 1),
        recall=found / max(truths, 1),
        false_alarms=(claimed - found) / max(len(scores) - truths, 1) if is_area else None,
    )

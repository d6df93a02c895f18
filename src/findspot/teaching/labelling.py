"""Which of the teacher's blobs become labels, which are left out of the loss, and which are background."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from findspot.boxes import areas, centres, inside, iou
from findspot.teaching.blobs import Blobs
from findspot.teaching.brief import Mark

_MARGIN = 0.04
"""Scores this close to the teacher's cut are doubtful."""

_MERGED_AREA = 1.6
"""Among many objects, a blob this much larger than the usual one is often two."""

_AGREED, _DISPUTED = 1.05, 0.7
"""The product of the two models' scores from which a box is a label, and from which it is doubtful."""

_MANY = 6
_SAME = 0.3


def _no_boxes() -> np.ndarray:
    return np.zeros((0, 4), np.float32)


@dataclass(frozen=True)
class Labels:
    """One picture's ``boxes`` of the object and ``doubtful`` regions, each N x 4."""

    boxes: np.ndarray = field(default_factory=_no_boxes)
    doubtful: np.ndarray = field(default_factory=_no_boxes)

    def __bool__(self) -> bool:
        return bool(len(self.boxes) or len(self.doubtful))


def from_teacher(blobs: Blobs, cut: float, *, disputed: bool = False) -> Labels:
    """Clear matches that look like a single object are labels; borderline and merged ones are doubtful.

    In a ``disputed`` picture, where an index found no match, even the clear ones are doubtful.
    """
    sure = (blobs.scores >= cut + _MARGIN) & (not disputed)
    if sure.sum() >= _MANY:
        sure &= areas(blobs.boxes) <= _MERGED_AREA * np.median(areas(blobs.boxes[sure]))
    return Labels(blobs.boxes[sure], blobs.boxes[~sure & (blobs.scores >= cut - _MARGIN)])


def agreed(teacher: Labels, boxes: np.ndarray, by_student: np.ndarray, by_teacher: np.ndarray) -> Labels:
    """Labels from a student's ``boxes``, which are sharper than the teacher's and part close neighbours.

    ``by_student`` and ``by_teacher`` are their scores of each box, in units of their own thresholds.
    What only the teacher finds keeps its standing, since those are the cases the student has yet to learn.
    """
    both = by_student * by_teacher
    sure = (both >= _AGREED) & (by_teacher >= 1)
    taken = boxes[sure]

    def elsewhere(others: np.ndarray) -> np.ndarray:
        return others[~(inside(centres(taken), others).any(0) | inside(centres(others), taken).any(1))]

    doubtful = np.vstack([boxes[~sure & (both >= _DISPUTED)], elsewhere(teacher.doubtful)])
    return Labels(
        np.vstack([taken, elsewhere(teacher.boxes)]).astype(np.float32), doubtful.astype(np.float32)
    )


def overruled(labels: Labels, marks: Sequence[Mark]) -> Labels:
    """``labels`` with what people said of this picture laid over them."""
    said = np.array([mark.box for mark in marks], np.float32).reshape(-1, 4)
    is_object = np.array([mark.is_object for mark in marks], bool)

    def untouched(boxes: np.ndarray) -> np.ndarray:
        same = (iou(boxes, said) >= _SAME) | inside(centres(boxes), said[is_object]).any(1, keepdims=True)
        return boxes[~same.any(1)]

    return Labels(np.vstack([said[is_object], untouched(labels.boxes)]), untouched(labels.doubtful))

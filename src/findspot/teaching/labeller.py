"""The teacher's work on one class: from its examples and the footage's tokens to labels."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from findspot.backbones.backbone import Backbone
from findspot.boxes import areas
from findspot.detections import Detections
from findspot.media.images import load_image
from findspot.progress import Progress, Step
from findspot.teaching.box_regression import BoxRegressor
from findspot.teaching.discriminant import cut_for, fit_discriminant
from findspot.teaching.examples import ExampleBox, SupportSet
from findspot.teaching.extraction import Extracted, Resolution
from findspot.teaching.features import BoxFeatures
from findspot.teaching.pseudo_labels import PseudoLabels, from_both, from_teacher
from findspot.teaching.refinement import distinct, refined
from findspot.teaching.views import OBJECT_CELLS, example_views

_PROMISING = 0.6
"""Of the cut: fainter blobs are not worth keeping a picture's tokens, or a close-up."""

_MOST_PEAKS = 2000


class Labeller:
    """Labels of one class.

    Args:
        rivals: Examples of the lesson's other classes, which are counter-examples of this one.

    Attributes:
        labels: By picture, after ``fit``.
    """

    def __init__(
        self, backbone: Backbone, support: SupportSet, scale: Resolution, rivals: Sequence[ExampleBox]
    ) -> None:
        self.support, self.scale, self._backbone = support, scale, backbone
        self.labels: dict[Extracted, PseudoLabels] = {}
        self._found: dict[Extracted, Detections] = {}
        self._examples = example_views(backbone, support.positives, scale.cell_px)
        self._rejected: list[BoxFeatures] = []
        for others in filter(None, ([one for one in support.examples if not one.is_object], rivals)):
            self._rejected += [view for own in example_views(backbone, others, scale.cell_px) for view in own]

    @property
    def matches(self) -> int:
        """How many appearances it is sure of."""
        return sum(len(labels.boxes) for labels in self.labels.values())

    @property
    def is_large(self) -> bool:
        """Whether the object spans more cells in the footage than it would in a close-up."""
        return bool(np.sqrt(self._discriminant.object_wh.prod()) > OBJECT_CELLS + 1)

    def best_matches(self, most: int) -> list[tuple[Path, np.ndarray]]:
        """The pictures with the clearest labels, each with that box."""
        found = [(own.scores.max(), one, own) for one, own in self.labels.items() if len(own.boxes)]
        best = sorted(found, key=lambda row: -row[0])[:most]
        return [(one.path, own.boxes[own.scores.argmax()]) for _, one, own in best]

    def fit(self, pictures: Sequence[Extracted]) -> None:
        """Learn from the examples and ``pictures``, and label those."""
        self._disputed = {one for one in pictures if self.scale.lacks(one.still, self.support)}
        lacking = dict.fromkeys(one.tokens[self.scale] for one in pictures if one in self._disputed)
        footage = [one.tokens[self.scale] for one in pictures]
        self._discriminant = fit_discriminant(self._examples, self._rejected, footage, lacking)
        self._found = {one: self._discriminant.find(one.tokens[self.scale]) for one in pictures}
        self._label(self._discriminant.cut)

    def is_promising(self, picture: Extracted) -> bool:
        """Whether a later fit, which knows more, may make something of a blob in it."""
        return bool(self._found[picture].scores.max(initial=0) >= _PROMISING * self._discriminant.cut)

    def forget(self, pictures: Collection[Extracted]) -> None:
        """Keep nothing of ``pictures``."""
        for one in pictures:
            del self._found[one], self.labels[one]
            self._disputed.discard(one)

    def refine(self, progress: Progress) -> None:
        """Label again after a close-up of each candidate, unless the object is seen in more detail already."""
        discriminant, pictures = self._discriminant, list(self._found)
        if not pictures or self.is_large:
            return
        found = refined(
            *(
                self._backbone,
                self.support.positives,
                [one.path for one in pictures],
                list(self._found.values()),
            ),
            _PROMISING * discriminant.cut,
            lambda done, total: progress(Step("Looking closer", done, total, self.support.name)),
        )
        self._found = dict(zip(pictures, found, strict=True))
        hopeful = [own.scores for one, own in self._found.items() if one not in self._disputed]
        self._label(cut_for(np.concatenate(hopeful)) if discriminant.is_confirmed else discriminant.cut)

    def tighten(self, regressor: BoxRegressor) -> None:
        """Correct the boxes of its labels."""
        for one, labels in self.labels.items():
            if len(labels.boxes):
                found = distinct(regressor.corrected(load_image(one.path), labels.boxes), labels.scores)
                found = found[areas(found.boxes) > 0]
                self.labels[one] = PseudoLabels(found.boxes, found.scores, labels.doubtful)

    def relabel(self, peaks: dict[Extracted, Detections], threshold: float) -> None:
        """Label again with what the discriminant and a student agree on, given its ``peaks`` and ``threshold``."""
        boxes, by_student, vectors = [], [], []
        for one, labels in self.labels.items():
            own = peaks[one][areas(peaks[one].boxes) > 0][:_MOST_PEAKS]
            # The teacher's own boxes stay in the running: they hold what the student has yet to learn.
            boxes.append(np.vstack([own.boxes, labels.boxes], dtype=np.float32))
            by_student.append(np.r_[own.scores / threshold, np.zeros(len(labels.boxes))])
            vectors += [BoxFeatures(one.tokens[self.scale], box).vector() for box in boxes[-1]]
        rescored = self._discriminant.rescore(np.array(vectors), np.concatenate(by_student))
        by_teacher = np.split(rescored, np.cumsum(list(map(len, boxes)))[:-1])
        self.labels = {
            one: from_both(*scored, disputed=one in self._disputed)
            for one, *scored in zip(self.labels, boxes, by_student, by_teacher, strict=True)
        }

    def _label(self, cut: float) -> None:
        self.labels = {
            one: from_teacher(found, cut, disputed=one in self._disputed)
            for one, found in self._found.items()
        }

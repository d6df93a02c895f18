"""The teacher at work: it looks through the footage and labels it, alone or together with a student."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from findspot.boxes import areas
from findspot.errors import FindspotError
from findspot.labels.dataset import Sample
from findspot.media.images import image_size, load_image
from findspot.progress import Progress, Step
from findspot.spotting.decoding import find_objects
from findspot.spotting.model import Model
from findspot.teaching.brief import Brief
from findspot.teaching.labelling import Labels, agreed, from_teacher, overruled
from findspot.teaching.looking import Eye, Seen
from findspot.teaching.matcher import View, fit_matcher

FEWEST_MATCHES = 5
PLENTY = 100
"""With this many labels the teacher looks no further, and a student knows enough to have a say."""

_MOST_LOOKS = 3
_PROMISING = 0.6
_FAINT_PEAK = 0.25
"""Of the student's threshold: its peaks from this height are put to the teacher, the strongest so many a picture."""

_MOST_PEAKS = 2000

_log = logging.getLogger(__name__)


class Teacher:
    """Labels for the object of ``brief`` in ``files``, under the class ``name``.

    Args:
        frames: How many shots to look at. None follows a budget, which a rare object may spend three times.
        stills: A folder for the pictures that are no file of their own.

    Raises:
        FindspotError: The matches are too few to teach from.
    """

    def __init__(
        self,
        eye: Eye,
        brief: Brief,
        files: Sequence[Path],
        name: str,
        *,
        frames: int | None,
        stills: Path,
        progress: Progress,
    ) -> None:
        self._brief, self._name, self._progress = brief, name, progress
        self._seen: list[Seen] = []
        self._labels: list[Labels] = []
        progress(Step("Looking", 0, None))
        shots, empty = eye.plan(files, brief)
        self._empty = [Sample(shot.file, image_size(shot.file), {name: Labels().boxes}) for shot in empty]
        views = list(zip(brief.marks, eye.views(brief.marks), strict=True))
        examples, rejected = (
            [view for mark, view in views if mark.is_object == kind] for kind in (True, False)
        )
        looked = 0
        for _ in range(1 if frames else _MOST_LOOKS):
            if not shots or self.matches >= PLENTY:
                break
            self._set_aside_the_empty()
            if not (fresh := eye.look(shots, frames, stills, progress)):
                break
            shots, looked = shots[shots.index(fresh[-1].shot) + 1 :], looked + len(fresh)
            self._seen += fresh
            self._disputed = {one.shot for one in self._seen if eye.lacks(one.shot, brief)}
            lacking = dict.fromkeys(one.tokens for one in self._seen if one.shot in self._disputed)
            self._matcher = fit_matcher(examples, rejected, [one.tokens for one in self._seen], lacking)
            self._labels = [
                from_teacher(
                    self._matcher.find(one.tokens), self._matcher.cut, disputed=one.tokens in lacking
                )
                for one in self._seen
            ]
        if not looked:
            raise FindspotError(f"none of the footage can be read, such as {files[0]}")
        if self.matches < FEWEST_MATCHES:
            remedy = (
                "index it and pass --index, to look where the object is"
                if shots
                else "add footage that shows it"
            )
            raise FindspotError(
                f"too few clear matches to teach from: {self.matches} in {looked} pictures, and it takes "
                f"{FEWEST_MATCHES}. Box more examples in the footage itself, or {remedy}"
            )
        _log.info("Found %d clear matches in %d pictures", self.matches, looked)

    @property
    def matches(self) -> int:
        """How many appearances the teacher is sure of."""
        return sum(len(labels.boxes) for labels in self._labels)

    def samples(self) -> tuple[Sample, ...]:
        """The labelled pictures, with people's own boxes and verdicts laid over them."""
        return (*map(self._sample, self._seen, self._labels), *self._empty)

    def confer(self, student: Model) -> None:
        """Relabel with what the teacher and ``student`` agree on."""
        threshold = student.info.classes[0].threshold
        boxes, by_student, vectors = [], [], []
        for number, (one, labels) in enumerate(zip(self._seen, self._labels, strict=True), 1):
            peaks = find_objects(student.run(load_image(one.path)), student.info, _FAINT_PEAK * threshold)
            kept = np.flatnonzero(areas(peaks.boxes) > 0)[:_MOST_PEAKS]
            # The teacher's own boxes stay in the running: they hold what the student has yet to learn.
            boxes.append(np.vstack([peaks.boxes[kept], labels.boxes], dtype=np.float32))
            by_student.append(np.r_[peaks.scores[kept] / threshold, np.zeros(len(labels.boxes))])
            vectors += [View(one.tokens, box).vector() for box in boxes[-1]]
            self._progress(Step("Relabelling", number, len(self._seen)))
        judged = self._matcher.judge(np.array(vectors), np.concatenate(by_student))
        by_teacher = np.split(judged, np.cumsum(list(map(len, boxes)))[:-1])
        self._labels = [
            agreed(*scored, disputed=one.shot in self._disputed)
            for one, *scored in zip(self._seen, boxes, by_student, by_teacher, strict=True)
        ]

    def _sample(self, one: Seen, labels: Labels) -> Sample:
        labels = overruled(labels, self._brief.verdicts.get(one.shot, ()))
        return Sample(one.path, one.tokens.size_wh, {self._name: labels.boxes}, ignore=labels.doubtful)

    def _set_aside_the_empty(self) -> None:
        """Let go of the tokens of pictures with nothing in them, so that looking on takes no more memory."""
        pairs = list(zip(self._seen, self._labels, strict=True))
        self._seen, self._labels = [], []
        for one, labels in pairs:
            # The next matcher will know more, and may make something of a faint blob.
            if self._matcher.find(one.tokens).scores.max(initial=0) >= _PROMISING * self._matcher.cut:
                self._seen.append(one)
                self._labels.append(labels)
            else:
                self._empty.append(self._sample(one, labels))

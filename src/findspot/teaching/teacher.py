"""The teacher: it looks through the footage and labels every class, alone or together with a student."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from findspot.backbones.backbone import Backbone
from findspot.errors import FindspotError
from findspot.labels.dataset import Sample
from findspot.media.images import image_size, load_image
from findspot.media.stills import spread
from findspot.progress import Progress, Step
from findspot.spotting.decoding import find_objects
from findspot.spotting.model import Model
from findspot.teaching.box_regression import BoxRegressor
from findspot.teaching.examples import SupportSet
from findspot.teaching.extraction import Extracted, extract, plan, scales_for
from findspot.teaching.labeller import Labeller
from findspot.teaching.presence import MOST_CHECKED, check_present
from findspot.teaching.pseudo_labels import one_class_each, with_suspects, with_verdicts
from findspot.training.settings import Settings

FEWEST_MATCHES = 5
ENOUGH_MATCHES = 100
"""With this many labels of each class the teacher looks no further, and a student knows enough to have a say."""

_MOST_PASSES = 3
_MOST_RIVALS = 24
_FAINT_PEAK = 0.25
"""Of the student's threshold: its peaks from this height are put to the teacher."""

_log = logging.getLogger(__name__)


class Teacher:
    """Labels in ``files`` for each class of ``supports``.

    Args:
        frames: How many stills to look at. None follows a budget, which a rare object may spend three times.
        folder: For the pictures that are no file of their own.

    Raises:
        FindspotError: A class is absent, or its matches are too few to teach from.
    """

    def __init__(
        self,
        backbone: Backbone,
        supports: Sequence[SupportSet],
        files: Sequence[Path],
        *,
        frames: int | None,
        folder: Path,
        progress: Progress,
    ) -> None:
        progress(Step("Looking", 0, None))
        scales = scales_for([support.side_px for support in supports], backbone.stride_px)
        classes = list(zip(supports, scales, strict=True))
        stills, empty = plan(files, classes)
        self._progress, self._pictures = progress, list[Extracted]()
        nothing = {support.name: np.zeros((0, 4), np.float32) for support in supports}
        self._finished = [Sample(still.file, image_size(still.file), nothing) for still in empty]
        self._labellers = []
        for support, scale in classes:
            rivals = [example for other in supports if other is not support for example in other.positives]
            self._labellers.append(Labeller(backbone, support, scale, spread(rivals)[:_MOST_RIVALS]))

        looked = 0
        for _ in range(1 if frames else _MOST_PASSES):
            if not stills or self.fewest_matches >= ENOUGH_MATCHES:
                break
            if not (fresh := extract(backbone, stills, scales, frames, folder, progress)):
                break
            stills, looked = stills[stills.index(fresh[-1].still) + 1 :], looked + len(fresh)
            self._pictures += fresh
            for labeller in self._labellers:
                with self._about(labeller):
                    labeller.fit(self._pictures)
            if stills and self.fewest_matches < ENOUGH_MATCHES:
                self._release_empty_pictures()
        if not looked:
            raise FindspotError(f"none of the footage can be read, such as {files[0]}")
        for labeller in self._labellers:
            with self._about(labeller):
                labeller.refine(progress)
                _check_enough(labeller, looked, more_to_see=bool(stills))
                # The verifier is calibrated on objects that have some detail.
                if labeller.is_large and {still.file for still in labeller.support.present}.isdisjoint(files):
                    check_present(labeller.support.positives, labeller.best_matches(MOST_CHECKED))
            _log.info(
                "Found %d clear matches of %s in %d pictures", labeller.matches, labeller.support.name, looked
            )

    @property
    def fewest_matches(self) -> int:
        """How many appearances of its rarest class the teacher is sure of."""
        return min(labeller.matches for labeller in self._labellers)

    def samples(self) -> tuple[Sample, ...]:
        """The labelled pictures, with people's own boxes and verdicts laid over them."""
        return (*filter(None, map(self._sample, self._pictures)), *self._finished)

    def tighten(self, steps: int, settings: Settings) -> None:
        """Draw the boxes of small objects as their examples are, by a regressor that is trained for ``steps``."""

        def report(done: int) -> None:
            self._progress(Step("Fitting boxes", done, steps))

        for labeller in self._labellers:
            if not labeller.is_large:
                labeller.tighten(BoxRegressor(labeller.support.positives, steps, settings, report))

    def relabel(self, student: Model) -> None:
        """Relabel with what the teacher and ``student`` agree on."""
        thresholds = {entry.name: entry.threshold for entry in student.info.classes}
        floor, peaks = _FAINT_PEAK * min(thresholds.values()), {}
        for number, one in enumerate(self._pictures, 1):
            peaks[one] = find_objects(student.run(load_image(one.path)), student.info, floor)
            self._progress(Step("Relabelling", number, len(self._pictures)))
        for labeller in self._labellers:
            name = labeller.support.name
            least = _FAINT_PEAK * thresholds[name]
            own = {one: its[(its.classes == name) & (its.scores >= least)] for one, its in peaks.items()}
            labeller.relabel(own, thresholds[name])

    @contextmanager
    def _about(self, labeller: Labeller) -> Iterator[None]:
        try:
            yield
        except FindspotError as error:
            if len(self._labellers) == 1:
                raise
            raise FindspotError(f"{labeller.support.name}: {error}") from None

    def _sample(self, one: Extracted) -> Sample | None:
        """None for a picture that would be all background, though an index suspects a class of being in it."""
        supports = [labeller.support for labeller in self._labellers]
        verdicts = [support.verdicts.get(one.still, []) for support in supports]
        suspects = [support.suspected.get(one.still, []) for support in supports]
        labels = one_class_each([labeller.labels[one] for labeller in self._labellers])
        labels = with_verdicts(list(map(with_suspects, labels, suspects)), verdicts)
        if any(support.may_be_in(one.still) for support in supports) and not any(
            len(own.boxes) for own in labels
        ):
            return None
        boxes = {support.name: own.boxes for support, own in zip(supports, labels, strict=True)}
        return Sample(one.path, one.size_wh, boxes, ignore=np.vstack([own.doubtful for own in labels]))

    def _release_empty_pictures(self) -> None:
        """Let go of the tokens of pictures with nothing in them, so that looking on takes no more memory."""
        empty = {one for one in self._pictures if not any(its.is_promising(one) for its in self._labellers)}
        self._finished += filter(None, (self._sample(one) for one in self._pictures if one in empty))
        self._pictures = [one for one in self._pictures if one not in empty]
        for labeller in self._labellers:
            labeller.forget(empty)


def _check_enough(labeller: Labeller, looked: int, *, more_to_see: bool) -> None:
    if labeller.matches >= FEWEST_MATCHES:
        return
    is_unguided = more_to_see and not labeller.support.absent
    remedy = "teach with an index, which says where to look" if is_unguided else "add footage that shows it"
    raise FindspotError(
        f"too few clear matches to teach from: {labeller.matches} in {looked} pictures, and it takes "
        f"{FEWEST_MATCHES}. Box more examples in the footage itself, or {remedy}"
    )

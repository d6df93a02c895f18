"""From a few boxes, or a discovered object, and unlabelled footage to a model file."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from findspot.backbones.backbone import Backbone
from findspot.backbones.spec import BackboneSpec, best_precision
from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.labels.dataset import Dataset, Sample
from findspot.labels.splits import with_validation
from findspot.media.folders import files_of
from findspot.progress import Progress, silent
from findspot.search.index import Index
from findspot.search.store.presence import is_present
from findspot.spotting.metadata import with_classes
from findspot.spotting.model import Model
from findspot.teaching.box_regression import MOST_STEPS
from findspot.teaching.examples import ExampleBox, Examples, ObjectIds, support_sets
from findspot.teaching.outputs import claimed_lesson
from findspot.teaching.teacher import ENOUGH_MATCHES, Teacher
from findspot.training.settings import Settings
from findspot.training.train import Trained, train

STEPS = 1500
"""The default length of training, after a draft of a third as long."""

_THRESHOLD_SHARE = 0.85
"""Model-made labels hold the clear appearances only, so the threshold that suits them is too high for the rest."""

LEAST_AGREEMENT = 0.2
"""A draft that agrees less with held-out labels has no say, and a fully trained model is not written.

The bar is low because on hard footage those labels miss many objects, and finding one counts against the model.
"""

_DRAFT_SHARE, _REGRESSOR_SHARE = 3, 10
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Taught:
    """A finished lesson.

    Attributes:
        path: The model.
        labels: Its COCO file, which ``train`` reads.
        classes: Its classes.
        samples: The labelled pictures; their ``ignore`` regions are the doubtful ones.
        examples: By class, the examples and counter-examples that the teacher started from.
        agreement: The model's F1 on pictures held out of training, as a mean over the classes. Their labels
            are model-made too, so this shows how well the lesson was learnt, and not that it was the right one.
    """

    path: Path
    labels: Path
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    examples: Mapping[str, tuple[ExampleBox, ...]]
    agreement: float

    @property
    def name(self) -> str:
        """The class, or the classes joined by commas."""
        return ", ".join(self.classes)

    @property
    def objects(self) -> int:
        """How many appearances were labelled."""
        return sum(len(boxes) for sample in self.samples for boxes in sample.boxes.values())


def teach(
    footage: PathLike | Sequence[PathLike] | None,
    output: PathLike,
    *,
    examples: Examples = (),
    index: Index | None = None,
    object_id: ObjectIds | None = None,
    text: str | None = None,
    name: str | None = None,
    frames: int | None = None,
    exclude: Sequence[str] = (),
    progress: Progress = silent,
    **settings: Any,
) -> Taught:
    """Find an object throughout unlabelled footage with the backbone, and train a fast model on the result.

    Beside ``m.onnx`` go ``m.labels.json`` and, for video, the labelled frames in ``m.frames``.

    Args:
        footage: Photos, videos and folders of them. None takes all that ``index`` holds.
        examples: A list of ``Example`` boxes around the object, or a dict of such lists by class. Other
            appearances in the same pictures need no box.
        index: Says where to look and which backbone to use, and adds the hits that people accepted or rejected.
        object_id: The id or name of an object of ``index``, or a list of them, instead of ``examples``.
        text: Words whose sure hits in ``index`` are the examples.
        name: A single class's name. By default the object's name, its words, or "object".
        frames: How many pictures the backbone looks at. By default, about a minute's worth on two cores.
        exclude: Glob patterns of files and folders to leave out of the footage.
        settings: Any field of the trainer's ``Settings``.

    Raises:
        FindspotError: The object is absent, its matches are too few or inconsistent, or the labels of an
            earlier lesson have been corrected. Nothing is written.

    >>> teach("match.mp4", "players.onnx", examples=[Example("still.jpg", (412, 230, 436, 284))]).agreement
    """
    chosen, path = Settings(**settings), Path(output)
    if frames is not None and frames < 1:
        raise FindspotError(f"frames must be above zero, not {frames}")
    settings["steps"] = steps = chosen.steps or min(chosen.recipe.steps, STEPS)
    settings.setdefault("relations", False)  # It would learn where the teacher is blind.

    with claimed_lesson(path) as outputs, tempfile.TemporaryDirectory() as folder:
        files = _files(footage, index, exclude)
        supports = support_sets(examples, index, object_id, text, name)
        classes, scratch = tuple(support.name for support in supports), Path(folder)
        backbone = Backbone(
            BackboneSpec(precision=best_precision()) if index is None else index.settings, threads=1
        )

        def fit(stage: str, samples: tuple[Sample, ...], **changes: Any) -> Trained:
            return train(
                replace(with_validation(Dataset(path, classes, train=samples)), notes=()),
                scratch / f"{stage}.onnx",
                progress=lambda step: progress(replace(step, stage=stage)),
                **settings | changes,
            )

        teacher = Teacher(backbone, supports, files, frames=frames, folder=scratch, progress=progress)
        teacher.tighten(min(steps // _REGRESSOR_SHARE + 1, MOST_STEPS), chosen)
        head_start: dict[str, Any] = {}
        if teacher.fewest_matches >= ENOUGH_MATCHES:
            draft = fit("Drafting", teacher.samples(), steps=max(steps // _DRAFT_SHARE, 1), epochs=2)
            head_start = {"init": draft.path, "learning_rate": chosen.recipe.learning_rate}
            if _agreement(draft) >= LEAST_AGREEMENT:
                teacher.relabel(Model(draft.path))
        samples = teacher.samples()
        del teacher  # Its tokens are the larger part of the memory in use.
        trained = fit("Training", samples, **head_start)
        _check_learnt(_agreement(trained), cut_short=chosen.steps is not None)

        model = with_classes(
            trained.path.read_bytes(),
            lambda entry: replace(entry, threshold=round(_THRESHOLD_SHARE * entry.threshold, 4)),
        )
        samples = outputs.write(model, samples, classes, scratch)
    shown = {support.name: support.examples for support in supports}
    return Taught(path, outputs.labels, classes, samples, shown, _agreement(trained))


def _agreement(trained: Trained) -> float:
    return fmean([score.f1 for score in trained.scores if score.truths] or [0])


def _files(
    footage: PathLike | Sequence[PathLike] | None, index: Index | None, exclude: Sequence[str]
) -> list[Path]:
    if footage is None and index is not None:
        footage = [root for root in index.roots if is_present(root)] or index.roots
    if not footage:
        raise FindspotError("teaching needs footage: photos, videos, or an index of them")
    sources = [footage] if isinstance(footage, str | os.PathLike) else footage
    return list(
        dict.fromkeys(file.resolve() for source in sources for file in files_of(source, exclude=exclude))
    )


def _check_learnt(agreement: float, *, cut_short: bool) -> None:
    if agreement >= LEAST_AGREEMENT:
        return
    fault = f"the network finds the matches in held-out pictures with an F1 of only {agreement:.2f}"
    if not cut_short:
        raise FindspotError(
            f"{fault}: they are too few or too unlike each other. Add footage, or tighter examples"
        )
    _log.warning("%s: train for more steps", fault)

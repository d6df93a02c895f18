"""Scoring a model file on a labelled dataset."""

from __future__ import annotations

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

from findspot.errors import FindspotError, UnreadableFileError
from findspot.evaluation.detection import LOWEST_SCORE, ClassScores
from findspot.files import PathLike
from findspot.labels.dataset import Dataset
from findspot.labels.marks import folded
from findspot.labels.mosaics import as_frames
from findspot.labels.read import ClassChoice, Source, as_datasets
from findspot.progress import Progress, Step, silent
from findspot.spotting.metadata import ModelInfo
from findspot.spotting.scoring import Tally
from findspot.spotting.spotter import Spotter, log_skipped

SPLITS = ("test", "val", "train")
_log = logging.getLogger(__name__)


def score_model(
    model: PathLike,
    data: PathLike,
    *,
    classes: ClassChoice | None = None,
    split: str | None = None,
    scale: float | None = None,
    progress: Progress = silent,
) -> list[ClassScores]:
    """Score each class of ``model`` that ``data`` labels, as ``Spotter`` finds it, at the model's own thresholds.

    Args:
        classes: The labels that make up each class. By default, those it was trained on.
        split: "test", "val" or "train". By default the first of them that the dataset has.
        scale: As for ``Spotter``, which by default chooses one for each picture.

    >>> score_model("players", "my-match")[0].f1
    """
    if split not in (None, *SPLITS):
        raise FindspotError(f"the split is one of {', '.join(SPLITS)}, not {split}")
    spotter = Spotter(model, threshold=LOWEST_SCORE, scale=scale)
    dataset = _as_model_sees_it(data, spotter.models[0], classes)
    split = split or next(name for name in SPLITS if getattr(dataset, name))
    if not getattr(dataset, split):
        raise FindspotError(f"{data} has no {split} split")
    for note in (*dataset.notes, f"scoring the {split} split, {len(getattr(dataset, split))} pictures"):
        _log.info("%s: %s", data, note)
    tally = Tally(spotter.models[0])
    with tempfile.TemporaryDirectory() as scratch:
        alone = replace(dataset, train=(), val=(), test=getattr(dataset, split))
        samples = as_frames(alone, Path(scratch)).test
        for done, sample in enumerate(samples, 1):
            try:
                result = spotter.spot(sample.path)
            except UnreadableFileError as error:
                log_skipped(error)
            else:
                assert result.objects is not None
                tally.add(result.objects, result.heatmaps[0], result.models[0], sample, dataset.classes)
            progress(Step("Scoring", done, len(samples)))
    if not (scores := tally.scores()):
        raise FindspotError(f"none of the pictures in {data} can be read")
    return scores


def _as_model_sees_it(data: PathLike, info: ModelInfo, classes: ClassChoice | None) -> Dataset:
    names, source = [entry.name for entry in info.classes], Source.read(data)
    if classes is None:
        labels = source.used_names
        wanted = {entry.name: {*map(folded, entry.labels), folded(entry.name)} for entry in info.classes}
        classes = {
            name: own for name in names if (own := [it for it in labels if folded(it) in wanted[name]])
        }
        if labels and not classes:
            raise FindspotError(
                f"the model finds {', '.join(names)}, and {data} labels {', '.join(labels)}: "
                f"pair them with --class {names[0]}=LABEL,LABEL"
            )
    spelling = {folded(name): name for name in names} | {name: name for name in names}
    classes = {spelling.get(name, spelling.get(folded(name), name)): own for name, own in classes.items()}
    if unknown := [name for name in classes if name not in names]:
        raise FindspotError(f"the model has no class {unknown[0]!r}, only {', '.join(names)}")
    areas = [entry.name for entry in info.classes if entry.is_area and entry.name in classes]
    (dataset,) = as_datasets([source], classes=classes, areas=areas)
    if pointed := sorted(dataset.areas.difference(areas)):
        raise FindspotError(
            f"{data} marks {pointed[0]!r} with head points, which score areas only; objects need boxes"
        )
    return dataset

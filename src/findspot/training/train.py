"""From labelled pictures to a model file."""

from __future__ import annotations

import hashlib
import logging
import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from findspot.errors import FindspotError
from findspot.evaluation.detection import ClassScores
from findspot.files import MODEL, Kind, PathLike, claimed, write_whole
from findspot.labels.dataset import Dataset
from findspot.labels.mosaics import as_frames
from findspot.labels.read import ClassChoice, read_datasets
from findspot.labels.splits import with_validation
from findspot.progress import Progress, silent
from findspot.provenance import ordinary
from findspot.spotting.metadata import FORMAT_VERSION
from findspot.training.checkpoints import Epoch, RunState, load_checkpoint
from findspot.training.data.frames import entries, load_some
from findspot.training.epochs import run_epochs
from findspot.training.export.model_file import to_onnx
from findspot.training.finishing import choose_precision, choose_relations, choose_thresholds
from findspot.training.settings import Settings
from findspot.training.starting import inherited_settings, starting_point
from findspot.training.trainer import Trainer, seeded

_CHECKPOINT = Kind("a checkpoint", rb'.{8}\{"')

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """A finished run: the model file, its validation scores at its own thresholds, and the curves."""

    path: Path
    scores: tuple[ClassScores, ...]
    history: tuple[Epoch, ...]
    stride_px: int
    int8: bool
    device: str


def train(
    data: PathLike | Dataset | Sequence[PathLike] | Sequence[Dataset],
    output: PathLike,
    *,
    classes: ClassChoice | None = None,
    areas: Collection[str] = (),
    init: PathLike | None = None,
    resume: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Trained:
    """Train a detector. An existing ``output`` is replaced only by a finished one.

    Args:
        data: One or more datasets: folders or description files of any supported format.
        classes: The classes to keep, each with the labels merged into it. By default, every label.
        areas: The classes that are areas (a crowd) rather than countable objects.
        init: A model to fine-tune, by file or bundled name.
        resume: Continue an interrupted run from its last epoch, if it got that far.
        settings: Any field of ``Settings``.

    >>> train("players", "m.onnx", classes={"person": ["goalkeeper", "player", "referee"]}).scores[0].f1
    """
    chosen, path = inherited_settings(settings, init), Path(output)
    with claimed(path, MODEL), claimed(ordinary(path.with_suffix(".checkpoint")), _CHECKPOINT) as checkpoint:
        datasets = list(map(with_validation, _datasets(data, classes, areas)))
        for dataset in datasets:
            for note in dataset.notes:
                _log.warning("%s: %s", dataset.source, note)
        identity = _identity(datasets, chosen, init)
        with tempfile.TemporaryDirectory() as scratch, seeded(chosen.seed):
            datasets = [
                as_frames(replace(dataset, test=()), Path(scratch, str(number)))
                for number, dataset in enumerate(datasets)
            ]
            trainer = Trainer(*starting_point(datasets, chosen, init))
            resuming = resume and checkpoint.exists()
            state = load_checkpoint(checkpoint, trainer, identity) if resuming else RunState(identity)
            if resume:
                _log.info("Resuming with %d epochs done", len(state.history))
            network, pictures = trainer.network, entries(datasets, "train")
            validation = load_some(entries(datasets, "val"), network.design, network.reduction)
            if len(validation) < (held := sum(len(dataset.val) for dataset in datasets)):
                _log.warning("Validating on %d of %d pictures; `eval` scores them all", len(validation), held)
            ranges = run_epochs(
                trainer, state, pictures, validation, checkpoint, progress, fine_tuning=bool(init)
            )
            scores, ranges = choose_precision(network, ranges, validation)
            if chosen.relations:
                network, scores = choose_relations(network, ranges, scores, pictures, validation, progress)
            scores = choose_thresholds(network, ranges, scores, pictures)
        merged = {
            name: (own,) if isinstance(own, str) else tuple(own) for name, own in (classes or {}).items()
        }
        tuned = tuple(
            replace(entry, threshold=round(score.threshold, 4), labels=merged.get(entry.name, ()))
            for entry, score in zip(network.design.classes, scores, strict=True)
        )
        network.design = replace(network.design, classes=tuned)
        write_whole(path, to_onnx(network, ranges, trainable=True))
        checkpoint.unlink()
    stride_px = network.info().stride_px
    return Trained(path, tuple(scores), tuple(state.history), stride_px, bool(ranges), trainer.device.type)


def _datasets(data: Any, classes: ClassChoice | None, areas: Collection[str]) -> list[Dataset]:
    sources: list[Any] = [data] if isinstance(data, str | os.PathLike | Dataset) else list(data)
    is_read = [isinstance(source, Dataset) for source in sources]
    if not any(is_read):
        return read_datasets(sources, classes=classes, areas=areas)
    if not all(is_read) or classes or areas:
        raise FindspotError(
            "a Dataset is trained as it was read: give read_datasets all paths, classes and areas"
        )
    return sources


def _identity(datasets: Sequence[Dataset], settings: Settings, init: PathLike | None) -> str:
    digest = hashlib.sha256(
        repr((FORMAT_VERSION, replace(settings, device=None), init and Path(init).name)).encode()
    )
    for sample, labelled in (*entries(datasets, "train"), *entries(datasets, "val")):
        digest.update(
            repr((sample.path.name, sample.size_wh, sample.patch_of, labelled, sorted(sample.boxes))).encode()
        )
        outlines = [outline for own in sample.polygons.values() for outline in own]
        for marks in (*sample.boxes.values(), *sample.points.values(), *outlines, sample.ignore):
            digest.update(marks.tobytes())
    return digest.hexdigest()

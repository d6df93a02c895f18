"""MEB on the default detector: ``findspot.train`` on a few frames, scored on whole test frames."""

from __future__ import annotations

import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.meb.scores import Trial
from benchmarks.meb.sets import read_set
from benchmarks.meb.studies import Curve, Lab
from findspot import Spotter
from findspot.evaluation.detection import LOWEST_SCORE
from findspot.spotting.scoring import Tally
from findspot.training.networks.two_stage import TwoStageNetwork
from findspot.training.train import train

_EPOCHS = 2


def frame_curve(lab: Lab, task: str, workers: int) -> Curve:
    """Test AP against the number of boxes trained on. Lambda is chosen on validation, over all seeds."""
    sizes, lambdas = lab.scale.frames[task], lab.scale.frame_lambdas
    usual = TwoStageNetwork.recipe
    base = Trial(
        task, 0, lab.scale.frame_steps, 1.0, usual.batch, usual.optimizer, usual.learning_rate, usual.loss
    )
    plain = [replace(base, labels=frames) for frames in sizes]
    choices = [[replace(trial, regularizer="meb", penalty=value) for value in lambdas] for trial in plain]
    missing = lab.scores.missing(
        run for row in (plain, *choices) for trial in row for run in lab.seeded(trial)
    )
    missing.sort(key=lambda trial: trial.seed)
    for trial, result in zip(missing, _measured(lab.data, missing, workers), strict=True):
        lab.scores.add({trial: result})
    best = [max(row, key=lambda trial: lab.of(trial, "val").mean()) for row in choices]
    return [
        (lab.of(meb, "boxes").mean(), meb.penalty, lab.of(trial), lab.of(meb))
        for trial, meb in zip(plain, best, strict=True)
    ]


def _measured(data: Path, trials: Sequence[Trial], workers: int) -> Iterator[dict[str, float]]:
    if workers == 1:
        yield from map(partial(_measure, data), trials)
        return
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, _take_a_core, (context.Value("i", 0),)) as pool:
        yield from pool.map(partial(_measure, data), trials)


def _take_a_core(taken) -> None:
    """The trainer and ONNX Runtime use every core that they are allowed, so each worker is allowed one."""
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        with taken.get_lock():
            taken.value += 1
            os.sched_setaffinity(0, [cores[-taken.value % len(cores)]])


def _measure(data: Path, trial: Trial) -> dict[str, float]:
    dataset = read_set(data, trial.task)
    order = np.random.default_rng(trial.seed).permutation(len(dataset.train))
    chosen = sorted((dataset.train[at] for at in order), key=lambda sample: not sample.boxes)[: trial.labels]
    settings = trial.settings(epochs=_EPOCHS, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        trained = train(replace(dataset, train=tuple(chosen)), Path(folder, "model.onnx"), **vars(settings))
        spotter = Spotter(trained.path, threshold=LOWEST_SCORE, scale=1)
    tally = Tally(spotter.models[0])
    for sample in dataset.test:
        result = spotter.spot(sample.path)
        tally.add(result.objects, result.heatmap, result.models[0], sample, dataset.classes)
    boxes = sum(len(own) for sample in chosen for own in sample.boxes.values())
    return {"val": trained.scores[0].ap, "test": tally.scores()[0].ap, "boxes": boxes}

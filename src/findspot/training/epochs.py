"""A run's epochs: each loads frames, mines them, trains, validates and writes a checkpoint."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from statistics import fmean

from findspot.progress import Progress, Step
from findspot.training.checkpoints import Epoch, RunState, save_checkpoint
from findspot.training.data.frames import Entry, LabelledFrame, Mined, load_frames, portions
from findspot.training.export.graph import Ranges
from findspot.training.finishing import runnable
from findspot.training.networks.base import Stage
from findspot.training.trainer import Trainer
from findspot.training.validation import mine, validate, within

_STEPS_PER_PORTION = 1000
_TIMED_STEPS = range(10, 40)
_OVERHEAD = 1.25
"""Loading, mining, validation and the relation stage take about this factor on top of the steps."""

_log = logging.getLogger(__name__)


def run_epochs(
    trainer: Trainer,
    state: RunState,
    pictures: Sequence[Entry],
    validation: Sequence[LabelledFrame],
    checkpoint: Path,
    progress: Progress,
    *,
    fine_tuning: bool,
) -> Ranges | None:
    """Run the epochs that are left, and return the int8 ranges of the final network.

    A new network's mistakes say nothing, so its first epoch is not mined, unless it is ``fine_tuning``.
    """
    network, total = trainer.network, trainer.recipe.steps
    parts = len(portions(pictures, network.reduction))
    # Frames that do not fit in memory together come round up to three times, so that none is seen only early.
    rounds = min(max(total // _STEPS_PER_PORTION // parts, 1), 3)
    epochs = min(max(trainer.settings.epochs, parts * rounds), total)
    report = _Reporter(state, total, progress)
    frames: list[LabelledFrame] = []
    plain: list[Stage] = []
    ranges: Ranges | None = None
    for epoch in range(min(len(state.history), epochs - 1), epochs):
        steps = range(total * epoch // epochs, total * (epoch + 1) // epochs)
        report(steps.start)
        if not frames or parts > 1:
            # The last portion goes before the next one comes.
            frames, plain, stages, ranges = [], [], [], None
            numbers = portions(pictures, network.reduction, seed=epoch // parts)[epoch % parts]
            frames = load_frames(pictures, numbers, network.design, network.reduction)
            plain = stages = network.stages(frames, Mined(), trainer.settings)
        if epoch < len(state.history):  # The run was stopped between its last epoch and the model file.
            break
        if epoch or fine_tuning:
            proposer = runnable(network.proposer(), ranges or trainer.ranges(plain))
            mined = mine(proposer, within(frames, network.pixels_per_check, seed=epoch))
            stages = network.stages(frames, mined, trainer.settings)
        loss = trainer.run(steps, stages, report)
        some = within(validation, network.pixels_per_check / 10, seed=0)
        ranges = trainer.ranges(plain)
        scores = validate(runnable(network, ranges), some)
        record = Epoch(steps.stop, loss, {s.name: s.ap for s in scores}, {s.name: s.f1 for s in scores})
        state.history.append(record)
        if network.keeps_best and record is max(reversed(state.history), key=lambda e: sum(e.ap.values())):
            state.best = deepcopy(network.state_dict())
        save_checkpoint(checkpoint, trainer, state)
    report(total)
    if state.best:
        network.load_state_dict(state.best)
    return ranges or trainer.ranges(plain)


class _Reporter:
    """Tells ``progress`` of each step, and logs how long the run will take once a few have been timed."""

    def __init__(self, state: RunState, total: int, progress: Progress) -> None:
        self._history, self._total, self._progress = state.history, total, progress
        self._calls, self._started_s = 0, 0.0

    def __call__(self, step: int) -> None:
        self._calls += 1
        if self._calls == _TIMED_STEPS.start:
            self._started_s = time.perf_counter()
        elif self._calls == _TIMED_STEPS.stop:
            step_s = (time.perf_counter() - self._started_s) / len(_TIMED_STEPS)
            minutes = max(round(_OVERHEAD * step_s * (self._total - step) / 60), 1)
            _log.info("Training for %s steps, estimated time %d min", f"{self._total:,}", minutes)
        note = f"validation F1 {fmean(self._history[-1].f1.values()):.3f}" if self._history else ""
        self._progress(Step("Training", step, self._total, note))

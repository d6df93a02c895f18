"""A training run's curves, as a picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from findspot.files import PathLike, replacing

if TYPE_CHECKING:
    from findspot.training.checkpoints import Epoch


def write_curves(path: PathLike, history: Sequence[Epoch]) -> None:
    """Plot the training loss, and each class's validation AP and F1, against the step."""
    figure = Figure((11, 3.4), layout="constrained")
    loss, ap, f1 = figure.subplots(1, 3, sharex=True)
    steps = [epoch.step for epoch in history]
    loss.plot(steps, [epoch.loss for epoch in history], "o-", color="0.25")
    names = list(history[-1].ap)
    for name in names:
        ap.plot(steps, [epoch.ap[name] for epoch in history], "o-")
        f1.plot(steps, [epoch.f1[name] for epoch in history], "o-")
    for label in f1.legend(f1.lines, [f" {name}" for name in names], frameon=False).get_texts():
        label.set_parse_math(False)
    for axes, title in ((loss, "Training loss"), (ap, "Validation AP"), (f1, "Validation F1")):
        axes.set(title=title, xlabel="step")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)

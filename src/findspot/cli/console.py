"""What commands print: results on standard output, everything else on standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from findspot.progress import Progress, Step


def say(message: str) -> None:
    """A message for the person at the terminal."""
    print(message, file=sys.stderr, flush=True)


def emit(record: dict[str, Any]) -> None:
    """One line of JSON Lines."""
    print(json.dumps(record, allow_nan=False), flush=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A ``Progress`` that draws one bar per stage. Nothing is imported or drawn before the first step."""
    tasks: dict[str, Any] = {}
    with ExitStack() as stack:
        bars = cache(lambda: stack.enter_context(_display()))

        def update(step: Step) -> None:
            if step.stage not in tasks:
                tasks[step.stage] = bars().add_task(step.stage, total=step.total, note="")
            bars().update(tasks[step.stage], completed=step.done, total=step.total, note=step.note)

        yield update


def _display() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
    )

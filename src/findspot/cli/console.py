"""What commands print: results on standard output, everything else on standard error."""

from __future__ import annotations

import io
import json
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from findspot.errors import redacted
from findspot.progress import Progress, Step


def escape_what_cannot_be_encoded() -> None:
    """Redirected output on Windows has a legacy encoding, in which most names cannot be written."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def say(message: str) -> None:
    """A message for the person at the terminal. Addresses in it lose their secrets."""
    print(redacted(message), file=sys.stderr, flush=True)


def printable(name: object) -> str:
    """A name whose control characters cannot reach the terminal."""
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else "?" for c in str(name))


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
                tasks[step.stage] = bars().add_task(redacted(step.stage), total=step.total, note="")
            bars().update(tasks[step.stage], completed=step.done, total=step.total, note=redacted(step.note))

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

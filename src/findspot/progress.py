"""How long jobs tell their caller where they are. The library itself prints nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """``done`` of ``total`` units of ``stage`` are finished; ``total`` is None while unknown."""

    stage: str
    done: int
    total: int | None
    note: str = ""


Progress = Callable[[Step], None]
"""Called from the job's thread. An exception raised in it stops the job."""


def silent(step: Step) -> None:
    """The default ``Progress``."""

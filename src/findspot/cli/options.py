"""The options that commands share, and reading their values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from findspot.cli.console import printable
from findspot.errors import FindspotError
from findspot.training.settings import Settings


def tuning(text: str, metavar: str | None = None) -> Any:
    """An option that the help lists apart, since few runs need it."""
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Tuning")


IndexPath = Annotated[Path, typer.Option("--index", help="The index's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Write JSON Lines to standard output.")]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="PATTERN", help="Files or folders to leave out. May be repeated.")
]
ModelName = Annotated[str, typer.Argument(help="An ONNX file, or a bundled model such as players.")]
ModelOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="MODEL.onnx", help="The model to write.")
]

Threshold = Annotated[float | None, typer.Option(help="The lowest score kept, instead of the model's.")]
Scale = Annotated[
    float | None, typer.Option(metavar="F", help="Resize by this factor, instead of choosing one.")
]
Threads = Annotated[int | None, typer.Option(help="Cores to use, instead of all.")]
PoseOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PART=VALUE,...",
        help="Complete or correct the recorded pose: latitude, longitude, height_m, yaw_deg, pitch_deg, "
        "roll_deg, fov_deg.",
    ),
]

PresetName = Annotated[str, tuning("`accurate` trades speed for ImageNet features.", "default|accurate")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same model.")]
Device = Annotated[str | None, typer.Option(help="A torch device; CUDA when present.")]
Steps = Annotated[int | None, tuning("Optimiser steps.")]
ColourJitter = Annotated[float, tuning("How far hues vary in training, 0 to 1.")]


def settings_given(context: typer.Context) -> dict[str, Any]:
    """The values of those options of a command that are named like fields of the trainer's ``Settings``."""
    return {name: context.params[name] for name in context.params.keys() & vars(Settings())}


def parse_numbers(text: str, count: int, complaint: str, kind: type = float, separator: str = ",") -> Any:
    """A tuple of exactly ``count`` numbers, or else the ``complaint`` as an error."""
    with suppress(ValueError):
        if len(values := tuple(map(kind, text.split(separator)))) == count:
            return values
    raise FindspotError(complaint)


def parse_pose(texts: list[str] | None) -> dict[str, float]:
    """``name=value,...`` as parts of a pose."""
    whole = ",".join(texts or ())
    try:
        pairs = (part.split("=") for part in whole.split(",") if whole)
        return {name.strip(): float(value) for name, value in pairs}
    except ValueError:
        raise FindspotError(f"--pose is like pitch_deg=-90,fov_deg=75.5, not {whole}") from None


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns on standard output."""
    lines = [list(map(printable, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())

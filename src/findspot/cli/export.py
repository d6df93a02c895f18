"""``findspot export``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import findspot
from findspot.cli.console import say
from findspot.cli.options import ModelName, ModelOutput, parse_numbers


def command(
    model: ModelName,
    output: ModelOutput,
    int8: Annotated[
        list[Path] | None,
        typer.Option("--int8", metavar="FRAMES", help="Calibrate int8 on this photo, folder or video."),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Fix the input's shape, for TensorRT.")
    ] = None,
) -> None:
    """Write a model for deployment: float, int8 checked against float, or with a fixed shape."""
    complaint = f"{size!r} is not a size: give width x height, as in 1920x1080"
    size_wh = parse_numbers(size.lower(), 2, complaint, int, "x") if size else None
    exported = findspot.export(model, output, int8=int8 or (), size_wh=size_wh)
    if exported.agreement is not None:
        say(f"int8 agrees with float on {exported.agreement:.1%} of {exported.findings:,} findings")
    say(f"Wrote {exported.path}")

"""``findspot export``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import findspot
from findspot.cli.console import say
from findspot.errors import FindspotError


def command(
    model: Annotated[str, typer.Argument(help="A model file, or the name of a bundled model.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL.onnx", help="The file to write.")],
    int8: Annotated[
        list[Path] | None,
        typer.Option("--int8", metavar="FRAMES", help="Calibrate int8 on this photo, folder or video."),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Fix the input's shape, for TensorRT.")
    ] = None,
) -> None:
    """Write a model for deployment: float, int8 checked against float, or with a fixed shape."""
    exported = findspot.export(model, output, int8=int8 or (), size_wh=_parse_size(size) if size else None)
    if exported.agreement is not None:
        say(f"int8 agrees with float on {exported.agreement:.1%} of {exported.findings:,} findings")
    say(f"Wrote {exported.path}")


def _parse_size(text: str) -> tuple[int, int]:
    try:
        width, height = map(int, text.lower().split("x"))
    except ValueError:
        raise FindspotError(f"{text!r} is not a size: give width x height, as in 1920x1080") from None
    return width, height

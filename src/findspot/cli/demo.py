"""``findspot demo``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from findspot.cli.console import progress_bars, say
from findspot.errors import needs_extra


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where to put everything.")
    ] = Path("findspot-demo"),
) -> None:
    """Train, spot, index and search on synthetic scenes, and write one page of the pictures."""
    with needs_extra("demo"):
        import skimage  # noqa: F401

        from findspot.demo.tour import run_demo
    with progress_bars() as progress:
        page = run_demo(output, progress=progress)
    say(f"Open {page.resolve().as_uri()}")

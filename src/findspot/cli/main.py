"""The entry point: finds the command, and turns errors into one line and an exit status."""

from __future__ import annotations

import logging
import os
import sys
from importlib import import_module

import typer

from findspot.cli.console import say
from findspot.errors import FindspotError

COMMANDS = ("demo", "train", "spot", "index", "search", "discover", "teach", "eval", "export", "serve")
"""Each is the function ``command`` in the module of its name."""


class _StandardError(logging.Handler):
    """Looks standard error up for each message, so that messages land above a live progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """The application with the named commands."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def findspot() -> None:
        """Find things in imagery: real-time heatmaps, discovery without labels, search by example."""

    for name in names:
        app.command(name)(import_module(f"findspot.cli.{name}").command)
    return app


def main() -> None:
    """Run the command line."""
    logger = logging.getLogger("findspot")
    logger.addHandler(_StandardError())
    logger.setLevel(logging.INFO)
    # Only the command that was asked for is imported: start-up counts towards the first result.
    asked = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(asked or COMMANDS)(prog_name="findspot")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (FindspotError, OSError) as error:
        say(f"error: {error}")
        sys.exit(1)

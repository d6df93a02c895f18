"""The errors that findspot raises on purpose."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class FindspotError(Exception):
    """Bad input or a state the user can mend. The message names the file, the fault and the remedy."""


class UnreadableFileError(FindspotError):
    """One picture or video cannot be read. Jobs over many files report it and carry on."""


def install_hint(extra: str) -> str:
    """The command that installs an optional part of findspot."""
    return f"run `pip install '.[{extra}]'` in findspot's source folder"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports of optional packages, so that a missing one names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FindspotError(
            f"this needs {error.name}, which is not installed: {install_hint(extra)}"
        ) from error

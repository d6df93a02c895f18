"""Real-time heatmap detectors, label-free object discovery and search by example.

The names in ``__init__.pyi`` load on first use, so importing the package is instant and never loads torch.
"""

from typing import Any

import lazy_loader

from findspot.errors import FindspotError, needs_extra

__version__ = "0.1.0"
_load, __dir__, _NAMES = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__all__":  # `from findspot import *` gives what this installation can run.
        return list(filter(_is_installed, _NAMES))
    with needs_extra("train,find" if name in ("teach", "write_lesson") else "train"):
        return _load(name)


def _is_installed(name: str) -> bool:
    try:
        __getattr__(name)
    except FindspotError:
        return False
    return True

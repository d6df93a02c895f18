"""A setting for the whole process, which a command may make and a library may not."""

from __future__ import annotations

import ctypes
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reuse_frame_memory() -> None:
    """Make glibc keep freed frames for the next ones.

    By default it hands most back to the system, and fetching one anew costs more than converting it to RGB.
    """
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)  # Other arenas are dropped whenever they are empty, whatever the thresholds.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)

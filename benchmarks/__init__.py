"""One command per published figure: ``python -m benchmarks.NAME``."""

import os
from pathlib import Path

DATA = Path(os.environ.get("FINDSPOT_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def peak_memory_bytes():
    """This process's highest resident memory (Linux)."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

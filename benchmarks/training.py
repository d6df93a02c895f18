"""Trains with the real command and scores on the test split: ``python -m benchmarks.training SET [OPTIONS]``.

Options go to ``findspot train``. Models are kept in ``build/``; ``players`` and ``thermal`` are the bundled ones.
"""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks import DATA

SETS = {
    "players": ("players", "--class=person=goalkeeper,player,referee"),
    "thermal": ("bicycles-thermal", "--class=person", "--class=bicycle", "--class=car"),
    "cyclists": ("cyclists",),
    "crowds": ("crowds",),
}


def main(name, *options):
    folder, *classes = SETS[name]
    model = Path("build", "-".join([name, *(option.strip("-") for option in options)]) + ".onnx")
    findspot = [sys.executable, "-m", "findspot"]
    start = time.perf_counter()
    subprocess.run([*findspot, "train", DATA / folder, "-o", model, *classes, *options], check=True)
    print(
        f"{model} took {time.perf_counter() - start:.0f} s, as a whole command. On the test split:",
        flush=True,
    )
    subprocess.run([*findspot, "eval", model, DATA / folder, "--split=test"], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in SETS:
        sys.exit(f"{__doc__}\nSET is one of {', '.join(SETS)}.")
    main(*sys.argv[1:])

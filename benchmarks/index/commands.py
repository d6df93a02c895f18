"""Time whole commands on an index of 1,500 photos: a search from a cold start, and indexing with nothing to do.

python -m benchmarks.index.commands [--index PATH]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import DATA
from findspot import Index
from findspot.search.results import Example

PHOTOS = DATA / "instances" / "images"
RUNS = 5


def queries():
    truth = json.loads((PHOTOS.parent / "truth.json").read_bytes())
    return [Example(PHOTOS.parent / query["image"], query["box"]) for query in truth["queries"]]


def median_s(*arguments):
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--index", type=Path, help="where to keep the index, which is slow to build")
    with tempfile.TemporaryDirectory() as work:
        path = parser.parse_args().index or Path(work, "index")
        first = Index.build(PHOTOS, path).discover(top=1)[0].id
        query = queries()[0]
        commands = {
            "search IMAGE --box": ("search", query.image, "--box", ",".join(map(str, query.box))),
            "search --object": ("search", "--object", first),
            "index, unchanged": ("index", PHOTOS),
            "discover --json": ("discover", "--json"),
        }
        floor_s = median_s("-c", "import numpy, onnxruntime")
        print(f"| Command | Seconds, median of {RUNS} | Against the first row |\n|---|---|---|")
        print(f"| Python importing NumPy and ONNX Runtime | {floor_s:.2f} | 1 |")
        for name, arguments in commands.items():
            seconds = median_s("-m", "findspot", *arguments, "--index", path)
            print(f"| `{name}` | {seconds:.2f} | {seconds / floor_s:.1f} |", flush=True)


if __name__ == "__main__":
    main()

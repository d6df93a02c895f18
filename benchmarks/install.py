"""Install findspot into clean environments outside the checkout, and use it.

    python -m benchmarks.install [PYTHON...] [--full]

For each interpreter, the base install comes once from a built wheel and once from the git URL, and must spot on a
video without torch. With --full, the wheel's `all` extra is installed too and must run the demo.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.footage import walk, write_video

ROOT = Path(__file__).parents[1]


def run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(folder, python, requirement):
    run(folder, python, "-m", "venv", "--clear", "env")
    run(folder, "env/bin/pip", "install", "--quiet", requirement)
    megabytes = sum(file.stat().st_size for file in (folder / "env").rglob("*") if file.is_file()) / 1e6
    return f"{run(folder, python, '--version').strip()}, {megabytes:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pythons", nargs="*", default=[sys.executable])
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        run(folder, sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
        (wheel,) = folder.glob("*.whl")
        write_video(folder / "match.mp4", walk(5))
        for python in options.pythons:
            for source, requirement in (("wheel", wheel), ("git", f"git+{ROOT.as_uri()}")):
                installed = install(folder, python, requirement)
                lines = run(
                    folder, "env/bin/findspot", "spot", "players", "match.mp4", "--json", "-o", source
                )
                assert len(lines.splitlines()) == 5
                assert "torch" not in run(folder, "env/bin/pip", "list")
                print(f"base, from {source}: {installed}: spots without torch", flush=True)
            if options.full:
                installed = install(folder, python, f"{wheel}[all]")
                start = time.perf_counter()
                run(folder, "env/bin/findspot", "demo")
                print(
                    f"all, from wheel: {installed}: the demo took {time.perf_counter() - start:.0f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()

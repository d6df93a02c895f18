"""Kill a job at random moments and fill its disk; the last good state must open, and a rerun equal an unbroken run.

    python -m benchmarks.faults index|train [--kills 200] [--disks 20]

Trials alternate between a first run and one over an earlier result. Each is a fork of this process, on small
synthetic pictures. The disk is a small tmpfs where one can be mounted, and otherwise a limit on the size of files.
"""

import argparse
import logging
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.faults.trials import fill, kill, repeat, small_disk

_MOUNTED = "FINDSPOT_FAULTS_OWN_MOUNTS"


def enter_own_mounts():
    """Start again in a private mount namespace where that is allowed."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if _MOUNTED in os.environ or not shutil.which("unshare"):
        return
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode == 0:
        command = [*unshare, sys.executable, "-m", "benchmarks.faults", *sys.argv[1:]]
        os.execvpe("unshare", command, {**os.environ, _MOUNTED: "1"})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["index", "train"])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--disks", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    enter_own_mounts()
    logging.disable(logging.WARNING)
    if options.job == "index":
        from benchmarks.faults.indexing import Indexing as Job
    else:
        from benchmarks.faults.training import Training as Job
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as work:
        tempfile.tempdir = work  # A killed run leaves its scratch folder behind.
        trials = Job(Path(work).resolve())
        trials.run_unbroken()
        repeat(kill, options.kills, trials, rng)
        print(
            f"{options.kills} kills: the last good state opened each time, and each rerun equalled an unbroken run"
        )
        with small_disk(trials.path.parent, _MOUNTED in os.environ) as kind:
            repeat(fill, options.disks, trials, rng)
        print(f"{options.disks} full disks ({kind}): likewise")


if __name__ == "__main__":
    main()

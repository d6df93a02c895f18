import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits file sizes")
@pytest.mark.parametrize("job", ["index", "train"])
def test_kills_and_full_disks(job):
    command = [sys.executable, "-m", "benchmarks.faults", job, "--kills", "4", "--disks", "2"]
    process = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stdout + process.stderr

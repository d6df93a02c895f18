import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("findspot", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("findspot")


@pytest.fixture(scope="session")
def data():
    """The folder of real labelled photographs."""
    folder = Path(os.environ.get("FINDSPOT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("real data is absent: set FINDSPOT_DATA")
    return folder.resolve()


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in the test's folder and returns the finished process."""

    def run(*arguments, ok=True):
        command = [sys.executable, "-m", "findspot", *map(str, arguments)]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "Traceback" not in process.stderr, process.stderr
        assert (process.returncode == 0) == ok, process.stderr
        return process

    return run

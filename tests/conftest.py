import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.backbones import remembering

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


@pytest.fixture(scope="session", autouse=True)
def backbones_remember():
    with pytest.MonkeyPatch.context() as patch:
        for module in ("backbone", "siglip"):
            patch.setattr(f"findspot.backbones.{module}.open_session", remembering.open_session)
        yield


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


def _fail_skip(report):
    """CI installs all that the tests need, so a skip there means that something went untested."""
    if os.environ.get("FINDSPOT_NO_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"FINDSPOT_NO_SKIPS is set. {report.longrepr[-1]}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if not item.get_closest_marker("may_skip"):
        _fail_skip(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    _fail_skip(report)
    return report

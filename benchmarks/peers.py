"""Times the peer networks. They live in an environment of their own, since ultralytics is AGPL."""

import json
import os
import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENVIRONMENT = ROOT / ".venv-peers"


def median_seconds(call, repeats):
    """The median time of ``call``, after one call to warm up."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _python():
    python = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (ENVIRONMENT / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        # It sees our packages too, which saves a second copy of torch.
        packages = Path(sysconfig.get_path("purelib", vars={"base": str(ENVIRONMENT)}))
        (packages / "findspot.pth").write_text(f"{sysconfig.get_path('purelib')}\n{ROOT / 'src'}\n")
        # Without dependencies, so that openvino-telemetry is never installed.
        wanted = ["ultralytics", "openvino", "opencv-python-headless"]
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", *wanted], check=True)
        (ENVIRONMENT / "ready").touch()
    return python


def peer_seconds(*names):
    """Seconds per 1080p frame, network only, by peer and by runtime."""
    quiet = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(ENVIRONMENT)}
    command = [_python(), "-m", "benchmarks.peer_networks", *names]
    run = subprocess.run(
        command, cwd=ROOT, env=os.environ | quiet, check=True, stdout=subprocess.PIPE, text=True
    )
    return json.loads(run.stdout.splitlines()[-1])


def baseline(seconds_by_runtime):
    """A peer's time: the better of ONNX Runtime and OpenVINO, in float32."""
    return min(seconds_by_runtime["ONNX Runtime"], seconds_by_runtime["OpenVINO"])


def yolo_seconds():
    """The YOLO baseline: YOLO11n on a whole 1080p frame."""
    return baseline(peer_seconds("YOLO11n")["YOLO11n"])

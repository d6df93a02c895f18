import json
import os
import socket
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from findspot import FindspotError, Index
from findspot.backbones.backbone import onnx_path
from findspot.search.settings import IndexSettings
from tests.search.indexes import SIDE_PX, findings
from tests.search.pictures import scene, write_clip, write_collection

ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
]


def test_a_cluster_that_loses_a_worker_gives_the_same_index(tmp_path, backbone_loaded_once):
    if (
        not find_spec("ray")
        or sys.platform != "linux"
        or subprocess.run([*ISOLATED, "true"], check=False).returncode
    ):
        pytest.skip("needs Ray, and a network namespace to run it in (unshare and iproute2)")
    folder = tmp_path / "photos"
    write_collection(folder, each=10)
    write_clip(folder / "clip.mp4", [scene(20 + n // 5, 1)[0] for n in range(15)])
    (folder / "broken.jpg").write_bytes(b"no picture")

    with tempfile.TemporaryDirectory() as home:  # Short, since Ray's socket paths lie in it.
        cache = str(onnx_path(IndexSettings()).parent)
        process = subprocess.run(
            [
                *ISOLATED,
                sys.executable,
                "-m",
                "tests.search.ingest.ray_cluster",
                folder,
                tmp_path / "ray",
                str(SIDE_PX),
            ],
            cwd=Path(__file__).parents[3],
            env={**os.environ, "HOME": home, "RAY_TMPDIR": home, "FINDSPOT_CACHE": cache},
            capture_output=True,
            text=True,
            timeout=400,
            check=False,
        )
    assert process.returncode == 0, process.stderr
    report = json.loads(process.stdout.splitlines()[-1])
    assert report["address"].startswith("127.0.0.1:")
    assert report["tasks_lost"] > 0
    assert (report["files"], report["embedded"], len(report["skipped"])) == (41, 43, 1)
    distributed, local = Index.open(tmp_path / "ray"), Index.open(tmp_path / "ray-local")
    assert findings(distributed) == findings(local)
    assert (distributed.items(), distributed.discover()) == (local.items(), local.discover())


def test_an_address_without_a_cluster_is_refused_at_once(tmp_path, build):
    write_collection(tmp_path / "photos", each=1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(FindspotError, match="no Ray cluster answers"):
            build(tmp_path / "photos", ray=f"127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(FindspotError, match="HOST:PORT"):
        build(tmp_path / "photos", ray="local")

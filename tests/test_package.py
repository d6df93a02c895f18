"""The package as users get it: what the base install can do, and what it says about the rest."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tomli
from packaging.requirements import Requirement

import findspot
from findspot.spotting.model import Model
from tests.footage import walk, write_video

ROOT = Path(__file__).parents[1]
PROJECT = tomli.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = [
    "torch",
    "timm",
    "onnx",
    "matplotlib",
    "safetensors",
    "faiss",
    "fastapi",
    "uvicorn",
    "skimage",
    "ray",
]


def without_extras(folder, *arguments, code="from findspot.cli.main import main; main()"):
    code = f"import sys; sys.modules.update(dict.fromkeys({EXTRAS})); {code}"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("model", ["players", "thermal"])
def test_bundled_models_run_on_the_base_install(tmp_path, model):
    write_video(tmp_path / "match.mp4", walk(3))
    process = without_extras(tmp_path, "spot", model, "match.mp4", "--json", "-o", "out")
    assert [json.loads(line)["frame"] for line in process.stdout.splitlines()] == [0, 1, 2], process.stderr


@pytest.mark.parametrize(
    ("arguments", "extras", "packages"),
    [
        ("train d -o m.onnx", "train extra", {"torch", "onnx"}),
        ("export players -o m.onnx", "train extra", {"torch", "onnx"}),
        ("teach d -o m.onnx", "train and find extras", {"torch", "timm", "matplotlib"}),
        ("demo", "demo extra", {"torch", "timm", "scikit-image"}),
        ("serve", "web extra", {"fastapi"}),
    ],
)
def test_a_missing_extra_names_a_command_that_works_anywhere(tmp_path, arguments, extras, packages):
    (line,) = without_extras(tmp_path, *arguments.split()).stderr.splitlines()
    named = {Requirement(entry).name for entry in shlex.split(line.split("`")[1].partition(" install ")[2])}
    assert packages <= named
    assert "findspot" not in named
    assert extras in line


def test_help_and_version_need_no_extra(tmp_path):
    assert "teach" in without_extras(tmp_path, "--help").stdout
    assert without_extras(tmp_path, "--version").stdout == f"findspot {PROJECT['version']}\n"


def test_a_star_import_gives_what_is_installed(tmp_path):
    code = "from findspot import *; print(Spotter.__name__, 'train' in globals())"
    assert without_extras(tmp_path, code=code).stdout == "Spotter False\n"


def test_every_public_name_loads():
    assert all(callable(getattr(findspot, name)) for name in findspot.__all__)


def test_the_jetson_route_keeps_the_floor_of_every_dependency_but_the_runtime():
    recipe = (ROOT / "docs" / "deploying.md").read_text("utf-8").replace("\\\n", "")
    listed = shlex.split(re.search(r'^pip install ("?av.*)', recipe, re.M)[1])
    assert listed == [entry for entry in PROJECT["dependencies"] if not entry.startswith("onnxruntime")]


def test_ci_runs_the_oldest_timm_that_is_allowed():
    """`make floors` covers the libraries that need no torch."""
    (floor,) = (one for one in PROJECT["optional-dependencies"]["find"] if one.startswith("timm"))
    assert f"{floor.replace('>=', '==')};" in (ROOT / "constraints.txt").read_text("utf-8")


def test_a_format_1_model_still_opens_and_answers_alike(tmp_path):
    fixture = Path(__file__).parent / "format-1.onnx"
    picture = np.full((96, 128, 3), 120, np.uint8)
    y, x = np.ogrid[:96, :128]
    picture[np.hypot(x - 80, y - 40) < 16] = 255
    (found,) = findspot.Spotter(fixture).spot(picture).objects
    assert found.class_name == "disc"
    np.testing.assert_allclose(found.box, (64, 24, 96, 56), atol=5)
    exported = findspot.export(fixture, tmp_path / "float.onnx").path
    np.testing.assert_allclose(
        Model(exported).run(picture).heatmap, Model(fixture).run(picture).heatmap, atol=0.1
    )


def test_in_ci_a_skip_is_a_failure(tmp_path):
    (tmp_path / "conftest.py").write_text((ROOT / "tests" / "conftest.py").read_text("utf-8"))
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_browser')")
    (tmp_path / "test_one.py").write_text("def test_real(data): pass")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    command += ["--override-ini", f"pythonpath={shlex.quote(str(ROOT))}"]
    absent = {"FINDSPOT_NO_SKIPS": "1", "FINDSPOT_DATA": str(tmp_path / "absent")}
    process = subprocess.run(command, cwd=tmp_path, env=os.environ | absent, capture_output=True, text=True)
    assert "2 errors" in process.stdout.splitlines()[-1]

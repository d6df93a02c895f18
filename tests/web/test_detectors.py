import base64
import io
import os
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from findspot import Spotter
from findspot.media.images import save_image
from findspot.web.detector_store import Detector
from findspot.web.scratch import Scratch
from tests.models import colour_model, colour_scene


@pytest.fixture
def scene(client, tmp_path):
    """An upload with a bright red square, a dull one, and a blue area."""
    image = colour_scene(objects=[(60, 60), (204, 148)], areas=[(20, 160, 120, 230)])
    image[136:160, 192:216] = (160, 0, 0)
    image[160:230, 20:120] = (0, 0, 160)
    save_image(file := tmp_path / "scene.png", image)
    return file, client.post("/api/uploads?name=scene.png", content=file.read_bytes()).json()["media"]


def heatmap(answer, mode):
    return np.array(
        Image.open(io.BytesIO(base64.b64decode(answer["heatmap"]["png"].split(",")[1]))).convert(mode)
    )


def with_thresholds(file, *thresholds):
    model = onnx.load(file)
    (entry,) = (one for one in model.metadata_props if one.key == "classes")
    for threshold in thresholds:
        entry.value = entry.value.replace('"threshold": 0.5', f'"threshold": {threshold}', 1)
    onnx.save(model, file)


@pytest.mark.parametrize(("threshold", "objects", "areas"), [(None, 1, 1), (0.9, 1, 0), (0.6, 2, 1)])
def test_a_result_is_the_commands_with_each_class_at_its_own_threshold(
    client, index, scene, threshold, objects, areas
):
    with_thresholds(model := index.path / "models/colours/model.onnx", 0.9, 0.6)
    values = {"media": scene[1]} | ({"threshold": threshold} if threshold else {})
    answer = client.get("/api/detectors/colours/result", params=values).json()
    expected = Spotter(model, threshold=threshold).spot(scene[0])
    assert all(answer[key] == expected.to_json()[key] for key in ("objects", "areas", "counts"))
    assert (len(answer["objects"]), len(answer["areas"])) == (objects, areas)
    assert len({tuple(one["colour"]) for one in answer["classes"]}) == 2
    floors = np.array([threshold or 0.9, threshold or 0.6])[:, None, None]
    assert np.array_equal(heatmap(answer, "RGBA")[..., 0] > 128, (expected.heatmap >= floors).any(axis=0))


def test_spots_above_a_threshold_are_the_spotters_at_that_threshold(client, index, scene):
    answer = client.get("/api/detectors/colours/spot", params={"media": scene[1]}).json()
    expected = Spotter(index.path / "models/colours/model.onnx").spot(scene[0])
    assert [one for one in answer["objects"] if one["score"] >= 0.5] == expected.objects.to_json() != []
    assert np.abs(heatmap(answer, "L") / 255 - expected.heatmap.max(axis=0)).max() < 0.003


def test_each_detector_runs_its_own_file_as_it_is_now(client, index, scene):
    def first_class(detector):
        answer = client.get(f"/api/detectors/{detector}/result", params={"media": scene[1]})
        return answer.json()["classes"][0]["name"]

    (index.path / "models/players").mkdir()
    colour_model(index.path / "models/players/model.onnx", "aaa")
    listed = client.get("/api/detectors").json()["detectors"]
    own, bundled = (one["id"] for one in listed if one["name"] == "players")
    assert (first_class(own), first_class(bundled)) == ("aaa", Spotter("players").classes[0])
    colour_model(index.path / "models/players/model.onnx", "bbb")
    assert first_class(own) == "bbb"


def test_deleting_a_copied_model_spares_what_else_is_in_its_folder(client, index, tmp_path):
    models = index.path / "models"
    (models / "linked").symlink_to(shutil.copytree(models / "colours", tmp_path / "elsewhere"))
    (shutil.copytree(models / "colours", models / "mine") / "notes.txt").touch()
    assert client.put("/api/detectors/colours/name", json={"name": " red "}).json()["name"] == "red"
    assert client.put("/api/detectors/players/name", json={"name": "red"}).status_code == 400
    statuses = [
        client.delete(f"/api/detectors/{one}").status_code for one in ("players", "colours", "linked", "mine")
    ]
    assert statuses == [400, 204, 204, 204]
    assert sorted(path.name for path in models.rglob("*")) == ["mine", "notes.txt"]
    assert (tmp_path / "elsewhere/model.onnx").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs pipes")
def test_pipes_among_the_servers_own_files_are_not_waited_for(client, index):
    models = index.path / "models"
    for folder in ("piped", "undescribed"):
        (models / folder).mkdir()
    colour_model(models / "undescribed/model.onnx")
    for pipe in ("piped/model.onnx", "undescribed/about.json", ".unfinished-run"):
        os.mkfifo(models / pipe)
    listed = {one["id"] for one in client.get("/api/detectors").json()["detectors"]}
    assert listed & {"piped", "undescribed"} == {"undescribed"}
    (scratch := Scratch(models)).close()
    assert scratch.inherited == []


@pytest.mark.parametrize(
    ("name", "saved_as"),
    [
        ("", "detector.onnx"),
        ("red kite", "red-kite.onnx"),
        ('../$(a)"\r\n;', "a.onnx"),
        ("Fähre", "Fähre.onnx"),
    ],
)
def test_a_name_becomes_a_harmless_file_name(name, saved_as, tmp_path):
    assert Detector("id", tmp_path, name).file_name == saved_as

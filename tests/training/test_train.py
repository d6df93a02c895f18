import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from PIL import Image

import findspot
from findspot.boxes import iou
from findspot.errors import FindspotError
from findspot.spotting.model import Model
from tests.models import write_patches
from tests.training.shapes import draw, shapes, write_yolo

FORMAT_1 = Path(__file__).parents[1] / "format-1.onnx"
QUICK = {"steps": 40, "epochs": 2, "batch": 8}
TINY = {"steps": 6, "epochs": 3, "batch": 4}
INSTANT = {"steps": 1, "batch": 2}


class Stop(Exception):
    pass


def stop_at(step):
    def progress(now):
        if now.done == step:
            raise Stop

    return progress


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    return shapes(tmp_path_factory.mktemp("discs"))


def test_the_command_trains_a_model_that_eval_scores(cli, tmp_path):
    data = write_yolo(tmp_path / "data")
    cli(
        "train", data, "-o", "m.onnx", "--class", "shape=disc,square", "--steps=40", "--epochs=2", "--batch=8"
    )
    assert sorted(path.name for path in tmp_path.glob("m.*")) == ["m.curves.png", "m.onnx"]
    # The model remembers which labels were merged.
    (score,) = map(json.loads, cli("eval", "m.onnx", data, "--json").stdout.splitlines())
    assert (score["class"], score["truths"]) == ("shape", 12)
    assert score["f1"] > 0.9
    assert 1 >= score["map50"] > score["map50_95"] > 0.3
    assert "no class 'disc'" in cli("eval", "m.onnx", data, "--class", "disc", ok=False).stderr


def test_datasets_with_different_classes_share_a_model(tmp_path):
    with_field = shapes(tmp_path / "a", ("disc",), field=True)
    # Discs are in these pictures too, but nobody labelled them, so they must not count as background.
    both = shapes(tmp_path / "b", ("square", "disc"))
    unlabel = lambda samples: tuple(replace(s, boxes={"square": s.boxes["square"]}) for s in samples)  # noqa: E731
    squares = replace(both, classes=("square",), train=unlabel(both.train), val=unlabel(both.val))
    trained = findspot.train([with_field, squares], tmp_path / "m.onnx", **QUICK | {"steps": 90})

    sample = draw(tmp_path / "new.jpg", np.random.default_rng(5), ("disc", "square"), field=True)
    result = findspot.Spotter(trained.path).spot(sample.path)
    assert result.counts == {"disc": 2, "square": 2}
    for name, boxes in sample.boxes.items():
        assert iou(boxes, result.objects[result.objects.classes == name].boxes).max(1).min() > 0.6
    found = shapely.union_all([shapely.Polygon(area.polygon) for area in result.areas])
    true = shapely.Polygon(sample.polygons["field"][0])
    assert (found & true).area / (found | true).area > 0.75


@pytest.mark.parametrize(("side", "stride"), [(14, 4), (120, 48)])
def test_the_scale_follows_the_objects(tmp_path, side, stride):
    data = shapes(tmp_path, side=side, count=5)
    trained = findspot.train(data, tmp_path / "m.onnx", **QUICK)
    assert trained.stride_px == stride
    found = findspot.Spotter(trained.path).spot(data.val[0].path).objects
    assert iou(data.val[0].boxes["disc"], found.boxes).max(1).min() > 0.5


@pytest.mark.parametrize("loss", ["softmax", "hinge"])
def test_the_paper_network_learns_from_class_folders(tmp_path, discs, loss):
    rng = np.random.default_rng(0)
    for sample in discs.train:
        for number, box in enumerate(sample.boxes["disc"]):
            for name, shift in (("disc", 0), ("background", 32)):
                path = tmp_path / "patches" / name / f"{sample.path.stem}-{number}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                patch = Image.open(sample.path).crop(tuple(box))
                (Image.fromarray(rng.integers(90, 150, (32, 32, 3), np.uint8)) if shift else patch).save(path)
    settings = {
        "arch": "paper",
        "width": 0.1,
        "loss": loss,
        "steps": 80,
        "epochs": 1,
        "batch": 16,
        "learning_rate": 3e-3,
    }
    trained = findspot.train(tmp_path / "patches", tmp_path / "m.onnx", **settings)
    strongest = findspot.Spotter(trained.path).spot(discs.val[0].path).objects.boxes[:1]
    assert iou(strongest, discs.val[0].boxes["disc"]).max() > 0.4


@pytest.mark.parametrize("settings", [{}, {"arch": "paper", "width": 0.05}], ids=["fast", "paper"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, discs, settings):
    whole = findspot.train(discs, tmp_path / "whole.onnx", **TINY, **settings).path.read_bytes()
    output, before = tmp_path / "m.onnx", FORMAT_1.read_bytes()
    output.write_bytes(before)
    for step in (1, 3, 5):
        with pytest.raises(Stop):
            findspot.train(discs, output, resume=True, progress=stop_at(step), **TINY, **settings)
        assert output.read_bytes() == before
    with pytest.raises(FindspotError, match="other labels or settings"):
        findspot.train(discs, output, resume=True, seed=1, **TINY, **settings)
    findspot.train(discs, output, resume=True, **TINY, **settings)
    assert output.read_bytes() == whole
    assert findspot.train(discs, output, seed=1, **TINY, **settings).path.read_bytes() != whole


def test_fine_tuning_starts_from_the_model_and_keeps_its_classes(tmp_path, discs):
    first = findspot.train(discs, tmp_path / "a.onnx", **QUICK)
    more = shapes(tmp_path / "more", ("square", "disc"))
    tuned = findspot.train(more, tmp_path / "b.onnx", init=first.path, steps=1, batch=8, learning_rate=1e-6)
    ap = {score.name: score.ap for score in tuned.scores}
    assert ap["disc"] > 0.9 > ap["square"]


def test_frames_beyond_the_memory_budget_are_taken_in_turn(tmp_path, discs, monkeypatch):
    monkeypatch.setattr("findspot.training.data.frames.BUDGET_BYTES", 3 * 256 * 256 * 3)
    assert len(findspot.train(discs, tmp_path / "m.onnx", **TINY | {"epochs": 1}).history) == 4


def test_an_unreadable_picture_is_reported_and_skipped(tmp_path, caplog):
    data = shapes(tmp_path, count=3)
    data.train[0].path.write_bytes(data.train[0].path.read_bytes()[:900])
    assert findspot.train(data, tmp_path / "m.onnx", **INSTANT).path.exists()
    assert data.train[0].path.name in caplog.text


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("m.pt", {}, "ends in .onnx"),
        ("m.onnx", {"steps": 0}, "steps must be from 1"),
        ("m.onnx", {"loss": "hinge"}, "fast network's: focal"),
        ("m.onnx", {"regularizer": "dropout"}, "meb, l1, l2"),
        ("m.onnx", {"device": "abacus"}, "device abacus"),
        ("m.onnx", {"init": "nowhere.onnx"}, "no model file"),
        ("m.onnx", {"classes": {"ball": ["disc"]}}, "as it was read"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, discs, name, settings, message):
    with pytest.raises(FindspotError, match=message):
        findspot.train(discs, tmp_path / name, **settings)


def test_the_callers_torch_is_left_as_it_was(tmp_path, discs):
    before = torch.get_rng_state()
    with torch.no_grad():
        findspot.train(discs, tmp_path / "m.onnx", **INSTANT)
    findspot.train(discs, tmp_path / "m.onnx", init=tmp_path / "m.onnx", **INSTANT)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_class_that_validation_lacks_gets_its_threshold_from_training(tmp_path, discs, caplog):
    both = shapes(tmp_path, ("disc", "square"), count=3)
    settings = QUICK | {"steps": 20, "epochs": 1}
    on_training = findspot.train(replace(both, val=both.train), tmp_path / "a.onnx", **settings)
    trained = findspot.train(replace(both, val=discs.val), tmp_path / "m.onnx", **settings)
    assert "'square' is not in the validation split" in caplog.text
    assert trained.scores[1].truths == 0
    threshold = Model(trained.path).info.classes[1].threshold
    assert threshold == pytest.approx(on_training.scores[1].threshold, abs=0.03)
    assert threshold != 0.5


def test_fine_tuning_takes_the_models_architecture_and_no_other(tmp_path, discs):
    paper = findspot.train(discs, tmp_path / "a.onnx", arch="paper", width=0.05, **INSTANT).path
    tuned = findspot.train(discs, tmp_path / "b.onnx", init=paper, loss="hinge", **INSTANT)
    assert tuned.stride_px == 2
    for name, value in (("preset", "accurate"), ("window_px", 64)):
        with pytest.raises(FindspotError, match=f"cannot change its {name}"):
            findspot.train(discs, tmp_path / "b.onnx", init=paper, **{name: value})


def test_the_paper_networks_window_follows_the_patches_of_an_area(tmp_path):
    patches = write_patches(tmp_path / "patches", 64)
    findspot.train(patches, tmp_path / "m.onnx", areas=["crowd"], arch="paper", width=0.05, **INSTANT)
    assert Model(tmp_path / "m.onnx").info.min_side_px == 64


def test_points_that_nowhere_make_a_crowd_are_refused(tmp_path, discs):
    points = np.float32([(x, y) for x in (0, 128, 256) for y in (0, 128, 256)] * 2)
    sample = replace(discs.train[0], boxes={}, points={"crowd": points})
    sparse = replace(discs, classes=("crowd",), areas=frozenset({"crowd"}), train=(sample,))
    with pytest.raises(FindspotError, match="too sparse"):
        findspot.train(sparse, tmp_path / "m.onnx", **INSTANT)


def test_a_stored_model_is_fine_tuned_and_exported_as_the_network_that_it_is(tmp_path, discs):
    stored = Model(FORMAT_1)
    tuned = findspot.train(discs, tmp_path / "m.onnx", init=FORMAT_1, **QUICK | {"steps": 80})
    assert (tuned.stride_px, tuned.scores[0].f1 > 0.9) == (stored.info.stride_px, True)
    exported, image = (
        Model(findspot.export(FORMAT_1, tmp_path / "e.onnx").path),
        np.asarray(Image.open(discs.val[0].path)),
    )
    assert np.abs(exported.run(image).heatmap - stored.run(image).heatmap).mean() < 0.005


def test_a_second_run_with_the_same_output_is_refused_and_other_files_are_kept(tmp_path, discs):
    def meanwhile(step):
        if step.done == 0:
            with ThreadPoolExecutor() as pool, pytest.raises(FindspotError, match=r"m\.onnx"):
                pool.submit(findspot.train, discs, tmp_path / "m.onnx", **INSTANT).result()

    findspot.train(discs, tmp_path / "m.onnx", progress=meanwhile, **INSTANT)
    for name in ("a.onnx", "b.checkpoint"):
        (tmp_path / name).write_text("someone's notes")
        with pytest.raises(FindspotError, match="so it is kept"):
            findspot.train(discs, (tmp_path / name).with_suffix(".onnx"), **INSTANT)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_resumed_checkpoint_is_not_held_open(tmp_path, discs):
    """Windows cannot replace a file that is mapped."""
    with pytest.raises(Stop):
        findspot.train(discs, tmp_path / "m.onnx", progress=stop_at(5), **TINY)

    def check(step):
        assert "m.checkpoint" not in Path("/proc/self/maps").read_text()
        raise Stop

    with pytest.raises(Stop):
        findspot.train(discs, tmp_path / "m.onnx", resume=True, progress=check, **TINY)

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import findspot
from findspot import FindspotError, write_lesson
from findspot.boxes import centres, inside, iou
from findspot.evaluation.truth import read_truth
from findspot.labels.read import read_dataset
from findspot.media.images import save_image
from findspot.media.stills import Still
from findspot.search.results import Example
from findspot.spotting.model import model_path
from findspot.teaching import extraction, teach
from findspot.teaching.examples import ExampleBox, support_sets
from findspot.teaching.presence import check_present
from tests.search.pictures import background, scene, write_clip, write_photos
from tests.teaching.crowds import crowd

QUICK = {"steps": 2, "epochs": 1, "batch": 4}


def labelled(taught):
    return {s.path.name: s.boxes[taught.name] for s in taught.samples if len(s.boxes[taught.name])}


def ball(seed=900):
    return Example(*scene(seed, 0))


def test_three_boxes_teach_all_the_small_faces_of_a_video(tmp_path):
    write_clip(tmp_path / "clip.mp4", [crowd(seed)[0] for seed in range(12)], rate=4)
    image, faces, _ = crowd(0)
    examples, stages = [Example(image, tuple(box)) for box in faces[:3]], []
    taught = findspot.teach(
        tmp_path / "clip.mp4",
        tmp_path / "out" / "m.onnx",
        examples=examples,
        name="face",
        steps=90,
        batch=8,
        epochs=1,
        progress=lambda step: stages.append(step.stage),
    )
    assert list(dict.fromkeys(stages)) == [
        "Looking",
        "Looking closer",
        "Fitting boxes",
        "Drafting",
        "Relabelling",
        "Training",
    ]

    unseen, faces, flags = crowd(99)
    found = findspot.Spotter(taught.path).spot(unseen).objects.xy
    assert inside(found, faces).any(0).sum() >= 11
    assert len(found) <= 13
    assert not inside(found, flags).any()

    moved = shutil.move(tmp_path / "out", tmp_path / "elsewhere")
    assert sorted(path.name for path in moved.glob("[!.]*")) == ["m.frames", "m.labels.json", "m.onnx"]
    assert "Model-labelled" in json.loads((moved / "m.labels.json").read_text())["info"]["description"]
    dataset = read_dataset(moved / "m.labels.json")
    assert dataset.classes == ("face",)
    assert sum(len(sample.boxes["face"]) for sample in dataset.train) == taught.objects
    assert 120 <= taught.objects <= 146, "of 144 faces, a few may be left as doubtful"
    assert all(sample.path.is_file() for sample in dataset.train)


def test_one_lesson_teaches_several_classes(tmp_path):
    truths = {}
    for seed in range(4):
        image, *truths[f"{seed}.png"] = crowd(seed)
        save_image(tmp_path / "frames" / f"{seed}.png", image)
    examples = {
        name: [Example(tmp_path / "frames" / "0.png", tuple(box)) for box in boxes[:2]]
        for name, boxes in zip(("face", "flag"), truths["0.png"], strict=True)
    }
    taught = findspot.teach(tmp_path / "frames", tmp_path / "m.onnx", examples=examples, **QUICK)
    assert tuple(findspot.Spotter(taught.path).spot(image).counts) == taught.classes == ("face", "flag")
    for at, name in enumerate(taught.classes):
        overlaps = [iou(s.boxes[name], truths[s.path.name][at]).max(1) for s in taught.samples]
        assert np.concatenate(overlaps).min() > 0.6
        assert sum(map(len, overlaps)) >= 0.8 * 4 * len(truths["0.png"][at])
    write_lesson(tmp_path / "sheet.html", taught)
    assert "Matches: flag" in (tmp_path / "sheet.html").read_text("utf-8")


def test_a_discovered_object_with_its_name_and_verdicts(indexed, tmp_path, monkeypatch):
    index = indexed.index
    found = next(found for found in index.discover() if found.members[0].path.startswith("thing0"))
    index.name(found.id, "ball")
    hits = index.search(object_id=found.id, top=24)
    index.reject(next(hit for hit in hits if hit.path.startswith("thing2")))
    taught = findspot.teach(None, tmp_path / "m.onnx", index=index, object_id="ball", **QUICK)
    assert taught.name == findspot.Spotter(taught.path).spot(background(0)).counts.popitem()[0] == "ball"
    assert sorted(labelled(taught)) == sorted(name for name in indexed.boxes if name.startswith("thing0"))
    for name, boxes in labelled(taught).items():
        assert len(boxes) == 1
        assert iou(boxes, np.array([indexed.boxes[name]]))[0, 0] > 0.4
    assert [example.is_object for example in taught.examples["ball"]].count(False) == 1


def test_only_the_verdict_no_makes_a_picture_background(indexed, tmp_path, monkeypatch):
    search, verdicts = (
        indexed.index.search,
        {"thing0": "yes", "thing1": "unsure", "thing2": "no", "plain": "no"},
    )

    def judged(**query):
        return [
            replace(hit, verdict=verdicts[hit.path.partition("-")[0]])
            for hit in search(**query, verify=False)
        ]

    monkeypatch.setattr(indexed.index, "search", judged)
    monkeypatch.setattr("findspot.teaching.examples._NEAR_MISSES", 2)
    monkeypatch.setattr(extraction, "_BESIDE_CANDIDATES", 3)
    steps = []
    taught = findspot.teach(
        None, tmp_path / "m.onnx", examples=[ball()], index=indexed.index, progress=steps.append, **QUICK
    )
    empty = [sample.path.name.partition("-")[0] for sample in taught.samples if not sample.classes]
    assert sorted(empty) == ["plain"] * 6 + ["thing2"] * 6
    assert max(step.done for step in steps if step.stage == "Looking") == 6 + 6 + 2 + 3, "the rest go unseen"


def test_every_frame_of_an_unsure_span_is_kept_from_the_background(build, tmp_path, monkeypatch):
    write_clip(tmp_path / "clips" / "a.mp4", [scene(1, 0)[0]] * 10)
    with build(tmp_path / "clips") as index:
        hit = replace(index.search([ball()], verify=False)[0], verdict="unsure", start_s=0, end_s=1)
        monkeypatch.setattr(index, "search", lambda **query: [hit])
        (support,) = support_sets([ball()], index, None, None, None)
    assert [support.may_be_in(Still(hit.file.resolve(), time_s)) for time_s in (0.6, 1.6)] == [True, False]


def test_an_absent_object_is_refused_though_the_footage_holds_its_lookalikes(data):
    truth = read_truth(data / "instances")
    query = next(query for query in truth.queries if query.object == "object04")
    example, boxes = ExampleBox(Still(data / "instances" / query.image), np.float32(query.box)), truth.boxes

    def matches(of):
        names = sorted(of.positives & boxes.keys())[:3]
        return [(data / "instances" / name, np.float32(boxes[name][0])) for name in names]

    check_present([example], matches(query))
    with pytest.raises(FindspotError, match="does not seem to show"):
        check_present([example], matches(next(one for one in truth.queries if one.object == "object01")))


def test_a_rare_object_is_looked_for_beyond_the_first_budget(tmp_path, monkeypatch):
    boxes = write_photos(tmp_path, range(6), 0) | write_photos(tmp_path, range(10, 19))
    monkeypatch.setattr(extraction, "TOKEN_BUDGET", 5 * 16 * 12)
    first = Example(tmp_path / "thing0-3.jpg", boxes["thing0-3.jpg"])
    taught = findspot.teach(tmp_path, tmp_path / "m.onnx", examples=[first, ball()], **QUICK)
    assert len(taught.samples) == 15
    assert len(labelled(taught)) == 6
    assert labelled(taught)["thing0-3.jpg"].tolist() == [list(first.box)]
    for name, found in labelled(taught).items():
        assert inside(centres(found), np.array([boxes[name]])).all()


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([ball()], "too few clear matches"),
        ([Example(*scene(900 + number, number)) for number in range(3)], "one kind of thing"),
        ([Example(np.full((168, 224, 3), 120, np.uint8), (90, 60, 120, 90))], "does not stand out"),
    ],
)
def test_a_hopeless_lesson_is_refused_and_leaves_the_last_model(tmp_path, examples, message):
    write_photos(tmp_path / "photos", range(5), 1)
    write_photos(tmp_path / "photos", range(10, 15))
    earlier = shutil.copy(model_path("players"), tmp_path / "m.onnx").read_bytes()
    with pytest.raises(FindspotError, match=message):
        findspot.teach(tmp_path / "photos", tmp_path / "m.onnx", examples=examples, **QUICK)
    assert (tmp_path / "m.onnx").read_bytes() == earlier
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.onnx", "photos"]


def test_a_network_that_did_not_learn_is_refused_unless_cut_short(caplog):
    with pytest.raises(FindspotError, match=r"F1 of only 0\.10"):
        teach._check_learnt(0.1, cut_short=False)
    teach._check_learnt(0.1, cut_short=True)
    assert "more steps" in caplog.text


def test_an_error_in_progress_stops_the_job(tmp_path):
    def stop(step):
        if step.done:
            raise KeyboardInterrupt

    write_photos(tmp_path / "photos", range(6), 0)
    with pytest.raises(KeyboardInterrupt):
        findspot.teach(tmp_path / "photos", tmp_path / "m.onnx", examples=[ball()], progress=stop)
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"examples": []}, "either example boxes or a discovered object"),
        ({"object_id": 1}, "not both"),
        ({"examples": [], "object_id": 1}, "needs the index"),
        ({"examples": [Example(3, (0, 0, 9, 9))]}, "no index"),
        ({"examples": [Example("a.jpg", (300, 0, 400, 50))]}, "224 x 168"),
        ({"examples": [Example("a.jpg", (0.1, 0.2, 0.5, 0.6))]}, "in pixels"),
        ({"examples": [Example("gone.jpg", (0, 0, 9, 9))]}, r"gone\.jpg"),
        ({"examples": [ball()] * 101}, "up to 100"),
        ({"examples": {"a": [ball()], " a": [ball()]}}, "a name of its own"),
        ({"examples": {"a": [ball()], "b": []}}, "not 0"),
        ({"examples": {"a": [ball()]}, "name": "b"}, "one class only"),
        ({"examples": [], "text": "a ball"}, "needs the index"),
        ({"examples": [Example("broken.mp4", (0, 0, 9, 9))]}, "needs its time"),
        ({"footage": "gone"}, "no such file"),
        ({"footage": "empty"}, "holds no pictures or videos"),
        ({"footage": "broken.mp4"}, "none of the footage can be read"),
        ({"footage": None}, "needs footage"),
        ({"output": "m.txt"}, r"\.onnx"),
        ({"frames": 0}, "above zero"),
        ({"steps": 0}, "steps must be"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, changes, message):
    monkeypatch.chdir(tmp_path)
    save_image("a.jpg", background(0))
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.mp4").write_text("no video")
    with pytest.raises(FindspotError, match=message):
        findspot.teach(**{"footage": "a.jpg", "output": "m.onnx", "examples": [ball()]} | changes)

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from findspot.errors import FindspotError
from findspot.labels.read import read_dataset, read_datasets
from tests.labels.examples import BOX, LINE, boxes_of, coco, noted, rounded, voc, voc_object


@pytest.fixture
def match(make):
    objects = voc_object("player") + voc_object("Referee", [1, 1, 5, 5]) + voc_object("ball", [2, 2, 4, 4])
    return make({"a.jpg": None, "a.xml": voc(objects), "b.jpg": b"broken", "b.xml": voc("")})


def test_classes_are_selected_and_merged(match):
    dataset = read_dataset(match, classes={"person": ["player", "referee"]})
    assert boxes_of(dataset.train) == {"a.jpg": {"person": [BOX, [1, 1, 5, 5]]}}
    assert noted(dataset, "Unreadable pictures, skipped: 1")


def test_a_name_may_be_absent_from_one_of_several_datasets(make, match):
    street = make({"a.jpg": None, "a.xml": voc(voc_object("Player") + voc_object())})
    both = read_datasets([match, street], classes={"car": [], "person": ["player"]})
    assert [dataset.classes for dataset in both] == [("person",), ("car", "person")]
    assert read_datasets([match, street])[1].classes == ("player", "car")
    with pytest.raises(FindspotError, match="none of the chosen classes"):
        read_datasets([match, street], classes={"car": ["car"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": {"person": ["palyer"]}}, "'palyer'; there are: ball, player, Referee"),
        ({"classes": {"a": ["ball"], "b": ["ball"]}}, "in both 'a' and 'b'"),
        ({"classes": {"a": ["ball"]}, "areas": ["player"]}, "not one of the classes: a"),
    ],
)
def test_bad_choices(match, options, message):
    with pytest.raises(FindspotError, match=message):
        read_dataset(match, **options)


@pytest.mark.parametrize(
    ("files", "name", "message"),
    [
        ({}, "gone", "no such folder"),
        ({}, "", "no pictures"),
        ({"a.zip": "PK"}, "a.zip", "unpack it"),
        ({"a.jpg": None}, "", "no label files"),
        ({"train/a.jpg": None, "valid/a.jpg": None}, "", "no label files"),
        ({"images/a.jpg": None, "masks/a.png": None, "labels/b.txt": LINE}, "", "named unlike any picture"),
        ({f"day{n}/a.jpg": Image.new("L", (1920, 1080)) for n in (1, 2)}, "", "no label files"),
    ],
)
def test_what_is_no_dataset(make, files, name, message):
    with pytest.raises(FindspotError, match=message):
        read_dataset(make(files) / name)


def test_visdrone(make):
    lines = "80,30,40,40,1,4,0,0,\n0,0,9,9,0,0,0,0\n1,1,9,9,1,11,0,0\n5,5,9,0,1,4,0,0\n"
    dataset = read_dataset(make({"DET-val/images/a.jpg": None, "DET-val/annotations/a.txt": lines}))
    assert boxes_of(dataset.val) == {"a.jpg": {"car": [BOX]}}
    assert rounded(dataset.val[0].ignore) == [[0, 0, 9, 9], [1, 1, 10, 10]]
    assert dataset.classes == ("car",)
    assert noted(dataset, "no area") and noted(dataset, "dropped: pedestrian")


@pytest.mark.parametrize("background", ["Background", "non-crowd", "nocrowd", "negatives"])
def test_class_folders(make, background):
    names = ["train/crowd/x/1.png", "train/tree/2.png", f"train/{background}/3.png", "valid/crowd/4.png"]
    root = make(dict.fromkeys(names))
    assert read_dataset(root).classes == ("crowd", "tree")
    dataset = read_dataset(root, classes={"people": ["crowd"]}, areas=["people"])
    shown = {sample.path.stem: sample.patch_of for sample in dataset.train + dataset.val}
    assert shown == {"1": "people", "2": "", "3": "", "4": "people"}


CLEAN = {
    "a.txt": LINE * 2,
    "a.xml": voc(),
    "a.json": json.dumps(coco({"segmentation": [[1, 2, 30, 4, 5, 60]]})),
    "heads.csv": "image,x,y\na.jpg,10,20\n",
    "data.yaml": "path: .\ntrain: [.]\nnames: {0: car}\n",
}


@settings(max_examples=200)
@given(
    st.sampled_from(list(CLEAN)),
    st.integers(0, 999),
    st.integers(0, 4),
    st.text('019e-.,;:"[]{}<>\n \0x', max_size=4),
)
def test_a_damaged_file_gives_sound_labels_or_a_findspot_error(make, name, position, removed, inserted):
    at = position % len(CLEAN[name])
    files = {"a.jpg": None, "a.txt": LINE} if name == "data.yaml" else {"a.jpg": None}
    root = make(files | {name: CLEAN[name][:at] + inserted + CLEAN[name][at + removed :]})
    with contextlib.suppress(FindspotError):
        for sample in read_dataset(root).train:
            for boxes in sample.boxes.values():
                assert np.all(
                    (boxes[:, :2] >= 0) & (boxes[:, :2] < boxes[:, 2:]) & (boxes[:, 2:] <= (200, 100))
                )


@pytest.mark.parametrize(
    ("name", "sizes", "one_class"),
    [
        ("players", (120, 27, 43), "referee"),
        ("crowds", (110, 0, 40), "crowd"),
        ("cyclists", (135, 21, 45), "cyclist"),
        ("bicycles-thermal", (169, 24, 52), "Bicycle"),
        ("visdrone", (7, 0, 0), "awning-tricycle"),
    ],
)
def test_real_sets(data, name, sizes, one_class):
    dataset = read_dataset(data / name)
    assert (len(dataset.train), len(dataset.val), len(dataset.test)) == sizes
    assert one_class in dataset.classes


def test_a_dataset_of_empty_labels_is_background_for_every_class(make, match):
    _, empty = read_datasets([match, make({"a.jpg": None, "a.txt": ""})], classes={"person": ["player"]})
    assert empty.classes == ("person",)
    assert noted(empty, "background for every class")

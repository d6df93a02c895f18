import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from findspot.errors import FindspotError
from findspot.labels.read import read_dataset
from tests.labels.examples import BOX, LINE, boxes_of, noted, rounded

FOLDERS = {
    "train/images/a.jpg": None,
    "train/labels/a.txt": LINE,
    "valid/images/b.jpg": None,
    "valid/labels/b.txt": LINE,
}
NESTED = {
    "images/train/x/a.jpg": None,
    "labels/train/x/a.txt": LINE,
    "images/val/b.jpg": None,
    "labels/val/b.txt": LINE,
}
LAYOUTS = {
    "roboflow": FOLDERS
    | {"data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: ['car']"},
    "another machine": NESTED
    | {"cars.yml": "path: /content/cars\ntrain: images/train\nval: images/val\ntest:\nnames:\n  0: car"},
    "windows": FOLDERS
    | {"data.yaml": "train: C:\\me\\train\\images\nval: C:\\me\\valid\\images\nnames: [car]"},
    "description apart": FOLDERS
    | {"cfg/d.yaml": "path: ..\ntrain: [train]\nval: valid/images\nnames: [car]"},
    "names only": FOLDERS | {"data.yaml": "names: [car]"},
    "cvat ultralytics": NESTED
    | {
        "data.yaml": "Train: Train.txt\nValidation: Validation.txt\nnames:\n  0: car\npath: .",
        "Train.txt": "data/images/train/x/a.jpg",
        "Validation.txt": "data/images/val/b.jpg",
    },
    "cvat darknet": {
        "obj.data": "classes = 1\ntrain = data/train.txt\nvalid = data/valid.txt\nnames = data/obj.names",
        "obj.names": "car\n",
        "train.txt": "data/obj_train_data/a.jpg\n",
        "valid.txt": "data/obj_valid_data/b.jpg\n",
        **{"obj_train_data/a.jpg": None, "obj_train_data/a.txt": LINE},
        **{"obj_valid_data/b.jpg": None, "obj_valid_data/b.txt": LINE},
    },
    "roboflow darknet": {
        **{"train/a.jpg": None, "train/a.txt": LINE, "train/_darknet.labels": "car"},
        **{
            "valid/b.jpg": None,
            "valid/b.txt": LINE,
            "valid/_darknet.labels": "car",
            "README.roboflow.txt": "Hi",
        },
    },
    "capitals": {name.replace("labels/a.txt", "Labels/A.TXT"): c for name, c in FOLDERS.items()}
    | {"classes.txt": "car"},
}


def single(text, names="[car]", picture=None):
    return {"data.yaml": f"train: images\nnames: {names}", "images/a.jpg": picture, "labels/a.txt": text}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(make, layout):
    dataset = read_dataset(make(LAYOUTS[layout]))
    assert (boxes_of(dataset.train), boxes_of(dataset.val)) == (
        {"a.jpg": {"car": [BOX]}},
        {"b.jpg": {"car": [BOX]}},
    )


def test_one_split_takes_its_names_from_the_dataset(make):
    assert boxes_of(read_dataset(make(LAYOUTS["roboflow"]) / "valid").train) == {"b.jpg": {"car": [BOX]}}


def test_label_studio(make):
    files = {"images/1f-a.jpg": None, "labels/1f-a.txt": "1" + LINE[1:], "classes.txt": "bus\nred car\n"}
    dataset = read_dataset(make(files | {"notes.json": {"categories": [{"id": 0, "name": "bus"}]}}))
    assert boxes_of(dataset.train) == {"1f-a.jpg": {"red car": [BOX]}}


def test_roboflows_paths_prefer_the_folder_beside_the_file(make):
    files = {f"set/{name}": content for name, content in LAYOUTS["roboflow"].items()}
    root = make(files | {"train/images/other.jpg": None, "train/labels/other.txt": LINE})
    assert list(boxes_of(read_dataset(root / "set/data.yaml").train)) == ["a.jpg"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff0 0.5 0.5 0.2 0.4\r\n\r\n",
        "0.0  .5\t5e-1 0.2 0.4 ",
        "0 0,5 0,5 0,2 0,4",
        "0;0,5;0,5;0,2;0,4;\n;;;;",
        "0,0.5,0.5,0.2,0.4",
        "0, 0.5, 0.5, 0.2, 0.4",
        "My labels of 2 May\nclass x y w h\n" + LINE,
        "# a remark\n" + LINE,
        "0 0.5 0.5 0.2 0.4 17",
        "0 0.4 0.3 0.6 0.5 0.5 0.7",
        LINE * 2,
    ],
)
def test_lines_as_people_save_them(make, text):
    assert boxes_of(read_dataset(make(single(text))).train) == {"a.jpg": {"car": [BOX]}}


def test_keypoints_are_not_read_as_a_polygon(make):
    root = make(single("0 0.5 0.5 0.2 0.4 0.1 0.1 2 0.9 0.9 2", "[car]\nkpt_shape: [2, 3]"))
    assert boxes_of(read_dataset(root).train) == {"a.jpg": {"car": [BOX]}}


def test_areas_from_polygons_and_boxes(make):
    (sample,) = read_dataset(make(single("0 0.4 0.3 0.6 0.5 0.5 0.7\n" + LINE)), areas=["car"]).train
    triangle, rectangle = map(rounded, sample.polygons["car"])
    assert triangle == [[80, 30], [120, 50], [100, 70]]
    assert rectangle == [[80, 30], [120, 30], [120, 70], [80, 70]]
    assert not sample.boxes


def test_names_stay_text(make):
    root = make(single("".join(f"{index}.0{LINE[1:]}" for index in range(4)), "[no, 007, vélo, 自転車]"))
    assert read_dataset(root).classes == ("no", "007", "vélo", "自転車")


def test_boxes_refer_to_the_upright_picture(make):
    sideways = Image.new("RGB", (100, 200))
    sideways.getexif()[0x0112] = 6
    assert boxes_of(read_dataset(make(single(LINE, picture=sideways))).train) == {"a.jpg": {"car": [BOX]}}


def test_pictures_without_objects_are_negatives(make):
    dataset = read_dataset(
        make(single(LINE) | {"images/b.jpg": None, "labels/b.txt": "", "images/c.jpg": None})
    )
    assert boxes_of(dataset.train) == {"a.jpg": {"car": [BOX]}, "b.jpg": {}, "c.jpg": {}}


def test_unfinished_labelling_is_not_background(make):
    dataset = read_dataset(make(single(LINE) | {"images/b.jpg": None, "images/c.jpg": None}))
    assert list(boxes_of(dataset.train)) == ["a.jpg"]
    assert noted(dataset, "most have no label file")


def test_labels_never_cross_to_a_namesake_in_another_split(make):
    dataset = read_dataset(
        make(LAYOUTS["roboflow"] | {"train/labels/c.txt": LINE, "valid/images/c.jpg": None})
    )
    assert boxes_of(dataset.val)["c.jpg"] == {}
    assert noted(dataset, "without a picture")


def test_training_pictures_are_not_validated_on(make):
    dataset = read_dataset(make(single(LINE, "[car]\nval: images")))
    assert (len(dataset.train), len(dataset.val)) == (1, 0)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (single("0 100 50 40 40"), r"a\.txt, line 1: 100 looks like pixels"),
        (single(LINE + "1" + LINE[1:]), "line 2: class 1 is not one of the 1 listed"),
        (single("0.5 0.5 0.2 0.4 0"), "class 0.5"),
        (single("0 0.5 0.5 0.2"), "at least 4 numbers"),
        (single("car 0.5 0.5 0.2 0.4\n" + LINE), "'car' is not a number"),
        (single("0 nan 0.5 0.2 0.4"), "'nan' is not a number"),
        (single(LINE + "#REF! 0.5 0.5 0.2 0.4"), "'#REF!' is not a number"),
        (single("a caption"), "not a number"),
        (single(LINE.encode("utf-16")), "save it as UTF-8"),
        (single(""), "no usable label"),
        (single(LINE, "[car"), "not valid as a YOLO description"),
        (single(LINE, "[" * 5000), "not valid as a YOLO description"),
        (single(LINE, "[&a [x, x], &b [*a, *a], [*b, *b]]"), "plain text"),
        (single(LINE) | {"data.yaml": "train: pictures\nnames: [car]"}, "'train: pictures' is not found"),
        (
            single(LINE)
            | {"data.yaml": "names: [car]", "b.yaml": "x: 1", "labels/a.txt": b" " * (2**24 + 1)},
            "16 MB",
        ),
        (
            {"data.yaml": "train: images\nnames: [car]", "images/a.jpg": None, "labels/other.txt": LINE},
            "none of the 1 train pictures has a label file",
        ),
    ],
)
def test_refusals_name_the_cause(make, files, message):
    with pytest.raises(FindspotError, match=message) as caught:
        read_dataset(make(files))
    assert "\n" not in str(caught.value)


def test_yaml_runs_no_code(make, tmp_path):
    root = make(single(LINE, f"[car]\ndownload: !!python/object/apply:os.mkdir ['{tmp_path}/made']"))
    assert read_dataset(root).classes == ("car",)
    assert not (tmp_path / "made").exists()


@given(
    st.lists(
        st.tuples(*[st.integers(0, 49)] * 2, *[st.integers(1, 50)] * 2), min_size=1, max_size=5, unique=True
    ),
    st.sampled_from([(" ", "."), (" ", ","), ("\t", ","), (";", ","), (",", "."), (", ", ".")]),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
)
def test_any_boxes_in_any_spelling(make, corners, marks, newline):
    fractions = [((x + w / 2) / 200, (y + h / 2) / 100, w / 200, h / 100) for x, y, w, h in corners]
    lines = [marks[0].join(str(value).replace(".", marks[1]) for value in (0, *row)) for row in fractions]
    (sample,) = read_dataset(make(single(newline.join(lines)))).train
    np.testing.assert_allclose(
        sample.boxes["car"], [(x, y, x + w, y + h) for x, y, w, h in corners], atol=1e-4
    )

import csv
import io
import json

import pytest

from findspot.labels.read import read_dataset
from findspot.reports.exports import hits_csv, write_objects_coco
from findspot.search.results import Hit
from tests.search.pictures import scene, write_clip


@pytest.mark.parametrize(
    ("path", "cell"),
    [
        ('a, "b"\n写真.mp4', 'a, "b"\n写真.mp4'),
        ("=1+1.mp4", "./=1+1.mp4"),
        ("\t@SUM(A1).mp4", "./\t@SUM(A1).mp4"),
        ("-2.mp4", "./-2.mp4"),
    ],
)
def test_a_name_in_the_csv_stays_text(path, cell):
    hit = Hit(
        1, "/footage", path, (64, 48), 4.0, 3.0, 8.5, (1, 2, 3, 4), -0.25, 1, "query", False, verdict="yes"
    )
    (row,) = csv.DictReader(io.StringIO(hits_csv({"": [hit]}).decode("utf-8-sig"), newline=""))
    assert (row["path"], row["start_s"], row["end_s"], row["score"], row["y2"]) == (
        cell,
        "3.0",
        "8.5",
        "-0.25",
        "4",
    )


def test_the_coco_export_reads_back_with_frames_of_video(indexed, tmp_path):
    index, file = indexed.index, tmp_path / "out/objects.coco.json"
    write_clip(indexed.folder / "clip.mp4", [scene(20, 1)[0]] * 3)
    index.update(indexed.folder)
    index.name(index.discover()[0].id, "première")
    objects = index.discover()
    write_objects_coco(file, index, objects)

    assert "model-labelled" in json.dumps(json.loads(file.read_bytes())["info"]).lower()
    dataset = read_dataset(file)
    samples = {sample.path.name: sample for sample in dataset.train + dataset.val + dataset.test}
    assert dataset.classes[:2] == ("première", f"object-{objects[1].id}")
    assert sum(len(boxes) for s in samples.values() for boxes in s.boxes.values()) == sum(
        len(found.members) for found in objects
    )
    member = next(member for member in objects[0].members if member.time_s is None)
    assert samples[member.path].boxes["première"][0] == pytest.approx(member.box, abs=0.1)
    assert any(name.startswith("clip-") for name in samples)


def test_frames_exported_into_the_indexed_folder_are_not_indexed(indexed):
    index, folder = indexed.index, indexed.folder
    write_clip(folder / "own.frames/clip.mp4", [scene(20, 1)[0]] * 3)
    assert index.update(folder).added == 1
    write_objects_coco(folder / "gallery/objects.coco.json", index, index.discover())
    assert list(folder.glob("gallery/objects.frames/clip-*.jpg"))
    assert str(index.update(folder)) == "25 in the index; no changes; 0 embedded"

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from findspot import FindspotError, read_dataset
from findspot.media.images import load_image
from findspot.media.video import read_video
from findspot.reports.handover import copy_hits, write_clips, write_crops, write_dataset
from findspot.search.results import Hit, Region
from tests.footage import difference
from tests.search.pictures import background, scene, write_clip


def region(file, item_id=1, span_s=(None, None)):
    return Region(item_id, str(file.parent), file.name, (224, 168), span_s[0], *span_s, (0, 0, 9, 9), 1)


@pytest.mark.parametrize("link", [False, True])
def test_copies_and_links_replace_nothing_and_can_be_repeated(tmp_path, link, caplog):
    files = [tmp_path / name / "a.jpg" for name in ("one", "two", "out")]
    for file in files:
        file.parent.mkdir()
        file.write_text(file.parent.name)
    hits = [region(files[0], 1), region(files[1], 2), region(tmp_path / "gone.jpg", 3)]
    for _ in range(2):
        written = copy_hits(tmp_path / "out", hits, link=link)
        assert [(path.read_text(), path.is_symlink()) for path in written] == [("one", link), ("two", link)]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"a.jpg", "a-1.jpg", "a-2.jpg"}
    assert files[2].read_text() == "out"
    assert "gone.jpg is out of reach" in caplog.text and "not from this search" in caplog.text


def test_a_clip_holds_its_span_and_nothing_else(tmp_path):
    write_clip(tmp_path / "a.mp4", [background(n // 5) for n in range(15)])
    (clip,) = write_clips(
        tmp_path / "out", [region(tmp_path / "a.mp4", 1, (1.0, 2.0)), region(tmp_path / "b.jpg")]
    )
    frames = [(frame.time_s, difference(frame.image, background(1)) < 5) for frame in read_video(clip)]
    assert frames == [(n / 5, True) for n in range(5)]


def test_crops_and_a_dataset_are_upright_and_keep_peoples_edits(tmp_path, build):
    (image, box), exif = scene(0, 0), Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "photos").mkdir()
    Image.fromarray(np.rot90(image)).save(tmp_path / "photos/turned.jpg", exif=exif, quality=95)
    index = build(tmp_path / "photos")
    hit = Hit(**vars(index.items()[0]), box=box, score=1, rank=1, query="", accepted=False, verdict="yes")
    (crop,) = write_crops(tmp_path / "crops", index, [hit])
    assert difference(load_image(crop), image[box[1] : box[3], box[0] : box[2]]) < 12

    labels = write_dataset(
        tmp_path / "set", index, {"ball": [hit, replace(hit, box=(0, 0, 9, 9), verdict="unsure")]}
    )
    (entry,) = json.loads(labels.read_bytes())["images"]
    assert (
        Image.open(tmp_path / "set/data" / entry["file_name"]).size
        == (entry["width"], entry["height"])
        == (224, 168)
    )
    dataset = read_dataset(labels)
    assert [sample.boxes["ball"].tolist() for sample in dataset.train + dataset.val] == [[list(box)]]
    labels.write_text(labels.read_text().replace("ball", "toy"))
    with pytest.raises(FindspotError, match="edited"):
        write_dataset(tmp_path / "set", index, {"ball": [hit]})

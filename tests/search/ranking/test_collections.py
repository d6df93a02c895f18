"""Collections as people really have them."""

import shutil

import numpy as np
import pytest
from PIL import Image
from skimage import data

from findspot import FindspotError, Index
from findspot.media.images import load_image, save_image
from tests.search.indexes import SIDE_PX, findings
from tests.search.pictures import background, pasted, scene, write_clip, write_photos


def test_an_unreadable_file_is_reported_and_every_other_picture_retrieves_itself(
    tmp_path, caplog, backbone_loaded_once
):
    folder = tmp_path / "photos"
    names = list(write_photos(folder, range(7)))
    (folder / "plain-2b.jpg").write_bytes((folder / names[2]).read_bytes()[:900])
    (folder / "plain-4b.mp4").write_bytes(b"no video")
    (folder / "empty.png").touch()
    save_image(folder / "sliver.png", background(1, (300, 15)))
    index = Index.open(tmp_path / "index", create=True)
    report = index.update(folder, side_px=SIDE_PX, words=False)
    assert (report.files, len(report.skipped)) == (7, 4)
    for name in ("plain-2b.jpg", "plain-4b.mp4", "empty.png", "sliver.png"):
        assert name in caplog.text
    assert [index.search(folder / name, top=1)[0].path for name in names] == names

    write_photos(tmp_path / "spare", [50])
    shutil.copy(tmp_path / "spare/plain-50.jpg", folder / "plain-2b.jpg")
    report = index.update(folder)
    assert (report.added, len(report.skipped)) == (1, 3)


def test_junk_is_skipped_and_pictures_are_read_whatever_their_name(tmp_path, build, caplog):
    folder = tmp_path / "photos"
    write_photos(folder / ".thumbnails", [0])
    (folder / "._IMG_1.JPG").write_bytes(b"\0\5\26\7")
    (folder / "notes.txt").write_text("no picture")
    pictures = {"IMG_1.JPEG": "JPEG", "gif.jpg": "GIF", "Ünï 写真.png": "PNG", "latin-\udce9.png": "PNG"}
    for seed, (name, kind) in enumerate(pictures.items()):
        Image.fromarray(background(seed)).save(folder / name, kind)
    save_image(folder / "smallest.png", background(9, (16, 16)))
    save_image(folder / "ribbon.png", background(8, (2000, 16)))
    index = build(folder)
    assert {item.path for item in index.items()} == {*pictures, "smallest.png", "ribbon.png"}
    assert all(item.file.is_file() for item in index.items())
    assert caplog.messages == [f"{folder}: passed over 1 .txt (notes.txt); 1 hidden (.thumbnails)"]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_pictures_work_and_nothing_repeating_is_a_result(tmp_path, build, count):
    folder = tmp_path / "photos"
    for number, photo in enumerate(
        (data.astronaut, data.coffee, data.chelsea, data.rocket, data.coins)[:count]
    ):
        save_image(folder / f"{number}.png", load_image(Image.fromarray(photo()[::2, ::2])))
    index = build(folder)
    hits = index.search(folder / "0.png", top=100)
    assert index.discover() == []
    assert sorted(hit.path for hit in hits) == [f"{number}.png" for number in range(count)]
    assert hits[0].path == "0.png"
    assert np.isfinite([[hit.score, *hit.box] for hit in hits]).all()
    assert all(np.isfinite(saliency).all() for saliency in index.saliency(hits[0].item_id))


def test_an_index_of_nothing_finds_nothing(indexed):
    indexed.index.forget(indexed.folder)
    assert (len(indexed.index), indexed.index.roots) == (0, [])
    assert findings(indexed.index) == ([], [], [])


def test_identical_files_find_each_other_and_are_embedded_once(indexed):
    folder = indexed.folder
    save_image(folder / "a.png", background(77))
    shutil.copy(folder / "a.png", folder / "b.png")
    shutil.copy(folder / "thing0-0.jpg", folder / "c.jpg")
    assert indexed.index.update(folder).embedded == 1
    for pair in (["a.png", "b.png"], ["c.jpg", "thing0-0.jpg"]):
        for name in pair:
            assert [hit.path for hit in indexed.index.search(folder / name, top=2)] == pair
    assert not any(
        {m.path for m in found.members} == {"a.png", "b.png"} for found in indexed.index.discover()
    )


def test_a_hovering_clip_costs_little_and_does_not_swamp_discovery(indexed):
    rng = np.random.default_rng(0)
    ground = background(55, (240, 180))
    frames = (ground[y : y + 168, x : x + 224] for y, x in rng.integers(0, 7, (100, 2)))
    noisy = ((frame + rng.normal(0, 3, frame.shape)).clip(0, 255).astype(np.uint8) for frame in frames)
    write_clip(indexed.folder / "hover.mp4", noisy)
    assert indexed.index.update(indexed.folder).embedded <= 3
    assert all(found.members[0].path.startswith("thing") for found in indexed.index.discover(top=3))


def test_one_short_appearance_across_a_minute_of_video_is_not_repetition(indexed):
    for file in indexed.folder.glob("thing1-*"):
        file.unlink()
    frames = [scene(70 + n, 1 if n >= 4 else None)[0] for n in range(8)]
    write_clip(indexed.folder / "clip.mp4", frames, rate=0.1)
    indexed.index.update(indexed.folder)
    assert {len(found.members) > 1 for found in indexed.index.discover()} == {True}


def test_a_fixed_camera_yields_what_passes_more_than_once(tmp_path, build):
    ground, frames = background(7, (448, 224)), []
    for turn, number in enumerate((1, 2, 0, 1, 2)):
        frames += [ground, *(pasted(ground, number, (x, 10 + 25 * turn), 90) for x in (30, 300))]
    (tmp_path / "footage").mkdir()
    write_clip(tmp_path / "footage/gate.mp4", frames, rate=0.5)
    objects = build(tmp_path / "footage", side_px=224).discover()
    spans = sorted(sorted((member.start_s, member.end_s) for member in found.members) for found in objects)
    assert spans == [[(2, 6), (20, 24)], [(8, 12), (26, 30)]]
    assert all(member.box[2] - member.box[0] < 150 for found in objects for member in found.members)


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unmounted_drive_changes_nothing(indexed, tmp_path, caplog, mount_point_stays):
    before = findings(indexed.index)
    indexed.folder.rename(tmp_path / "away")
    if mount_point_stays:
        indexed.folder.mkdir()
    with pytest.raises(FindspotError, match="mounted"):
        indexed.index.update(indexed.folder, prune=True)
    assert findings(indexed.index) == before
    assert f"{indexed.folder} is missing or empty" in caplog.text


def test_an_empty_folder_makes_no_index(tmp_path):
    with pytest.raises(FindspotError, match="holds no pictures"):
        Index.build(tmp_path, tmp_path / "index")
    assert not list(tmp_path.iterdir())


def test_a_file_in_place_of_its_folder_is_not_taken_for_an_absent_drive(tmp_path):
    (tmp_path / "flight.mp4").touch()
    with pytest.raises(FindspotError, match="is a file: give the folder"):
        Index.build(tmp_path / "flight.mp4", tmp_path / "index")


@pytest.mark.parametrize("other", [{"backbone": "resnet18.a1_in1k"}, {"preset": "fast"}])
def test_another_backbone_is_refused_by_fingerprint(indexed, other):
    settings = indexed.index.settings
    with pytest.raises(FindspotError, match=f"fingerprint {settings.fingerprint}"):
        indexed.index.update(indexed.folder, **other)
    assert indexed.index.settings == settings


@pytest.mark.parametrize(("top", "expected"), [(1, 1), (23, 23), (24, 24), (10**30, 24)])
def test_top_gives_that_many_different_hits_or_the_whole_collection(indexed, top, expected):
    hits = indexed.index.search(scene(999, 0)[0], top=top)
    assert len({hit.path for hit in hits}) == expected
    assert [hit.rank for hit in hits] == list(range(1, expected + 1))


def test_thermal_pictures_keep_their_contrast(tmp_path, build):
    folder = tmp_path / "thermal"
    folder.mkdir()
    for number in range(3):
        grey = scene(number, number)[0].mean(axis=2)
        Image.fromarray((7000 + 2 * grey).astype(np.uint16)).save(folder / f"{number}.tif")
    index = build(folder)
    for number in range(3):
        query = np.asarray(Image.fromarray(scene(number, number)[0]).convert("L").convert("RGB"))
        assert index.search(query, top=1)[0].path == f"{number}.tif"

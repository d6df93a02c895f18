import logging
import os
import random
import shutil

import pytest

from findspot import FindspotError, Index
from findspot.media.images import save_image
from tests.search.indexes import findings
from tests.search.pictures import background, scene, write_clip, write_photos


def paths(index):
    return {item.path for item in index.items()}


def test_an_unchanged_folder_writes_nothing(indexed):
    def stamps():
        files = [*indexed.folder.iterdir(), *indexed.index.path.glob("[ci]*")]
        return {file: file.stat().st_mtime_ns for file in files}

    before = stamps()
    assert str(indexed.index.update(indexed.folder)) == "24 in the index; no changes; 0 embedded"
    assert stamps() == before


def test_only_new_content_is_embedded(indexed):
    folder = indexed.folder
    write_photos(folder, [900])
    save_image(folder / "plain-300.jpg", background(901))
    (folder / "sub").mkdir()
    (folder / "thing0-1.jpg").rename(folder / "sub/moved.jpg")
    (folder / "thing0-2.jpg").unlink()
    (folder / "thing0-3.jpg").touch()
    report = indexed.index.update(folder)
    assert (report.added, report.changed, report.moved, report.gone, report.embedded) == (1, 1, 1, 1, 2)
    assert paths(indexed.index) == {path.relative_to(folder).as_posix() for path in folder.rglob("*.jpg")}
    assert indexed.index.search(background(901), top=1)[0].path == "plain-300.jpg"


def test_an_edit_that_keeps_the_size_and_date_is_noticed(tmp_path, build):
    file = tmp_path / "photos/a.bmp"
    save_image(file, background(1))
    index, status = build(file.parent), file.stat()
    save_image(tmp_path / "b.bmp", background(2))
    file.write_bytes((tmp_path / "b.bmp").read_bytes())
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert index.update(file.parent).changed == 1


def test_a_file_that_changes_during_the_run_is_left_for_the_next(tmp_path, build):
    folder = tmp_path / "photos"
    write_photos(folder, [1, 2])

    def edit(step):
        if (step.stage, step.done) == ("Embedding", 0):
            save_image(folder / "plain-2.jpg", background(3))

    index = build(folder, progress=edit)
    assert paths(index) == {"plain-1.jpg"}
    index.update(folder)
    assert findings(index) == findings(build(folder, "fresh"))


@pytest.mark.parametrize("prune", [False, True])
def test_a_file_that_has_gone_is_left_out_but_forgotten_only_by_pruning(indexed, tmp_path, prune):
    index, file = indexed.index, indexed.folder / "thing0-0.jpg"
    away = file.rename(tmp_path / "away.jpg")
    assert file.name not in {hit.path for hit in index.search(away, top=50)}
    report = index.update(indexed.folder, prune=prune)
    assert (report.gone, report.pruned) == (not prune, prune)
    assert file.name not in {member.path for found in index.discover() for member in found.members}
    away.rename(file)
    assert index.update(indexed.folder).embedded == prune
    assert index.search(file, top=1)[0].path == file.name


def test_results_say_when_they_leave_out_files_that_have_moved(indexed, caplog):
    (indexed.folder / "sorted").mkdir()
    for name in indexed.boxes:
        (indexed.folder / name).rename(indexed.folder / "sorted" / name)
    assert indexed.index.discover() == []
    (message,) = caplog.messages
    assert f"left out: index {indexed.folder} again" in message


def test_pruning_keeps_a_file_that_only_cannot_be_read(indexed):
    index, file = indexed.index, indexed.folder / "thing0-0.jpg"
    content = file.read_bytes()
    file.write_bytes(b"")  # As a sync client leaves it until the download ends.
    assert str(index.update(indexed.folder)) == "23 in the index; 1 skipped; 0 embedded"
    assert index.update(indexed.folder, prune=True).pruned == 0
    file.write_bytes(content)
    assert str(index.update(indexed.folder)) == "24 in the index; 1 added; 0 embedded"


def test_a_folder_of_unreadable_files_does_not_become_a_root(indexed, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/a.jpg").touch()
    with pytest.raises(FindspotError, match="none of its 1 files"):
        indexed.index.update(tmp_path / "broken")
    assert indexed.index.roots == [indexed.folder]


def test_several_roots_one_of_them_moved_and_one_forgotten(indexed, tmp_path):
    index, second, moved = indexed.index, tmp_path / "second", tmp_path / "moved"
    save_image(second / "thing0-0.jpg", background(500))
    index.update(second, prune=True)
    assert (len(index), index.search(background(500))[0].root) == (25, str(second))

    indexed.folder.rename(moved)
    assert str(index.update(moved)) == "24 in the index; no changes; 0 embedded"
    assert index.roots == [moved, second]

    shutil.rmtree(second)
    size = (index.path / "index.sqlite").stat().st_size
    index.forget(second)
    assert (index.path / "index.sqlite").stat().st_size < size
    assert (len(index), index.roots) == (24, [moved])
    with pytest.raises(FindspotError, match="not one of"):
        index.forget(second)


def test_a_partial_copy_of_an_unmounted_drive_prunes_nothing_at_first(indexed, tmp_path):
    backup = indexed.folder.rename(tmp_path / "backup")
    (backup / "thing0-0.jpg").unlink()
    report = indexed.index.update(backup, prune=True)
    assert (report.pruned, report.gone) == (0, 1)
    assert indexed.index.update(backup, prune=True).pruned == 1


def test_another_card_with_the_same_file_names_is_not_taken_for_a_moved_root(tmp_path, build):
    for card, seed in (("a", 0), ("b", 10)):
        for number in range(2):
            save_image(tmp_path / card / f"DJI_{number}.jpg", background(seed + number))
    index = build(tmp_path / "a")
    shutil.rmtree(tmp_path / "a")
    index.update(tmp_path / "b", prune=True)
    assert (len(index), len(index.roots)) == (4, 2)


def test_nested_roots_list_each_file_once(tmp_path, build):
    outer = tmp_path / "outer"
    write_photos(outer, [0])
    write_photos(outer / "inner", [1])
    index = build(outer / "inner")
    assert index.update(outer).embedded == 1
    assert (index.roots, paths(index)) == ([outer], {"plain-0.jpg", "inner/plain-1.jpg"})
    assert index.update(outer / "inner").embedded == 0
    assert sorted(item.file for item in index.items()) == sorted(outer.rglob("*.jpg"))


def test_an_index_inside_its_root_does_not_index_itself(tmp_path, build):
    write_photos(tmp_path / "photos", [0])
    write_photos(tmp_path / "photos/index/models", [1])
    assert paths(build(tmp_path / "photos", "photos/index")) == {"plain-0.jpg"}
    with pytest.raises(FindspotError, match="path of its own"):
        build(tmp_path / "photos", "photos")


def test_a_first_run_that_failed_does_not_fix_the_settings(tmp_path, build):
    write_photos(tmp_path / "photos", [0])
    with pytest.raises(FindspotError, match="Ray address"):
        build(tmp_path / "photos", backbone="misspelt", ray="nowhere")
    assert len(build(tmp_path / "photos")) == 1


def test_a_backbone_that_cannot_be_had_is_tried_once(tmp_path, monkeypatch):
    write_photos(tmp_path / "photos", range(8))
    attempts = []

    def offline(settings, threads):
        attempts.append(settings)
        raise FindspotError("could not be downloaded")

    monkeypatch.setattr("findspot.search.ingest.embedder.Embedder", offline)
    with pytest.raises(FindspotError, match="downloaded"):
        Index.build(tmp_path / "photos", tmp_path / "index", threads=4)
    assert len(attempts) == 1


def test_another_method_embeds_nothing_and_equals_a_fresh_index(indexed, build):
    assert indexed.index.update(indexed.folder, method="mac").embedded == 0
    assert findings(indexed.index) == findings(build(indexed.folder, method="mac"))
    assert len(list(indexed.index.path.glob("cache-*"))) == 1


def test_a_run_stopped_inside_a_video_resumes_there(tmp_path, build):
    folder = tmp_path / "footage"
    write_photos(folder, [0, 1])
    write_clip(folder / "video.mp4", [scene(10 + n // 5, 0)[0] for n in range(30)])

    def stop(step):
        if (step.stage, step.done) == ("Embedding", 5):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(folder, progress=stop)
    index = Index.open(tmp_path / "new.index")
    assert index.search(folder / "plain-1.jpg", top=1)[0].path == "plain-1.jpg"
    with pytest.raises(FindspotError, match="not finished"):
        index.discover()
    assert index.update(folder).embedded == 3
    assert findings(index) == findings(build(folder, "fresh"))


def test_a_long_run_says_how_long_it_will_take_before_it_is_far_in(tmp_path, build, caplog):
    write_photos(tmp_path / "photos", range(20))
    caplog.set_level(logging.INFO, "findspot")
    said = {}

    def note(step):
        said.setdefault((step.stage, step.done), caplog.text)

    build(tmp_path / "photos", progress=note)
    assert "Estimated time" in said["Embedding", 10]
    assert "about 20 pictures" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_edits_equals_a_fresh_index(tmp_path, build, seed):
    rng, folder = random.Random(seed), tmp_path / "photos"
    write_photos(folder, range(4), 0)
    (folder / "sub").mkdir()
    index = build(folder)
    for turn in range(16):
        files = sorted(folder.rglob("*.jpg"))
        file, other = rng.choice(files), folder / rng.choice(["", "sub"]) / f"{rng.randrange(5)}.jpg"
        action = rng.choice(["write", "edit", "move", "copy", "delete"])
        if action in ("write", "edit"):
            save_image(other if action == "write" else file, scene(rng.randrange(6), rng.randrange(2))[0])
        elif action == "move":
            file.replace(other)
        elif action == "copy" and file != other:
            shutil.copy(file, other)
        elif len(files) > 2:
            file.unlink()
        if turn == 15 or rng.random() < 0.4:
            index.update(folder, prune=rng.random() < 0.3)
    assert findings(index) == findings(build(folder, "fresh"))

"""What a run leaves out or meets twice is counted and named, and costs nobody their verdicts."""

import shutil

import pytest

from findspot import FindspotError, Index
from tests.search.pictures import scene, write_photos
from tests.search.test_index import object_of


def test_info_names_what_failed_was_passed_over_and_is_duplicated(indexed):
    index, folder = indexed.index, indexed.folder
    assert not index.is_stale(folder)
    (folder / "broken.jpg").write_text("no picture")
    (folder / "notes.txt").write_text("no picture")
    shutil.copy(folder / "plain-300.jpg", folder / "twin.jpg")
    assert index.is_stale(folder)
    before, report = index.revision, index.update(folder)
    assert (report.passed_over, report.copies) == ({".txt": 1}, 1)
    assert index.revision != before and not index.is_stale(folder)

    info = Index.open(index.path).info()
    assert (info.finished, info.photos, info.roots[0].files) == (True, 24, 25)
    assert info.failed == report.skipped and "broken.jpg" in info.failed[0]
    assert info.passed_over == {".txt": (str(folder / "notes.txt"),)}
    assert info.duplicates == ((str(folder / "twin.jpg"), str(folder / "plain-300.jpg")),)


def test_a_copied_folder_counts_once_and_says_so(indexed, tmp_path):
    index, found = indexed.index, object_of(indexed.index, 0)
    copy = shutil.copytree(indexed.folder, tmp_path / "backup")
    report = index.update(copy)
    members, hits = index.object(found.id).members, index.search(object_id=found.id, top=99, verify=False)
    assert (len(members), len(hits)) == (len(found.members), 24)
    assert "24 identical to other files, and counted once" in str(report)
    assert all(
        one.file.parent == indexed.folder and one.copies == (copy / one.path,) for one in (*members, *hits)
    )
    shutil.rmtree(indexed.folder)
    assert all(member.file.is_file() for member in index.object(found.id).members)


def test_exclusions_are_remembered_and_never_cost_a_verdict(indexed, tmp_path):
    index, found = indexed.index, object_of(indexed.index, 0)
    index.accept(found.members[0])
    report = index.update(indexed.folder, exclude=["thing0-*"], prune=True)
    assert (report.files, report.pruned, report.passed_over) == (18, 5, {"excluded": 6})
    moved = indexed.folder.rename(tmp_path / "moved")
    assert (index.update(moved).files, index.info().roots[0].exclude) == (18, ("thing0-*",))
    assert index.update(moved, exclude=[]).embedded == 5
    assert [member.path for member in index.object(found.id).members if member.accepted] == [
        found.members[0].path
    ]


def test_a_judged_file_stays_when_the_rules_come_to_leave_it_out(tmp_path, build):
    folder = tmp_path / "photos"
    write_photos(folder, [0])
    write_photos(folder / "old", [1, 2])
    index = build(folder)
    index.accept(index.search(scene(1)[0], top=1, verify=False)[0])
    (folder / "old/index.sqlite").touch()
    (folder / "old/cache-0.arrays").touch()
    assert index.update(folder, prune=True).pruned == 1
    assert [item.path for item in index.items()] == ["old/plain-1.jpg", "plain-0.jpg"]


def test_a_search_after_a_first_run_that_failed_says_so(tmp_path, build):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").touch()
    with pytest.raises(FindspotError, match="can be read"):
        build(tmp_path / "photos")
    index = Index.open(tmp_path / "new.index")
    with pytest.raises(FindspotError, match="not finished"):
        index.search(scene(0)[0])
    assert not index.info().finished


def test_no_error_holds_a_password(indexed):
    url = "https://anna:hunter2@camera.invalid/a.jpg"
    for call in (indexed.index.update, indexed.index.search, indexed.index.forget, Index.open):
        with pytest.raises(FindspotError) as caught:
            call(url)
        assert "hunter2" not in f"{caught.value} {caught.value.__context__}"
        assert "network address" in str(caught.value)

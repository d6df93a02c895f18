"""Outputs never destroy work, and behave as `cp` does on unusual targets."""

import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from findspot.errors import FindspotError
from findspot.files import MODEL, REPORT, check_output, claimed, remove_output, replacing, write_whole
from findspot.provenance import RECORD, is_own_output

PAGE = "<!doctype html>\n<html>\n<title>What repeats · findspot</title>".encode()
RESULTS = '{"source": "a.jpg", "status": "ok"}\n'
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


def run(path, content, kind=None):
    with claimed(path, kind):
        write_whole(path, content)


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        (REPORT, PAGE),
        (REPORT, '"rank","root","path","score"\r\n'.encode("utf-8-sig")),
        (MODEL, (Path(__file__).parent / "format-1.onnx").read_bytes()),
    ],
    ids=["page", "table", "model"],
)
def test_a_named_output_replaces_only_its_own_kind(tmp_path, kind, own):
    path = tmp_path / "out.onnx"
    for other in (
        b"\xff\xd8\xff\xe0",
        b"SQLite format 3\0",
        b"file,x1,y1\n",
        b"<!doctype html><title>Mine</title>",
    ):
        path.write_bytes(other)
        with pytest.raises(FindspotError, match="is kept"):
            run(path, own, kind)
        assert path.read_bytes() == other
    path.write_bytes(b"")
    run(path, own, kind)
    run(path, own + b"2", kind)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [own + b"2"]


def test_own_outputs_are_replaced_until_someone_edits_them_also_in_a_copied_folder(tmp_path):
    run(tmp_path / "a" / "index.html", "one")
    run(tmp_path / "a" / "index.html", "two")
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile) / "index.html"
    run(copy, "six")
    assert {file.name for file in copy.parent.iterdir()} == {"index.html", RECORD}
    copy.write_text("ten")
    with pytest.raises(FindspotError, match="has been edited"):
        run(copy, "six")
    remove_output(copy)
    assert copy.read_text() == "ten"
    remove_output(tmp_path / "a" / "index.html")
    assert not (tmp_path / "a" / "index.html").exists()


def test_a_folder_made_anew_forgets_the_old_record(tmp_path):
    run(tmp_path / "a" / "x.json", "one")
    check_output(tmp_path / "a" / "x.json")
    shutil.rmtree(tmp_path / "a")
    run(tmp_path / "a" / "y.json", "two")
    (tmp_path / "a" / "x.json").write_text("one")
    check_output(tmp_path / "a" / "y.json")
    with pytest.raises(FindspotError, match="was not written by findspot"):
        check_output(tmp_path / "a" / "x.json")


def test_what_may_hold_edits_is_set_aside(tmp_path):
    path = tmp_path / "index.html"
    path.write_bytes(PAGE)  # As version 0.1 left it, with no record.
    run(path, "new")
    with claimed(path):
        path.write_text("edited during the run")
        write_whole(path, "newer")
    kept = [file.read_bytes() for file in sorted(tmp_path.glob("index.html*"))]
    assert kept == [b"newer", PAGE, b"edited during the run"]


def test_overlays_are_recognised_with_or_without_a_record(tmp_path):
    run(tmp_path / "new.spot.jpg", "pixels")
    for name in ("old.spot.jpg", "blind.spot.jpg", "photo.jpg"):
        (tmp_path / name).write_text("pixels")
    (tmp_path / "old.spot.jsonl").write_text(RESULTS)
    assert {file.name for file in tmp_path.glob("*.jpg") if is_own_output(file)} == {
        "new.spot.jpg",
        "old.spot.jpg",
    }
    with claimed(tmp_path / "old.spot.jsonl") as lines, claimed(tmp_path / "old.spot.jpg") as overlay:
        write_whole(lines, RESULTS * 2)
        write_whole(overlay, "other pixels")
    assert not list(tmp_path.glob("*.bak"))


def test_an_output_is_written_even_if_it_cannot_be_recorded(tmp_path, caplog):
    (tmp_path / RECORD).mkdir()  # Not even root can append to this.
    run(tmp_path / "index.html", "an hour's work")
    assert (tmp_path / "index.html").read_text() == "an hour's work"
    assert "a later run may refuse" in caplog.text


def test_a_second_run_on_one_output_is_refused(tmp_path):
    path = tmp_path / "m.onnx"
    code = f"from findspot.files import *\nwith claimed({str(path)!r}, MODEL): pass"
    with claimed(path, MODEL), claimed(path, MODEL), ThreadPoolExecutor() as pool:
        assert "another run" in str(pool.submit(run, path, "", MODEL).exception())
        other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
        assert "another run" in other.stderr
    run(path, "", MODEL)


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    write_whole(tmp_path / "a.txt", "old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a.txt") as draft:
        draft.write_text("ne")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix
def test_a_backup_by_hard_link_keeps_its_content(tmp_path):
    run(path := tmp_path / "hits.csv", "old")
    os.link(path, backup := tmp_path / "backup.csv")
    run(path, "new")
    assert (path.read_text(), backup.read_text()) == ("new", "old")


@posix
def test_symbolic_links_are_written_through(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch()
    link.symlink_to(real)
    run(link, "longer")
    run(link, "new")
    assert real.read_text() == "new"
    assert link.samefile(real)


@posix
def test_a_link_to_nothing_is_refused(tmp_path):
    (link := tmp_path / "link.csv").symlink_to("gone")
    with pytest.raises(FindspotError, match="link to nothing"):
        write_whole(link, "x")


@posix
def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "hits.csv").touch(0o600)
    run(path, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


@posix
def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "hits.csv")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        run(pipe, "rows", REPORT)
        assert reader.read() == "rows"
    assert pipe.is_fifo()


@posix
def test_a_pipe_in_place_of_the_record_or_a_lock_is_not_waited_for(tmp_path, caplog):
    with claimed(tmp_path / "a.png"):
        (lock,) = tmp_path.glob("*.lock")
    os.mkfifo(lock)
    os.mkfifo(tmp_path / RECORD)
    (tmp_path / "b.jpg").write_text("a photo")
    assert not is_own_output(tmp_path / "b.jpg")
    run(tmp_path / "a.png", "an overlay")
    assert (tmp_path / "a.png").read_text() == "an overlay"
    assert f"{RECORD}: Not an ordinary file" in caplog.text


@posix
def test_a_read_only_file_fares_as_with_cp(tmp_path):
    source, theirs, ours = (tmp_path / name for name in "abc")
    source.write_text("new")
    for file in (theirs, ours):
        file.touch(0o444)
    if subprocess.run(["cp", source, theirs], capture_output=True, check=False).returncode:
        with pytest.raises(FindspotError, match="read-only"):
            write_whole(ours, "new")
    else:  # Root may write anything.
        write_whole(ours, "new")
    assert (ours.read_text(), ours.stat().st_mode) == (theirs.read_text(), theirs.stat().st_mode)

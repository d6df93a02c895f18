"""An index of format version 1 holds summaries of flattened deep pixels, and times from clocks that jump."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tifffile

from findspot import Index
from findspot.media import contrast
from findspot.media.decoder import Decoder
from tests.footage import write_counts, write_video
from tests.search.indexes import findings
from tests.search.pictures import scene, write_photos


def counts(seed):
    return 8000 + scene(seed, 0)[0][..., 1].astype(np.uint16)


def as_version_1(folder):
    def tables(db):
        return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    fixture = f"{Path(__file__).with_name('format-1.index').as_uri()}/index.sqlite?immutable=1"
    with (
        closing(sqlite3.connect(fixture, uri=True)) as old,
        closing(sqlite3.connect(folder / "index.sqlite")) as db,
    ):
        for table in tables(db) - tables(old):
            db.execute(f"DROP TABLE {table}")
        db.execute("PRAGMA user_version = 1")


@pytest.fixture
def misread(tmp_path, build, monkeypatch):
    """A folder, and the path of its index as release 0.1.0 made it, with accepted hits of a named object."""
    folder = tmp_path / "footage"
    write_photos(folder, range(4), 0), write_photos(folder, range(10, 14))
    write_video(folder / "plain.mp4", [scene(20)[0]] * 2)
    tifffile.imwrite(folder / "thermal.tif", counts(21))
    write_counts(folder / "thermal.mkv", [counts(22)] * 2, "gray16le")
    write_counts(folder / "thermal-frame.mkv", [counts(23)], "gray16le")
    parts = [
        write_video(tmp_path / "part.ts", [scene(at)[0]] * 30, at + np.arange(30) / 25).read_bytes()
        for at in (30, 7200)
    ]
    (folder / "jump.ts").write_bytes(b"".join(parts))
    with monkeypatch.context() as old:
        old.setattr(contrast, "is_ordinary", lambda *_: True)
        old.setitem(Decoder.__init__.__kwdefaults__, "steady", False)
        with build(folder, "old.index") as index:
            assert index.items(containing="jump")[-1].end_s > 7000
            found = index.discover()[0]
            index.name(found.id, "ball")
            for item in index.items(containing="thermal"):
                index.judge(found.query, item.item_id, (9, 9, 99, 99), accepted=True)
    as_version_1(index.path)
    return folder, index.path


def test_only_the_misread_files_are_read_again_and_keep_their_verdicts(misread, build):
    folder, path = misread
    index, fresh = Index.open(path), build(folder)
    report = index.update(folder, prune=True)
    assert (report.changed, report.embedded) == (4, len(fresh) - 9)
    assert findings(index)[:2] == findings(fresh)[:2]
    accepted = {member.path for member in index.object("ball").members if member.accepted}
    assert accepted == {"thermal.mkv", "thermal-frame.mkv", "thermal.tif"}
    assert index.update(folder).embedded == 0


def test_a_run_that_stops_while_reading_again_leaves_the_index_whole_and_is_resumed(misread):
    def stop(step):
        if step.stage == "Embedding":
            raise KeyboardInterrupt

    folder, path = misread
    before = findings(Index.open(path))
    with pytest.raises(KeyboardInterrupt):
        Index.open(path).update(folder, progress=stop)
    assert findings(Index.open(path)) == before
    moved = shutil.move(folder, folder.with_name("moved"))
    assert Index.open(path).update(moved).changed == 4

"""Kill the indexer at random moments and fill its disk; the index must open, and a rerun equal an unbroken run.

    python -m benchmarks.index_faults [--kills 200] [--disks 20]

Trials alternate between a first run and an update with edits and pruning. Each is a fork of this process, on
small synthetic pictures with a commit after every one, so that faults land on writes rather than on start-up.
The disk is a small tmpfs where one can be mounted, and otherwise a limit on the size of files.
"""

import argparse
import logging
import multiprocessing
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from findspot import FindspotError, Index
from findspot.media.images import save_image
from findspot.search import embedder, indexer
from tests.search.indexes import SIDE_PX, cached_embedder, findings
from tests.search.pictures import background, scene, write_clip, write_photos

REFUSED = 3
_MOUNTED = "FINDSPOT_FAULTS_OWN_MOUNTS"


class Trials:
    """A folder that has changed since it was first indexed, and what an unbroken run makes of it."""

    def __init__(self, work):
        self.folder, self.older, self.path = work / "photos", work / "older.index", work / "disk" / "index"
        self.path.parent.mkdir()
        write_photos(self.folder, range(5), 0)
        write_photos(self.folder, range(50, 54))
        with Index.build(self.folder, self.older, side_px=SIDE_PX) as index:
            self.named = index.discover()[0].id
            index.name(self.named, "ball")
        write_photos(self.folder, [10], 0)
        write_clip(self.folder / "clip.mp4", [scene(20 + n // 2, 1)[0] for n in range(4)])
        save_image(self.folder / "plain-50.jpg", background(59))
        (self.folder / "thing0-1.jpg").rename(self.folder / "moved.jpg")
        (self.folder / "plain-51.jpg").unlink()
        self.expected, self.duration_s, self.size = {}, {}, {}
        for is_update in (False, True):
            self.reset(is_update)
            started = time.perf_counter()
            self.start().join()
            self.duration_s[is_update], self.size[is_update] = (
                time.perf_counter() - started,
                size_of(self.path),
            )
            self.expected[is_update] = self.state()

    def reset(self, is_update):
        shutil.rmtree(self.path, ignore_errors=True)
        if is_update:
            shutil.copytree(self.older, self.path)

    def run(self):
        Index.build(self.folder, self.path, side_px=SIDE_PX, prune=True, threads=1).close()

    def start(self, largest_file=None):
        def child():
            if largest_file:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
            try:
                self.run()
            except (FindspotError, OSError):  # What the command turns into one line.
                sys.exit(REFUSED)

        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        return process

    def state(self):
        with Index.open(self.path) as index:
            return findings(index), index.items(), index.discover()

    def check_opens(self, is_update):
        try:
            index = Index.open(self.path)
        except FindspotError as error:
            assert not is_update and "there is no index" in str(error), error
            return
        with index, closing(sqlite3.connect(self.path / "index.sqlite")) as connection:
            hits = index.search(self.folder / "thing0-0.jpg", top=1)
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert not connection.execute("PRAGMA foreign_key_check").fetchall()
            if is_update:
                assert hits[0].path == "thing0-0.jpg"
                assert index.object(self.named).name == "ball"

    def check_rerun(self, is_update):
        self.run()
        assert self.state() == self.expected[is_update], "the rerun differs from an unbroken run"
        assert not list(self.path.glob(".draft-*"))


def size_of(folder):
    return sum(file.stat().st_size for file in folder.glob("*"))


def kill(trials, is_update, rng):
    """Whether the signal came before the run's end."""
    process = trials.start()
    time.sleep(rng.uniform(0, trials.duration_s[is_update]))
    process.kill()
    process.join()
    trials.check_opens(is_update)
    return process.exitcode != 0


@contextmanager
def free_space(disk, count):
    """Leave ``count`` bytes free on a tmpfs."""
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - count))
    yield
    (disk / "filler").unlink()


def fill(trials, is_update, rng):
    """Whether the space ran out before the run's end."""
    disk, used = trials.path.parent, size_of(trials.path)
    real = disk.is_mount()
    spare = rng.randrange(max(trials.size[is_update] - used, 200_000))
    with free_space(disk, spare) if real else nullcontext():
        process = trials.start(None if real else used // 2 + spare + 1)
        process.join()
        assert process.exitcode in (0, REFUSED), "a full disk gave a traceback"
        trials.check_opens(is_update)
    return process.exitcode != 0


@contextmanager
def small_disk(folder):
    """A tmpfs on ``folder``, if this process has mounts of its own."""
    mounted = _MOUNTED in os.environ
    if mounted:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    try:
        yield "tmpfs" if mounted else "file size limit"
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def enter_own_mounts():
    """Start again in a private mount namespace where that is allowed."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if _MOUNTED in os.environ or not shutil.which("unshare"):
        return
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode == 0:
        command = [*unshare, sys.executable, "-m", "benchmarks.index_faults", *sys.argv[1:]]
        os.execvpe("unshare", command, {**os.environ, _MOUNTED: "1"})


def repeat(fault, count, trials, rng):
    """Cause ``fault`` until it has cut ``count`` runs short."""
    struck = 0
    while struck < count:
        is_update = struck % 2 == 1
        trials.reset(is_update)
        struck += fault(trials, is_update, rng)
        trials.check_rerun(is_update)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--disks", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    enter_own_mounts()
    logging.disable(logging.WARNING)
    indexer._COMMIT_EVERY_S = 0
    # One thread, loaded once: a session without a thread pool survives a fork.
    embedder.Embedder = cached_embedder
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as work:
        trials = Trials(Path(work).resolve())
        repeat(kill, options.kills, trials, rng)
        print(f"{options.kills} kills: the index opened each time, and each rerun equalled an unbroken run")
        with small_disk(trials.path.parent) as kind:
            repeat(fill, options.disks, trials, rng)
        print(f"{options.disks} full disks ({kind}): likewise")


if __name__ == "__main__":
    main()

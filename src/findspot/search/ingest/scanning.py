"""Bringing the record of one root's files into line with the folder, and embedding nothing twice."""

from __future__ import annotations

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from findspot.progress import Progress, Step
from findspot.provenance import content_hash
from findspot.search.info import UpdateReport
from findspot.search.ingest.jobs import (
    Ended,
    Failed,
    FileJob,
    Outcome,
    Summarised,
    reason_for,
    size_in,
    stamp_of,
)
from findspot.search.ingest.roots import Listing, unlisted_but_judged, with_judged_files
from findspot.search.store import contents
from findspot.search.store.contents import Completeness
from findspot.search.store.database import Store
from findspot.search.store.files import Root
from findspot.search.store.presence import has_vanished

logger = logging.getLogger(__name__)


class Scan:
    """One run over one root: ``plan`` the jobs, ``record`` their outcomes, then ``finish``.

    Every write leaves a state from which the next run carries on.
    """

    def __init__(self, store: Store, root: Root, listing: Listing) -> None:
        self._store, self._root, self._listing = store, root, with_judged_files(listing, root)
        self._tiled = self._root.tiled
        self._goal = Completeness.TILED if self._tiled else Completeness.WHOLE
        self._names = {path: name for name, path in self._listing.files.items()}
        self._before = self._root.records()
        self._jobs: dict[Path, FileJob] = {}
        self._twins: dict[bytes, list[FileJob]] = defaultdict(list)
        self._skipped: dict[Path, str] = {}
        self._embedded = 0
        self.changed_files = False

    def plan(self, progress: Progress) -> list[FileJob]:
        """Record the files whose content is stored already, and give one job for each content that is not."""
        suspects = self._suspects()
        # Only a file of a size seen elsewhere can be a copy or a move. The rest are hashed as they are read.
        sizes = Counter(size_in(job.stamp) for job in suspects)
        if suspects:
            sizes.update(contents.content_sizes(self._store))
        doubtful = [job for job in suspects if not job.sha256 and sizes[size_in(job.stamp)] > 1]
        self._jobs = {job.path: job for job in suspects}
        for number, job in enumerate(doubtful, 1):
            try:
                self._jobs[job.path] = replace(job, sha256=content_hash(job.path))
            except OSError as error:
                self._skip(job.path, reason_for(job.path, error))
            progress(Step("Comparing files", number, len(doubtful)))
        with self._store.transaction():
            for name, record in self._before.items():
                if not record.gone and name not in self._listing.files and self._has_left(name):
                    self._root.mark_gone([name])
            jobs = [self._remaining(job) for job in self._jobs.values() if job.path not in self._skipped]
        return [job for job in jobs if job]

    def record(self, outcomes: Iterable[Outcome]) -> None:
        """Store a batch of outcomes."""
        with self._store.transaction():
            for outcome in outcomes:
                if outcome.path in self._skipped:
                    continue
                job = self._jobs[outcome.path]
                if isinstance(outcome, Failed):
                    self._fail(job, outcome.reason)
                elif isinstance(outcome, Ended):
                    self._end(job, outcome.sha256)
                else:
                    self._add(job, outcome)

    def finish(self) -> UpdateReport:
        """Drop the old names of the files that moved, and say what the run changed."""
        after = self._root.records()
        was = {name: record.sha256 for name, record in self._before.items() if not record.gone}
        now = {name: record.sha256 for name, record in after.items() if not record.gone}
        self.changed_files = was != now
        arrivals = Counter(sha256 for name, sha256 in now.items() if name not in was)
        moved = []
        for name, sha256 in was.items():
            if name not in now and arrivals[sha256]:
                arrivals[sha256] -= 1
                moved.append(name)
        failed = {
            self._names[path]: (self._jobs[path].stamp if path in self._jobs else "", reason)
            for path, reason in self._skipped.items()
        }
        self._root.omit(failed, self._listing.passed_over)
        self._root.drop(moved)
        return UpdateReport(
            files=len(now),
            embedded=self._embedded,
            added=arrivals.total(),
            changed=sum(was.get(name, sha256) != sha256 for name, sha256 in now.items()),
            moved=len(moved),
            gone=len(after.keys() - self._listing.files.keys() - {*now, *moved}),
            pruned=0,
            skipped=tuple(self._skipped.values()),
            passed_over=dict(Counter(self._listing.passed_over.values())),
            copies=self._root.count_copies(),
        )

    def prune(self) -> int:
        """Forget the files that have gone or are left out, and say how many they were.

        A file that only cannot be read is kept, and so is one that still exists and that people judged.
        """
        records, kept = self._root.records(), unlisted_but_judged(self._listing, self._root)
        gone = [
            name
            for name, record in records.items()
            if record.gone and name not in self._listing.files and name not in kept
        ]
        self._root.drop(gone)
        return len(gone)

    def _suspects(self) -> list[FileJob]:
        """The files that are new, touched, back again or not fully summarised."""
        suspects = []
        for name, path in self._listing.files.items():
            try:
                stamp = stamp_of(path.stat())
            except OSError as error:
                self._skip(path, reason_for(path, error))
                continue
            record = self._before.get(name)
            if not record or record.stamp != stamp:
                suspects.append(FileJob(path, stamp, self._tiled))
            elif record.gone or record.stage < self._goal:
                suspects.append(FileJob(path, stamp, self._tiled, record.sha256))
        return suspects

    def _has_left(self, name: str) -> bool:
        """An unlisted file is gone unless it only lies in a folder that cannot be read just now."""
        path = self._listing.root / name
        try:
            os.scandir(path.parent).close()
        except OSError:
            return has_vanished(path)
        return True

    def _remaining(self, job: FileJob) -> FileJob | None:
        if job.sha256 is None:
            return job
        if contents.has_reached(self._store, job.sha256, self._goal):
            self._link(job, job.sha256)
            return None
        self._twins[job.sha256].append(job)
        if len(self._twins[job.sha256]) > 1:
            return None
        sampled = contents.has_reached(self._store, job.sha256, Completeness.WHOLE)
        return replace(job, stored=contents.summarised_extents(self._store, job.sha256), sampled=sampled)

    def _link(self, job: FileJob, sha256: bytes) -> int:
        content_id = contents.content_id_of(self._store, sha256, size_in(job.stamp))
        self._root.link(self._names[job.path], job.stamp, content_id)
        return content_id

    def _add(self, job: FileJob, outcome: Summarised) -> None:
        contents.add_summary(
            self._store, self._link(job, outcome.sha256), outcome.extent, outcome.summary or b""
        )
        if outcome.embedding:
            contents.add_embedding(self._store, outcome.sha256, outcome.extent, outcome.embedding)
        self._embedded += 1

    def _end(self, job: FileJob, sha256: bytes) -> None:
        for twin in self._twins.get(sha256, [job]):
            self._link(twin, sha256)
        contents.advance(self._store, sha256, self._goal)

    def _fail(self, job: FileJob, reason: str) -> None:
        for twin in self._twins.get(job.sha256 or b"", [job]):
            self._skip(twin.path, reason.replace(str(job.path), str(twin.path)))

    def _skip(self, path: Path, reason: str) -> None:
        logger.warning("skipped %s", reason)
        self._skipped[path] = reason
        self._root.mark_gone([self._names[path]])

"""One run of ``findspot index``, from listing the folder to publishing the result."""

from __future__ import annotations

import logging
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from findspot.backbones.siglip import SIGLIP
from findspot.backbones.spec import best_precision
from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.progress import Progress, Step
from findspot.search.info import UpdateReport
from findspot.search.ingest import completion
from findspot.search.ingest.cluster import RayWorkers
from findspot.search.ingest.jobs import FileJob, Outcome, Summarised, expected_extents, stamp_of
from findspot.search.ingest.rereading import retire_misread
from findspot.search.ingest.roots import Listing, claim_root, local_path, with_judged_files
from findspot.search.ingest.scanning import Scan
from findspot.search.ingest.workers import LocalWorkers
from findspot.search.settings import IndexSettings
from findspot.search.store.contents import drop_unused_contents
from findspot.search.store.database import Store
from findspot.search.store.files import Root, all_roots
from findspot.search.store.publishing import is_finished, publish

logger = logging.getLogger(__name__)

_COMMIT_EVERY_S = 1.0
_TIMED_PICTURES = 9
_LONG_RUN_PICTURES = 20
_DISCOVERY_SHARE = 0.1


def update(
    store: Store,
    folder: PathLike,
    choices: Mapping[str, Any],
    *,
    exclude: Sequence[str] | None,
    tile: bool,
    prune: bool,
    threads: int | None,
    ray: str | None,
    progress: Progress,
) -> UpdateReport:
    """Bring ``store`` up to date with ``folder``. ``choices`` are the ``IndexSettings`` that were given."""
    IndexSettings(**choices)
    patterns = (
        None
        if exclude is None
        else [one for one in ([exclude] if isinstance(exclude, str) else exclude) if one]
    )
    known = _root_at(store, folder)
    listed_with = patterns if patterns is not None else known.exclusions if known else []
    listing = Listing.of(folder, without=store.folder, exclude=listed_with)
    with store.writer():
        store.save_settings(_chosen(store, choices))
        # A new place may be a partial copy of a drive that is merely unmounted.
        was_a_root = listing.root in all_roots(store)
        root = claim_root(store, listing, tile=tile)
        if patterns is not None:
            root.exclude(patterns)
        elif root.exclusions != listed_with:  # The root has moved here, and brings its patterns.
            listing = Listing.of(folder, without=store.folder, exclude=root.exclusions)
        if listing.summary:
            logger.warning("%s: %s", folder, listing.summary)
        retire_misread(store, root, listing, progress)
        scan = Scan(store, root, listing)
        workers = (
            partial(LocalWorkers, store.settings(), threads)
            if ray is None
            else partial(RayWorkers, store.settings(), ray)
        )
        if jobs := scan.plan(progress):
            _embed(jobs, workers(), scan.record, progress, "Embedding")
        report = scan.finish()
        if not report.files:
            raise FindspotError(f"{folder}: none of its {len(listing.files)} files can be read")
        if jobs := completion.embedding_jobs(store):
            record = partial(completion.record_embeddings, store)
            report = replace(
                report, upgraded=_embed(jobs, workers(), record, progress, "Adding search by words")
            )
        completion.read_captures(store, progress)
        publish(store, progress)
        if scan.changed_files or not was_a_root:
            store.count("runs")  # Renaming or copying files changes no row.
        if prune and report.gone and not was_a_root:
            logger.warning("nothing was pruned, as the root has only just moved: repeat the command to prune")
        elif prune:
            pruned = scan.prune()
            report = replace(report, pruned=pruned, gone=report.gone - pruned)
            drop_unused_contents(store)
    return report


def is_stale(store: Store, folder: PathLike) -> bool:
    """Whether ``folder`` has files that are new, touched or gone since the last run, judging by their stamps."""
    root = _root_at(store, folder)
    if root is None or not is_finished(store):
        return True
    listing = with_judged_files(Listing.of(folder, without=store.folder, exclude=root.exclusions), root)
    failures = root.failures()
    recorded = {
        name: record.stamp for name, record in root.records().items() if not record.gone and record.stage
    }
    try:
        stamps = {name: stamp_of(path.stat()) for name, path in listing.files.items()}
    except OSError:
        return True
    return any(
        stamps.get(name) != (recorded.get(name) or failures.get(name))
        for name in stamps.keys() | recorded.keys()
    )


def forget(store: Store, folder: PathLike, progress: Progress) -> None:
    """Take a root out of the index, with the summaries that nothing else uses."""
    with store.writer():
        roots = all_roots(store)
        root = roots.get(local_path(folder).resolve())
        if root is None:
            raise FindspotError(f"{folder} is not one of this index's roots: {', '.join(map(str, roots))}")
        root.mark_gone(root.records())
        publish(store, progress)
        root.drop(root.records())
        store.count("runs")
        drop_unused_contents(store)


def _root_at(store: Store, folder: PathLike) -> Root | None:
    return all_roots(store).get(local_path(folder).resolve()) if store.exists else None


def _chosen(store: Store, choices: Mapping[str, Any]) -> IndexSettings:
    """The index's settings with the user's choices. A run that stored nothing leaves none behind."""
    own = store.settings() if store.has_summaries() else IndexSettings(precision=best_precision())
    return replace(replace(own, side_px=None) if "preset" in choices else own, **choices)


def _embed(
    jobs: Sequence[FileJob],
    workers: LocalWorkers | RayWorkers,
    record: Callable[[list[Outcome]], None],
    progress: Progress,
    stage: str,
) -> int:
    """Run jobs, and ``record`` their outcomes in batches. Gives the number of pictures."""
    meter = _Meter(jobs, workers.count, progress, stage)
    batch: list[Outcome] = []
    committed = time.monotonic()
    with closing(workers.run(jobs)) as outcomes:
        try:
            for outcome in outcomes:
                batch.append(outcome)
                meter.count(outcome)
                if time.monotonic() - committed >= _COMMIT_EVERY_S:
                    full, batch = batch, []
                    record(full)
                    committed = time.monotonic()
        except FindspotError as error:
            if SIGLIP in str(
                error
            ):  # An offline machine may have the backbone, from release 0.1, and not this.
                raise FindspotError(f"{error}; or give --no-words to index without it") from error
            raise
        finally:
            record(batch)
    return meter.done


class _Meter:
    """Reports progress in pictures, and a long run's estimated time as soon as a few have been timed."""

    def __init__(self, jobs: Sequence[FileJob], workers: int, progress: Progress, stage: str) -> None:
        self._workers, self._progress, self._stage = workers, progress, stage
        self._left = {job.path: expected_extents(job) for job in jobs}
        self.done, self._total = 0, sum(self._left.values())
        self._costs_s: list[float] = []
        progress(Step(stage, 0, self._total))

    def count(self, outcome: Outcome) -> None:
        left = self._left[outcome.path]
        if isinstance(outcome, Summarised):
            self._left[outcome.path] = max(left - 1, 0)
            self.done += 1
            self._total += not left
            if self.done <= _TIMED_PICTURES:
                self._costs_s.append(outcome.cost_s)
            if self.done == _TIMED_PICTURES and self._total >= _LONG_RUN_PICTURES:
                self._announce()
        else:
            self._left[outcome.path] = 0
            self._total -= left
        self._progress(Step(self._stage, self.done, self._total))

    def _announce(self) -> None:
        # The lower quartile, since each worker's first picture also pays for loading the backbone.
        picture_s = statistics.quantiles(self._costs_s)[0]
        total_s = self._total * picture_s / self._workers * (1 + _DISCOVERY_SHARE)
        logger.info("Estimated time: %s for about %s pictures", _in_words(total_s), f"{self._total:,}")


def _in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"

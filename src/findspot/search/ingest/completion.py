"""Adding what stored pictures lack, in every root that is in reach: embeddings, and capture times and places."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from findspot.media.folders import sidecar
from findspot.progress import Progress, Step
from findspot.provenance import content_hash
from findspot.search.ingest.jobs import Failed, FileJob, Outcome, Summarised, stamp_of
from findspot.search.store import contents
from findspot.search.store.contents import Holder
from findspot.search.store.database import Store

logger = logging.getLogger(__name__)

_FILES_PER_COMMIT = 500


def embedding_jobs(store: Store) -> list[FileJob]:
    """A job for each content that has summaries without an embedding, as in an index of format 1."""
    if store.settings().embedding_fingerprint is None:
        return []
    lacking, jobs = contents.lacking_embeddings(store), []
    for sha256, holders in lacking.items():
        if found := _reachable(sha256, holders):
            extents = contents.summarised_extents(store, sha256, unembedded=True)
            tiled = any(one.window != (0, 0, *one.size_wh) for one in extents)
            jobs.append(
                FileJob(*found, tiled=tiled, sha256=sha256, stored=extents, sampled=True, embed_only=True)
            )
    if len(jobs) < len(lacking):
        logger.warning(
            "%d files are out of reach or have changed, so words cannot find them until their folder is indexed again",
            len(lacking) - len(jobs),
        )
    return jobs


def record_embeddings(store: Store, outcomes: Iterable[Outcome]) -> None:
    """Store a batch of the outcomes of ``embedding_jobs``. A file that fails keeps its summaries."""
    with store.transaction():
        for outcome in outcomes:
            if isinstance(outcome, Failed):
                logger.warning("words cannot find %s", outcome.reason)
            elif isinstance(outcome, Summarised) and outcome.embedding:
                contents.add_embedding(store, outcome.sha256, outcome.extent, outcome.embedding)


def read_captures(store: Store, progress: Progress) -> None:
    """Record when and where each item was taken, for those whose file has not been asked yet."""
    logged = {  # A flight log may be copied after its video.
        sha256: with_log
        for sha256, holders in contents.unplaced_videos(store).items()
        if (with_log := [one for one in holders if sidecar(one[0], ".srt")])
    }
    lacking = list((contents.lacking_captures(store) | logged).items())
    for start in range(0, len(lacking), _FILES_PER_COMMIT):
        captures = []
        for sha256, holders in lacking[start : start + _FILES_PER_COMMIT]:
            if found := _reachable(sha256, holders):
                captures += _captures(found[0], contents.frames_of(store, sha256))
        contents.add_captures(store, captures)
        if len(lacking) > _FILES_PER_COMMIT:
            progress(
                Step("Reading dates and places", min(start + _FILES_PER_COMMIT, len(lacking)), len(lacking))
            )


def _captures(
    file: Path, frames: list[tuple[int, tuple[int, int], float | None]]
) -> list[contents.CaptureRow]:
    from findspot.telemetry.capture import capture_of
    from findspot.telemetry.record import PoseRecord

    capture, record, rows = capture_of(file), PoseRecord(file), []
    for item_id, size_wh, time_s in frames:
        parts = {} if time_s is None else record.viewpoint(size_wh, time_s).parts
        lon_lat = (parts["longitude"], parts["latitude"]) if "latitude" in parts else capture.lon_lat
        time = capture.time and capture.time + timedelta(seconds=time_s or 0)
        longitude, latitude = lon_lat or (None, None)
        rows.append((item_id, time.isoformat(timespec="seconds") if time else None, longitude, latitude))
    return rows


def _reachable(sha256: bytes, holders: list[Holder]) -> tuple[Path, str] | None:
    """The first file that still has this content, with its present stamp."""
    for path, recorded in holders:
        with suppress(OSError):
            stamp = stamp_of(path.stat())
            if stamp == recorded or (path.is_file() and content_hash(path) == sha256):
                return path, stamp
    return None

"""The costly work on one file, cut into steps that any thread or machine can run. Nothing here writes."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from findspot.errors import UnreadableFileError
from findspot.media.folders import is_video
from findspot.media.images import image_size, load_image
from findspot.media.tiling import Window, cut_out, overlapping, windows
from findspot.media.video import duration_s, read_video
from findspot.provenance import content_hash
from findspot.search.ingest.sampling import SHORTEST_GAP_S, frames_at, sample_video
from findspot.search.store.contents import Extent

if TYPE_CHECKING:
    from findspot.search.ingest.embedder import Embedder

SMALLEST_SIDE_PX = 16
TILE_PX = 512
_TILE_OVERLAP = 0.15
_GUESSED_VIDEO_BYTES_PER_S = 1_000_000


@dataclass(frozen=True)
class FileJob:
    """A file to summarise.

    Attributes:
        path: Where it is, on every machine.
        stamp: Its ``stamp_of`` when it was listed.
        tiled: Whether large frames are also cut into tiles.
        sha256: Its content's hash, if that is known already.
        stored: The extents that earlier runs summarised.
        sampled: Whether a video's frames have all been chosen, so that those of ``stored`` are to be used.
        embed_only: Give the ``stored`` extents their embeddings, and do nothing else.
    """

    path: Path
    stamp: str
    tiled: bool
    sha256: bytes | None = None
    stored: frozenset[Extent] = frozenset()
    sampled: bool = False
    embed_only: bool = False


@dataclass(frozen=True)
class Summarised:
    """One extent of a job's file went through the networks, which took ``cost_s`` on one worker."""

    path: Path
    sha256: bytes
    extent: Extent
    summary: bytes | None
    embedding: bytes | None
    cost_s: float


@dataclass(frozen=True)
class Ended:
    """A job has given all its extents."""

    path: Path
    sha256: bytes


@dataclass(frozen=True)
class Failed:
    """A job's file cannot be read, for the ``reason`` that names it."""

    path: Path
    reason: str


Outcome = Summarised | Ended | Failed


def stamp_of(status: os.stat_result) -> str:
    """Differs whenever a file may have changed. The change time catches tools that put the date back."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def size_in(stamp: str) -> int:
    """The file's size in bytes."""
    return int(stamp.partition(" ")[0])


def tiles(size_wh: tuple[int, int]) -> list[Window]:
    """Tiles of ``TILE_PX``, and of three, nine... times that while the frame is much larger still.

    The coarser levels catch objects that the small tiles cut up and the whole frame shrinks away.

    >>> len(tiles((640, 480))), len(tiles((1920, 1080)))
    (0, 15)
    """
    found, side = [], TILE_PX
    while max(size_wh) > 1.5 * side:
        found += windows(size_wh, overlapping(side, overlap=_TILE_OVERLAP))
        side *= 3
    return found


def steps(job: FileJob, embedder: Embedder) -> Iterator[Callable[[], Outcome]]:
    """A step for each extent that is still to do, then one that ends the job. They may run side by side.

    Video is decoded as the steps are drawn, and a photo inside its step.
    """
    try:
        sha256 = job.sha256 or content_hash(job.path)
        for extent, pixels in (
            _video_extents(job) if is_video(job.path) else _photo_extents(job, embedder.settings.long_side_px)
        ):
            if (extent in job.stored) == job.embed_only:
                yield partial(_summarise, job, sha256, extent, pixels, embedder)
        yield partial(Ended, job.path, sha256)
    except (UnreadableFileError, OSError) as error:
        yield partial(Failed, job.path, reason_for(job.path, error))


def reason_for(path: Path, error: Exception) -> str:
    """Why a file was skipped, naming it."""
    return f"{path}: cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)


def expected_extents(job: FileJob) -> int:
    """About how many extents are still to do, from the file's header. For video it assumes steady change."""
    if job.embed_only:
        return len(job.stored)
    try:
        frames, size_wh = 1, (0, 0)
        if is_video(job.path):
            length_s = duration_s(job.path, quick=True) or size_in(job.stamp) / _GUESSED_VIDEO_BYTES_PER_S
            frames = math.ceil(length_s / SHORTEST_GAP_S)
            if job.tiled:
                size_wh = _size_of(next(read_video(job.path, threads=1)).image)
        elif job.tiled:
            size_wh = image_size(job.path)
    except UnreadableFileError:
        return 1
    return max(1, frames * (1 + len(tiles(size_wh))) - len(job.stored))


_Pixels = Callable[[], np.ndarray]


def _summarise(job: FileJob, sha256: bytes, extent: Extent, pixels: _Pixels, embedder: Embedder) -> Outcome:
    started = time.perf_counter()
    try:
        image = pixels()
        # Otherwise the new picture's summary would be kept for ever under the old one's hash.
        if stamp_of(job.path.stat()) != job.stamp:
            raise UnreadableFileError(f"{job.path}: changed while it was being read; index it again")
    except (UnreadableFileError, OSError) as error:
        return Failed(job.path, reason_for(job.path, error))
    summary = None if job.embed_only else embedder.summarize(image)
    embedding = embedder.embed(image) if embedder.settings.embedding_fingerprint else None
    return Summarised(job.path, sha256, extent, summary, embedding, time.perf_counter() - started)


def _photo_extents(job: FileJob, long_side_px: int) -> Iterator[tuple[Extent, _Pixels]]:
    size_wh = _large_enough(job.path, image_size(job.path))
    # Decoded small even when the tiles need it whole, so that tiling does not alter this summary.
    yield Extent(size_wh, (0, 0, *size_wh)), partial(load_image, job.path, at_least_px=long_side_px)
    if parts := _tiles_of(job, size_wh):
        image = load_image(job.path)
        for window in parts:
            yield Extent(size_wh, window), partial(cut_out, image, window)


def _video_extents(job: FileJob) -> Iterator[tuple[Extent, _Pixels]]:
    frames, spans = read_video(job.path), {(extent.time_s or 0, extent.end_s or 0) for extent in job.stored}
    for sample in frames_at(frames, sorted(spans)) if job.sampled else sample_video(frames):
        size_wh = _large_enough(job.path, _size_of(sample.image))
        for window in ((0, 0, *size_wh), *_tiles_of(job, size_wh)):
            yield Extent(size_wh, window, sample.time_s, sample.end_s), partial(cut_out, sample.image, window)


def _tiles_of(job: FileJob, size_wh: tuple[int, int]) -> list[Window]:
    return tiles(size_wh) if job.tiled else []


def _size_of(image: np.ndarray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def _large_enough(path: Path, size_wh: tuple[int, int]) -> tuple[int, int]:
    if min(size_wh) < SMALLEST_SIDE_PX:
        width, height = size_wh
        raise UnreadableFileError(f"{path}: {width} x {height} is under {SMALLEST_SIDE_PX} px a side")
    return size_wh

"""A few frames spread evenly over some footage."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from findspot.errors import FindspotError, UnreadableFileError
from findspot.files import PathLike
from findspot.media.folders import files_of, is_video
from findspot.media.images import load_image
from findspot.media.video import duration_s, frame_at, read_video

_log = logging.getLogger(__name__)


def spread_frames(sources: Sequence[PathLike], count: int) -> Iterator[np.ndarray]:
    """Up to ``count`` RGB pictures from photos, folders and videos. Unreadable files are reported and skipped."""
    files = [file for source in sources for file in files_of(source)]
    files = [files[at] for at in np.linspace(0, len(files) - 1, min(count, len(files))).round().astype(int)]
    videos = sum(map(is_video, files))
    per_video = (count - len(files) + videos) // max(videos, 1)
    found = False
    for file in files:
        try:
            for image in _from_video(file, per_video) if is_video(file) else [load_image(file)]:
                found = True
                yield image
        except UnreadableFileError as error:
            _log.warning("skipped %s", error)
    if not found:
        raise FindspotError(f"no readable picture or video in {', '.join(map(str, sources))}")


def _from_video(file: Path, count: int) -> Iterator[np.ndarray]:
    if length_s := duration_s(file):
        return (frame_at(file, (number + 0.5) * length_s / count) for number in range(count))
    return (frame.image for frame in islice(read_video(file), 0, 25 * count, 25))

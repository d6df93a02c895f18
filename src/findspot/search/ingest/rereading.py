"""Release 0.1.0 flattened deep pixels and believed clocks that jump. Its summaries of such files are made again."""

from __future__ import annotations

import logging
from contextlib import suppress
from pathlib import Path

from findspot.errors import UnreadableFileError
from findspot.media.decoder import Decoder, open_container, video_track
from findspot.media.folders import is_video
from findspot.media.formats.header import Header
from findspot.media.formats.planes import is_deep, is_neutral, with_lost_contrast
from findspot.media.images import open_image
from findspot.progress import Progress, Step
from findspot.search.ingest.roots import Listing
from findspot.search.store import contents
from findspot.search.store.database import Store
from findspot.search.store.files import Root

logger = logging.getLogger(__name__)

_FILES_PER_COMMIT = 500


def retire_misread(store: Store, root: Root, listing: Listing, progress: Progress) -> None:
    """Check once each listed file that came with a migrated index, so that the scan takes a misread one for new."""
    if not (unchecked := contents.unchecked(store)):
        return
    files = [
        (record.sha256, listing.files[name])
        for name, record in root.records().items()
        if record.sha256 in unchecked and name in listing.files
    ]
    count = 0
    for start in range(0, len(files), _FILES_PER_COMMIT):
        misread = {}
        for number, (sha256, path) in enumerate(files[start : start + _FILES_PER_COMMIT], start + 1):
            with suppress(UnreadableFileError, OSError):  # It stays unchecked.
                misread[sha256] = _is_odd_video(path) if is_video(path) else _is_deep_photo(path)
            progress(Step("Checking older files", number, len(files)))
        contents.settle_checks(store, misread)
        count += sum(misread.values())
    if count:
        logger.info("Files with deep pixels or a clock that jumps, which are read again: %d", count)


def _is_deep_photo(path: Path) -> bool:
    with path.open("rb") as file, open_image(file) as picture:
        return (
            isinstance(picture, Header)
            or picture.mode.startswith(("I", "F"))
            or with_lost_contrast(picture, file) is not picture
        )


def _is_odd_video(path: Path) -> bool:
    import av

    with suppress(av.FFmpegError), open_container(str(path.absolute())) as container:
        if track := video_track(container):
            decoder = Decoder(container, track)
            first = next(decoder.frames(), None)
            if first and is_deep(first.format.name) and (first.format.is_rgb or is_neutral(first)):
                return True
            for _ in decoder.packets():
                pass
            return bool(decoder.jumps_s)
    raise UnreadableFileError(f"{path}: cannot be read as a video")

"""Photos and videos that people bring to the page.

An upload is named by its content and lasts until the server stops. What a search was made from is kept longer,
so that the search's address still works after a restart.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import re
import secrets
import shutil
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio
import numpy as np
from PIL import Image
from starlette.exceptions import HTTPException

from findspot.errors import FindspotError, UnreadableFileError
from findspot.files import replacing, write_whole
from findspot.media.folders import is_image, is_video
from findspot.media.images import image_size
from findspot.media.stills import Still
from findspot.provenance import ordinary
from findspot.web.media import Media, still_name

logger = logging.getLogger(__name__)

KEPT_BYTES = 2 * 10**9
"""Beyond this, the kept uploads that were searched with longest ago are deleted."""
_SPARE_BYTES = 10**9
"""Uploads leave this much of the disk free, for the index."""
_ID, _ABOUT = re.compile("u[0-9a-f]{16}"), "about.json"


class Uploads:
    """Receives uploads into ``scratch``, and keeps what was searched with under ``kept``, a folder each."""

    def __init__(self, scratch: Path, kept: Path) -> None:
        self._scratch, self._kept = scratch, kept
        self._received: dict[str, Media] = {}
        self._keeping = threading.Lock()

    def __getitem__(self, media_id: str) -> Media:
        if media_id in self._received:
            return self._received[media_id]
        if _ID.fullmatch(media_id):
            with suppress(OSError, ValueError, KeyError):
                folder = self._kept / media_id
                about = json.loads(ordinary(folder / _ABOUT).read_bytes())
                name, size_wh = about["name"], tuple(about["size_wh"])
                if is_video(name):
                    return Media(media_id, folder, name, size_wh, 0.0, is_stills=True)
                return Media(media_id, folder / f"photo{_suffix(name)}", name, size_wh, None)
        raise HTTPException(404, "there is no such picture here; if it was a file of yours, open it again")

    async def receive(self, name: str, size: int, chunks: AsyncIterator[bytes]) -> Media:
        """Write an upload of ``size`` bytes to disk as it arrives, and keep it if it is a photo or a video."""
        if size > shutil.disk_usage(self._scratch).free - _SPARE_BYTES:
            raise HTTPException(507, f"{name}: the disk that holds the index has no room for it")
        file, digest = self._scratch / f"{secrets.token_hex(8)}{_suffix(name)}", hashlib.sha256()
        try:
            async with await anyio.open_file(file, "wb") as target:
                async for chunk in chunks:
                    digest.update(chunk)
                    await target.write(chunk)
            media = await anyio.to_thread.run_sync(_inspected, f"u{digest.hexdigest()[:16]}", file, name)
        except BaseException:
            file.unlink(missing_ok=True)
            raise
        earlier = self._received.get(media.id)
        if earlier and earlier.file.suffix == file.suffix:
            file.unlink()
            media = replace(media, file=earlier.file)
        self._received[media.id] = media
        return media

    def keep(self, media: Media, time_s: float | None, pixels: Callable[[], np.ndarray]) -> None:
        """Keep an uploaded photo, or the frame of a video at ``time_s``, unless the index is read-only."""
        if media.item_id is not None or not os.access(self._kept.parent, os.W_OK):
            return
        folder, moment = self._kept / media.id, media.moment(time_s)
        target = folder / (f"photo{_suffix(media.path)}" if moment is None else still_name(moment))
        try:
            with self._keeping:
                if target.exists():
                    return os.utime(folder)
                with replacing(target) as draft:
                    if moment is None:
                        shutil.copyfile(media.file, draft)
                    else:
                        Image.fromarray(pixels()).save(draft, compress_level=1)
                write_whole(folder / _ABOUT, json.dumps({"name": media.path, "size_wh": media.size_wh}))
                self._trim()
        except (FindspotError, OSError) as error:
            logger.warning(
                "%s could not be kept, so bookmarks of it end with the server: %s", media.path, error
            )

    def _trim(self) -> None:
        folders = [folder for folder in self._kept.iterdir() if _ID.fullmatch(folder.name)]
        total = 0
        for place, folder in enumerate(sorted(folders, key=lambda one: -one.stat().st_mtime_ns)):
            total += sum(file.stat().st_size for file in folder.iterdir())
            if place and total > KEPT_BYTES:
                shutil.rmtree(folder)


def _suffix(name: str) -> str:
    """Only a known suffix of an upload's name ever reaches the disk."""
    return name[name.rfind(".") :].lower() if is_video(name) or is_image(name) else ""


def _inspected(media_id: str, file: Path, name: str) -> Media:
    try:
        if not is_video(name):
            return Media(media_id, file, name, image_size(file), None)
        height, width = Still(file, 0).load().shape[:2]
        return Media(media_id, file, name, (width, height), 0.0)
    except UnreadableFileError as error:
        raise UnreadableFileError(str(error).replace(str(file), name)) from error

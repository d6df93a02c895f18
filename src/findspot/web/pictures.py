"""Pixels for the page: thumbnails, crops, saliency overlays and the frames of a playing clip."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Literal

import numpy as np
from PIL import Image

from findspot.boxes import Box
from findspot.errors import UnreadableFileError
from findspot.media.drawing import Drawing
from findspot.media.stills import Still
from findspot.runtime import usable_cores
from findspot.search.cropping import checked_box
from findspot.search.index import Index
from findspot.web.encoding import jpeg
from findspot.web.media import Media
from findspot.web.playback import OpenVideo

Saliency = Literal["object", "feature"]

_THUMBNAIL_PX = 640
_THUMBNAILS_KEPT, _VIDEOS_OPEN = 2000, 3
_HUGE_PIXELS = 50_000_000


class Pictures:
    """Decodes originals, a few at a time so that memory stays bounded, and remembers small results."""

    def __init__(self, index: Index) -> None:
        self._index, self._videos = index, lru_cache(_VIDEOS_OPEN)(OpenVideo)
        self._decoders, self._huge_decoder = threading.Semaphore(usable_cores() + 1), threading.Semaphore()
        self._cached = lru_cache(_THUMBNAILS_KEPT)(self._rendered)
        self._last_photo: tuple[tuple[Media, Still], np.ndarray] | None = None

    def pixels(self, media: Media, time_s: float | None = None, at_least_px: int | None = None) -> np.ndarray:
        """The photo, or the frame at ``time_s``, as RGB uint8."""
        still = media.still(time_s)
        with self.decoding(media):
            if still.time_s is None:
                return self._photo(media, still, at_least_px)
            if time_s is None and media.item_id is not None:  # A thumbnail must not move a playing clip.
                return still.load()
            return self._videos(still.file).frame(still.time_s)

    def jpeg(
        self, media: Media, side_px: int, *, time_s: float | None, box: Box | None, saliency: Saliency | None
    ) -> bytes:
        """The picture or a ``box`` of it, with a long side of at most ``side_px``."""
        is_lasting = time_s is None and not saliency  # Saliency changes with the collection.
        render = self._cached if is_lasting and side_px <= _THUMBNAIL_PX else self._rendered
        return render(media, side_px, time_s, box, saliency)

    def close(self) -> None:
        """Let go of open videos."""
        self._videos.cache_clear()

    def _rendered(
        self, media: Media, side_px: int, time_s: float | None, box: Box | None, saliency: Saliency | None
    ) -> bytes:
        part = np.reshape(checked_box(box or (0, 0, *media.size_wh), media.size_wh), (2, 2))
        extent = part[1] - part[0]
        scale = min(1, side_px / extent.max())
        size = np.maximum(np.rint(extent * scale), 1).astype(int).tolist()
        pixels = self.pixels(media, time_s, math.ceil(scale * max(media.size_wh)))
        picture = _resized(pixels, part / media.size_wh, size)
        if saliency and media.item_id is not None:
            cells = np.asarray(getattr(self._index.saliency(media.item_id), saliency), np.float32)
            picture = Drawing(picture).heatmap(_resized(cells, part / media.size_wh, size)).image
        return jpeg(picture, side_px)

    def _photo(self, media: Media, still: Still, at_least_px: int | None) -> np.ndarray:
        """The photo last needed whole is kept, since the next box is likely to be drawn on it too."""
        last = self._last_photo
        if last and last[0] == (media, still) and 2 * (at_least_px or math.inf) > max(media.size_wh):
            return last[1]
        image = still.load(at_least_px=at_least_px)
        if at_least_px is None:
            self._last_photo = (media, still), image
        return image

    @contextmanager
    def decoding(self, media: Media) -> Iterator[None]:
        """Wait for a turn to decode ``media``. Errors inside name it as the page does."""
        width, height = media.size_wh
        with self._huge_decoder if width * height > _HUGE_PIXELS else self._decoders:
            try:
                yield
            except UnreadableFileError as error:
                raise UnreadableFileError(str(error).replace(str(media.file), media.path)) from error


def _resized(values: np.ndarray, part: np.ndarray, size_wh: list[int]) -> np.ndarray:
    """A part of a picture or map, given as two corners from 0 to 1. Only that part is copied."""
    corners = part * values.shape[1::-1]
    (left, top), (right, bottom) = np.floor(corners[0]).astype(int), np.ceil(corners[1]).astype(int)
    source = (corners - (left, top)).ravel().tolist()
    picture = Image.fromarray(values[top:bottom, left:right])
    return np.asarray(picture.resize(size_wh, Image.Resampling.BILINEAR, source, reducing_gap=1))

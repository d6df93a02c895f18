"""The pictures that footage holds, in an order that can be cut off anywhere and still be evenly spread."""

from __future__ import annotations

import hashlib
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import TypeVar

import numpy as np

from findspot.errors import UnreadableFileError
from findspot.files import PathLike
from findspot.media.folders import files_of, is_video
from findspot.media.images import image_size, load_image
from findspot.media.video import duration_s, frame_at, read_video

_SHORTEST_GAP_S = 0.25
_log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class Shot:
    """A photo, a video's frame at ``time_s``, or the ``window`` (xyxy) of a very large photo."""

    file: Path
    time_s: float | None = None
    window: tuple[int, int, int, int] | None = None

    @classmethod
    def of(cls, file: PathLike, time_s: float | None = None) -> Shot:
        """The same shot, however its file is named."""
        return cls(Path(file).resolve(), time_s)

    def load(self) -> np.ndarray:
        """The RGB uint8 picture."""
        image = load_image(self.file) if self.time_s is None else frame_at(self.file, self.time_s)
        x1, y1, x2, y2 = self.window or (None,) * 4
        return np.ascontiguousarray(image[y1:y2, x1:x2])

    @property
    def still_name(self) -> str | None:
        """What to call its picture on disk, or None when ``file`` is that picture."""
        if self.time_s is None and self.window is None:
            return None
        place = f"{self.time_s:.2f}s" if self.window is None else "x{}-y{}".format(*self.window)
        return f"{self.file.stem[:40]}-{place}-{hashlib.sha256(ascii(self).encode()).hexdigest()[:8]}.jpg"


def footage_files(sources: Sequence[PathLike]) -> list[Path]:
    """The photos and videos that some files and folders hold."""
    return list(dict.fromkeys(file.resolve() for source in sources for file in files_of(source)))


def spread(things: Sequence[T]) -> list[T]:
    """``things`` reordered so that any first few cover them evenly: steps of the golden ratio."""
    return [things[at] for at in np.argsort(np.arange(len(things)) * (math.sqrt(5) - 1) / 2 % 1)]


def shots_of(files: Sequence[Path], most: int, longest_px: float) -> list[Shot]:
    """Up to ``most`` shots, spread. Videos count by their length, and photos over ``longest_px`` are cut up."""
    shots: list[Shot] = []
    for file in sorted(spread(files)[:most]):
        try:
            shots += _frames(file, most) if is_video(file) else _pieces(file, longest_px)
        except UnreadableFileError as error:
            _log.warning("skipped %s", error)
    return spread(shots)[:most]


def _frames(file: Path, most: int) -> list[Shot]:
    length_s = duration_s(file) or max(frame.time_s for frame in read_video(file))
    count = min(max(round(length_s / _SHORTEST_GAP_S), 1), most)
    return [Shot(file, round((number + 0.5) * length_s / count, 3)) for number in range(count)]


def _pieces(file: Path, longest_px: float) -> list[Shot]:
    size_wh = image_size(file)
    if max(size_wh) <= longest_px:
        return [Shot(file)]
    cuts = [np.linspace(0, side, math.ceil(side / longest_px) + 1).astype(int).tolist() for side in size_wh]
    return [Shot(file, None, (x1, y1, x2, y2)) for (x1, x2), (y1, y2) in product(*map(pairwise, cuts))]

"""The files that keep one source's results: an overlay, JSON Lines and, with a pose, GeoJSON."""

from __future__ import annotations

import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from findspot.files import check_output, claimed, remove_output, replacing
from findspot.media.images import save_image, suffix_for
from findspot.media.video_writer import VideoWriter
from findspot.spotting.following.steering import Signal
from findspot.spotting.overlay import draw_no_signal, draw_result
from findspot.spotting.results import Result

_MAP_PERIOD_S = 1.0
_MOST_OVERLAY_PIXELS = 120_000_000
"""Drawing takes another copy of a picture, and few viewers open a larger one."""


def check_outputs(stem: Path, *, is_clip: bool) -> None:
    """Refuse, before any work, if a file that ``Outputs`` would replace is someone's own."""
    for suffix in (".jsonl", ".geojson", ".mp4" if is_clip else ".jpg"):
        check_output(f"{stem}{suffix}")


class Outputs(ExitStack):
    """Writes results as they come, under hidden names; the files appear if the block ends well."""

    def __init__(self, stem: Path, margin_m: float, threads: int | None) -> None:
        super().__init__()
        self._stem, self._margin_m, self._threads = stem, margin_m, threads
        self._lines = self._open(".jsonl")
        self._video: VideoWriter | None = None
        self._map: IO[str] | None = None
        self._mapped_period: float | None = None
        self._size_wh: tuple[int, int] | None = None

    def add(self, result: Result, signal: Signal | None) -> None:
        """Keep the next result."""
        self._lines.write(json.dumps(json_line(result, signal)) + "\n")
        self._add_to_map(result)
        if result.image is not None:
            picture = draw_result(result, signal, most_pixels=_MOST_OVERLAY_PIXELS)
            self._size_wh = picture.shape[1], picture.shape[0]
        elif self._size_wh:
            picture = draw_no_signal(self._size_wh)
        else:
            return
        if result.time_s is None:
            save_image(self._claim(suffix_for(picture)), picture)
            return
        self._video = self._video or self.enter_context(
            VideoWriter(self._claim(".mp4"), threads=self._threads, pixel_aspect=result.pixel_aspect)
        )
        self._video.write(picture, result.time_s)

    def _add_to_map(self, result: Result) -> None:
        """One frame a second: a map of every frame would be too large to open."""
        period = math.floor((result.time_s or 0) / _MAP_PERIOD_S)
        if result.ground is None or period == self._mapped_period:
            return
        self._mapped_period = period
        for feature in result.ground.geojson(margin_m=self._margin_m)["features"]:
            feature["properties"] |= {"source": result.source, "frame": result.frame, "time_s": result.time_s}
            if self._map is None:
                self._map = self._open(".geojson")
                self.callback(self._map.write, "\n]}\n")
                self._map.write('{"type": "FeatureCollection", "features": [\n')
            else:
                self._map.write(",\n")
            self._map.write(json.dumps(feature))

    def _claim(self, suffix: str) -> Path:
        return self.enter_context(claimed(f"{self._stem}{suffix}"))

    def _open(self, suffix: str) -> IO[str]:
        draft = self.enter_context(replacing(self._claim(suffix)))
        return self.enter_context(draft.open("w", encoding="utf-8"))

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        if not error[0] and self._map is None:
            # An earlier run's map would pass for this one's.
            remove_output(f"{self._stem}.geojson")


def json_line(result: Result, signal: Signal | None) -> dict[str, Any]:
    """A result and its steering signal, if there is one, as one line of JSON."""
    return result.to_json() | {"steering": signal.to_json()} if signal else result.to_json()

"""The pose at each moment of a video, from the subtitles that DJI and Autel drones write beside or in it."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from findspot.errors import UnreadableFileError
from findspot.files import PathLike
from findspot.media.decoder import open_container, video_track
from findspot.media.folders import sidecar
from findspot.media.video import subtitles
from findspot.telemetry.pose import between, lens_parts, recorded_parts, turned_parts

logger = logging.getLogger(__name__)

LONGEST_GAP_S = 2.0
"""Readings further apart than this are not interpolated."""
_LATE_S = 10
_LONGEST_CUE = 4096
_CLOCK = r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})"
_TIMES = re.compile(rf"{_CLOCK}\s*-->\s*{_CLOCK}")
_NUMBER = r"([-+]?\d{1,9}(?:[.,]\d+)?)"
_FIELD = re.compile(rf"\b([a-z_]+)\s*[:=( ]\s*{_NUMBER}")
# Within brackets commas part the numbers, so they cannot be decimal marks.
_LISTED = r"\s*([-+]?\d{1,9}(?:\.\d+)?)"
_GPS = re.compile(rf"\b(?:gps|rtk)\s*\({_LISTED}\s*,{_LISTED}\s*(?:,{_LISTED}\s*(m?)\s*)?\)")
_GPS_BY_SIDES = re.compile(rf"\bgps\s*\(\s*([ewns])\s*:{_LISTED}\s*,\s*([ewns])\s*:{_LISTED}\s*[,)]")
_ATTITUDE = re.compile(rf"\b([fg])\.pry\s*\({_LISTED}[^,\d]*,{_LISTED}[^,\d]*,{_LISTED}[^,\d]*\)")
_LOG_WORDS = re.compile(r"\b(?:gps|rtk)\s*\(|\blatitude\s*:", re.IGNORECASE)
# Later names win. `abs_alt` and `altitude` are above sea level, which says nothing of the ground.
_NAMES = {
    "latitude": "latitude",
    "longtitude": "longitude",
    "longitude": "longitude",
    "barometer": "height_m",
    "hb": "height_m",
    "h": "height_m",
    "rel_alt": "height_m",
    "gb_yaw": "yaw_deg",
    "gb_pitch": "pitch_deg",
    "gb_roll": "roll_deg",
}
_H20N_UNIT_MM = 29.1
"""The Zenmuse H20N logs its whole focal length, and as its zoom that length in these units."""

_Subtitle = tuple[float, float, str]


class _Cue(NamedTuple):
    start_s: float
    end_s: float
    parts: dict[str, float]


class FlightLog:
    """A video's log: the ``.srt`` file of its name, or else its own subtitle track. It may have neither.

    Reads on as time advances, so an hour's log costs no more memory than a minute's.
    """

    def __init__(self, video: PathLike) -> None:
        self._video = Path(video)
        self._size_wh: tuple[int, int] | None = None
        self._before: _Cue | None = None
        self._after: _Cue | None = None

    def parts_at(self, time_s: float, size_wh: tuple[int, int]) -> dict[str, float]:
        """What is known of the pose of a frame of this size: nothing in a long gap or without a GPS fix."""
        if size_wh != self._size_wh or (self._before and time_s < self._before.start_s - 1e-3):
            self._size_wh, self._cues = size_wh, self._read(size_wh)
            self._before, self._after = None, next(self._cues, None)
        # Cue times are cut to whole milliseconds.
        while self._after and self._after.start_s <= time_s + 1e-3:
            self._before, self._after = self._after, next(self._cues, None)
        before, after = self._before, self._after
        if before and after and 0 < after.start_s - before.start_s <= LONGEST_GAP_S:
            share = max(time_s - before.start_s, 0) / (after.start_s - before.start_s)
            parts = between(before.parts, after.parts, share)
        elif before and time_s <= min(before.end_s, before.start_s + LONGEST_GAP_S):
            parts = before.parts
        else:
            return {}
        return turned_parts(parts) if "yaw_deg" in parts and self._turned else parts

    def first_parts(self) -> dict[str, float]:
        """The first reading that has a position, if one does."""
        return next((cue.parts for cue in self._read((4, 3), quiet=True)), {})

    def _read(self, size_wh: tuple[int, int], *, quiet: bool = False) -> Iterator[_Cue]:
        file, fault = sidecar(self._video, ".srt"), None
        for path, read in ((file, _file_subtitles), (self._video, _track_subtitles)):
            located = False
            try:
                for start_s, end_s, text in read(path) if path else ():
                    parts = _parse(text.lower(), size_wh)
                    if "latitude" in parts:
                        if start_s > _LATE_S and not (located or quiet):
                            logger.warning("%s gives no position before %.0f s", path, start_s)
                        located = True
                        yield _Cue(start_s, end_s, parts)
                    elif _LOG_WORDS.search(text):
                        fault = f"{path} gives no position: it had no GPS fix, or its numbers were rewritten"
            except OSError as error:
                fault = f"{path}: cannot be read: {error.strerror}"
            if located:
                return
        if (fault or file) and not quiet:
            logger.warning("%s", fault or f"{file} gives no position: it is not a DJI or Autel flight log")

    @cached_property
    def _turned(self) -> bool:
        """Whether the video has a rotation tag."""
        import av

        with suppress(av.FFmpegError), open_container(str(self._video.absolute())) as container:
            for frame in container.decode(track) if (track := video_track(container)) else ():
                return bool(frame.rotation)
        return False


def _file_subtitles(path: Path) -> Iterator[_Subtitle]:
    span, text = None, ""
    # All that is read of a log is ASCII, which every encoding keeps as it is, between NULs in UTF-16.
    with path.open(encoding="latin-1") as file:
        for padded in iter(partial(file.readline, _LONGEST_CUE), ""):
            line = padded.replace("\0", "")
            if times := _TIMES.search(line):
                if span:
                    yield *span, text
                span, text = (_seconds(*times.groups()[:4]), _seconds(*times.groups()[4:])), ""
            elif len(text) < _LONGEST_CUE:
                text += line
    if span:
        # A log cut off by a flat battery may end in the middle of a number.
        yield *span, re.sub(r"[-+\d.,]{1,20}\Z", "", text)


def _track_subtitles(video: Path) -> list[_Subtitle]:
    try:
        return [(start_s, end_s, text[:_LONGEST_CUE]) for start_s, end_s, text in subtitles(video)]
    except UnreadableFileError:  # Whoever reads its frames reports this.
        return []


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def _parse(text: str, size_wh: tuple[int, int]) -> dict[str, float]:
    fields = {name: value.replace(",", ".") for name, value in _FIELD.findall(text)}
    parts = _position(text) | {part: float(fields[name]) for name, part in _NAMES.items() if name in fields}
    aircraft_yaw_deg = float(fields.get("drone_yaw", 0))
    for body, pitch, roll, yaw in _ATTITUDE.findall(text):
        if body == "g":
            parts |= {"pitch_deg": float(pitch), "roll_deg": float(roll), "yaw_deg": float(yaw)}
        else:
            aircraft_yaw_deg = float(yaw)
    return recorded_parts(parts | _lens(fields, size_wh), aircraft_yaw_deg)


def _position(text: str) -> dict[str, float]:
    if gps := _GPS_BY_SIDES.search(text):
        return {
            "longitude" if side in "ew" else "latitude": -abs(float(value)) if side in "ws" else float(value)
            for side, value in (gps.group(1, 2), gps.group(3, 4))
        }
    if gps := _GPS.search(text):
        # Longitude leads where a satellite count follows; latitude leads where an altitude in metres does.
        longitude, latitude = (float(gps[2]), float(gps[1])) if gps[4] else (float(gps[1]), float(gps[2]))
        if abs(latitude) > 90:
            longitude, latitude = latitude, longitude
        return {"latitude": latitude, "longitude": longitude}
    return {}


def _lens(fields: dict[str, str], size_wh: tuple[int, int]) -> dict[str, float]:
    # Older firmware writes 24 mm as 240, and no zoom as 10000.
    focal, zoom = fields.get("focal_len", "0"), float(fields.get("dzoom_ratio", fields.get("dzoom", 1)))
    focal_35mm = float(focal) / (10 if focal.isdigit() and len(focal) > 2 else 1)
    zoom = zoom / 10_000 if zoom > 1000 else zoom
    counted_in = "dzoom" in fields and abs(focal_35mm - zoom * _H20N_UNIT_MM) < zoom * 0.07
    return lens_parts(focal_35mm, 1 if counted_in else zoom, size_wh)

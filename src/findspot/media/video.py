"""Reading video files, with each frame's own timestamp."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from findspot.errors import UnreadableFileError
from findspot.files import PathLike
from findspot.media.decoder import (
    MAX_FRAME_PIXELS,
    Decoder,
    has_broadcast_clock,
    open_container,
    period_s,
    video_track,
)
from findspot.media.folders import check_ordinary
from findspot.media.frames import Converter, Frame

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

    _Timed = tuple[VideoFrame, float]

logger = logging.getLogger(__name__)

_MOST_THREADS = 16
_SAME_TIME_S = 1e-4
_LEAST_STEP_S = 1e-3
_MOST_OF_THE_FILE, _TRAILER_BYTES = 0.8, 4096
_FIRST_BYTES = re.compile(rb"....(ftyp....)|(FLV\x01.....)", re.DOTALL)
_LARGEST_INDEX_BYTES = 1 << 25
"""An MP4's index may lie between its last packet and its end."""


def read_video(path: PathLike, *, start_s: float = 0.0, threads: int | None = None) -> Generator[Frame]:
    """The frames of a video file, in order. Times count from the start of the file, as in a player.

    They only rise: where the file's clock jumps, as in joined recordings, they carry on from the frame before.

    ``start_s`` begins at the frame on show at that time, and ``index`` counts from there.
    A damaged or truncated file is read as far as it goes, and a warning says where it stopped.
    Raises ``UnreadableFileError`` if it holds no frame at all.

    >>> every_tenth = [frame.image for frame in read_video("match.mp4") if frame.index % 10 == 0]
    """
    import av

    # Some containers seek past the time asked for, and some cannot seek.
    for seek_s in (start_s, start_s - 2, start_s - 20, 0):
        with _open(path, threads) as (container, track):
            decoder, zero_s = Decoder(container, track), _start_s(container)
            if seek_s > 0 and _may_jump(container, track, seek_s) and _scan(path)[0]:
                decoded = decoder.frames(zero_s + seek_s)  # A seek would go by the clock that jumps.
            else:
                try:
                    if seek_s > 0:
                        container.seek(round((zero_s + seek_s) * av.time_base))
                except av.FFmpegError:
                    continue
                decoded = decoder.frames()
            frames = _timed(decoded, zero_s, period_s(track), from_start=seek_s <= 0)
            index = -1
            for index, (frame, time_s) in enumerate(_from(frames, start_s, from_start=seek_s <= 0)):
                if index == 0:
                    converter = Converter(str(path), track, frame)
                yield converter.frame(frame, index, time_s)
            if index >= 0:
                _warn_of_other_tracks(path, container, track)
                _warn_of_damage(path, container, track, decoder, f"frame {index}, {time_s:.2f} s")
                return
    raise UnreadableFileError(f"{path}: no frame of this video can be decoded")


def frame_at(path: PathLike, time_s: float) -> np.ndarray:
    """The upright RGB picture on show at ``time_s``; the first or last one if the time lies outside."""
    with closing(read_video(path, start_s=time_s)) as frames:
        return next(frames).image


def duration_s(path: PathLike, *, quick: bool = False) -> float | None:
    """The video's length, if the file tells it without being decoded.

    A file with a broadcast clock (MPEG-TS, FLV) is read through once, in case it jumps, unless ``quick``.
    """
    with _open(path, 1) as (container, track):
        declared_s = _declared_s(container, track)
        if has_broadcast_clock(container) and not quick:
            jumps, length_s = _scan(path)
            return length_s if jumps or not declared_s else declared_s
        return declared_s


def start_offset_s(path: PathLike) -> float:
    """Where the file's own clock stands at its start. Times here count from there; a browser's do not."""
    with _open(path, 1) as (container, _):
        return _start_s(container)


def subtitles(path: PathLike) -> list[tuple[float, float, str]]:
    """The start, end and text of each cue of a video's text tracks, where drones keep their flight log."""
    import av

    cues = []
    with _open(path, 1) as (container, _), suppress(av.FFmpegError):  # A truncated file keeps its first cues.
        tracks = [track for track in container.streams.subtitles if track.codec_context]
        for track in container.streams:
            if track not in tracks:
                track.discard = av.stream.Discard.all  # So that the pictures are not even read from disk.
        for packet in container.demux(tracks) if tracks else ():
            if packet.size and packet.pts is not None and packet.time_base:
                start_s = float(packet.pts * packet.time_base) - _start_s(container)
                end_s = start_s + float((packet.duration or 0) * packet.time_base)
                # Its bytes, since decoding would drop what looks like markup.
                text = bytes(packet)
                if packet.stream.codec_context.name == "mov_text":
                    text = text[2 : 2 + int.from_bytes(text[:2], "big")]
                if text:
                    cues.append((start_s, end_s, text.decode(errors="replace")))
    return sorted(cues)


@contextmanager
def _open(path: PathLike, threads: int | None) -> Iterator[tuple[InputContainer, VideoStream]]:
    import av

    check_ordinary(path)
    try:
        # An absolute path, so that a name with a colon is never taken for a protocol.
        container = open_container(str(Path(path).absolute()))
    except av.FFmpegError as error:
        hint = "; a recording that was cut off needs repair first" if isinstance(error, ValueError) else ""
        raise UnreadableFileError(f"{path}: cannot be read as a video ({error.strerror}){hint}") from error
    with container:
        track = video_track(container)
        if track is None or container.format.name == "tty":  # FFmpeg would play a text file.
            raise UnreadableFileError(f"{path}: holds no video track that can be decoded")
        if track.codec_context.width * track.codec_context.height > MAX_FRAME_PIXELS:
            raise UnreadableFileError(f"{path}: frames are over the limit of {MAX_FRAME_PIXELS:,} pixels")
        track.codec_context.thread_type = "AUTO"
        track.codec_context.thread_count = min(threads or 0, _MOST_THREADS)
        yield container, track


def _may_jump(container: InputContainer, track: VideoStream, time_s: float) -> bool:
    """Other files jump only if they were joined byte by byte, and then they declare their first part's length."""
    return has_broadcast_clock(container) or time_s >= (_declared_s(container, track) or math.inf)


def _scan(path: PathLike) -> tuple[bool, float | None]:
    """Whether the clock jumps, and the length with the jumps closed. It reads the file, but decodes nothing."""
    status = Path(path).stat()
    return _scanned(Path(path).absolute(), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4096)
def _scanned(path: Path, *_version: int) -> tuple[bool, float | None]:
    with _open(path, 1) as (container, track):
        decoder = Decoder(container, track)
        for _ in decoder.packets():
            pass
        return bool(decoder.jumps_s), max(round(decoder.end_s - _start_s(container), 6), 0) or None


def _timed(
    frames: Iterable[VideoFrame], zero_s: float, step_s: float, *, from_start: bool
) -> Iterator[_Timed]:
    """Each frame with its time. One with no timestamp follows the last, if there was a last."""
    time_s = math.nan
    for frame in frames:
        if frame.pts is not None:
            own_s = frame.time - zero_s
        else:
            own_s = 0 if from_start and math.isnan(time_s) else time_s + step_s
        time_s = round(time_s + _LEAST_STEP_S if own_s <= time_s + 1e-6 else own_s, 6)
        yield frame, time_s


def _from(frames: Iterator[_Timed], start_s: float, *, from_start: bool) -> Iterator[_Timed]:
    """The frame on show at ``start_s`` and those after it; nothing if a seek missed that frame."""
    head = list(islice(frames, 1))
    if start_s > 0 and head:
        if not (from_start or head[0][1] <= start_s + _SAME_TIME_S):
            return
        for following in frames:
            if following[1] > start_s + _SAME_TIME_S:
                head.append(following)
                break
            head[0] = following
    yield from head
    yield from frames


def _warn_of_damage(
    path: PathLike, container: InputContainer, track: VideoStream, decoder: Decoder, end: str
) -> None:
    if decoder.jumps_s:
        times = ", ".join(f"{time_s - _start_s(container):.2f} s" for time_s in decoder.jumps_s[:3])
        more = " and later" if len(decoder.jumps_s) > 3 else ""
        logger.warning("%s: its clock jumps at %s%s; times carry on without the jump", path, times, more)
    declared_s = None if decoder.jumps_s else _declared_s(container, track)
    short_s = (declared_s or 0) - (decoder.end_s - _start_s(container))
    if decoder.failure or (declared_s and short_s > max(0.5, 2 * period_s(track))):
        logger.warning(
            "%s is truncated: it stopped at %s%s", path, end, f" of {declared_s:.2f} s" if declared_s else ""
        )
    elif _goes_on(path, container, decoder.end_byte):
        logger.warning(
            "%s: its picture track ends at %s, before the file does: if it was joined from several recordings, "
            "give those instead",
            *(path, end),
        )
    elif decoder.faults > len(decoder.jumps_s):  # A join looks like one lost packet.
        logger.warning("%s is damaged in places: it was read up to %s", path, end)


def _goes_on(path: PathLike, container: InputContainer, end_byte: int) -> bool:
    """Whether another recording seems to follow the last packet. FFmpeg stops at an MP4's or FLV's second header."""
    size = container.size or 0
    if has_broadcast_clock(container) and end_byte + _TRAILER_BYTES < _MOST_OF_THE_FILE * size:
        return True
    with suppress(OSError), Path(path).open("rb") as file:
        if mark := _FIRST_BYTES.match(file.read(12)):
            file.seek(end_byte)
            return (mark[1] or mark[2]) in file.read(_LARGEST_INDEX_BYTES)
    return False


def _warn_of_other_tracks(path: PathLike, container: InputContainer, track: VideoStream) -> None:
    import av

    cover = av.stream.Disposition.attached_pic
    count = sum(not other.disposition & cover and other.frames != 1 for other in container.streams.video)
    if count > 1:
        logger.warning(
            "%s: of its %d picture tracks, only track %d (%d x %d) was read: save the others as files of their own",
            *(path, count, track.index, track.codec_context.width, track.codec_context.height),
        )


def _start_s(container: InputContainer) -> float:
    return (container.start_time or 0) / 1e6


def _declared_s(container: InputContainer, track: VideoStream) -> float | None:
    if track.duration and track.time_base:
        return float(track.duration * track.time_base)
    # Matroska keeps a track's end in a tag; the container's own length may be that of a longer sound track.
    with suppress(KeyError, ValueError):
        hours, minutes, seconds = map(float, track.metadata["DURATION"].split(":"))
        return hours * 3600 + minutes * 60 + seconds - _start_s(container)
    return container.duration / 1e6 if container.duration and len(container.streams) == 1 else None

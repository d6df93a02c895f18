"""Reading and writing video files, with each frame's own timestamp."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from findspot.errors import UnreadableFileError
from findspot.files import PathLike, replacing
from findspot.media.frames import Frame, upright_rgb

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

__all__ = ["Frame", "VideoWriter", "duration_s", "frame_at", "read_video"]

logger = logging.getLogger(__name__)

MAX_FRAME_PIXELS = 16384 * 8192
_USUAL_RATE = 25
_TICKS_PER_S = 360_000
"""Holds 23.976, 25, 29.97 and 59.94 frames/s, and the 90 kHz clock of MPEG, without rounding."""


def read_video(path: PathLike, *, threads: int | None = None) -> Generator[Frame]:
    """Every frame of a video file, in order. Times count from the start of the file, as in a player.

    A damaged or truncated file is read as far as it goes, and a warning says where it stopped.
    Raises ``UnreadableFileError`` if it holds no frame at all.

    >>> every_tenth = [frame.image for frame in read_video("match.mp4") if frame.index % 10 == 0]
    """
    with _open(path, threads) as (container, track):
        start_s, period_s = _start_s(container), 1 / float(track.guessed_rate or _USUAL_RATE)
        index, time_s = -1, -period_s
        decoder = Decoder(container, track)
        for index, frame in enumerate(decoder):
            if index == 0:
                convert = upright_rgb(frame)
            time_s = time_s + period_s if frame.pts is None else round(frame.time - start_s, 6)
            yield Frame(partial(convert, frame), index, time_s)
        if index < 0:
            raise UnreadableFileError(f"{path}: no frame of this video can be decoded")
        declared_s = _declared_s(container, track)
        if decoder.failure or (declared_s and decoder.end_s - start_s < declared_s - max(0.5, 2 * period_s)):
            whole = f" of {declared_s:.2f} s" if declared_s else ""
            logger.warning("%s is truncated: it stopped at frame %d, %.2f s%s", path, index, time_s, whole)
        elif decoder.damaged:
            logger.warning("%s is damaged in places: it was read up to frame %d, %.2f s", path, index, time_s)


def frame_at(path: PathLike, time_s: float) -> np.ndarray:
    """The upright RGB picture on show at ``time_s``; the first or last one if the time lies outside."""
    import av

    # Some containers seek past the time asked for, and some cannot seek.
    for lead_s in (0, 2, 20, None):
        with _open(path, None) as (container, track), suppress(av.FFmpegError):
            target_s = _start_s(container) + time_s + 1e-4
            from_start = lead_s is None or lead_s >= time_s
            if not from_start:
                container.seek(int((target_s - (lead_s or 0)) * av.time_base))
            period_s, shown = 1 / float(track.guessed_rate or _USUAL_RATE), None
            for index, frame in enumerate(Decoder(container, track)):
                if frame.pts is None and not from_start:
                    break
                if (index * period_s if frame.pts is None else frame.time) > target_s:
                    shown = shown or (frame if from_start else None)
                    break
                shown = frame
            if shown:
                return upright_rgb(shown)(shown)
    raise UnreadableFileError(f"{path}: no frame of this video can be decoded")


def duration_s(path: PathLike) -> float | None:
    """The length that the file declares, if it does."""
    with _open(path, 1) as (container, track):
        return _declared_s(container, track)


class Decoder:
    """The frames of one track. A bad packet is stepped over and a failed read ends it; both are noted."""

    def __init__(self, container: InputContainer, track: VideoStream) -> None:
        self._container, self._track = container, track
        self.damaged = False
        self.failure: str | None = None
        self.end_s = 0.0

    def __iter__(self) -> Iterator[VideoFrame]:
        import av

        try:
            for packet in self._container.demux(self._track):
                if packet.size:
                    self.damaged |= packet.is_corrupt
                    end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                    self.end_s = max(self.end_s, end * float(self._track.time_base or 0))
                    yield from self._decode(packet)
        except av.FFmpegError as error:
            self.failure = error.strerror
        yield from self._decode(None)

    def _decode(self, packet: Any) -> list[VideoFrame]:
        import av

        try:
            frames = self._track.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        for frame in frames:
            frame.time_base = self._track.time_base
            self.damaged |= frame.is_corrupt
        return frames


def video_track(container: InputContainer) -> VideoStream | None:
    """The main picture track, past any cover art, preview, audio and data tracks."""
    track: Any = container.streams.best("video")
    if track is None or track.codec_context is None:
        return None
    track.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
    return track


@contextmanager
def _open(path: PathLike, threads: int | None) -> Iterator[tuple[InputContainer, VideoStream]]:
    import av

    try:
        # An absolute path, so that a name with a colon is never taken for a protocol.
        container = av.open(str(Path(path).absolute()), metadata_errors="ignore")
    except av.FFmpegError as error:
        hint = "; a recording that was cut off needs repair first" if isinstance(error, ValueError) else ""
        raise UnreadableFileError(f"{path}: cannot be read as a video ({error.strerror}){hint}") from error
    with container:
        track = video_track(container)
        if track is None or container.format.name == "tty":  # FFmpeg would play a text file.
            raise UnreadableFileError(f"{path}: holds no video track that can be decoded")
        if track.width * track.height > MAX_FRAME_PIXELS:
            raise UnreadableFileError(f"{path}: frames are over the limit of {MAX_FRAME_PIXELS:,} pixels")
        track.thread_type = "AUTO"
        track.thread_count = threads or 0
        yield container, track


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


class VideoWriter:
    """Writes H.264, each frame at its own time. The file appears when the block ends without an error.

    Odd sizes gain a row or column, and later frames of another size are scaled to the first one's.

    >>> with VideoWriter("out.mp4") as writer:
    ...     writer.write(image, time_s=0.0)
    """

    def __init__(self, path: PathLike, *, threads: int | None = None) -> None:
        self._path, self._threads = path, threads
        self._cleanup = ExitStack()
        self._track: VideoStream | None = None
        self._tick, self._period = -1, _TICKS_PER_S // _USUAL_RATE

    def write(self, image: np.ndarray, time_s: float) -> None:
        """Add an RGB uint8 picture, shown from ``time_s`` on."""
        import av
        from av.video.reformatter import ColorRange, Colorspace

        height, width = image.shape[:2]
        if height % 2 or width % 2:
            image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        track = self._track or self._start(image)
        frame = self._scaler.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="rgb24"),
            track.width,
            track.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        tick = max(round(time_s * _TICKS_PER_S), self._tick + 1)
        if self._tick >= 0:
            self._period = tick - self._tick
        frame.pts, frame.time_base, self._tick = tick, Fraction(1, _TICKS_PER_S), tick
        self._encode(track, frame)

    def _encode(self, track: VideoStream, frame: VideoFrame | None) -> None:
        for packet in track.encode(frame):
            # Only the last frame's length is kept; players drop a frame that has none.
            packet.duration = self._period
            self._container.mux(packet)

    def _start(self, image: np.ndarray) -> VideoStream:
        import av
        from av.video.reformatter import VideoReformatter

        draft = self._cleanup.enter_context(replacing(self._path))
        self._container = self._cleanup.enter_context(av.open(str(draft.absolute()), "w"))
        self._scaler = VideoReformatter()
        track = self._track = self._container.add_stream("libx264", rate=_USUAL_RATE)
        track.height, track.width = image.shape[:2]
        codec = track.codec_context
        track.time_base = codec.time_base = Fraction(1, _TICKS_PER_S)
        codec.options = {"preset": "ultrafast", "crf": "23", "g": "60"}
        codec.colorspace = codec.color_primaries = codec.color_trc = codec.color_range = 1  # BT.709, limited
        codec.thread_type, codec.thread_count = "FRAME", self._threads or 0
        return track

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *error: Any) -> None:
        if error[0]:
            self._cleanup.__exit__(*error)
        elif self._track:
            with self._cleanup:
                self._encode(self._track, None)

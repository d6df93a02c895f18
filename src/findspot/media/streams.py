"""Cameras and network streams: always the newest frame, and word of it when there is none."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from findspot.errors import FindspotError
from findspot.media.addresses import camera_device, without_secrets
from findspot.media.frames import Frame, upright_rgb
from findspot.media.video import Decoder, open_container, video_track

if TYPE_CHECKING:
    from av.container import InputContainer

logger = logging.getLogger(__name__)

_REPORT_S = 1.0
_GIVE_UP_S = 5.0
"""A link that is open but silent for this long is closed and opened anew."""
_RETRY_S = 0.5
_CLOCK_JUMP_S = 3.0
_ONE_THREAD_PIXELS = 1920 * 1200
# FFmpeg would otherwise study the stream for seconds before giving a frame. TCP loses no packets.
_NETWORK_OPTIONS = {"rtsp_flags": "prefer_tcp", "fpsprobesize": "0", "analyzeduration": "300000"}


@dataclass(frozen=True)
class Arrival:
    """The newest ``frame``, or None for a second with no signal. ``dropped`` frames were missed."""

    frame: Frame | None
    time_s: float
    dropped: int = 0


def live_name(source: str | int) -> str:
    """What results and messages call a stream or camera."""
    return camera_device(source) or without_secrets(str(source).strip())


def read_live(source: str | int) -> Generator[Arrival]:
    """Frames from a URL or a camera as they come, reconnecting for as long as the caller reads.

    Times count from the call and only rise. Only a recording served over HTTP ends, and loses no frame.
    Raises ``FindspotError`` for what waiting cannot mend: a refused password, an unknown protocol, no camera.
    """
    receiver = _Receiver(source)
    receiver.start()
    try:
        while arrival := receiver.take():
            yield arrival
    finally:
        receiver.stop()


class _Receiver(threading.Thread):
    """Decodes every frame, as the codec demands, but keeps one; frames that are dropped never become RGB."""

    def __init__(self, source: str | int) -> None:
        super().__init__(name="findspot-receiver", daemon=True)
        self._camera, self._url, self._shown = camera_device(source), str(source).strip(), live_name(source)
        self._local = self._url.lower().startswith("file:")
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._newest: Frame | None = None
        self._received = self._dropped = 0
        self._started_s = self._heard_s = time.monotonic()
        self._patience_s, self._time_s = _REPORT_S, 0.0
        self._ended = False
        self._fault: Exception | None = None

    def take(self) -> Arrival | None:
        """Wait for a frame or for the next report of no signal. None once the source has ended."""
        with self._changed:
            while not (self._newest or self._ended):
                wait_s = self._heard_s + self._patience_s - time.monotonic()
                if wait_s <= 0:
                    self._heard_s, self._patience_s = time.monotonic(), _REPORT_S
                    return Arrival(None, self._advance(self._heard_s - self._started_s))
                self._changed.wait(wait_s)
            frame, dropped, self._newest, self._dropped = self._newest, self._dropped, None, 0
            self._changed.notify_all()
        if frame is None and self._fault:
            raise self._fault
        return Arrival(frame, frame.time_s, dropped) if frame else None

    def stop(self) -> None:
        """Hang up. A read that is stuck on a silent link is left to time out by itself."""
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        self.join(_REPORT_S)

    def run(self) -> None:
        try:
            last_reason = None
            while (reason := self._connect()) is not None:
                with self._changed:
                    self._patience_s = _REPORT_S
                    self._changed.notify_all()
                if self._stopping.is_set():
                    break
                if (reason, self._received) != last_reason:
                    logger.warning("%s: no signal (%s); trying again", self._shown, reason)
                last_reason = reason, self._received
                if self._stopping.wait(_RETRY_S):
                    break
        except Exception as error:
            self._fault = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _connect(self) -> str | None:
        """One connection from start to end. Returns why it failed, or None if nothing is left."""
        import av

        if self._camera and sys.platform != "linux":
            raise FindspotError("cameras are opened on Linux only: pass your own frames to Spotter.stream")
        try:
            with open_container(
                self._camera or self._url,
                format="v4l2" if self._camera else None,
                options={} if self._camera else dict(_NETWORK_OPTIONS),
                timeout=_GIVE_UP_S,
            ) as container:
                return self._receive(container)
        except av.FFmpegError as error:
            # FFmpeg's errors quote the address, password and all. Only their reason may leave this block.
            reason = "timed out" if isinstance(error, av.ExitError) else str(error.strerror)
            refused = av.HTTPUnauthorizedError | av.HTTPForbiddenError | av.ProtocolNotFoundError
            hopeless = self._camera or self._local or isinstance(error, refused)
        if hopeless and not self._received:
            check = "that it is plugged in and free" if self._camera else "the address, user and password"
            raise FindspotError(f"{self._shown}: cannot be opened ({reason}); check {check}")
        return reason

    def _receive(self, container: InputContainer) -> str | None:
        track = video_track(container)
        if track is None:
            return "it holds no video"
        recording = self._local or (self._url.lower().startswith("http") and bool(container.duration))
        # Each frame thread delays the picture by a frame, so they serve only where one core falls behind.
        track.codec_context.thread_type = (
            "AUTO" if track.codec_context.width * track.codec_context.height > _ONE_THREAD_PIXELS else "SLICE"
        )
        track.codec_context.thread_count = 3
        decoder = Decoder(container, track)
        convert, offset_s, previous_s = None, None, None
        for frame in decoder:
            convert = convert or upright_rgb(frame)
            time_s = now_s = time.monotonic() - self._started_s
            if frame.pts is not None:
                # The sender's clock keeps frames evenly spaced; ours takes over when that one jumps.
                if offset_s is None or not (recording or abs(frame.time + offset_s - now_s) < _CLOCK_JUMP_S):
                    offset_s = (0 if recording else now_s) - frame.time
                time_s = frame.time + offset_s
            period_s = 1 / float(track.guessed_rate or 25) if previous_s is None else time_s - previous_s
            previous_s = time_s
            with self._changed:
                if recording:
                    self._changed.wait_for(lambda: self._newest is None or self._stopping.is_set())
                if self._stopping.is_set():
                    return None
                self._dropped += self._newest is not None
                time_s = round(time_s, 6) if recording else self._advance(time_s)
                self._newest = Frame(partial(convert, frame), self._received, time_s)
                self._received += 1
                # A camera that sends a frame every second or two is slow, not down.
                self._heard_s, self._patience_s = (
                    time.monotonic(),
                    min(max(2 * period_s, _REPORT_S), _GIVE_UP_S),
                )
                self._changed.notify_all()
        if recording and decoder.failure:
            logger.warning("%s is truncated: it stopped at %.2f s", self._shown, previous_s or 0)
        return None if recording else "the link was lost"

    def _advance(self, time_s: float) -> float:
        self._time_s = round(max(time_s, self._time_s + 1e-3), 6)
        return self._time_s

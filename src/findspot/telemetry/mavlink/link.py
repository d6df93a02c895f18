"""A live connection to a flight controller."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from findspot.errors import FindspotError, needs_extra
from findspot.telemetry.mavlink import gimbal
from findspot.telemetry.mavlink.readings import SenderClock
from findspot.telemetry.mavlink.transport import Transport, opener
from findspot.telemetry.mavlink.vehicle import WANTED_HZ, Vehicle
from findspot.telemetry.pose import PoseParts, attitude_of, checked_parts, merged_parts

logger = logging.getLogger(__name__)

_OWN_COMPONENT = 191
"""An onboard computer. A ground station's heartbeat would mask the failsafe for losing the real one."""
_SYSTEM_UNTIL_HEARD = 254
_SILENCE_S = 3.0
_ASKS = 2
_STREAM_GAP_S = 0.9
"""After this long without a frame a stream may have reconnected, with a new delay."""


class MavlinkLink(AbstractContextManager["MavlinkLink"]):
    """Listens to a flight controller from a thread of its own, reconnecting until it is closed.

    Unless ``steer`` is called, it sends only a heartbeat and requests for the messages that it lacks.

    Args:
        address: ``udpin:HOST:PORT``, ``udpout:HOST:PORT``, ``tcp:HOST:PORT`` or ``/dev/ttyAMA0,921600``.
            Where several vehicles share a link, add the system number of yours, as in ``#2``.
        latency_s: How long a frame takes from the lens to this computer.
        mount_pitch_deg: For a camera fixed to the airframe, facing its nose: 0 is level, -90 straight down.

    >>> with findspot.MavlinkLink("udpin:0.0.0.0:14550") as link:
    ...     for result in spotter.stream(0, pose=link.poses({"fov_deg": 66})):
    ...         print(result.objects.lon_lat)
    """

    def __init__(self, address: str, *, latency_s: float = 0.0, mount_pitch_deg: float | None = None) -> None:
        self._address, _, system = address.strip().partition("#")
        if system and not (system.isdecimal() and 0 < int(system) < 256):
            raise FindspotError(f"a MAVLink system number is from 1 to 255, not {system}")
        if not 0 <= latency_s <= 30:
            raise FindspotError(f"the video's latency is from 0 to 30 s, not {latency_s}")
        checked_parts({"pitch_deg": mount_pitch_deg or 0})
        self._open, self._latency_s = opener(self._address), latency_s
        with needs_extra("mavlink"):
            from pymavlink.dialects.v20 import common

        self._dialect = common
        self._codec = common.MAVLink(None, _SYSTEM_UNTIL_HEARD, _OWN_COMPONENT)
        self._codec.robust_parsing = True
        self._vehicle = Vehicle(None if mount_pitch_deg is None else attitude_of(0, mount_pitch_deg, 0))
        self._gimbal = gimbal.GimbalControl(self._command_gimbal)
        self._chosen, self._systems = bool(system), [int(system)] if system else []
        self._autopilot = self._manager = 0
        self._heard_s: dict[str, float] = {}
        self._asked: Counter[str] = Counter()
        self._last_s, self._beat_s, self._said = time.monotonic(), -math.inf, set[str]()
        self._lock, self._closing = threading.Lock(), threading.Event()
        try:
            self._transport: Transport | None = self._open()
        except (OSError, ValueError) as error:
            raise FindspotError(f"{self._address}: cannot be opened for MAVLink: {error}") from None
        self._thread = threading.Thread(target=self._run, name="findspot-mavlink", daemon=True)
        self._thread.start()

    def poses(self, given: PoseParts | None = None) -> Callable[[float | None], dict[str, float]]:
        """A ``pose`` for ``Spotter.stream`` on one live source, completed or corrected by ``given``.

        A frame's timestamp says when it was taken, so one that waited in a buffer gets the pose of then.
        """
        parts, clock, last_s = checked_parts(given or {}), SenderClock(), -math.inf

        def pose_at(time_s: float | None) -> dict[str, float]:
            nonlocal clock, last_s
            if not 0 <= (time_s or 0) - last_s < _STREAM_GAP_S:
                clock = SenderClock()
            last_s = time_s or 0
            return merged_parts(self.parts_at(clock.local_s(last_s, time.monotonic())), parts)

        return pose_at

    def parts_at(self, arrived_s: float | None = None) -> dict[str, float]:
        """What is known of the pose of a frame that arrived at this ``time.monotonic``, by default now.

        A part whose readings are stale is left out.
        """
        time_s = (time.monotonic() if arrived_s is None else arrived_s) - self._latency_s
        with self._lock:
            return self._vehicle.parts_at(time_s) if len(self._systems) == 1 else {}

    def steer(self, error_deg: tuple[float, float] | None) -> None:
        """Turn the gimbal towards a target so many degrees to the right and down; stop it for None.

        Call it for every frame: the gimbal also stops half a second after the last call.
        """
        with self._lock, suppress(OSError):  # The link's thread reports a fault, and reconnects.
            self._gimbal.aim(error_deg, time.monotonic())
            self._drive_gimbal()

    def close(self) -> None:
        """Stop the gimbal if it was steered, and hang up."""
        self._closing.set()
        self._thread.join()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                try:
                    self._transport = self._transport or self._open()
                    data = self._transport.read()
                    with self._lock:
                        self._exchange(data, time.monotonic())
                except OSError as error:
                    self._say_once(f"no telemetry ({error}); trying again")
                    self._hang_up()
                    self._closing.wait(0.5)
        finally:
            with self._lock, suppress(OSError):
                self._gimbal.release()
            self._hang_up()

    def _hang_up(self) -> None:
        with self._lock:
            transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def _exchange(self, data: bytes, now_s: float) -> None:
        for message in self._codec.parse_buffer(data) or ():
            self._take(message, now_s)
        self._drive_gimbal()
        if now_s - self._beat_s < 1:
            return
        self._beat_s, dialect = now_s, self._dialect
        kind = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID
        self._send(self._codec.heartbeat_encode(*kind, 0, 0, dialect.MAV_STATE_ACTIVE))
        if now_s - self._last_s > _SILENCE_S:
            self._say_once("no vehicle is heard, so there is no pose")
        elif self._autopilot and len(self._systems) == 1:
            for name, rate_hz in WANTED_HZ.items():
                if now_s - self._heard_s.get(name, -math.inf) > 4 / rate_hz and self._asked[name] < _ASKS:
                    self._asked[name] += 1
                    number = getattr(dialect, f"MAVLINK_MSG_ID_{name}")
                    self._command(
                        self._autopilot, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate_hz, *[0] * 5
                    )

    def _take(self, message: Any, now_s: float) -> None:
        name, system = message.get_type(), message.get_srcSystem()
        from_autopilot = name == "HEARTBEAT" and message.autopilot != self._dialect.MAV_AUTOPILOT_INVALID
        from_autopilot = from_autopilot and message.type != self._dialect.MAV_TYPE_GCS
        from_autopilot |= name == "GLOBAL_POSITION_INT" and not self._autopilot
        if from_autopilot and system not in self._systems and not self._chosen:
            self._systems.append(system)
            if len(self._systems) > 1:
                self._gimbal.release()
                self._say_once(
                    f"vehicles {self._systems} are heard, so there is no pose: "
                    f"add #{system}, or the number of yours, to the address"
                )
        if [system] != self._systems:
            return
        if now_s - self._last_s > _SILENCE_S:  # It may have restarted, and forgotten what was asked.
            self._asked.clear()
            self._said.clear()
        self._last_s = self._heard_s[name] = now_s
        if from_autopilot:
            self._autopilot, self._codec.srcSystem = message.get_srcComponent(), system
        elif name == "GIMBAL_MANAGER_STATUS":
            self._manager = self._manager or message.get_srcComponent()
        elif name == "COMMAND_ACK" and message.command in (gimbal.CONFIGURE, gimbal.PITCH_YAW):
            refused = message.result not in (
                self._dialect.MAV_RESULT_ACCEPTED,
                self._dialect.MAV_RESULT_IN_PROGRESS,
            )
            if refused and message.target_component == _OWN_COMPONENT:
                self._say_once("the gimbal refuses to be steered: there is none, or someone else controls it")
        self._vehicle.take(message, now_s)

    def _drive_gimbal(self) -> None:
        if self._autopilot and len(self._systems) == 1:
            self._gimbal.send_due(time.monotonic(), (self._codec.srcSystem, _OWN_COMPONENT))

    def _command_gimbal(self, number: int, *parameters: float) -> None:
        self._command(self._manager or self._autopilot, number, *parameters)

    def _command(self, component: int, number: int, *parameters: float) -> None:
        self._send(self._codec.command_long_encode(self._systems[0], component, number, 0, *parameters))

    def _send(self, message: Any) -> None:
        if self._transport:
            self._codec.file = self._transport
            self._codec.send(message)

    def _say_once(self, news: str) -> None:
        if news not in self._said:
            self._said.add(news)
            logger.warning("%s: %s", self._address, news)

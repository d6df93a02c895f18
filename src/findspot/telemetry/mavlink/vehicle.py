"""What one vehicle's MAVLink messages say of its camera's pose, at any recent moment."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from findspot.telemetry.mavlink.readings import Attitudes, Readings, SenderClock
from findspot.telemetry.pose import METRES_PER_DEGREE, angles_of, attitude_of, possible_parts, step_m, wrapped

WANTED_HZ = {
    "GLOBAL_POSITION_INT": 10,
    "ATTITUDE": 10,
    "GIMBAL_DEVICE_ATTITUDE_STATUS": 10,
    "GPS_RAW_INT": 1,
    "DISTANCE_SENSOR": 5,
    "TERRAIN_REPORT": 1,
}
"""The messages to ask for if they do not come unasked."""

_POSITION_STALE_S, _ANGLES_STALE_S, _SLOW_STALE_S = 1.0, 0.5, 3.0
_FIX_3D = 3
_FACING_DOWN, _INVALID_SIGNAL, _NO_HEADING = 25, 1, 65_535
_RETRACTED, _YAW_LOCK, _YAW_FROM_VEHICLE, _YAW_FROM_NORTH = 1, 16, 32, 64
_GIMBAL_FAULTS = 0b1_1111_1000
"""Encoder, power, motor, software, communication, and calibration under way. Reaching a limit is no fault."""
_FURTHER_GIMBALS = range(171, 176)
_FURTHER_DEVICES = (*range(2, 7), *_FURTHER_GIMBALS)
_LEAST_UPRIGHT = math.cos(math.radians(35))
"""Tilted further, a rangefinder no longer measures the ground beneath."""
_TERRAIN_NEAR_M = 100


class Vehicle:
    """Takes pymavlink's messages, and gives parts of a pose. Times are ``time.monotonic``.

    Args:
        mount: The rotation of a camera that is fixed to the airframe; None for one on a gimbal.
    """

    def __init__(self, mount: Rotation | None = None) -> None:
        self._mount = mount
        self._clocks: defaultdict[tuple[int, str], SenderClock] = defaultdict(SenderClock)
        self._position = Readings(_POSITION_STALE_S)
        self._attitude, self._heading = Attitudes(_ANGLES_STALE_S), Attitudes(_ANGLES_STALE_S)
        self._range = Readings(_ANGLES_STALE_S)
        self._ground, self._fov = Readings(_SLOW_STALE_S), Readings(_SLOW_STALE_S)
        self._fixes = {name: Readings(_SLOW_STALE_S) for name in ("GPS_RAW_INT", "GPS2_RAW")}
        # The newer message first, and for each a yaw from north before one from the vehicle's nose.
        self._gimbals = {
            (name, from_north): Attitudes(_ANGLES_STALE_S)
            for name in ("GIMBAL_DEVICE_ATTITUDE_STATUS", "MOUNT_ORIENTATION")
            for from_north in (True, False)
        }

    def take(self, message: Any, arrived_s: float) -> None:
        """Keep what a message says, if it is of a kind that matters."""
        name = message.get_type()
        if keep := getattr(self, f"_take_{name.lower()}", None):
            clock = self._clocks[message.get_srcComponent(), name]
            keep(message, clock.local_s(getattr(message, "time_boot_ms", 0) / 1000, arrived_s))

    def parts_at(self, time_s: float) -> dict[str, float]:
        """The parts of the pose that are known for that moment."""
        parts: dict[str, float] = {}
        position, age_s = self._position.with_age(time_s)
        body = self._attitude.rotation(time_s)
        if position is not None:
            latitude, longitude, above_home_m, *speeds = position
            north_m, east_m, down_m = np.multiply(speeds, age_s)
            fixes = [fix[0] for one in self._fixes.values() if (fix := one.at(time_s)) is not None]
            if max(fixes, default=_FIX_3D) >= _FIX_3D:
                parts["latitude"] = latitude + north_m / METRES_PER_DEGREE
                parts["longitude"] = wrapped(
                    longitude + east_m / METRES_PER_DEGREE / math.cos(math.radians(latitude))
                )
            ground = self._ground.at(time_s)
            parts["height_m"] = above_home_m - down_m - (0 if ground is None else ground[0])
        upright = 1 if body is None else body.as_matrix()[2, 2]
        if (distance := self._range.at(time_s)) is not None and upright > _LEAST_UPRIGHT:
            parts["height_m"] = distance[0] * upright
        if (fov := self._fov.at(time_s)) is not None:
            parts["fov_deg"] = fov[0]
        return possible_parts(parts | self._angles(time_s, body))

    def _angles(self, time_s: float, body: Rotation | None) -> dict[str, float]:
        if self._mount is not None:
            return {} if body is None else angles_of(body * self._mount)
        nose = self._heading.rotation(time_s) if body is None else body
        for (_, from_north), readings in self._gimbals.items():
            if (camera := readings.rotation(time_s)) is None:
                continue
            if from_north:
                return angles_of(camera)
            if nose is None:
                return {"pitch_deg": angles_of(camera)["pitch_deg"]}
            return angles_of(attitude_of(angles_of(nose)["yaw_deg"], 0, 0) * camera)
        return {}

    def _take_global_position_int(self, message: Any, time_s: float) -> None:
        latitude, longitude = message.lat / 1e7, message.lon / 1e7
        if (last := self._position.last) is not None:  # Unbroken across 180 degrees, to interpolate.
            longitude = last[1] + wrapped(longitude - last[1])
        speeds = np.divide([message.vx, message.vy, message.vz], 100)
        located = (message.lat, message.lon) != (0, 0)
        self._position.add(
            time_s, [latitude, longitude, message.relative_alt / 1000, *speeds] if located else None
        )
        self._heading.add_angles(time_s, math.nan if message.hdg == _NO_HEADING else message.hdg / 100, 0, 0)

    def _take_gps_raw_int(self, message: Any, time_s: float) -> None:
        self._fixes[message.get_type()].add(time_s, [message.fix_type])

    _take_gps2_raw = _take_gps_raw_int

    def _take_attitude(self, message: Any, time_s: float) -> None:
        self._attitude.add_angles(time_s, *np.degrees([message.yaw, message.pitch, message.roll]))

    def _take_gimbal_device_attitude_status(self, message: Any, time_s: float) -> None:
        if message.get_srcComponent() in _FURTHER_GIMBALS or message.gimbal_device_id in _FURTHER_DEVICES:
            return
        flags = message.flags
        from_north = bool(flags & _YAW_FROM_NORTH or (flags & _YAW_LOCK and not flags & _YAW_FROM_VEHICLE))
        sound = not (flags & _RETRACTED or message.failure_flags & _GIMBAL_FAULTS)
        quaternion = np.roll(message.q, -1) if sound and abs(np.linalg.norm(message.q) - 1) < 0.1 else None
        self._gimbals[message.get_type(), from_north].add_quaternion(time_s, quaternion)
        self._gimbals[message.get_type(), not from_north].add(time_s, None)

    def _take_mount_orientation(self, message: Any, time_s: float) -> None:
        # A sender that knows nothing of the absolute yaw leaves it 0.
        for from_north, yaw_deg in ((True, message.yaw_absolute or math.nan), (False, message.yaw)):
            self._gimbals["MOUNT_ORIENTATION", from_north].add_angles(
                time_s, yaw_deg, message.pitch, message.roll
            )

    def _take_distance_sensor(self, message: Any, time_s: float) -> None:
        if message.orientation == _FACING_DOWN:
            in_range = message.min_distance < message.current_distance < message.max_distance
            sound = in_range and message.signal_quality != _INVALID_SIGNAL
            self._range.add(time_s, [message.current_distance / 100] if sound else None)

    def _take_terrain_report(self, message: Any, time_s: float) -> None:
        # It also answers other programs' questions about other places.
        here, there = self._position.at(time_s), (message.lon / 1e7, message.lat / 1e7)
        if message.spacing and here is not None and step_m(here[1::-1], there) < _TERRAIN_NEAR_M:
            self._ground.add(time_s, [here[2] - message.current_height])

    def _take_altitude(self, message: Any, time_s: float) -> None:
        if message.bottom_clearance > 0:
            self._ground.add(time_s, [message.altitude_relative - message.bottom_clearance])

    def _take_camera_fov_status(self, message: Any, time_s: float) -> None:
        # The first camera: the autopilot's own, or the first of the components that are cameras.
        if getattr(message, "camera_device_id", 0) <= 1 and message.get_srcComponent() not in range(101, 106):
            self._fov.add(time_s, [message.hfov])

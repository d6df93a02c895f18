"""Recent readings of one quantity, placed on this computer's clock."""

from __future__ import annotations

import math
from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from findspot.telemetry.pose import attitude_of

_REMEMBERED = 3000
_DRIFT = 1e-3
"""Far more than two crystals differ by."""
_RESTART_S = 5.0


class SenderClock:
    """Turns a sender's time since boot into ``time.monotonic``, by the message that was delayed least."""

    def __init__(self) -> None:
        self._offset_s, self._boot_s = math.inf, 0.0

    def local_s(self, boot_s: float, arrived_s: float) -> float:
        """When a message was sampled. One with no timestamp counts from its arrival."""
        if not boot_s:
            return arrived_s
        if boot_s < self._boot_s - _RESTART_S:
            self._offset_s = math.inf
        self._offset_s = min(self._offset_s + _DRIFT * max(boot_s - self._boot_s, 0), arrived_s - boot_s)
        self._boot_s = boot_s
        return boot_s + self._offset_s


class Readings:
    """Vectors in time. Each holds for ``stale_s`` either side, and two within twice that are interpolated."""

    def __init__(self, stale_s: float) -> None:
        self._stale_s = stale_s
        self._rows: deque[tuple[float, np.ndarray | None]] = deque(maxlen=_REMEMBERED)

    @property
    def last(self) -> np.ndarray | None:
        """The newest reading, however old."""
        return self._rows[-1][1] if self._rows else None

    def add(self, time_s: float, values: np.ndarray | list[float] | None) -> None:
        """Keep a reading. None, or any NaN, says that there is none from now on."""
        if not self._rows or time_s >= self._rows[-1][0]:
            sound = values is not None and np.isfinite(values).all()
            self._rows.append((time_s, np.array(values, float) if sound else None))

    def at(self, time_s: float) -> np.ndarray | None:
        """The value at a time, unless it is stale."""
        return self.with_age(time_s)[0]

    def with_age(self, time_s: float) -> tuple[np.ndarray | None, float]:
        """The same, and by how many seconds it is older than that time: 0 if it is interpolated."""
        before_s, before, after_s, after = -math.inf, None, math.inf, None
        for row in reversed(self._rows):
            if row[0] <= time_s:
                before_s, before = row
                break
            after_s, after = row
        if before is not None and after is not None and after_s - before_s <= 2 * self._stale_s:
            return before + (after - before) * (time_s - before_s) / (after_s - before_s), 0.0
        nearest_s, nearest = (before_s, before) if time_s - before_s <= after_s - time_s else (after_s, after)
        return (nearest, time_s - nearest_s) if abs(time_s - nearest_s) <= self._stale_s else (None, 0.0)


class Attitudes(Readings):
    """Rotations in time, kept as quaternions."""

    def add_quaternion(self, time_s: float, quaternion: np.ndarray | None) -> None:
        """Of a rotation's two quaternions, keep the one nearer the last, so that those between are the short way."""
        if quaternion is not None and self.last is not None and quaternion @ self.last < 0:
            quaternion = -quaternion
        self.add(time_s, quaternion)

    def add_angles(self, time_s: float, *angles_deg: float) -> None:
        """The same for a yaw, pitch and roll, of which any may be NaN."""
        self.add_quaternion(
            time_s, attitude_of(*angles_deg).as_quat() if np.isfinite(angles_deg).all() else None
        )

    def rotation(self, time_s: float) -> Rotation | None:
        """The rotation at a time, unless it is stale."""
        return None if (quaternion := self.at(time_s)) is None else Rotation.from_quat(quaternion)

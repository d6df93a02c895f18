"""An error signal for a gimbal or a flight controller: how far a target is from where it should be framed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from findspot.detections import Detections
from findspot.errors import FindspotError
from findspot.spotting.following.lock import Lock
from findspot.spotting.results import Result
from findspot.spotting.settings import CENTRE


@dataclass(frozen=True)
class Signal:
    """Where the target is. When it is ``lost`` there is no position and no error, not an error of zero.

    Attributes:
        xy: The target, in pixels.
        error_px: The target minus the framing point; positive is to the right and down.
        error: The same in half widths and half heights: -1 to 1 with central framing.
        error_deg: How far to pan right and tilt down, in the camera's own axes; None unless its field of view
            is known.
        track: The track followed, if one is.
        lost_s: How long ago the target was last seen, while it is lost; None if it never was.
    """

    state: Literal["locked", "lost"]
    xy: tuple[float, float] | None = None
    error_px: tuple[float, float] | None = None
    error: tuple[float, float] | None = None
    track: int | None = None
    lost_s: float | None = None
    error_deg: tuple[float, float] | None = None

    def to_json(self) -> dict[str, Any]:
        """The ``steering`` of a line of JSON."""
        return {
            name: np.round(value, 4).tolist() if isinstance(value, tuple | float) else value
            for name, value in vars(self).items()
        }


class Steering:
    """Follows a track or a class through a stream's results.

    Args:
        target: A track's number, or a class's name to follow its centre of mass.
        lock: Follow one object of that class instead: once it is confirmed, the one nearest the framing point.
            It is kept through missed detections, and after an occlusion found again by its look.
        at: Lock on the object at this pixel of the first frame. Two values under 1 are shares of the picture.
        framing: Where the target should be, as shares of the picture's width and height.

    >>> steering = Steering("person", framing=(0.5, 0.66))
    >>> for result in spotter.stream(0):
    ...     signal = steering.update(result)
    ...     gimbal.turn(signal.error) if signal.state == "locked" else gimbal.hold()
    """

    def __init__(
        self,
        target: int | str,
        *,
        lock: bool = False,
        at: tuple[float, float] | None = None,
        framing: tuple[float, float] = CENTRE,
    ) -> None:
        if len(framing) != 2 or not all(0 <= share <= 1 for share in framing):
            raise FindspotError(
                f"the framing point is two shares from 0 to 1, such as {CENTRE}, not {framing}"
            )
        if at is not None and not isinstance(target, str):
            raise FindspotError(f"a point chooses among the objects of a class, and {target} is a track")
        self.target, self.framing, self._at = target, framing, at
        self._locks = isinstance(target, str) and (lock or at is not None)
        self._clip: str | None = None
        self._seen_s: float | None = None
        self._restart()

    def release(self, at: tuple[float, float] | None = None) -> None:
        """Let go, and lock on the object ``at`` a pixel of the next frame, or else nearest the framing point."""
        if self._lock:
            self._lock.release(at)
        elif at is not None:
            raise FindspotError("only a lock takes a point: make the Steering with a class and lock=True")
        self._at, self._seen_s = at, None

    def update(self, result: Result) -> Signal:
        """The signal for the next result. The target is chosen anew in each clip."""
        if isinstance(self.target, str) and self.target not in result.classes:
            raise FindspotError(
                f"there is no class {self.target!r} to follow, only {', '.join(result.classes)}"
            )
        if result.frame == 0 or (result.status == "ok" and result.clip != self._clip):
            self._clip = result.clip
            self._restart()
        xy = self._locate(result)
        track = self._lock.track if self._lock else None if isinstance(self.target, str) else int(self.target)
        if xy is None:
            lost_s = None if self._seen_s is None or result.time_s is None else result.time_s - self._seen_s
            return Signal("lost", track=track, lost_s=lost_s)
        self._seen_s = result.time_s
        size = np.array(result.size_wh)
        aim = size * self.framing
        error_deg = None
        if focal_px := result.viewpoint and result.viewpoint.focal_px:
            widths = (1, 1 / float(result.pixel_aspect))
            target_deg, aim_deg = (
                _direction_deg((point - size / 2) * widths, focal_px) for point in (xy, aim)
            )
            error_deg = _pair(target_deg - aim_deg)
        return Signal(
            "locked", _pair(xy), _pair(xy - aim), _pair(2 * (xy - aim) / size), track, None, error_deg
        )

    def _restart(self) -> None:
        self._seen_s = None
        self._lock = Lock(str(self.target), self.framing, self._at) if self._locks else None

    def _locate(self, result: Result) -> np.ndarray | None:
        objects = result.objects
        if objects is None or result.image is None:
            return None
        if isinstance(self.target, str) and not self._lock:
            return self._centre_of_mass(result, objects)
        if objects.tracks is None or result.time_s is None:
            raise FindspotError(
                "photos have no tracks: follow a class's centre of mass, or run them as a clip with --fps"
            )
        if not self._lock:
            return next(iter(objects.xy[(objects.tracks == self.target) & (objects.tracks > 0)]), None)
        if self.target not in (result.counts or ()):
            raise FindspotError(f"{self.target} is an area and has no tracks: follow its centre of mass")
        return self._lock.update(result, objects, result.image, result.time_s)

    def _centre_of_mass(self, result: Result, objects: Detections) -> np.ndarray | None:
        """Objects weigh by score, so a doubtful one that flickers pulls less; areas weigh by size."""
        members = objects[objects.classes == self.target]
        if members:
            return np.average(members.xy, axis=0, weights=members.scores)
        if polygons := [area.polygon for area in result.areas or () if area.class_name == self.target]:
            import shapely

            return shapely.get_coordinates(
                shapely.MultiPolygon(list(map(shapely.Polygon, polygons))).centroid
            )[0]
        return None


def _direction_deg(offset_px: np.ndarray, focal_px: float) -> np.ndarray:
    """The pan, and then the tilt, that would bring a pixel at this offset to the centre."""
    x, y = offset_px
    return np.degrees([math.atan2(x, focal_px), math.atan2(y, math.hypot(x, focal_px))])


def _pair(values: np.ndarray) -> tuple[float, float]:
    return float(values[0]), float(values[1])

"""The one place that decides what is known of a picture's place: its own record, then the caller's word."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from findspot.files import PathLike
from findspot.telemetry.flight_log import FlightLog
from findspot.telemetry.geotiff import MapGrid, map_grid
from findspot.telemetry.photos import photo_parts
from findspot.telemetry.pose import REQUIRED, Pose, PoseParts, focal_px_of, merged_parts, step_m

GivenPose = Pose | PoseParts | None
"""A whole pose, or parts that complete or correct the recorded one, such as ``{"pitch_deg": -90}``."""


@dataclass(frozen=True)
class Viewpoint:
    """What is known of where one picture was taken from, or of where it lies if it is a map.

    Attributes:
        size_wh: The upright picture's size.
        parts: The known parts of the camera's pose.
        grid: An orthomosaic's place on the map.
        pixel_aspect: A pixel's width over its height, which is not 1 in anamorphic video.
    """

    size_wh: tuple[int, int]
    parts: PoseParts = field(default_factory=dict)
    grid: MapGrid | None = None
    pixel_aspect: float = 1.0

    @property
    def missing(self) -> tuple[str, ...]:
        """The parts that must be given before pixels can be placed on the ground."""
        return () if self.grid else tuple(name for name in REQUIRED if name not in self.parts)

    @property
    def lon_lat(self) -> tuple[float, float]:
        """Where the camera or the map's centre is, which must be known."""
        if self.grid:
            return tuple(self.grid.lon_lat(np.divide([self.size_wh], 2))[0].tolist())
        return self.parts["longitude"], self.parts["latitude"]

    @property
    def focal_px(self) -> float | None:
        """The focal length in pixel widths, if the field of view is known."""
        return focal_px_of(self.parts["fov_deg"], self.size_wh[0]) if "fov_deg" in self.parts else None

    @property
    def metres_per_px(self) -> float | None:
        """A pixel's width on the ground at the picture's centre, if known and the camera looks down."""
        if self.grid:
            return step_m(*self.grid.lon_lat(np.divide(self.size_wh, 2) + np.eye(2, k=-1)))
        dip = math.sin(math.radians(-self.parts.get("pitch_deg", 0)))
        if dip < 0.25 or not self.focal_px or "height_m" not in self.parts:
            return None
        return self.parts["height_m"] / dip / self.focal_px


class PoseRecord:
    """What one file records of its pose: a photo's metadata, a map's grid or a video's log.

    Nothing is read until it is asked for. Without a file, only what the caller gives is known.
    A video's frames are asked for in order, from one thread at a time.

    >>> PoseRecord("DJI_0018.JPG").viewpoint((4000, 2250), given={"yaw_deg": 45}).parts
    """

    def __init__(self, file: PathLike | IO[bytes] | None = None) -> None:
        self._file = file
        self._log = FlightLog(file) if isinstance(file, str | os.PathLike) else None

    def viewpoint(
        self,
        size_wh: tuple[int, int],
        time_s: float | None = None,
        given: GivenPose = None,
        pixel_aspect: float = 1.0,
    ) -> Viewpoint:
        """The viewpoint of the upright photo, or with ``time_s`` of that frame of the video.

        A whole ``Pose`` replaces the record. A map keeps its own grid unless it is given one.
        """
        if isinstance(given, Pose):
            return Viewpoint(size_wh, vars(given), None, pixel_aspect)
        recorded: PoseParts = {}
        grid = None
        if self._file is not None and time_s is None:
            grid = map_grid(self._file)
            recorded = {} if grid else photo_parts(self._file)
        elif self._log and time_s is not None:
            recorded = self._log.parts_at(time_s, (round(size_wh[0] * pixel_aspect), size_wh[1]))
        return Viewpoint(size_wh, merged_parts(recorded, given or {}), grid, pixel_aspect)

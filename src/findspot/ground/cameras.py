"""A camera among others. Positions are metres east, north and up; heights count from the take-off point."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from findspot.ground.earth import LocalPlane
from findspot.ground.projection import camera_axes
from findspot.telemetry.geotiff import MapGrid
from findspot.telemetry.pose import Pose, focal_px_of

RANGE_HEIGHTS = 4
"""Ground further out than this many times a camera's height is seen too flatly to match or to count on."""


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera with one term of radial distortion.

    Attributes:
        position: East, north and up.
        rotation: 3 x 3, from the camera's right, down, ahead to east, north, up.
        distortion: A pixel at r focal lengths from the centre lies 1 + distortion * r**2 times too far out.
    """

    position: np.ndarray
    rotation: np.ndarray
    size_wh: tuple[int, int]
    focal_px: float
    distortion: float = 0.0

    @classmethod
    def of(cls, pose: Pose, size_wh: tuple[int, int], plane: LocalPlane) -> Camera:
        """The camera of a pose."""
        east, north = plane.points_m(np.array([(pose.longitude, pose.latitude)]))[0]
        position, rotation = np.array([east, north, pose.height_m]), (camera_axes(pose) * (1, 1, -1)).T
        return cls(position, rotation, size_wh, focal_px_of(pose.fov_deg, size_wh[0]))

    @property
    def heading_deg(self) -> float:
        """Where the camera faces or, looking down, where the picture's top does."""
        right_east, right_north = self.rotation[:2, 0]
        return math.degrees(math.atan2(-right_north, right_east))

    def centred(self, xy: np.ndarray) -> np.ndarray:
        """N x 2 pixels as focal lengths from the centre."""
        return (xy - np.divide(self.size_wh, 2)) / self.focal_px

    def ground_m(self, xy: np.ndarray, height_m: float | np.ndarray = 0.0) -> np.ndarray:
        """N x 2 places where N x 2 pixels' rays fall to a height, or to one each; NaN if they do not."""
        seen = self.centred(xy)
        ideal = seen / (1 + self.distortion * np.sum(seen**2, axis=1, keepdims=True))
        rays = ideal @ self.rotation.T[:2] + self.rotation.T[2]
        reach = (height_m - self.position[2]) / np.where(rays[:, 2] < 0, rays[:, 2], np.nan)
        return self.position[:2] + rays[:, :2] * np.where(reach > 0, reach, np.nan)[:, None]

    def pixels(self, points_m: np.ndarray) -> np.ndarray:
        """N x 2 pixels of N x 3 points; NaN outside the picture."""
        local = (points_m - self.position) @ self.rotation
        ideal = local[:, :2] / np.where(local[:, 2:] > 0, local[:, 2:], np.nan)
        # The root of seen = ideal * (1 + distortion * seen**2) that lies nearest to ideal.
        root = 1 - 4 * self.distortion * np.sum(ideal**2, axis=1, keepdims=True)
        seen = 2 * ideal / (1 + np.sqrt(np.where(root >= 0, root, np.nan)))
        return _inside(seen * self.focal_px + np.divide(self.size_wh, 2), self.size_wh)


class MapCamera:
    """An orthomosaic among cameras: it sees every place from straight above, so heights do not matter."""

    def __init__(self, grid: MapGrid, size_wh: tuple[int, int], plane: LocalPlane) -> None:
        self._grid, self._plane, self.size_wh = grid, plane, size_wh
        corners = np.array([(0, 0), (size_wh[0], 0), (0, size_wh[1])])
        self._to_pixels = np.linalg.solve(np.column_stack([self.ground_m(corners), np.ones(3)]), corners)

    def ground_m(self, xy: np.ndarray, height_m: float | np.ndarray = 0.0) -> np.ndarray:
        """N x 2 places of N x 2 pixels."""
        return self._plane.points_m(self._grid.lon_lat(xy))

    def pixels(self, points_m: np.ndarray) -> np.ndarray:
        """N x 2 pixels of N x 3 points, closely enough to draw by; NaN outside the picture."""
        return _inside(points_m[:, :2] @ self._to_pixels[:2] + self._to_pixels[2], self.size_wh)


def _inside(xy: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    return np.where(((xy >= 0) & (xy < size_wh)).all(axis=1, keepdims=True), xy, np.nan)

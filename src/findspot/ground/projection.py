"""From pixels to the ground, for a pinhole camera over flat ground and for an orthomosaic.

Ground positions are metres east and north of the point beneath the camera, or of the map's centre.
"""

from __future__ import annotations

import math

import numpy as np
import shapely

from findspot.ground.earth import LocalPlane
from findspot.telemetry.geotiff import MapGrid
from findspot.telemetry.pose import Pose, focal_px_of
from findspot.telemetry.record import Viewpoint

_MAP_CELLS = 256


class Projection:
    """Takes a picture's pixels to the ground, out to ``range_m``: errors soar towards the horizon.

    Attributes:
        rays: 3 x 3, so that (x, y, 1) @ rays is a pixel's ray as east, north, down, with 1 along the lens.
        seen: The ground in view and in range, in metres; empty when the camera sees only sky.
        clipped: Whether part of the picture is sky or lies beyond the range.
    """

    def __init__(
        self, pose: Pose, size_wh: tuple[int, int], range_m: float, pixel_aspect: float = 1.0
    ) -> None:
        self.pose, self.range_m = pose, range_m
        self.plane = LocalPlane(pose.longitude, pose.latitude)
        focal_px = focal_px_of(pose.fov_deg, size_wh[0])
        right, down, ahead = camera_axes(pose) / [[focal_px], [focal_px * pixel_aspect], [1]]
        self.rays = np.array([right, down, ahead - right * size_wh[0] / 2 - down * size_wh[1] / 2])
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size_wh
        self.clipped = bool(np.isnan(self.points_m(corners)).any())
        # No ray is shorter than 1, so one that dips less than this lands out of range. The limit is a line.
        least_dip = pose.height_m / math.hypot(range_m, pose.height_m)
        self._below_horizon = _positive_part(corners, self._cast(corners)[:, 2] - least_dip)
        self._disc = shapely.Point(0, 0).buffer(range_m, quad_segs=32) if self.clipped else None
        self.seen = self.polygon_m(corners)

    def points_m(self, xy: np.ndarray) -> np.ndarray:
        """N x 2 ground positions of N x 2 pixels; NaN for the sky and beyond the range."""
        with np.errstate(divide="ignore", invalid="ignore"):
            points = self._land(xy)
        points[~((self._cast(xy)[:, 2] > 0) & (np.hypot(*points.T) <= self.range_m))] = np.nan
        return points

    def feet(self, xy: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """N x 2 pixels at which objects meet the ground; a standing one's centre lies over ground further off.

        In a slanting view, what a box is taller than it is wide counts as the object's height.
        """
        plumb = np.linalg.inv(self.rays)[2]
        downs = plumb[:2] - xy * plumb[2]
        downs /= np.linalg.norm(downs, axis=1, keepdims=True) + 1e-9
        sides = boxes[:, 2:] - boxes[:, :2]
        heights_px = np.sum(np.abs(downs) * (sides - sides[:, ::-1]), axis=1).clip(0)
        rays = self._cast(xy)
        slants = 1 - rays[:, 2] ** 2 / np.sum(rays**2, axis=1)
        return xy + downs * (slants * heights_px / 2)[:, None]

    def polygon_m(self, polygon: np.ndarray) -> shapely.Geometry:
        """The part in range of a K x 2 outline in pixels: a polygon, several, or an empty one."""
        shape = shapely.make_valid(shapely.Polygon(polygon))
        if self._disc is None:
            shape = shapely.transform(shape, self._land)
        else:
            shape = shapely.transform(shape & self._below_horizon, self._land)
            shape = shapely.make_valid(shape) & self._disc
        # Clipping can leave stray lines and points, which a buffer of nothing removes.
        return shape if shape.geom_type == "Polygon" else shape.buffer(0)

    def _cast(self, xy: np.ndarray) -> np.ndarray:
        return xy @ self.rays[:2] + self.rays[2]

    def _land(self, xy: np.ndarray) -> np.ndarray:
        rays = self._cast(xy)
        return rays[:, :2] * self.pose.height_m / rays[:, 2:]


class MapProjection:
    """The same for an orthomosaic, which has no camera and no limit of range."""

    pose = range_m = None
    clipped = False

    def __init__(self, grid: MapGrid, size_wh: tuple[int, int], image: np.ndarray | None) -> None:
        self._grid = grid
        self.plane = LocalPlane(*grid.lon_lat(np.divide([size_wh], 2))[0].tolist())
        outline = shapely.box(0, 0, *size_wh) if image is None else mapped_part(image)
        self.seen = shapely.transform(outline, self.points_m)

    def points_m(self, xy: np.ndarray) -> np.ndarray:
        """N x 2 ground positions of N x 2 pixels."""
        return self.plane.points_m(self._grid.lon_lat(xy))

    def feet(self, xy: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Seen from straight above, objects stand at their centres."""
        return xy

    def polygon_m(self, polygon: np.ndarray) -> shapely.Geometry:
        """A K x 2 outline in pixels, on the ground."""
        return shapely.transform(shapely.make_valid(shapely.Polygon(polygon)), self.points_m).buffer(0)


def mapped_part(image: np.ndarray) -> shapely.Geometry:
    """An RGB orthomosaic less the pure white or black that reaches its edge and stands for no data, in pixels."""
    from scipy import ndimage

    height, width = image.shape[:2]
    xs, ys = (np.linspace(0, side, min(side, _MAP_CELLS) + 1) for side in (width, height))
    cells = image[np.ix_(*(((edges[1:] + edges[:-1]) / 2).astype(int) for edges in (ys, xs)))]
    mapped = ndimage.binary_fill_holes((cells.min(axis=2) < 255) & (cells.max(axis=2) > 0))
    rows, changes = np.nonzero(np.diff(mapped, prepend=False, append=False))
    runs = shapely.box(xs[changes[::2]], ys[rows[::2]], xs[changes[1::2]], ys[rows[::2] + 1])
    return shapely.union_all(runs).simplify(0).buffer(0)


def projection_of(
    viewpoint: Viewpoint, range_m: float, image: np.ndarray | None = None
) -> Projection | MapProjection:
    """The projection of a viewpoint that has no part missing. An orthomosaic's ``image`` tells its blank border."""
    if viewpoint.grid:
        return MapProjection(viewpoint.grid, viewpoint.size_wh, image)
    return Projection(Pose(**viewpoint.parts), viewpoint.size_wh, range_m, viewpoint.pixel_aspect)


def camera_axes(pose: Pose) -> np.ndarray:
    """3 x 3: the camera's right, down and ahead, each as east, north, down."""
    yaw, pitch, roll = np.radians([pose.yaw_deg, pose.pitch_deg, pose.roll_deg]).tolist()
    heading, level_right = np.array([[math.sin(yaw), math.cos(yaw), 0], [math.cos(yaw), -math.sin(yaw), 0]])
    plumb = np.array([0, 0, 1])
    level_down = math.sin(pitch) * heading + math.cos(pitch) * plumb
    right = math.cos(roll) * level_right + math.sin(roll) * level_down
    down = math.cos(roll) * level_down - math.sin(roll) * level_right
    return np.array([right, down, math.cos(pitch) * heading - math.sin(pitch) * plumb])


def _positive_part(corners: np.ndarray, values: np.ndarray) -> shapely.Polygon:
    """The part of a convex polygon where a linear function, given at its corners, is above 0."""
    kept = []
    for this in range(len(corners)):
        last = this - 1
        if (values[last] > 0) != (values[this] > 0):
            share = values[last] / (values[last] - values[this])
            kept.append(corners[last] + share * (corners[this] - corners[last]))
        if values[this] > 0:
            kept.append(corners[this])
    return shapely.Polygon(kept)

"""One picture's findings on the map: positions, distances and GeoJSON."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import shapely

from findspot.detections import Area, Detection, Detections
from findspot.errors import FindspotError
from findspot.ground.projection import MapProjection, Projection
from findspot.telemetry.pose import Pose

_BENEATH = shapely.Point(0, 0)
_QUARTER_SEGMENTS = 8


class Ground:
    """Findings on flat ground. Whatever lies outside ``seen_m`` is unknown, not clear.

    Shapes are Shapely's, in metres east and north of the point beneath the camera.
    An orthomosaic has no camera: shapes are from its centre, and ``pose`` and each ``nearest_m`` are None.

    Attributes:
        objects_m: N x 2 places where the objects stand; NaN out of range. ``objects_lon_lat`` is in degrees.
        areas_m: The part in range of each area.
        seen_m: The ground in view and in range.
        clipped: Whether part of the picture is sky or lies beyond ``range_m``.
        nearest_m: For each class, the level distance from beneath the camera to the nearest one seen
            (0 when over an area), or None when none was.

    >>> spotter.spot("DJI_0018.JPG").ground.nearest_m["crowd"]
    """

    def __init__(
        self, projection: Projection | MapProjection, objects: Detections, areas: list[Area]
    ) -> None:
        self._projection, self._objects, self._areas = projection, objects, areas
        self.pose: Pose | None = projection.pose
        self.range_m, self.clipped, self.seen_m = projection.range_m, projection.clipped, projection.seen
        self.objects_m = projection.points_m(projection.feet(objects.xy, objects.boxes))
        self.objects_lon_lat = projection.plane.lon_lat(self.objects_m)
        self.areas_m = [projection.polygon_m(area.polygon) for area in areas]
        self.nearest_m: dict[str, float | None] = dict.fromkeys(objects.names)
        names = [*objects.classes.tolist(), *(area.class_name for area in areas)]
        distances = [*np.hypot(*self.objects_m.T).tolist(), *(_BENEATH.distance(a) for a in self.areas_m)]
        for name, distance in zip(names, distances, strict=True):
            nearest = self.nearest_m[name]
            if self.pose and distance < (math.inf if nearest is None else nearest):
                self.nearest_m[name] = distance

    def lon_lat(self, xy: Any) -> np.ndarray:
        """N x 2 longitudes and latitudes of any N x 2 pixels; NaN for the sky and beyond the range."""
        return self._projection.plane.lon_lat(self._projection.points_m(np.asarray(xy, float).reshape(-1, 2)))

    def to_json(self) -> dict[str, Any]:
        """The ``ground`` of a line of JSON."""
        return {
            "pose": self.pose and {name: round(value, 7) for name, value in asdict(self.pose).items()},
            "range_m": self.range_m,
            "clipped": self.clipped,
            "nearest_m": {name: metres and round(metres, 2) for name, metres in self.nearest_m.items()},
        }

    def geojson(self, *, margin_m: float = 0.0) -> dict[str, Any]:
        """A FeatureCollection. Each feature's ``kind`` is camera, seen, object, area or margin.

        A margin above 0 adds, for each class found, the ground within that many metres of it.
        """
        check_margin(margin_m)
        found = []
        for item, place in zip(self._objects, self.objects_m, strict=True):
            if np.isfinite(place).all():
                found.append((shapely.Point(place), _properties("object", item) | {"track": item.track}))
        for area, shape in zip(self._areas, self.areas_m, strict=True):
            if not shape.is_empty:
                found.append((shape, _properties("area", area)))
        shapes = [
            *([(_BENEATH, {"kind": "camera"} | self.to_json()["pose"])] if self.pose else []),
            (self.seen_m, {"kind": "seen", "range_m": self.range_m, "clipped": self.clipped}),
            *found,
        ]
        # Arcs are drawn as chords, of at most 1.5 segments; the wider radius keeps them outside the margin.
        radius_m = margin_m / math.cos(1.5 * math.pi / 4 / _QUARTER_SEGMENTS)
        for name in self.nearest_m if margin_m else ():
            if members := [shape for shape, properties in found if properties["class"] == name]:
                zone = shapely.union_all(shapely.buffer(members, radius_m, quad_segs=_QUARTER_SEGMENTS))
                shapes.append((zone, {"kind": "margin", "class": name, "margin_m": margin_m}))
        features = [self._projection.plane.feature(shape, properties) for shape, properties in shapes]
        return {"type": "FeatureCollection", "features": features}


def check_margin(margin_m: float) -> None:
    """Refuse a safety margin that would shrink what it should guard."""
    if not 0 <= margin_m < math.inf:
        raise FindspotError(f"the margin is 0 m or more, not {margin_m}")


def _properties(kind: str, found: Detection | Area) -> dict[str, Any]:
    return {"kind": kind, "class": found.class_name, "score": round(found.score, 3)}

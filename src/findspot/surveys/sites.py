"""From the findings in one site's pictures to its distinct objects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from findspot.boxes import mostly_shared
from findspot.detections import Area, Detections
from findspot.ground.alignment.align import align
from findspot.ground.alignment.keypoints import flat_view
from findspot.ground.cameras import RANGE_HEIGHTS, Camera, MapCamera
from findspot.ground.earth import LocalPlane
from findspot.ground.merging import PlacedBox, centre_of, merge_boxes
from findspot.media.images import load_image
from findspot.progress import Progress
from findspot.surveys.results import PoseStatus, Sighting, SurveyObject, SurveyPicture
from findspot.telemetry.record import Viewpoint

_SITE_RADIUS_M = 30_000
"""Within this, north on the site's plane is within a third of a degree of true north, up to latitude 50."""
_EDGE = 0.01
"""A box this near the picture's edge, as a share of its longer side, may be cut by it."""
_ERRORS = {True: (0.0, 0.01, 1.0), False: (3.0, 0.06, 4.0)}
"""Of a checked and an unchecked pose: the position's in metres, the angles' in radians, the height's."""
_MAP_ERROR_M = 0.5


@dataclass(frozen=True)
class Spotted:
    """What was spotted in one picture, whose viewpoint lacks at most the yaw.

    ``mapped`` is the part of an orthomosaic that is not blank, in pixels.
    """

    source: str
    viewpoint: Viewpoint
    objects: Detections
    areas: list[Area]
    mapped: shapely.Geometry | None = None


def sites_of(findings: Sequence[Spotted], threads: int, progress: Progress) -> Iterator[Site]:
    """Pictures that lie far apart are surveyed apart, each group on its own plane."""
    while findings:
        plane = LocalPlane(*findings[0].viewpoint.lon_lat)
        places_m = plane.points_m(np.array([one.viewpoint.lon_lat for one in findings]))
        near = np.hypot(*places_m.T) < _SITE_RADIUS_M
        yield Site([one for one, here in zip(findings, near, strict=True) if here], plane, threads, progress)
        findings = [one for one, here in zip(findings, near, strict=True) if not here]


class Site:
    """Pictures of one place, with their poses checked against each other.

    Attributes:
        cameras: The camera of each picture that could be placed, by its source.
        seen_m: The ground in which each of those counts objects.
    """

    def __init__(
        self, findings: Sequence[Spotted], plane: LocalPlane, threads: int, progress: Progress
    ) -> None:
        self.plane = plane
        photos = [one for one in findings if not one.viewpoint.grid]
        checks, self.terrain = align(
            [one.viewpoint for one in photos],
            lambda number, side_px: load_image(photos[number].source, at_least_px=side_px),
            plane,
            threads,
            progress,
        )
        self._checks = {one.source: check for one, check in zip(photos, checks, strict=True)}
        self.cameras: dict[str, Camera | MapCamera] = {}
        self.seen_m: dict[str, shapely.Geometry] = {}
        self.pictures: list[SurveyPicture] = []
        self._boxes: list[tuple[Sighting, PlacedBox]] = []
        self._areas: list[tuple[Sighting, shapely.Geometry]] = []
        self._doubles: set[Sighting] = set()
        for one in findings:
            self.pictures.append(self._add(one))

    def objects(self) -> list[SurveyObject]:
        """Each object and area once, in the order first seen."""
        groups: list[tuple[list[Sighting], complex, float, shapely.Geometry | None]] = []
        for numbers in sorted(merge_boxes([box for _, box in self._boxes])):
            boxes = [self._boxes[number][1] for number in numbers]
            spread_m = pdist([(box.place.real, box.place.imag) for box in boxes]).max(initial=0)
            groups.append(([self._boxes[number][0] for number in numbers], centre_of(boxes), spread_m, None))
        for name in dict.fromkeys(sighting.class_name for sighting, _ in self._areas):
            sightings, shapes = zip(
                *(pair for pair in self._areas if pair[0].class_name == name), strict=True
            )
            tree = shapely.STRtree(shapes)
            for whole in shapely.get_parts(shapely.union_all(shapes)):
                members = [sightings[number] for number in tree.query(whole, "intersects")]
                groups.append((members, complex(*whole.point_on_surface().coords[0]), 0, whole))

        places_m = np.array([(centre.real, centre.imag) for _, centre, _, _ in groups]).reshape(-1, 2)
        objects = []
        for (members, _, spread_m, shape), lon_lat, showing in zip(
            groups, self.plane.lon_lat(places_m).tolist(), self._showing(places_m), strict=True
        ):
            votes: Counter[str] = Counter()
            for member in members:
                votes.update({member.class_name: member.score})
            sources = {member.source for member in members}
            objects.append(
                SurveyObject(
                    class_name=votes.most_common(1)[0][0],
                    lon_lat=tuple(lon_lat),
                    sightings=tuple(sorted(members, key=lambda member: -member.score)),
                    views=len(showing | sources),
                    spread_m=float(spread_m),
                    checked=any(map(self._is_checked, sources)),
                    outline=shape and self.plane.shape(shape),
                    doubled=len(members) == 1 and members[0] in self._doubles,
                )
            )
        return objects

    def _add(self, findings: Spotted) -> SurveyPicture:
        source, viewpoint = findings.source, findings.viewpoint
        check, count = self._checks.get(source), len(findings.objects) + len(findings.areas)
        unplaced = partial(SurveyPicture, source, "unplaced", left_out=count)
        if viewpoint.grid:
            self.cameras[source] = MapCamera(viewpoint.grid, viewpoint.size_wh, self.plane)
        elif check and check.camera:
            self.cameras[source] = check.camera
        else:
            return unplaced(f"its pose lacks yaw_deg, and {self._checks[source].note}")
        if findings.mapped is None:
            seen = self._outline_m(source, shapely.box(0, 0, *viewpoint.size_wh))
        else:
            seen = shapely.transform(findings.mapped, self.cameras[source].ground_m)
        if seen.is_empty:
            del self.cameras[source]
            return unplaced("it shows no ground, or none near enough")
        self.seen_m[source], before = seen, len(self._boxes) + len(self._areas)
        self._boxes += self._placed_boxes(findings)
        for area in findings.areas:
            outline = shapely.Polygon(area.polygon)
            if not (shape := self._outline_m(source, outline)).is_empty:
                lon_lat = self.plane.shape(shape.point_on_surface()).coords[0]
                sighting = Sighting(source, area.class_name, area.score, outline.bounds, lon_lat)
                self._areas.append((sighting, shape))
        placed = len(self._boxes) + len(self._areas) - before
        status: PoseStatus = check.status if check else "map"
        return SurveyPicture(
            source, status, check.note if check else "", self.plane.shape(seen), count - placed
        )

    def _placed_boxes(self, findings: Spotted) -> Iterator[tuple[Sighting, PlacedBox]]:
        source, objects, camera = findings.source, findings.objects, self.cameras[findings.source]
        feet = objects.xy
        if isinstance(camera, Camera):
            feet = flat_view(findings.viewpoint).feet(feet, objects.boxes)
        places_m, heights_m = self._landed(source, feet)
        # By a pixel's width alone, since a slanting view stretches a standing object along the ground.
        pixel_m = np.hypot(*(camera.ground_m(feet + np.array([1, 0]), heights_m) - places_m).T)
        lengths_m = (objects.boxes[:, 2:] - objects.boxes[:, :2]).max(axis=1, initial=0) * pixel_m
        errors_m = np.full(len(objects), _MAP_ERROR_M)
        if isinstance(camera, Camera):
            position_m, angle, height_m = _ERRORS[self._is_checked(source)]
            above_m = camera.position[2] - heights_m
            slants = np.hypot(*(places_m - camera.position[:2]).T) / above_m
            errors_m = position_m + angle * above_m * (1 + slants**2) + height_m * slants
        edge_px = _EDGE * max(camera.size_wh)
        cut = (objects.boxes[:, :2] < edge_px) | (objects.boxes[:, 2:] > np.subtract(camera.size_wh, edge_px))
        lon_lat, picture = self.plane.lon_lat(places_m).tolist(), len(self.pictures)
        doubles = _doubles(objects)
        for n, found in enumerate(objects):
            if np.isfinite(lengths_m[n]):
                place = complex(*places_m[n])
                box = PlacedBox(picture, objects.class_ids[n], place, lengths_m[n], errors_m[n], cut[n].any())
                sighting = Sighting(source, found.class_name, found.score, found.box, tuple(lon_lat[n]))
                if n in doubles:
                    self._doubles.add(sighting)
                yield sighting, box

    def _landed(self, source: str, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """N x 2 places of N x 2 pixels, NaN where out of range, and their N heights."""
        camera = self.cameras[source]
        if isinstance(camera, MapCamera):
            return camera.ground_m(xy), np.zeros(len(xy))
        heights_m = self.terrain.under(camera, xy)
        places_m = camera.ground_m(xy, heights_m)
        places_m[np.hypot(*(places_m - camera.position[:2]).T) > RANGE_HEIGHTS * camera.position[2]] = np.nan
        return places_m, heights_m

    def _outline_m(self, source: str, outline: shapely.Polygon) -> shapely.Geometry:
        steps = outline.segmentize(max(self.cameras[source].size_wh) / 16)
        places_m, _ = self._landed(source, shapely.get_coordinates(steps))
        places_m = places_m[np.isfinite(places_m[:, 0])]
        return shapely.make_valid(shapely.Polygon(places_m if len(places_m) > 3 else None)).buffer(0)

    def _showing(self, places_m: np.ndarray) -> list[set[str]]:
        """For each place, the checked photos that have it well inside their frame and in range."""
        points_m = np.column_stack([places_m, self.terrain.height_m(places_m)])
        showing: list[set[str]] = [set() for _ in places_m]
        for source, camera in self.cameras.items():
            if isinstance(camera, Camera) and self._is_checked(source):
                inside = (np.abs(camera.pixels(points_m) / camera.size_wh - 0.5) < 0.46).all(axis=1)
                for number in np.flatnonzero(inside & shapely.contains_xy(self.seen_m[source], *places_m.T)):
                    showing[number].add(source)
        return showing

    def _is_checked(self, source: str) -> bool:
        return source not in self._checks or self._checks[source].status != "unchecked"


def _doubles(objects: Detections) -> set[int]:
    """The rows that share over half of the smaller box with a stronger one of their class."""
    boxes, shapes = objects.boxes, shapely.box(*objects.boxes.T)
    strong, weak = shapely.STRtree(shapes).query(shapes)
    mostly = mostly_shared(boxes[strong], boxes[weak])
    rivals = (objects.scores[strong] > objects.scores[weak]) & (
        objects.class_ids[strong] == objects.class_ids[weak]
    )
    return set(weak[mostly & rivals].tolist())

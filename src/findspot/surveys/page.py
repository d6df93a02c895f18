"""A survey to look at with no network: its pictures laid out as a map, with each object marked and shown."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from findspot.media.images import load_image, shrunk
from findspot.reports.pages import write_page
from findspot.surveys.results import Sighting, Survey, SurveyObject
from findspot.surveys.sites import Site

_MAP_PX = 1600
_CROP_PX = 200
_MOST_CROPS = 300
_BLANK = 128
_TERRAIN_STEP_PX = 16


def write_survey_page(path: Path, survey: Survey, title: str) -> None:
    """Write the page. Pictures are read again, each once."""
    numbered = list(enumerate([*survey.objects, *survey.unconfirmed], 1))
    wanted: dict[str, dict[int, Sighting]] = {}
    for number, one in numbered[:_MOST_CROPS]:
        wanted.setdefault(one.sightings[0].source, {})[number] = one.sightings[0]
    maps = []
    crops: dict[int, np.ndarray] = {}
    for site in filter(lambda site: site.cameras, survey.sites):
        mosaic = _Mosaic(site)
        for source in site.cameras:
            image = load_image(source, at_least_px=None if source in wanted else mosaic.side_px(source))
            mosaic.add(source, image)
            crops |= {number: _crop(image, sighting) for number, sighting in wanted.get(source, {}).items()}
        here = [(number, one) for number, one in numbered if one.sightings[0].source in site.cameras]
        maps.append(mosaic.drawn(here))
    write_page(path, "survey.html", title=title, survey=survey, maps=maps, numbered=numbered, crops=crops)


class _Mosaic:
    """A site from above, north up. Each place is taken from the picture that has it nearest its centre."""

    def __init__(self, site: Site) -> None:
        self._site = site
        west, south, east, north = shapely.total_bounds(list(site.seen_m.values()))
        self._corner_m, self._pixel_m = np.array([west, north]), max(east - west, north - south) / _MAP_PX
        self._size_wh = np.ceil(self._pixels(np.array([east, south]))).astype(int).tolist()
        # Small pictures are not enlarged: the browser does that.
        finest_m = min(
            math.sqrt(shape.area / math.prod(site.cameras[name].size_wh))
            for name, shape in site.seen_m.items()
        )
        self._coarseness = max(1, finest_m / self._pixel_m)
        width, height = np.ceil(np.divide(self._size_wh, self._coarseness)).astype(int)
        self._image = np.full((height, width, 3), _BLANK, np.uint8)
        self._off_centre = np.full((height, width), np.inf, np.float32)

    def side_px(self, source: str) -> int:
        """How long a picture is on the map."""
        west, south, east, north = self._site.seen_m[source].bounds
        return math.ceil(max(east - west, north - south) / self._pixel_m)

    def add(self, source: str, image: np.ndarray) -> None:
        """Lay a picture on the map."""
        camera, small = self._site.cameras[source], shrunk(image, self.side_px(source))
        corners = self._pixels(np.reshape(self._site.seen_m[source].bounds, (2, 2)))
        (left, bottom), (right, top) = (corners / self._coarseness).round().astype(int)
        rows, columns = np.mgrid[top:bottom, left:right].reshape(2, -1)
        step_m = self._pixel_m * self._coarseness
        places_m = self._corner_m + (np.column_stack([columns, rows]) + 0.5) * (step_m, -step_m)
        # One level for the whole picture, which keeps its shapes whole.
        level_m = np.median(self._site.terrain.height_m(places_m[:: _TERRAIN_STEP_PX**2])) if len(rows) else 0
        shares = camera.pixels(np.column_stack([places_m, np.full(len(rows), level_m)])) / camera.size_wh
        off_centre = np.hypot(*(shares - 0.5).T)
        better = off_centre < self._off_centre[rows, columns]
        x, y = (shares[better] * small.shape[1::-1]).astype(int).T
        self._image[rows[better], columns[better]] = small[y, x]
        self._off_centre[rows[better], columns[better]] = off_centre[better]

    def drawn(self, numbered: list[tuple[int, SurveyObject]]) -> dict[str, Any]:
        """What the template draws, in the map's pixels."""
        site, (width, height) = self._site, self._size_wh
        bar_m = 10 ** math.floor(math.log10(_MAP_PX * self._pixel_m / 3))
        doubted = [one for one in site.pictures if one.status in ("corrected", "unchecked")]
        return {
            "image": self._image,
            "width": width,
            "height": height,
            "bar": (bar_m, bar_m / self._pixel_m),
            "frames": [(one, self._path(one.seen)) for one in doubted],
            "marks": [
                (number, one, *self._of_degrees(np.array([one.lon_lat]))[0].round(1), self._path(one.outline))
                for number, one in numbered
            ],
        }

    def _pixels(self, places_m: np.ndarray) -> np.ndarray:
        return (places_m - self._corner_m) / (self._pixel_m, -self._pixel_m)

    def _of_degrees(self, lon_lat: np.ndarray) -> np.ndarray:
        return self._pixels(self._site.plane.points_m(lon_lat))

    def _path(self, shape: shapely.Geometry | None) -> str:
        rings = (
            self._of_degrees(shapely.get_coordinates(one))
            for one in shapely.get_rings(shapely.get_parts(shape))
        )
        return "".join("M" + "L".join(f"{x:.1f},{y:.1f}" for x, y in ring) + "Z" for ring in rings)


def _crop(image: np.ndarray, sighting: Sighting) -> np.ndarray:
    x1, y1, x2, y2 = sighting.box
    x, y, half = round((x1 + x2) / 2), round((y1 + y2) / 2), math.ceil(0.8 * max(x2 - x1, y2 - y1, 16))
    return shrunk(image[max(y - half, 0) : y + half, max(x - half, 0) : x + half], _CROP_PX)

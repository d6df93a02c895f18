"""Where the pixels of an orthomosaic lie, from its GeoTIFF tags or from a world file beside it."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import IO, Any

import numpy as np

from findspot.files import PathLike
from findspot.media.folders import sidecar
from findspot.media.formats.header import TIFF_MARKS

logger = logging.getLogger(__name__)

_USER_DEFINED = 32767
_PIXEL_IS_POINT = 2
_METRE = 9001


class MapGrid:
    """Takes a map's pixels, counted from its top left corner, to longitude and latitude.

    Args:
        to_crs: 3 x 2, so that (x, y, 1) @ to_crs is east and north in the map's own coordinates.
        crs: Those coordinates' reference system, in any form that pyproj reads.
    """

    def __init__(self, to_crs: np.ndarray, crs: Any) -> None:
        import pyproj

        self._to_crs = to_crs
        self._transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        corner = self.lon_lat(np.zeros((1, 2)))[0]
        if not (abs(corner[1]) <= 90 and abs(np.linalg.det(to_crs[:2])) > 0):
            raise ValueError("its coordinates do not fit its reference system")

    def lon_lat(self, xy: np.ndarray) -> np.ndarray:
        """N x 2 WGS 84 degrees of N x 2 pixels."""
        east, north = (xy @ self._to_crs[:2] + self._to_crs[2]).T.tolist()
        return np.column_stack(self._transformer.transform(east, north))


def map_grid(file: PathLike | IO[bytes]) -> MapGrid | None:
    """A picture's place on the map, if it has one. A place that cannot be worked out is logged."""
    name = file if isinstance(file, str | os.PathLike) else "the picture"
    try:
        if not isinstance(file, str | os.PathLike):
            return _from_tags(file)
        with Path(file).open("rb") as opened:
            return _from_tags(opened) or _from_world_file(Path(file))
    except Exception as error:  # tifffile and PROJ each have errors of their own; the pixels may be sound.
        logger.warning("%s gives no positions: %s", name, error)
        return None


def _from_tags(file: IO[bytes]) -> MapGrid | None:
    file.seek(0)
    if file.read(4) not in TIFF_MARKS:
        return None
    from findspot.media.formats.tiff import first_page

    page = first_page(file)
    if page is None or not (keys := page.geotiff_tags):
        return None
    if page.tags.valueof("Orientation", 1) != 1:
        raise ValueError("it has both map coordinates and a rotation tag")
    ties = np.reshape(keys.get("ModelTiepoint", []), (-1, 6))
    if "ModelTransformation" in keys:
        to_crs = np.reshape(keys["ModelTransformation"], (4, 4))[:2, [0, 1, 3]].T
    elif "ModelPixelScale" in keys and len(ties):
        steps = np.diag(np.multiply(keys["ModelPixelScale"][:2], (1, -1)))
        to_crs = np.vstack([steps, ties[0, 3:5] - ties[0, :2] @ steps])
    else:
        raise ValueError("it is not on a regular map grid: warp it to one, as gdalwarp does")
    if keys.get("GTRasterTypeGeoKey") == _PIXEL_IS_POINT:
        to_crs = _from_centres(to_crs)
    return MapGrid(to_crs, _crs(keys))


def _crs(keys: dict[str, Any]) -> Any:
    import pyproj

    projected = keys.get("GTModelTypeGeoKey") == 1 or "ProjectedCSTypeGeoKey" in keys
    geographic = int(keys.get("GeographicTypeGeoKey", _USER_DEFINED))
    code = int(keys.get("ProjectedCSTypeGeoKey", _USER_DEFINED)) if projected else geographic
    if code != _USER_DEFINED:
        crs = pyproj.CRS.from_epsg(code)
        unit = str(int(keys.get("ProjLinearUnitsGeoKey", 0)))
        if projected and unit not in ("0", crs.axis_info[0].unit_code):
            raise ValueError(f"its units are not those of EPSG:{code}: warp it, as gdalwarp does")
        return crs
    for citation in (keys.get("PCSCitationGeoKey", ""), keys.get("GTCitationGeoKey", "")):
        if wkt := citation.partition("ESRI PE String = ")[2]:
            return wkt.rstrip("|")
    projection = int(keys.get("ProjectionGeoKey", _USER_DEFINED))
    if _USER_DEFINED in (projection, geographic) or keys.get("ProjLinearUnitsGeoKey", _METRE) != _METRE:
        raise ValueError("its reference system has no EPSG code: warp it to one, as gdalwarp -t_srs does")
    conversion = pyproj.crs.CoordinateOperation.from_epsg(projection)
    return pyproj.crs.ProjectedCRS(conversion, geodetic_crs=pyproj.CRS.from_epsg(geographic))


def _from_world_file(path: Path) -> MapGrid | None:
    suffix = path.suffix.lower()
    world = sidecar(path, f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld") if suffix else None
    if world is None:
        return None
    system = sidecar(path, ".prj")
    if system is None:
        raise ValueError(f"{world.name} has no {path.stem}.prj beside it to name its reference system")
    try:
        to_crs = np.array(world.read_text("utf-8-sig").split(), float).reshape(3, 2)
    except ValueError:
        raise ValueError(f"{world.name} is not six numbers in UTF-8 with decimal points") from None
    return MapGrid(_from_centres(to_crs), system.read_text("utf-8-sig"))


def _from_centres(to_crs: np.ndarray) -> np.ndarray:
    """The same grid counted from the first pixel's corner instead of its centre."""
    return np.vstack([to_crs[:2], to_crs[2] - to_crs[:2].sum(axis=0) / 2])

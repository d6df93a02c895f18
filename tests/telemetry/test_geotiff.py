import io
import json

import numpy as np
import pyproj
import pytest
import shapely
from PIL import Image

from findspot import Spotter
from findspot.ground.findings import Ground
from findspot.ground.projection import projection_of
from findspot.telemetry.geotiff import map_grid
from findspot.telemetry.record import PoseRecord
from tests.models import colour_model, colour_scene
from tests.telemetry.maps import UTM_32N, write_geotiff

UTM = pyproj.Proj("EPSG:32632")
EXPECTED = UTM(500_005, 5_539_997, inverse=True)
"""Pixel 100, 60 of a map with 5 cm pixels."""


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keys": UTM_32N | {1025: 2}, "corner": (500_000.025, 5_539_999.975)},
        {"keys": {1024: 1, 2048: 4326, 3072: 32767, 3074: 16032, 3076: 9001}},
        {"tags": {33550: (0.05, 0.05, 0), 33922: (100, 60, 0, 500_005, 5_539_997, 0)}},
        {"tags": {34264: (0, 0.05, 0, 500_002, 0.05, 0, 0, 5_539_992, 0, 0, 0, 0, 0, 0, 0, 1)}},
        {"keys": {1024: 2, 2048: 4326}, "corner": np.add(EXPECTED, (-1e-4, 6e-5)), "step": 1e-6},
    ],
)
def test_each_way_of_tagging_a_map_gives_the_same_place(tmp_path, options):
    path = write_geotiff(tmp_path / "a.tif", colour_scene(), **options)
    for file in (path, io.BytesIO(path.read_bytes())):
        assert map_grid(file).lon_lat(np.array([(100, 60)]))[0] == pytest.approx(EXPECTED, abs=1e-8)


def test_a_world_file_needs_its_reference_system(tmp_path, caplog):
    Image.fromarray(colour_scene()).save(tmp_path / "a.png")
    assert map_grid(tmp_path / "a.png") is None
    (tmp_path / "a.pgw").write_text("0.05\r\n0\r\n0\r\n-0.05\r\n500000.025\r\n5539999.975\r\n", "utf-8-sig")
    assert map_grid(tmp_path / "a.png") is None
    assert "a.pgw has no a.prj" in caplog.text
    (tmp_path / "a.prj").write_text(UTM.crs.to_wkt("WKT1_ESRI"))
    assert map_grid(tmp_path / "a.png").lon_lat(np.array([(100, 60)]))[0] == pytest.approx(EXPECTED, abs=1e-8)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({1024: 1, 2048: 4326, 3072: 32767}, "no EPSG code"),
        ({1024: 2, 2048: 4326}, "do not fit"),
        (UTM_32N | {3076: 9002}, "units"),
    ],
)
def test_a_map_that_cannot_be_placed_says_why(tmp_path, caplog, keys, cause):
    assert map_grid(write_geotiff(tmp_path / "a.tif", colour_scene(), keys)) is None
    assert cause in caplog.text


def test_findings_on_a_map_have_positions_and_no_camera(tmp_path):
    scene = colour_scene(objects=[(100, 60)], areas=[(160, 80, 240, 160)])
    result = Spotter(colour_model(tmp_path / "colours.onnx")).spot(scene)
    viewpoint = PoseRecord(write_geotiff(tmp_path / "a.tif", scene)).viewpoint((320, 240))
    assert viewpoint.metres_per_px == pytest.approx(0.05, rel=0.01)
    ground = Ground(projection_of(viewpoint, 500), result.objects, result.areas)
    assert ground.objects_lon_lat[0] == pytest.approx(EXPECTED, abs=1e-6)
    assert (ground.seen_m.area, ground.areas_m[0].area) == pytest.approx((16 * 12, 16), rel=0.05)
    assert (ground.to_json()["pose"], ground.nearest_m["person"]) == (None, None)
    shapes = {one["properties"]["kind"]: one["geometry"] for one in ground.geojson()["features"]}
    assert list(shapes) == ["seen", "object", "area"]
    assert shapely.geometry.shape(shapes["seen"]).contains(shapely.Point(EXPECTED))


@pytest.mark.parametrize("blank", [0, 255])
def test_a_maps_blank_border_was_not_seen(tmp_path, blank):
    scene = colour_scene()
    viewpoint = PoseRecord(write_geotiff(tmp_path / "a.tif", scene)).viewpoint((320, 240))
    scene[:, :80] = scene[:60] = scene[100:140, 200:240] = blank
    assert projection_of(viewpoint, 500, scene).seen.area == pytest.approx(12 * 9, rel=0.02)
    assert projection_of(viewpoint, 500, np.full_like(scene, blank)).seen.is_empty


def test_spotting_a_map_gives_positions_and_a_geojson(cli, tmp_path):
    write_geotiff(tmp_path / "a.tif", colour_scene(objects=[(100, 60)]))
    line = json.loads(cli("spot", colour_model(tmp_path / "m.onnx"), "a.tif", "-o", "out", "--json").stdout)
    assert [found.get("lon_lat") for found in line["objects"]] == [pytest.approx(EXPECTED, abs=1e-6)]
    features = json.loads((tmp_path / "out/a.spot.geojson").read_text())["features"]
    assert features[1]["geometry"]["coordinates"] == pytest.approx(EXPECTED, abs=1e-6)

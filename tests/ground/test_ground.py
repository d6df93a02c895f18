import json
from dataclasses import replace

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from findspot import FindspotError, Pose, Spotter
from findspot.ground.projection import Projection, projection_of
from findspot.telemetry.record import PoseRecord
from tests.footage import NADIR, subtitles, walk, write_drone_photo, write_video
from tests.models import BLUE, colour_model, colour_scene

SIZE = (960, 720)
poses = st.builds(
    Pose,
    latitude=st.floats(-80, 80),
    longitude=st.floats(-180, 180),
    height_m=st.floats(2, 300),
    yaw_deg=st.floats(-180, 180),
    pitch_deg=st.floats(-100, 40),
    roll_deg=st.floats(-180, 180),
    fov_deg=st.floats(5, 130),
)


@pytest.fixture
def spotter(tmp_path):
    return Spotter(colour_model(tmp_path / "colours.onnx"))


def photograph(pose, east_north, up_m=0):
    """Pixels of ground points, by the textbook: north-east-down axes turned by yaw, pitch and roll."""
    east, north = np.asarray(east_north, float).T
    camera = Rotation.from_euler("ZYX", [pose.yaw_deg, pose.pitch_deg, pose.roll_deg], degrees=True)
    ahead, right, down = (
        camera.inv().apply(np.stack([north, east, np.full_like(east, pose.height_m - up_m)], 1)).T
    )
    focal_px = SIZE[0] / 2 / np.tan(np.radians(pose.fov_deg / 2))
    return np.stack([right, down], 1) * focal_px / np.where(ahead > 0, ahead, np.nan)[:, None] + np.divide(
        SIZE, 2
    )


def metres(pose, lon_lat):
    """East and north of the camera, by another route than findspot's."""
    local = pyproj.Proj(proj="tmerc", lat_0=pose.latitude, lon_0=pose.longitude, ellps="WGS84")
    return np.column_stack(local(*np.asarray(lon_lat, float).reshape(-1, 2).T.tolist()))


@given(poses)
def test_pixels_return_to_their_ground_points_and_seen_is_what_is_in_view(pose):
    points = np.random.default_rng(0).normal(0, 200, (300, 2))
    xy, projection = photograph(pose, points), Projection(pose, SIZE, 400)
    reach = np.hypot(*points.T)
    visible = ((xy >= 0) & (xy <= SIZE)).all(axis=1)
    placed = visible & (reach < 399)
    assert projection.points_m(xy[placed]) == pytest.approx(points[placed], abs=1e-5)
    assert np.isnan(projection.points_m(xy[visible & (reach > 401)])).all()
    sure = np.abs(reach - 400) > 1
    assert np.array_equal(shapely.contains_xy(projection.seen, *points[sure].T), placed[sure])
    assert metres(pose, projection.plane.lon_lat(points)) == pytest.approx(points, abs=0.01)


@pytest.mark.parametrize("angles", [(30, -90, 0), (20, -45, 0), (50, -30, 12), (35, -10, -5)])
def test_a_rendered_crowd_and_person_land_where_they_were_put(spotter, angles):
    pose = Pose(
        **NADIR | dict(zip(("yaw_deg", "pitch_deg", "roll_deg"), angles, strict=True)) | {"height_m": 30}
    )
    shift = (-15, -25) if pose.pitch_deg == -90 else (0, 0)
    crowd, person = shapely.box(20, 30, 32, 42), np.add((8, 36), shift)
    crowd = shapely.transform(crowd, lambda points: points + shift)
    picture = Image.fromarray(colour_scene(SIZE, photograph(pose, [person])))
    ImageDraw.Draw(picture).polygon(photograph(pose, crowd.exterior.coords).ravel().tolist(), BLUE)
    result = spotter.spot(np.asarray(picture), pose)
    assert metres(pose, result.objects[0].lon_lat)[0] == pytest.approx(person, abs=0.5)
    assert result.ground.areas_m[0].hausdorff_distance(crowd) < 1.5
    assert result.ground.nearest_m["crowd"] == pytest.approx(crowd.distance(shapely.Point(0, 0)), abs=1)
    assert result.ground.clipped == (pose.pitch_deg >= -30)


@pytest.mark.parametrize(
    ("pitch", "roll", "north_m"), [(-10, 0, 100), (-25, 0, 40), (-25, 90, 40), (-25, 180, 40)]
)
def test_a_standing_person_is_placed_near_their_feet(pitch, roll, north_m):
    pose = Pose(**NADIR | {"pitch_deg": pitch, "roll_deg": roll, "height_m": 20})
    corners = np.vstack([photograph(pose, [(2.75, north_m), (3.25, north_m)], up_m) for up_m in (0, 1.8)])
    box = np.array([[*corners.min(axis=0), *corners.max(axis=0)]])
    projection, centre = Projection(pose, SIZE, 500), box.reshape(2, 2).mean(axis=0, keepdims=True)
    by_centre, by_feet = (
        projection.points_m(xy)[0, 1] - north_m for xy in (centre, projection.feet(centre, box))
    )
    assert 0 < by_feet < by_centre / 2


def test_what_lies_below_or_is_wider_than_tall_keeps_its_centre():
    for pitch, half_wh in ((-90, (20, 50)), (-20, (50, 20))):
        projection, xy = Projection(Pose(**NADIR | {"pitch_deg": pitch}), SIZE, 500), np.array([(480.0, 380)])
        assert projection.feet(xy, np.hstack([xy - half_wh, xy + half_wh])) == pytest.approx(xy, abs=0.1)


def test_anamorphic_pixels_see_the_ground_of_the_picture_as_played():
    squeezed = projection_of(PoseRecord().viewpoint((720, 720), 0, NADIR, pixel_aspect=4 / 3), 500)
    assert squeezed.seen.bounds == pytest.approx((-40, -30, 40, 30))


def test_the_horizon_is_clipped_and_the_sky_gets_no_position(spotter):
    scene = colour_scene(objects=[(60, 28)], areas=[(160, 0, 320, 200)])
    result = spotter.spot(scene, NADIR | {"pitch_deg": 0})
    assert result.objects[0].lon_lat is result.to_json()["objects"][0]["lon_lat"] is None
    assert result.ground.nearest_m == {"person": None, "crowd": pytest.approx(80, abs=2)}
    for shape in (result.ground.seen_m, result.ground.areas_m[0]):
        assert np.hypot(*shapely.get_coordinates(shape).T).max() == pytest.approx(500, abs=0.5)
    sky = spotter.spot(scene, NADIR | {"pitch_deg": 80}).ground
    features = json.loads(json.dumps(sky.geojson(margin_m=5), allow_nan=False))["features"]
    assert [(one["properties"]["kind"], bool(one["geometry"])) for one in features] == [
        ("camera", 1),
        ("seen", 0),
    ]


def test_geojson_holds_the_ground_seen_and_a_full_margin(spotter):
    pose = Pose(**NADIR)
    ground = spotter.spot(colour_scene(areas=[(120, 80, 200, 160)]), pose).ground
    features = ground.geojson(margin_m=30)["features"]
    shapes = {one["properties"]["kind"]: shapely.geometry.shape(one["geometry"]) for one in features}
    assert all(shapes[kind].exterior.is_ccw for kind in ("seen", "area", "margin"))
    seen, area, margin = (
        shapely.transform(shapes[kind], lambda xy: metres(pose, xy)) for kind in ("seen", "area", "margin")
    )
    assert seen.bounds == pytest.approx((-40, -30, 40, 30), abs=0.01)
    assert 30 <= margin.exterior.distance(area) < 30.5
    assert ground.nearest_m["crowd"] == 0
    with pytest.raises(FindspotError, match="margin"):
        ground.geojson(margin_m=-1)


@pytest.mark.parametrize("longitude", [179.9999, -179.9999, 180])
def test_shapes_are_cut_at_180_degrees(spotter, longitude):
    pose = Pose(**NADIR | {"longitude": longitude})
    ground = spotter.spot(colour_scene(objects=[(28, 60), (292, 60)]), pose).ground
    shapes = [shapely.geometry.shape(one["geometry"]) for one in ground.geojson(margin_m=50)["features"]]
    assert np.abs(shapely.get_coordinates(shapes)[:, 0]).max() == 180
    halves = shapes[1].geoms
    assert [half.exterior.is_ccw and half.bounds[2] - half.bounds[0] < 0.01 for half in halves] == [True] * 2
    area = sum(shapely.transform(half, lambda xy: metres(pose, xy)).area for half in halves)
    assert area == pytest.approx(80 * 60, rel=1e-3)


def test_a_photo_is_placed_by_its_gimbal_and_a_gap_is_named_until_filled(spotter, tmp_path):
    scene = colour_scene(objects=[(160, 28)])
    east, north = spotter.spot(write_drone_photo(tmp_path / "a.jpg", scene)).ground.objects_m[0]
    assert (east, north) == pytest.approx((16.6, 0), abs=0.5)
    path = write_drone_photo(tmp_path / "b.jpg", scene, GimbalYawDegree=None)
    line = spotter.spot(path).to_json()
    assert (line["ground"], line["pose_missing"]) == (None, ["yaw_deg"])
    assert spotter.spot(path, {"yaw_deg": 180}).ground.objects_m[0] == pytest.approx((0, -16.6), abs=0.5)


def test_a_video_takes_its_pose_from_its_log_or_the_caller(spotter, tmp_path):
    video = write_video(tmp_path / "a.mp4", walk(6))
    cues = [f"[latitude: 48.00{n}] [longitude: 11.0] [rel_alt: 40.0 abs_alt: 500.0]" for n in range(6)]
    video.with_suffix(".SRT").write_text(subtitles(cues, 0.04))
    assert next(spotter.stream(video)).pose_missing == ("yaw_deg", "pitch_deg", "fov_deg")
    results = spotter.stream(video, {"yaw_deg": 0, "pitch_deg": -90, "fov_deg": 80})
    assert [one.ground.pose.latitude for one in results] == pytest.approx(48 + np.arange(6) / 1000, abs=1e-7)
    results = spotter.stream(video, lambda time_s: Pose(**NADIR | {"height_m": 10 + time_s}))
    assert [one.ground.pose.height_m for one in results] == pytest.approx(10 + np.arange(6) / 25)


def test_one_ground_point_lands_in_one_place_from_two_real_photos(spotter, data):
    # Four boulders, a stain and a crack in the road, model-labelled.
    first = [(3532, 592), (3644, 816), (3700, 972), (3716, 1112), (3428, 764), (3184, 1104)]
    second = [(3440, 1564), (3532, 1796), (3580, 1956), (3584, 2096), (3328, 1720), (3068, 2048)]
    photos = [data / "drone-photos" / f"DJI_00{number}.JPG" for number in (18, 19)]
    recorded = [spotter.spot(photo).ground for photo in photos]
    blank = np.zeros((225, 400, 3), np.uint8)
    lowered = [
        spotter.spot(blank, replace(one.pose, height_m=one.pose.height_m - 5)).ground for one in recorded
    ]
    for name, (a, b), scale in [("recorded heights", recorded, 1), ("5 m lower", lowered, 0.1)]:
        places = a.lon_lat(np.multiply(first, scale)), b.lon_lat(np.multiply(second, scale))
        gaps_m = np.hypot(*(metres(a.pose, places[0]) - metres(a.pose, places[1])).T)
        print(f"{name}: {gaps_m.mean():.2f} m apart on average, {gaps_m.max():.2f} m at most")
        assert gaps_m.max() < 3
    assert np.hypot(*metres(a.pose, (b.pose.longitude, b.pose.latitude))[0]) > 13

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from findspot import FindspotError
from findspot.progress import silent
from findspot.surveys.sites import Spotted, sites_of
from findspot.surveys.survey import survey
from tests.footage import walk, write_video
from tests.models import colour_scene
from tests.surveys.flights import Land
from tests.telemetry.maps import CORNER, write_geotiff

ROW = [(10, 8), (10, 12.5), (10, 17), (-15, 20), (35, 3), (25, 30)]
"""Three objects that nearly touch, in a row along the strips, and three apart."""
SECOND_STRIP_TURNED = {number: {"yaw_error": 180} for number in (3, 4, 5)}


def assert_found(land, found, within_m):
    gaps_m = np.linalg.norm(
        land.metres([one.lon_lat for one in found.objects])[:, None] - land.objects, axis=2
    )
    assert sorted(gaps_m.argmin(axis=1)) == list(range(len(land.objects)))
    assert gaps_m.min(axis=1).max() < within_m


def initials(found):
    return " ".join(one.status[:3] for one in found.pictures)


@pytest.mark.parametrize(
    ("ground", "flight", "statuses"),
    [
        ({}, {"faults": SECOND_STRIP_TURNED}, "che che che cor cor cor"),
        ({"origin": (179.9999, -17)}, {"yaw_error": 90}, "cor cor cor cor cor cor"),
        ({}, {"yaw_error": None, "distortion": -0.2}, "cor cor cor cor cor cor"),
        ({}, {"faults": {1: {"east_error": 60}, 4: {"pitch_error": 20}}}, "che cor che che cor che"),
        ({"level_m": 8, "slope": 0.15}, {}, "che che che che che che"),
        # Looking far ahead, the two strips see the ground's pattern repeat.
        ({}, {"pitch": -45, "faults": SECOND_STRIP_TURNED}, "che che che cor cor cor"),
        ({"contrast": 0}, {}, "unc unc unc unc unc unc"),
    ],
)
def test_each_object_is_counted_once_whatever_is_wrong_with_the_record(
    spotter, tmp_path, ground, flight, statuses
):
    land = Land(ROW, **ground)
    found = survey(spotter, land.fly(tmp_path, **flight))
    assert (found.total, found.unconfirmed, initials(found)) == ({"person": 6, "crowd": 0}, [], statuses)
    assert_found(land, found, within_m=2)
    assert {one.checked for one in found.objects} == {"unc" not in statuses}
    assert max(one.spread_m for one in found.objects) < (5 if "unc" in statuses else 2)


def test_a_gps_that_lags_on_every_photo_still_counts_each_object_once(spotter, tmp_path):
    land, lags = Land(ROW), {number: {"north_error": 8 if number in (3, 4, 5) else -8} for number in range(9)}
    found = survey(spotter, land.fly(tmp_path, strips=3, faults=lags))
    assert found.total["person"] == 6
    assert max(one.spread_m for one in found.objects) < 2


def test_what_one_photo_of_several_shows_is_kept_out_of_the_total(spotter, tmp_path):
    land = Land([(10, 8)])
    land.fly(tmp_path, strips=1)
    Land([(10, 8), (-10, 14)]).photograph(tmp_path / "1.jpg", 0, 14, -10)
    found = survey(spotter, tmp_path)
    assert_found(land, found, within_m=2)
    assert [(len(one.sightings), one.views) for one in found.unconfirmed] == [(1, 3)]
    assert "1 more unconfirmed" in found.summary
    assert survey(spotter, tmp_path, unconfirmed=True).total["person"] == 2


def test_a_second_box_on_an_object_in_one_of_two_photos_is_not_counted(spotter, tmp_path):
    first, second = spotter.stream(Land([(10, 8)]).fly(tmp_path, strips=1, length=2))
    twice = first.objects[[0, 0]]
    twice = replace(
        twice, scores=twice.scores * [1, 0.9], boxes=twice.boxes + np.array([[0], [1]]) * [-9, -9, 2, 2]
    )
    findings = [
        Spotted(it.source, it.viewpoint, own, []) for it, own in ((first, twice), (second, second.objects))
    ]
    (site,) = sites_of(findings, 1, silent)
    assert sorted((len(one.sightings), one.confirmed) for one in site.objects()) == [(1, False), (2, True)]


def test_photos_of_other_ground_do_not_match_and_every_file_is_accounted_for(spotter, tmp_path, caplog):
    Land([(0, 7)]).photograph(tmp_path / "a.jpg", 0, 0, 30)
    Land(seed=1).photograph(tmp_path / "b.jpg", 0, 14, 30)
    Land([(0, 7)], seed=2).photograph(tmp_path / "c.jpg", 14, 0, 30, yaw_error=None)
    Land([(0, 7)], origin=(-70, -33)).photograph(tmp_path / "d.jpg", 0, 0, 30)
    Image.fromarray(colour_scene()).save(tmp_path / "e.jpg")
    (tmp_path / "f.jpg").write_bytes(b"broken")
    write_video(tmp_path / "g.mp4", walk(2))
    found = survey(spotter, tmp_path)
    assert initials(found) == "unc unc unp unc unp unp unp"
    assert [one.lon_lat for one in found.objects] == [
        pytest.approx(place, abs=1e-5) for place in [(11, 48.000063), (-70, -32.999937)]
    ]
    assert found.pictures[2].left_out == 1
    for words in ("unchecked, as no overlapping", "lacks yaw_deg", "lacks latitude", "f.jpg", "not video"):
        assert words in caplog.text


def test_two_photos_from_one_spot_that_disagree_are_reported_not_guessed(spotter, tmp_path):
    land = Land()
    land.photograph(tmp_path / "a.jpg", 0, 0, 30)
    land.photograph(tmp_path / "b.jpg", 0.3, 0, 30, yaw_error=180)
    found = survey(spotter, tmp_path)
    assert (initials(found), found.objects) == ("unc unc", [])
    assert "GPS cannot settle it" in found.pictures[0].note


def test_a_folder_with_no_pose_is_refused_before_anything_is_written(spotter, tmp_path):
    Land().photograph(tmp_path / "a.jpg", 0, 0, 30, pitch_error=None)
    with pytest.raises(FindspotError, match=r"a\.jpg: its pose lacks pitch_deg"):
        survey(spotter, tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert initials(survey(spotter, tmp_path, pose={"pitch_deg": -90})) == "unc"


def test_overlapping_tiles_of_an_orthomosaic_give_each_object_and_area_once(spotter, tmp_path):
    scene = colour_scene((560, 240), [(60, 60), (276, 60), (308, 60), (500, 60)], [(160, 120, 400, 200)])
    write_geotiff(tmp_path / "west.tif", scene[:, :320])
    write_geotiff(tmp_path / "east.tif", scene[:, 240:], corner=(CORNER[0] + 12, CORNER[1]))
    found = survey(spotter, tmp_path, tmp_path / "out")
    assert (found.total, initials(found)) == ({"person": 4, "crowd": 1}, "map map")
    assert sorted(len(one.sightings) for one in found.objects) == [1, 1, 2, 2, 2]
    assert survey(spotter, tmp_path / "west.tif").total["person"] == 3


def test_two_real_photos_bear_each_other_out(spotter, data):
    found = survey(spotter, data / "drone-photos")
    assert initials(found) == "che che"
    # Two boulders and a crack in the road, model-labelled. The recorded poses put them 2.2 m apart.
    pixels = [[(3532, 592), (3716, 1112), (3184, 1104)], [(3440, 1564), (3584, 2096), (3068, 2048)]]
    site = found.sites[0]
    first, second = (
        camera.ground_m(xy, site.terrain.under(camera, xy))
        for camera, xy in zip(site.cameras.values(), np.array(pixels), strict=True)
    )
    assert np.hypot(*(first - second).T).max() < 0.6

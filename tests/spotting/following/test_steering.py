import numpy as np
import pytest

from findspot import FindspotError, Spotter, Steering
from findspot.media.frames import Frame
from findspot.spotting.results import Result
from tests.models import colour_model, colour_scene


@pytest.fixture
def spotter(tmp_path):
    return Spotter(colour_model(tmp_path / "colours.onnx"))


def results(spotter, scenes):
    return list(spotter.stream(Frame(colour_scene(objects=xy), n, n / 2) for n, xy in enumerate(scenes)))


def test_centre_of_mass_of_objects_and_of_areas(spotter):
    result = spotter.spot(colour_scene(objects=[(60, 60), (100, 60)], areas=[(160, 120, 320, 240)]))
    signal = Steering("person").update(result)
    assert (*signal.error_px, *signal.error) == pytest.approx((-80, -60, -0.5, -0.5))
    assert Steering("crowd", framing=(0.75, 0.75)).update(result).error_px == pytest.approx((0, 0), abs=1)


def test_a_lost_target_has_no_error_and_a_release_chooses_again(spotter):
    far, near = (28, 28), (172, 124)
    scenes = results(spotter, [[], *[[far, near]] * 3, [far], [far, near], *[[far]] * 5])
    steering = Steering("person", lock=True)
    signals = [steering.update(result) for result in scenes]
    assert [signal.state == "locked" for signal in signals] == [0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0]
    assert signals[3].error_px == pytest.approx((12, 4), abs=0.01)
    assert (signals[0].lost_s, signals[-1].lost_s, signals[-1].error) == (None, 2.5, None)
    steering.release()
    assert steering.update(scenes[-1]).xy == pytest.approx(far, abs=0.01)


def test_angles_need_the_field_of_view(spotter):
    scene = colour_scene(objects=[(284, 28)])
    assert Steering("person").update(spotter.spot(scene)).error_deg is None
    pan, tilt = np.radians(Steering("person").update(spotter.spot(scene, {"fov_deg": 90})).error_deg)
    # The lens's axis after that pan and tilt, as right, down and ahead, meets the picture at the target.
    axis = np.array([np.sin(pan) * np.cos(tilt), np.sin(tilt), np.cos(pan) * np.cos(tilt)])
    assert 160 * axis[:2] / axis[2] + (160, 120) == pytest.approx((284, 28), abs=0.01)


def test_a_track_is_followed_by_number_and_lost_with_the_signal(spotter):
    (result,) = results(spotter, [[(28, 28), (172, 124)]])
    steering = Steering(result.objects[1].track)
    assert steering.update(result).xy == result.objects[1].xy
    lost = steering.update(Result(time_s=3.0)).to_json()
    assert lost == {
        "state": "lost",
        "xy": None,
        "error_px": None,
        "error": None,
        "track": 2,
        "lost_s": 3.0,
        "error_deg": None,
    }


def test_steering_by_the_error_brings_the_target_to_its_place(spotter):
    target, steering = [284.0, 36.0], Steering("person", lock=True, framing=(0.25, 0.5))
    camera = (Frame(colour_scene(objects=[target]), n, n / 25) for n in range(40))
    for result in spotter.stream(camera):
        error_px = steering.update(result).error_px or (0, 0)
        target[:] = target[0] - 0.15 * error_px[0], target[1] - 0.15 * error_px[1]
    assert target == pytest.approx([80, 120], abs=4)


@pytest.mark.parametrize(("target", "message"), [("persn", "only person, crowd"), ("crowd", "no tracks")])
def test_what_cannot_be_followed_is_refused(spotter, target, message):
    with pytest.raises(FindspotError, match=message):
        Steering(target, lock=True).update(results(spotter, [[]])[0])

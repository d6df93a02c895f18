import json
from dataclasses import replace

import numpy as np
import pytest

from findspot import FindspotError, Spotter, Steering
from findspot.spotting.following.appearance import standing_out
from tests.models import RED, colour_model, colour_scene
from tests.spotting.following.scenes import PINK, ground, view

LAND = ground()


@pytest.fixture
def film(tmp_path):
    """Results at 10 frames a second, from each frame's figures."""
    spotter = Spotter(colour_model(tmp_path / "colours.onnx"), threads=1)
    return lambda scenes: list(spotter.stream([view(LAND, figures) for figures in scenes], fps=10))


def followed(results, **options):
    """The target's x in each frame, or None."""
    steering = Steering("person", lock=True, **options)
    return [(signal := steering.update(result)).xy and round(signal.xy[0]) for result in results]


def undetected(results):
    return [replace(one, objects=one.objects[:0], heatmaps=(one.heatmap * 0,)) for one in results]


def test_a_flash_at_the_framing_point_is_not_locked_on(film):
    steady = (60, 60, RED)
    assert followed(film([[steady, (164, 124, RED)]] * 2 + [[steady]] * 3)) == [None] * 3 + [60] * 2


@pytest.mark.parametrize(("at", "x"), [((50, 80), 60), ((0.2, 0.25), 60), ((280, 200), None)])
def test_a_point_chooses_the_object_there_or_none(film, at, x):
    assert followed(film([[(60, 60, RED), (164, 124, RED)]] * 4), at=at) == [None, None, x, x]


def test_an_undetected_object_is_confirmed_by_moving_and_held_when_it_stops(film):
    path = [min(60 + 5 * n, 140) for n in range(52)]
    places = followed(undetected(film([[(x, 124, RED), (60, 184, RED)] for x in path])), at=(60, 124))
    assert set(places[:4]) == {None}
    assert places[10:] == pytest.approx(path[10:], abs=6)


def behind_a_bush(tmp_path, path, bush_x):
    """Undetected results of a figure that takes ``path`` past a bush, which hides nearly all of it."""
    frames = [view(LAND, [(x, 124, RED)]) for x in path]
    for frame in frames:
        frame[110:138, bush_x - 11 : bush_x + 11] = (20, 90, 20)
    return undetected(Spotter(colour_model(tmp_path / "m.onnx"), threads=1).stream(frames, fps=10))


@pytest.mark.parametrize(("start_x", "is_taken"), [(100, True), (50, False)])
def test_what_comes_out_from_behind_the_point_is_taken_only_if_it_was_there(tmp_path, start_x, is_taken):
    path = [start_x + 4 * n for n in range(36)]
    places = followed(behind_a_bush(tmp_path, path, 100), at=(100, 124))
    assert places[-8:] == (pytest.approx(path[-8:], abs=8) if is_taken else [None] * 8)


def test_a_moving_target_is_taken_up_beyond_what_hid_it(tmp_path):
    path = [60 + 4 * n for n in range(48)]
    places = followed(behind_a_bush(tmp_path, path, 170), at=(60, 124))
    assert places[-8:] == pytest.approx(path[-8:], abs=8)


@pytest.mark.parametrize("at", [(100, 124), (200, 60), (150, 200)])
def test_nothing_that_stands_still_is_confirmed_by_the_camera_moving(tmp_path, at):
    frames = [view(LAND, [(100, 124, RED)], corner=(4 * n, n)) for n in range(14)]
    results = Spotter(colour_model(tmp_path / "m.onnx"), threads=1).stream(frames, fps=10)
    assert set(followed(undetected(results), at=at)) == {None}


def test_a_standing_object_is_taken_once_it_is_detected(film):
    results = film([[(100, 124, RED)]] * 13)
    assert followed(undetected(results[:10]) + results[10:], at=(100, 124))[-2:] == [None, 100]


@pytest.mark.parametrize(("at", "x"), [((100, 124), 100), ((220, 60), None)])
def test_a_point_takes_a_standing_object_that_scores_under_the_threshold(film, at, x):
    faint = [replace(one, objects=one.objects[:0]) for one in film([[(100, 124, RED)]] * 4)]
    assert followed(faint, at=at)[-1] == pytest.approx(x, abs=3)


@pytest.mark.parametrize(
    ("colour", "half_px", "x"), [(RED, 3, 100), ((122, 110, 110), 3, None), (RED, 12, None)]
)
def test_the_faintest_response_confirms_a_bold_speck_only(film, colour, half_px, x):
    image = np.full((240, 320, 3), 110, np.uint8)
    image[124 - half_px : 124 + half_px, 100 - half_px : 100 + half_px] = colour
    faint = [
        replace(one, image=image, objects=one.objects[:0], heatmaps=(0.05 * one.heatmap,))
        for one in film([[(100, 124, RED)]] * 4)
    ]
    assert standing_out(image, 100 + 124j)
    assert followed(faint, at=(100, 124))[-1] == pytest.approx(x, abs=3)


def test_one_who_walks_to_a_point_on_empty_ground_is_not_taken(film):
    results = film([[(min(60 + 10 * n, 160), 124, RED)] for n in range(18)])
    assert set(followed(results, at=(160, 124))) == {None}


def test_a_point_with_nothing_there_is_given_up_aloud(film, caplog):
    results = film([[], []] + [[(160, 124, RED)]] * 4)
    results[1:] = [replace(one, time_s=one.time_s + 6) for one in results[1:]]
    assert set(followed(results, at=(160, 124))) == {None}
    assert caplog.messages == ["nothing to lock on was found at 160,124"]


@pytest.mark.parametrize("at", [(400, 10), (-1, 10), (np.nan, 10)])
def test_a_point_outside_the_picture_is_refused(film, at):
    with pytest.raises(FindspotError, match="point"):
        followed(film([[]]), at=at)


def test_a_refused_point_leaves_the_steering_as_it_was(film):
    steering = Steering("person", at=(60, 60))
    for refusing, at in ((steering, (-1, 0)), (Steering("person"), (60, 60))):
        with pytest.raises(FindspotError, match="point"):
            refusing.release(at=at)
    assert [steering.update(one) for one in film([[(60, 60, RED)]] * 3)][-1].state == "locked"


@pytest.mark.parametrize(("hidden", "x"), [(20, 116), (60, 260)])
def test_the_target_is_found_again_by_its_look(film, hidden, x):
    places = followed(film([[(100, 124, RED)]] * 5 + [[]] * hidden + [[(x, 124, RED)]] * 3))
    assert set(places[5:-3]) == {None}
    assert places[-1] == x


def test_one_of_another_look_in_its_place_is_not_taken(film):
    stranger = (100, 124, PINK)
    places = followed(
        film([[(100, 124, RED)]] * 5 + [[]] * 12 + [[stranger]] * 8 + [[stranger, (148, 124, RED)]] * 3)
    )
    assert set(places[5:-3]) == {None}
    assert places[-1] == 148


def test_a_twin_that_walks_to_its_place_is_not_taken(film):
    together = [[(164, 124, RED), (60, 124, RED)]] * 5
    places = followed(film(together + [[(min(60 + 8 * n, 164), 124, RED)] for n in range(25)]))
    assert places[4:] == [164] + [None] * 25


def test_among_twins_a_newcomer_elsewhere_is_not_taken(film):
    scenes = [[(164, 124, RED), (60, 60, RED)]] * 7 + [[]] * 15 + [[(260, 124, RED)]] * 25
    assert set(followed(film(scenes))[7:]) == {None}


def test_a_standing_target_is_held_by_its_pixels_for_three_seconds_of_missed_detections(film):
    results = film([[(60, 124, RED)]] * 44)
    places = followed(results[:5] + undetected(results[5:40]) + results[40:], at=(60, 124))
    assert places[2:34] == pytest.approx([60] * 32, abs=3)
    assert set(places[35:40]) == {None}
    assert places[-1] == 60


def test_a_moving_target_is_held_by_its_pixels_for_longer(film):
    path = [60 + 4 * n for n in range(44)]
    results = film([[(x, 124, RED)] for x in path])
    assert followed(results[:5] + undetected(results[5:]), at=(60, 124))[2:] == pytest.approx(path[2:], abs=3)


@pytest.mark.parametrize("seed", range(2))
def test_signals_stay_finite_at_edges_and_through_odd_sizes_and_times(tmp_path, seed):
    random, frames, time_s = np.random.default_rng(seed), [], 0.0
    for size_wh in [(96, 64), (31, 27), (1, 1), (64, 96), (5, 200), (96, 64)]:
        xy = random.uniform(0, size_wh, (3, 2))
        for _ in range(5):
            time_s += random.choice([0.2, 0.2, 0.2, 0, -1])
            frames.append((colour_scene(size_wh, (xy + random.normal(0, 2, xy.shape)).clip(0)), time_s))
    steerings = Steering("person", lock=True), Steering("person", at=(0.5, 0.5))
    with np.errstate(all="raise", under="ignore"):
        for result in Spotter(colour_model(tmp_path / "m.onnx"), threads=1).stream(frames):
            for signal in (steering.update(result) for steering in steerings):
                json.dumps(signal.to_json(), allow_nan=False)
                assert signal.xy is None or np.abs(signal.error).max() <= 1


def test_a_first_box_that_was_far_too_large_gives_way(film):
    results = film([[(100, 124, RED)]] * 12)
    large = {"boxes": np.array([[80.0, 110, 124, 190]]), "xy": np.array([[102.0, 150]])}
    results[:4] = [replace(one, objects=replace(one.objects, **large)) for one in results[:4]]
    steering = Steering("person", at=(100, 124))
    assert [steering.update(result) for result in results][-1].xy == pytest.approx((100, 124), abs=1)

import numpy as np
import pytest

from findspot.media.frames import Frame
from findspot.search.ingest.sampling import sample_video
from tests.search.pictures import background, pasted

GROUND = background(0, (640, 360))


def spans(images, rate=10):
    frames = (Frame(lambda image=image: image, n, round(n / rate, 6)) for n, image in enumerate(images))
    return [(sample.time_s, sample.end_s) for sample in sample_video(frames)]


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        pytest.param([], [], id="no frames"),
        pytest.param([GROUND] * 30, [(0, 3)], id="still"),
        pytest.param([GROUND] * 4 + [background(1, (640, 360))] * 4, [(0, 0.4), (0.4, 0.8)], id="cut"),
        pytest.param(
            [GROUND] * 14 + [pasted(GROUND, 2, (500, 40), 14)] * 16 + [GROUND] * 10,
            [(0, 1.4), (1.4, 3), (3, 4)],
            id="a small thing comes and goes",
        ),
        pytest.param([GROUND] * 15 + [GROUND + 12] * 15, [(0, 3)], id="exposure"),
        pytest.param([GROUND[n % 9 :][:340, 2 * (n % 7) :][:, :620] for n in range(40)], [(0, 4)], id="sway"),
        pytest.param(
            [pasted(GROUND, 0, (6 * n, 100), 40) for n in range(30)], [(0, 1), (1, 2), (2, 3)], id="movement"
        ),
        pytest.param([GROUND] * 12 + [GROUND[::2, ::2]] * 8, [(0, 2)], id="another size"),
    ],
)
def test_samples_follow_the_content(images, expected):
    assert spans(images) == expected


def test_a_still_view_is_sampled_each_minute():
    assert spans([GROUND] * 15, rate=0.1) == [(0, 60), (60, 120), (120, 150)]


def test_a_pan_is_followed():
    wide = np.hstack([background(seed, (320, 180)) for seed in range(3)])
    assert 4 <= len(spans([wide[:, 6 * n :][:, :320] for n in range(60)])) <= 7


def crossing(seconds, size_wh, draw):
    """Two frames a second of a noisy, still scene, each changed by ``draw(image, time_s)``."""
    ground = background(0, size_wh)
    noise = np.random.default_rng(0).integers(0, 9, (size_wh[1] + 2 * seconds, size_wh[0], 3), np.uint8)
    for n in range(2 * seconds):
        image = ground + noise[n : n + size_wh[1]]
        draw(image, n / 2)
        yield image


def test_a_small_object_that_crosses_a_still_scene_is_followed():
    def car(image, time_s):
        if 2 <= time_s < 7:
            x = round(60 * time_s)
            image[500:510, x : x + 20] = 250

    assert spans(crossing(9, (1920, 1080), car), rate=2) == [
        (0, 2),
        *((n, n + 1) for n in range(2, 7)),
        (7, 9),
    ]


def test_a_burnt_in_clock_soon_stops_counting_but_hides_nothing():
    def clock_and_bird(image, time_s):
        image[20:28, 20:28] = 255 * (int(time_s) % 2)
        if time_s >= 9:
            image[400:408, 700:708] = 255

    assert [start for start, _ in spans(crossing(10, (1280, 720), clock_and_bird), rate=2)] == [0, 1, 2, 3, 9]

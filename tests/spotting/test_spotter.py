import json
import subprocess
import sys
import threading
import traceback
import weakref
from pathlib import Path

import numpy as np
import pytest

from findspot import FindspotError, Spotter
from findspot.media.frames import Frame
from findspot.media.images import save_image
from tests.footage import walk, write_drone_photo, write_video
from tests.models import colour_model, colour_scene

SCENE = colour_scene(objects=[(60, 60), (204, 100)], areas=[(40, 160, 200, 240)])


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "colours.onnx")


def test_an_empty_scene_is_ok_and_empty(model):
    result = Spotter(model).spot(colour_scene())
    assert (result.status, list(result.objects), result.areas, result.counts) == ("ok", [], [], {"person": 0})


def test_a_photos_line_follows_the_contract(model, tmp_path):
    save_image(tmp_path / "a.png", SCENE)
    result = Spotter(model).spot(tmp_path / "a.png")
    line = json.loads(json.dumps(result.to_json()))
    (area,) = line.pop("areas")
    person = {"class": "person", "class_id": 0, "score": 0.982}
    assert line == {
        "source": str(tmp_path / "a.png"),
        "status": "ok",
        "frame": 0,
        "time_s": None,
        "dropped": 0,
        "size_wh": [320, 240],
        "scales": [1],
        "objects": [
            person | {"xy": [60, 60], "box": [48, 48, 72, 72], "track": None},
            person | {"xy": [204, 100], "box": [192, 88, 216, 112], "track": None},
        ],
        "counts": {"person": 2},
        "ground": None,
    }
    assert area.keys() == {"class", "score", "polygon"}
    assert np.min(area["polygon"], axis=0) == pytest.approx([40, 160], abs=1)
    assert result.heatmap.shape == (2, 30, 40)
    assert result.objects[-1].xy == pytest.approx((204, 100))
    assert len(result.objects[result.objects.xy[:, 0] < 100]) == len(result.objects[:1]) == 1


def test_several_models_keep_their_classes_apart(model, tmp_path):
    result = Spotter(model, also=colour_model(tmp_path / "b.onnx", area_name="water")).spot(SCENE)
    assert result.counts == {"person": 2, "person#2": 2}
    assert [area.class_name for area in result.areas] == ["crowd", "water"]
    assert len(result.heatmaps) == 2


def test_the_threshold_replaces_the_models(model):
    assert not Spotter(model, threshold=0.99).spot(SCENE).objects


@pytest.mark.parametrize(
    "settings", [{"threshold": 50}, {"threshold": np.nan}, {"threads": 0}, {"range_m": -1}]
)
def test_impossible_settings_are_refused(model, settings):
    with pytest.raises(FindspotError, match=next(iter(settings)).removesuffix("_m")):
        Spotter(model, **settings)


def test_a_picture_scores_the_same_as_a_file_and_as_a_frame(model, tmp_path):
    save_image(tmp_path / "a.png", SCENE)
    spotter = Spotter(model)
    (frame,) = spotter.stream(write_video(tmp_path / "a.mkv", [SCENE], codec="ffv1", pix_fmt="bgr0"))
    assert np.array_equal(frame.heatmap, spotter.spot(tmp_path / "a.png").heatmap)
    (frame,) = spotter.stream(write_video(tmp_path / "a.mp4", [SCENE]))
    assert frame.objects.scores == pytest.approx(spotter.spot(SCENE).objects.scores, abs=0.01)


def test_any_number_of_threads_gives_every_frame_in_order_with_its_tracks(model, tmp_path):
    video = write_video(tmp_path / "a.mp4", walk(20))
    one, four = ([result.to_json() for result in Spotter(model, threads=n).stream(video)] for n in (1, 4))
    assert one == four
    assert [line["frame"] for line in one] == list(range(20))
    assert len({(item["track"], item["xy"][1] > 120) for line in one for item in line["objects"]}) == 2


def test_a_long_video_holds_few_frames_and_a_break_ends_the_workers(model, tmp_path):
    video = write_video(tmp_path / "a.mp4", [colour_scene((64, 48))] * 300)
    images = []
    for result in Spotter(model, threads=2).stream(video):
        images.append(weakref.ref(result.image))
        assert sum(image() is not None for image in images) <= 4
        if result.frame == 250:
            break
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("findspot_")]


def test_a_callers_frames_are_tracked_and_never_read_ahead(model):
    camera = iter([Frame(image, index, index / 10) for index, image in enumerate(walk(5))])
    results = Spotter(model).stream(camera)
    assert sorted(next(results).objects.tracks) == [1, 2]
    assert next(camera).index == 1
    assert [(result.time_s, sorted(result.objects.tracks)) for result in results][-1] == (0.4, [1, 2])
    assert [result.frame for result in Spotter(model).stream(walk(2))] == [0, 1]


def test_a_bad_file_is_skipped_in_a_folder_and_raises_alone(model, tmp_path, caplog):
    save_image(tmp_path / "b.png", SCENE)
    for name in ("a.jpg", "c.mp4"):
        (tmp_path / name).write_bytes(b"junk")
        with pytest.raises(FindspotError, match=name):
            list(Spotter(model).stream(tmp_path / name))
    assert [result.source for result in Spotter(model).stream(tmp_path)] == [str(tmp_path / "b.png")]
    assert sum(message.startswith("skipped") for message in caplog.messages) == 2


def test_retraining_the_file_does_not_change_a_spotter(model, tmp_path):
    spotter = Spotter(model, threads=2)
    model.write_bytes(b"another model")
    results = spotter.stream(write_video(tmp_path / "a.mp4", walk(2)))
    assert [result.counts for result in results] == [{"person": 2}] * 2


def test_callers_pass_their_times_or_a_frame_rate(model):
    timed = list(Spotter(model).stream(zip(walk(3), [100.0, 100.5, 102], strict=True)))
    assert [(result.frame, result.time_s) for result in timed] == [(0, 100), (1, 100.5), (2, 102)]
    assert [result.time_s for result in Spotter(model).stream(walk(3), fps=4)] == [0, 0.25, 0.5]
    with pytest.raises(FindspotError, match="time in seconds"):
        list(Spotter(model).stream([(0.5, SCENE)]))


@pytest.mark.parametrize("width", [320, 317])
def test_bgr_frames_give_what_rgb_ones_do(model, width):
    spotter, scene = Spotter(model), SCENE[:, :width]
    (streamed,) = spotter.stream([scene[..., ::-1]], bgr=True)
    for result in (streamed, spotter.spot(scene[..., ::-1].copy(), bgr=True)):
        assert np.array_equal(result.image, scene)
        assert result.counts == {"person": 2}


def test_numbered_frames_run_as_one_clip_past_a_bad_one(model, tmp_path):
    for folder in "ab":
        for number, image in enumerate(walk(4), 8):
            save_image(tmp_path / "frames" / folder / f"{number}.png", image)
    (tmp_path / "frames/b/8.png").write_bytes(b"junk")
    results = list(Spotter(model).stream(tmp_path / "frames", fps=10))
    assert [int(Path(result.source).stem) for result in results] == [8, 9, 10, 11, 9, 10, 11]
    assert [result.time_s for result in results] == [0, 0.1, 0.2, 0.3, 0.1, 0.2, 0.3]
    assert all(sorted(result.objects.tracks) == [1, 2] for result in results)
    assert len(list(Spotter(model).stream(tmp_path / "frames", exclude=["b", "9.*"]))) == 3


@pytest.mark.parametrize("kind", [str, Path])
def test_no_method_shows_the_secrets_of_an_address(model, kind):
    spotter, address = Spotter(model), kind("rtsp://pilot:s3cr3t@camera.invalid/a.jpg?token=s3cr3t")
    calls = [
        lambda: Spotter(address),
        lambda: Spotter(model, also=address),
        lambda: spotter.spot(address),
        lambda: list(spotter.stream([address])),
        lambda: list(spotter.stream_files([address])),
    ]
    messages = []
    for call in calls:
        with pytest.raises(FindspotError) as caught:
            call()
        messages.append("".join(traceback.format_exception(caught.value)))
    assert [message for message in messages if "s3cr3t" in message] == []
    assert all("is an address" in message for message in messages)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_can_use_a_spotter_and_let_go_of_it(model, tmp_path):
    script = """
import gc, os, signal, sys, findspot
spotter = findspot.Spotter(sys.argv[1], threads=2)
list(spotter.stream(sys.argv[2]))
if not os.fork():
    signal.alarm(30)
    print(sum(len(result.objects) for result in spotter.stream(sys.argv[2])), flush=True)
    del spotter
    gc.collect()
    sys.exit(0)
sys.exit(os.wait()[1] != 0)
"""
    command = [sys.executable, "-c", script, model, write_video(tmp_path / "a.mp4", walk(3))]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "6\n"


def test_an_open_photo_has_its_pose_too(model, tmp_path):
    with write_drone_photo(tmp_path / "a.jpg", SCENE).open("rb") as file:
        assert Spotter(model).spot(file).ground.pose.height_m == 40

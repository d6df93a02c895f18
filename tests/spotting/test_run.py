import json
import shutil
import time
from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace

import av
import pytest

from findspot import FindspotError, Spotter, Steering, read_dataset
from findspot.media import frames
from findspot.media.folders import media_files
from findspot.media.images import load_image, save_image
from findspot.media.video import read_video
from findspot.spotting.runs import outputs
from findspot.spotting.runs.flight import Flight
from findspot.spotting.runs.run import Run
from tests.footage import walk, write_video
from tests.models import colour_model, colour_scene
from tests.telemetry.autopilot import Autopilot, gimbal, heartbeat, position


@pytest.fixture
def fly(tmp_path):
    """Records six frames from an address, which makes the source live."""
    address = write_video(tmp_path / "a.mp4", walk(6)).as_uri()
    spotter = Spotter(colour_model(tmp_path / "m.onnx"), threads=1)
    return lambda listener: Run([address], folder=tmp_path / "out").start(spotter, listener)


@pytest.fixture
def spot(tmp_path):
    spotter = Spotter(colour_model(tmp_path / "m.onnx"), threads=1)

    def run(*sources, folder="out", **options):
        run = Run([str(tmp_path / source) for source in sources], folder=tmp_path / folder, **options)
        run.start(spotter, lambda *_: None)
        return run

    return run


def recorded(folder):
    lines, video = sorted(folder.glob("[!.]*"))
    return len(lines.read_text().splitlines()), len(list(read_video(video)))


def test_an_error_keeps_what_a_live_run_recorded(tmp_path, fly):
    def listener(result, _):
        if result.frame == 3:
            raise FindspotError("the gimbal is gone")

    with pytest.raises(FindspotError, match="gimbal"):
        fly(listener)
    assert recorded(tmp_path / "out") == (3, 3)


def test_a_filling_disk_ends_the_recording_but_not_the_run(tmp_path, fly, monkeypatch, caplog):
    seen = []
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: SimpleNamespace(free=10**10 if len(seen) < 2 else 10**6)
    )
    fly(lambda result, _: seen.append(result.frame))
    assert seen == list(range(6))
    assert recorded(tmp_path / "out") == (2, 2)
    assert "nearly full" in caplog.text


@pytest.mark.parametrize("name", ["b.spot.jsonl", "b.spot.jpg", "b.spot.geojson"])
@pytest.mark.parametrize("earlier_runs", [0, 2])
def test_a_foreign_or_edited_output_is_refused_before_any_work(tmp_path, spot, name, earlier_runs):
    for photo in "ab":
        save_image(tmp_path / f"in/{photo}.png", colour_scene())
    for _ in range(earlier_runs):
        spot("in")
    (tmp_path / "out").mkdir(exist_ok=True)
    (tmp_path / "out" / name).write_text("my notes")
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").iterdir()}
    with pytest.raises(FindspotError, match=name):
        spot("in")
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "out").iterdir()} == before


def test_overlays_are_left_out_of_later_listings(tmp_path, spot):
    save_image(tmp_path / "in/a.png", colour_scene())
    write_video(tmp_path / "in/b.mp4", walk(2))
    spot("in", folder="in/out")
    assert [path.name for path in media_files(tmp_path / "in")] == ["a.png", "b.mp4"]


def test_bad_files_are_counted_and_excluded_ones_left_out(tmp_path, spot):
    for name in ("b.png", "drafts/c.png"):
        save_image(tmp_path / "in" / name, colour_scene())
    for name in ("a.mp4", "c.jpg"):
        (tmp_path / "in" / name).write_bytes(b"junk")
    run = spot("in", exclude=["drafts"])
    assert (run.frames, run.skipped) == (1, 2)


def test_numbered_frames_in_any_order_give_one_overlay_video(tmp_path, spot):
    for number, image in enumerate(walk(4), 8):
        save_image(tmp_path / f"frames/{number}.png", image)
    spot(*(f"frames/{number}.png" for number in (10, 11, 8, 9)), fps=5)
    assert recorded(tmp_path / "out") == (4, 4)
    lines = list(map(json.loads, (tmp_path / "out/frames.spot.jsonl").read_text().splitlines()))
    assert [round(min(one["xy"][0] for one in line["objects"]) / 4) for line in lines] == [11, 12, 13, 14]


def test_a_clock_that_jumps_gives_every_line_and_an_overlay(tmp_path, spot):
    parts = [
        write_video(tmp_path / "p.ts", walk(5), [at + n / 25 for n in range(5)]).read_bytes()
        for at in (900, 2)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    spot("a.ts")
    assert recorded(tmp_path / "out") == (10, 10)
    times = [json.loads(line)["time_s"] for line in (tmp_path / "out/a.spot.jsonl").read_text().splitlines()]
    assert all(0 < later - earlier < 1 for earlier, later in pairwise(times))


def test_the_overlay_keeps_the_shape_of_the_pixels(tmp_path, spot):
    def widen(_, track):
        track.codec_context.sample_aspect_ratio = Fraction(4, 3)

    write_video(tmp_path / "a.ts", walk(2), prepare=widen)
    spot("a.ts")
    with av.open(tmp_path / "out/a.spot.mp4") as overlay:
        assert overlay.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_a_huge_picture_is_drawn_smaller_with_its_boxes_in_place(tmp_path, spot, monkeypatch):
    monkeypatch.setattr(outputs, "_MOST_OVERLAY_PIXELS", 600_000)
    save_image(tmp_path / "a.bmp", colour_scene((8400, 240), [(6004, 124)]))
    spot("a.bmp")
    overlay = load_image(tmp_path / "out/a.spot.jpg")
    assert overlay.shape == (120, 4200, 3)
    assert overlay[67, 3002, 1] > 180 > overlay[75, 3002, 1]  # The yellow lower edge of its box.


@pytest.mark.parametrize(("form", "every_s", "pictures"), [("coco", None, 7), ("yolo", 0.12, 3)])
def test_prelabels_read_back_as_a_dataset(tmp_path, spot, form, every_s, pictures):
    save_image(tmp_path / "in/a.png", colour_scene(objects=[(60, 60), (204, 100)]))
    write_video(tmp_path / "in/b.mp4", walk(6))
    for _ in range(2):
        run = spot("in", folder="in/out", labels=form, labels_every_s=every_s)
    dataset = read_dataset(run.labels_folder)
    samples = {one.path.name: one for one in (*dataset.train, *dataset.val, *dataset.test)}
    assert len(samples) == pictures
    assert samples["a.png"].boxes["person"][0] == pytest.approx([48, 48, 72, 72], abs=0.1)
    assert len(samples["frame_000003.jpg"].boxes["person"]) == 2


@pytest.mark.parametrize("steers", [False, True])
def test_mavlink_gives_the_pose_and_turns_the_gimbal_only_when_asked_and_locked(tmp_path, steers):
    scenes = [colour_scene(objects=[(260, 124)])] * 10 + [colour_scene()] * 3
    address, places = write_video(tmp_path / "a.mp4", scenes).as_uri(), []
    with Autopilot() as autopilot:

        def listener(result, _):
            places.append(result.ground and result.ground.pose.latitude)
            autopilot.send(heartbeat(), position(40 * result.frame), gimbal(40 * result.frame))
            time.sleep(0.04)

        flight = Flight(autopilot.address, steers_gimbal=steers)
        run = Run([address], pose={"fov_deg": 90}, steering=Steering("person", at=(260, 124)), flight=flight)
        run.start(Spotter(colour_model(tmp_path / "m.onnx"), threads=1), listener)
        pans = [fields["param4"] for _, fields in autopilot.unread() if fields.get("command") == 1000]
    assert 48 in places
    assert (pans[0] > 0 and pans[-1] == 0) if steers else not pans


@pytest.mark.parametrize(
    ("flight", "message"),
    [(Flight(latency_s=0), "go with --mavlink"), (Flight("udpin:127.0.0.1:0"), "needs a stream")],
)
def test_flight_settings_without_effect_are_refused(tmp_path, flight, message):
    with pytest.raises(FindspotError, match=message):
        Run([str(tmp_path)], flight=flight)


def test_a_clip_whose_pixels_cannot_be_converted_does_not_end_the_run(tmp_path, spot, monkeypatch):
    def reformat(frame, **options):
        if frame.height == 200:
            raise OSError(95, "Operation not supported")
        return frame.reformat(**options)

    (tmp_path / "in").mkdir()
    for name, height in (("a", 240), ("b", 200), ("c", 240)):
        write_video(tmp_path / f"in/{name}.mp4", walk(2, (320, height)))
    monkeypatch.setattr(frames, "_per_thread", SimpleNamespace(scaler=SimpleNamespace(reformat=reformat)))
    run = spot("in")
    assert (run.frames, run.skipped) == (4, 1)

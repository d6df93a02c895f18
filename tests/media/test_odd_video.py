"""Video with deep pixels, odd tags or a clock that jumps."""

import os
from fractions import Fraction

import av
import numpy as np
import pytest

from findspot.errors import UnreadableFileError
from findspot.media.video import duration_s, frame_at, read_video, start_offset_s
from findspot.media.video_writer import VideoWriter
from tests.footage import difference, walk, write_counts, write_video

RAMP = np.tile(np.linspace(0, 1, 64), (48, 1))


@pytest.mark.parametrize(
    ("pixel_format", "low", "span"),
    [
        ("gray16le", 8000, 150),
        ("gray12le", 1000, 150),
        ("gray10le", 300, 100),
        ("gbrp16le", 8000, 150),
        ("yuv420p16le", 3000, 150),
        ("yuv420p10le", 400, 100),
    ],
)
def test_thermal_video_keeps_its_contrast(tmp_path, pixel_format, low, span):
    path = write_counts(tmp_path / "a.mkv", [low + span * RAMP] * 3, pixel_format)
    for image in [frame.image for frame in read_video(path)] + [frame_at(path, 0.08)]:
        assert difference(image, np.dstack([255 * RAMP] * 3)) < 1


@pytest.mark.parametrize("pixel_format", ["gray16le", "gbrp16le", "yuv420p16le"])
def test_a_hot_object_does_not_make_the_scene_flicker_and_a_cut_is_followed(tmp_path, pixel_format):
    scene = 8000 + 150 * RAMP
    hot = scene.copy()
    hot[:8, :8] = 60000
    path = write_counts(tmp_path / "a.mkv", [0 * scene, scene, hot, scene, hot, scene + 5000], pixel_format)
    black, *images = [frame.image for frame in read_video(path)]
    assert not black.any()
    assert images[1][:8, :8].min() == 255
    assert all(difference(image[8:], images[0][8:]) < 3 for image in images)


@pytest.mark.parametrize("pixel_format", ["yuv444p10le", "gbrp10le"])
def test_ordinary_deep_video_keeps_its_tones_in_fog_and_through_a_fade(tmp_path, pixel_format):
    fog = (walk(1)[0] // 12 + (120, 125, 135)).astype(np.uint8)
    night = np.dstack([np.tile(np.linspace(0, 9, 320), (240, 1))] * 3).astype(np.uint8)
    images = [0 * fog, night, fog, walk(1)[0]]
    path = write_video(tmp_path / "a.mkv", images, codec="ffv1", pix_fmt=pixel_format)
    assert all(difference(frame.image, images[frame.index]) < 2 for frame in read_video(path))


@pytest.mark.parametrize(
    ("tag", "value"),
    [("colorspace", matrix) for matrix in (0, 3, 8, 10, 14)] + [("color_trc", 9), ("color_primaries", 22)],
)
def test_no_colour_tag_stops_a_video(tmp_path, tag, value, caplog):
    images = walk(2)
    path = write_video(
        tmp_path / "a.mp4", images, prepare=lambda _, track: setattr(track.codec_context, tag, value)
    )
    assert all(difference(frame.image, images[frame.index]) < 4 for frame in read_video(path))
    assert ("a.mp4: its colours are approximate" in caplog.text) == (tag == "colorspace" and value > 3)


@pytest.mark.parametrize(
    ("suffix", "starts_s"),
    [(".ts", (1, 1)), (".ts", (1, 7200)), (".ts", (100, 1)), (".ts", (3000, 2990)), (".mkv", (0, 0))],
)
def test_times_carry_on_where_the_clock_jumps(tmp_path, suffix, starts_s, caplog):
    images = walk(60)
    parts = [
        write_video(tmp_path / f"part{suffix}", part, start_s + np.arange(30) / 25).read_bytes()
        for part, start_s in zip((images[:30], images[30:]), starts_s, strict=True)
    ]
    path = tmp_path / f"joined{suffix}"
    path.write_bytes(b"".join(parts))
    frames = list(read_video(path))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(60) / 25, abs=0.1)
    assert min(np.diff([frame.time_s for frame in frames])) > 0
    assert len(caplog.messages) == 1
    assert "its clock jumps at 1." in caplog.text
    for frame in frames[3::8]:
        np.testing.assert_array_equal(frame_at(path, frame.time_s), frame.image)
    if suffix == ".ts":
        assert duration_s(path) == pytest.approx(2.4, abs=0.05)


@pytest.mark.parametrize(
    ("name", "times"), [("pause.mkv", [0, 0.04, 7200, 7200.04]), ("lapse.ts", [0, 30, 60, 90])]
)
def test_a_real_pause_is_kept_when_read_and_when_written(tmp_path, name, times):
    frames = list(read_video(write_video(tmp_path / name, walk(4), times)))
    assert [frame.time_s for frame in frames] == pytest.approx(times)
    with VideoWriter(tmp_path / "copy.mp4") as writer:
        for frame in frames:
            writer.write(frame.image, frame.time_s)
    assert [frame.time_s for frame in read_video(tmp_path / "copy.mp4")][-2:] == pytest.approx(times[-2:])


@pytest.mark.parametrize(("degrees", "aspect"), [(0, Fraction(4, 3)), (90, Fraction(3, 4))])
def test_a_copy_keeps_the_shape_of_the_pixels(tmp_path, degrees, aspect):
    def anamorphic(_, track):
        track.codec_context.sample_aspect_ratio = Fraction(4, 3)
        track.set_display_rotation(degrees)

    (frame,) = read_video(write_video(tmp_path / "a.mp4", walk(1), prepare=anamorphic))
    with VideoWriter(tmp_path / "copy.mp4", pixel_aspect=frame.pixel_aspect) as writer:
        writer.write(frame.image, 0)
    with av.open(str(tmp_path / "copy.mp4")) as copy:
        assert copy.streams.video[0].sample_aspect_ratio == aspect


def test_times_count_from_the_start_offset(tmp_path):
    path = write_video(tmp_path / "a.mkv", walk(25), 5 + np.arange(25) / 25)
    assert (start_offset_s(path), next(read_video(path)).time_s) == (5, 0)


def test_a_pipe_is_refused_and_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "f.mp4")
    with pytest.raises(UnreadableFileError, match=r"f\.mp4: is a pipe"):
        duration_s(tmp_path / "f.mp4")


def test_a_track_that_ends_early_in_a_joined_file_is_reported(tmp_path, caplog):
    parts = [
        write_video(tmp_path / "part.ts", walk(40), mpegts_start_pid=pid).read_bytes()
        for pid in ("256", "777")
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert len(list(read_video(tmp_path / "part.ts"))) == 40
    assert not caplog.messages
    assert len(list(read_video(tmp_path / "joined.ts"))) == 40
    assert "joined.ts: its picture track ends at frame 39" in caplog.text


@pytest.mark.parametrize("stray_s", [2950, 9000])
def test_one_stray_timestamp_moves_no_later_frame(tmp_path, stray_s):
    images, times = walk(21), 3000 + np.arange(21) / 25
    times[10] = stray_s
    parts = [
        write_video(tmp_path / "part.ts", images[a:b], times[a:b]).read_bytes()
        for a, b in ((0, 10), (10, 11), (11, 21))
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert [frame.time_s for frame in read_video(tmp_path / "a.ts")][-1] == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("suffix", [".flv", ".mp4", ".mov"])
def test_a_recording_that_is_joined_on_and_not_read_is_reported(tmp_path, suffix, caplog):
    first, second = (write_video(tmp_path / f"{count}{suffix}", walk(count)) for count in (30, 2))
    (joined := tmp_path / f"joined{suffix}").write_bytes(first.read_bytes() + second.read_bytes())
    assert (len(list(read_video(first))), caplog.messages) == (30, [])
    assert len(list(read_video(joined))) == 30
    assert f"joined{suffix}: its picture track ends at frame 29" in caplog.text


def test_a_second_picture_track_is_reported(tmp_path, caplog):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        tracks = [container.add_stream("ffv1", rate=25, width=64, height=48) for _ in range(2)]
        for track in tracks:
            for _ in range(3):
                container.mux(track.encode(av.VideoFrame(64, 48, "yuv420p")))
            container.mux(track.encode())
    assert len(list(read_video(tmp_path / "a.mkv"))) == 3
    assert "a.mkv: of its 2 picture tracks, only" in caplog.text

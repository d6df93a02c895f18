import av
import numpy as np
import pytest

from findspot.errors import UnreadableFileError
from findspot.media.video import duration_s, frame_at, read_video
from findspot.media.video_writer import VideoWriter
from tests.footage import difference, walk, write_video
from tests.models import colour_scene

NTSC = [n * 1001 / 30000 for n in range(12)]
VARIABLE = [0, 0.04, 0.05, 0.3, 0.31, 1.5, 1.54, 1.6, 2.9, 3.0, 3.1, 3.2]


def noise(frames):
    return list(np.random.default_rng(0).integers(0, 256, (frames, 48, 64, 3), np.uint8))


@pytest.mark.parametrize("times", [NTSC, VARIABLE])
def test_each_frame_keeps_its_timestamp_when_read_and_when_written(tmp_path, times, caplog):
    with VideoWriter(tmp_path / "copy.mp4") as writer:
        for frame in read_video(write_video(tmp_path / "a.mp4", walk(12), times)):
            assert frame.time_s == pytest.approx(times[frame.index], abs=1e-6)
            writer.write(frame.image, frame.time_s)
    with av.open(str(tmp_path / "copy.mp4")) as copy:
        assert [frame.time for frame in copy.decode(video=0)] == pytest.approx(times, abs=1e-5)
    assert difference(frame_at(tmp_path / "copy.mp4", 99), walk(12)[-1]) < 3
    assert not caplog.messages


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.h264", "a.avi", "12:30 flight é.mov"])
def test_containers_start_at_zero_and_seek_exactly(tmp_path, name, caplog, monkeypatch):
    write_video(tmp_path / name, walk(30))
    monkeypatch.chdir(tmp_path)
    frames = list(read_video(name))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 25, abs=1e-3)
    for time_s, index in [(-1, 0), (0, 0), (0.36, 9), (0.41, 10), (1.0, 25), (50, 29)]:
        assert np.array_equal(frame_at(name, time_s), frames[index].image)
    assert [frame.time_s for frame in read_video(name, start_s=0.9)] == [one.time_s for one in frames[22:]]
    assert not caplog.messages


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True)])
def test_rotation_tag_gives_upright_frames(tmp_path, degrees, mirrored):
    stored = colour_scene((100, 64), [(20, 20)], [(60, 0, 100, 30)])
    path = write_video(
        tmp_path / "a.mp4",
        [stored] * 2,
        prepare=lambda _, track: track.set_display_rotation(degrees, hflip=mirrored),
    )
    upright = stored[:, ::-1] if mirrored else np.rot90(stored, degrees // 90)
    for image in [frame.image for frame in read_video(path)] + [frame_at(path, 0)]:
        assert difference(image, upright) < 4
        assert image.flags.c_contiguous


@pytest.mark.parametrize(
    ("pix_fmt", "matrix", "matrix_tag", "full_range"),
    [
        ("yuv420p", "ITU601", 2, False),
        ("yuv420p", "ITU709", 1, False),
        ("yuv420p", "ITU709", 1, True),
        ("yuv444p", "ITU601", 6, True),
        ("yuv420p10le", "BT2020", 9, False),
    ],
)
def test_colour_matrix_and_range_are_honoured(tmp_path, pix_fmt, matrix, matrix_tag, full_range):
    if not hasattr(av.video.reformatter.Colorspace, matrix):
        pytest.skip(f"this PyAV cannot write {matrix}")

    def tag(_, track):
        track.codec_context.colorspace, track.codec_context.color_range = matrix_tag, 1 + full_range

    images = [np.full((32, 48, 3), rgb, np.uint8) for rgb in [(220, 30, 40), (20, 200, 60), (12, 12, 12)]]
    colour = {"dst_colorspace": matrix, "dst_color_range": 1 + full_range}
    path = write_video(tmp_path / "a.mp4", images, pix_fmt=pix_fmt, prepare=tag, colour=colour)
    for frame, image in zip(read_video(path), images, strict=True):
        assert difference(frame.image, image) < 2.5


def test_odd_sizes_are_read_and_written(tmp_path):
    image = colour_scene((101, 67), [(30, 30)])
    (frame,) = read_video(write_video(tmp_path / "a.mkv", [image], codec="ffv1"))
    assert difference(frame.image, image) < 3
    with VideoWriter(tmp_path / "b.mp4") as writer:
        writer.write(image, 0)
        writer.write(colour_scene((50, 40)), 0)
    first, second = read_video(tmp_path / "b.mp4")
    assert difference(first.image[:67, :101], image) < 3
    assert second.image.shape == (68, 102, 3)


def test_data_and_sound_tracks_do_not_end_the_video(tmp_path, caplog):
    def action_camera(container, track):
        track.metadata["timecode"] = "10:00:00:00"
        sound = container.add_stream("pcm_s16le", rate=8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000), np.int16), layout="stereo")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))

    path = write_video(tmp_path / "a.mov", walk(20), prepare=action_camera)
    with av.open(str(path)) as container:
        assert {track.type for track in container.streams} == {"video", "audio", "data"}
    assert len(list(read_video(path))) == 20
    assert duration_s(path) == pytest.approx(0.8)
    assert not caplog.messages


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_truncated_file_says_where_it_stopped(tmp_path, name, options, caplog):
    path = write_video(tmp_path / name, noise(50), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = list(read_video(path))
    assert 15 < len(frames) < 30
    assert (
        f"truncated: it stopped at frame {frames[-1].index}, {frames[-1].time_s:.2f} s of 2.00" in caplog.text
    )


def test_damage_in_the_middle_is_stepped_over_and_reported(tmp_path, caplog):
    path = write_video(tmp_path / "a.mp4", noise(50))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 9000] = bytes(9000)
    path.write_bytes(content)
    assert list(read_video(path))[-1].time_s == pytest.approx(49 / 25)
    assert "damaged" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"), [("a.mp4", b""), ("a.mp4", b"junk" * 99), ("a.txt", b"words\n" * 999)]
)
def test_what_is_no_video_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableFileError, match=name):
        list(read_video(tmp_path / name))


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4") as writer:
        writer.write(colour_scene(), 0)
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_a_file_that_changes_size_and_has_reserved_colour_tags(tmp_path):
    def tag(_, track):
        track.codec_context.color_primaries = track.codec_context.color_trc = 3

    images = [colour_scene((64, 48), [(20, 20)]), colour_scene((96, 80), [(50, 50)])]
    parts = [write_video(tmp_path / "part.h264", [image] * 3, prepare=tag).read_bytes() for image in images]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    frames = [frame.image for frame in read_video(tmp_path / "a.h264")]
    assert len(frames) == 6
    assert all(difference(frame, images[number // 3]) < 4 for number, frame in enumerate(frames))


def test_the_draft_of_a_recording_plays_as_it_stands(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", threads=1) as writer:
        for number in range(130):
            writer.write(colour_scene((64, 48)), 2.5 + number / 25)
        (draft,) = tmp_path.iterdir()
        assert len(list(read_video(draft))) == 120
    with av.open(str(tmp_path / "a.mp4")) as container:
        assert container.streams.video[0].frames == 130
        assert next(container.decode(video=0)).time == pytest.approx(2.5)


def test_a_tag_that_is_not_utf_8_does_not_stop_the_video(tmp_path):
    path = write_video(
        tmp_path / "a.mp4", walk(3), prepare=lambda file, _: file.metadata.update(title="cafe!")
    )
    assert b"cafe!" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert len(list(read_video(path))) == 3

from fractions import Fraction

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from findspot.telemetry.flight_log import FlightLog
from tests.footage import subtitles, walk, write_video

SIZE = (1920, 1080)
PLACE = {"latitude": -33.5, "longitude": -70.25}
LENS = {"fov_deg": 71.59}
GIMBAL = {"yaw_deg": 110.5, "pitch_deg": -45, "roll_deg": 0}
MODERN = (
    '<font size="28">FrameCnt: 1, DiffTime: 33ms\n2024-05-01 10:00:00.123\n[iso: 100] [focal_len: 24.00] '
    "[dzoom_ratio: 1.00], [latitude: -33.500000] [longitude: -70.250000] [rel_alt: 40.500 abs_alt: 640.100] "
    "[gb_yaw: 110.5 gb_pitch: -45.0 gb_roll: 0.0] </font>"
)
HERE = "[latitude: -33.5] [longitude: -70.25]"
AUTEL = (
    "HOME(W: 70.1, S: 33.1) 2024-01-02 10:00:00\nGPS(W: 70.250000, S: 33.500000, 650.00m)\n"
    "F.PRY (1.0°, 0.5°, 70.0°), G.PRY (-45.0°, 0.0°, 110.5°)"
)


def log_of(folder, text, encoding="utf-8"):
    (folder / "a.SRT").write_text(text, encoding, newline="")
    return FlightLog(folder / "a.MP4")


def cue(latitude, yaw=1.0):
    return f"[latitude: {latitude:.6f}] [longitude: {11 if latitude else 0}] [gb_yaw: {yaw:.1f}]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MODERN, {"height_m": 40.5} | LENS | GIMBAL),
        ("[focal_len : 240] [latitude : -33.5] [longtitude : -70.25] [altitude: 640.1]", LENS),
        ("[focal_len : 240] [dzoom_ratio: 20000, delta:0],[latitude: -33.5] [longitude: -70.25]", {}),
        ("HOME(-70.1,-33.1) 2017.08.05 14:11:51\nGPS(-70.25,-33.5,16) BAROMETER:40.5", {"height_m": 40.5}),
        ("GPS(-33.5,-70.25,640.1M) BAROMETER:40.5M", {"height_m": 40.5}),
        (
            "F/5.6, SS 400, GPS (-70.25, -33.5, 15), HOME (-70.1, -33.1, 600.0m), D 98.70m, H 40.50m, "
            "H.S 3.00m/s, F.PRY (2.7°, -7.0°, 20.1°), G.PRY (-45.0°, 0.0°, 110.5°)",
            {"height_m": 40.5} | GIMBAL,
        ),
        (AUTEL, GIMBAL),
        ("GPS(S:33.5,W:70.25,640m)", {}),
        ("GPS(-70.25,-33.5,14) Hb:40.5 Hs:0.0", {"height_m": 40.5}),
        (f"[focal_len: 52.00] [dzoom: 1.79] {HERE}\n\n0\n[dzoom_ratio: 17871, delta:0]", {"fov_deg": 36.82}),
        (f"[focal_len: 58.00] [dzoom: 2.00] {HERE}\n\n0\n[dzoom_ratio: 20000, delta:0]", {}),
        (f"{HERE} [gb_yaw: 0.0 gb_pitch: 0.0 gb_roll: 0.0]", {}),
        (f"{HERE} [drone_yaw: 75.0] [gb_yaw: 0.0 gb_pitch: -90.0]", {"pitch_deg": -90}),
        (f"{HERE} [gb_yaw: -69.5 gb_pitch: -89.0 gb_roll: 180.0]", GIMBAL | {"pitch_deg": -91}),
    ],
)
def test_dialects(tmp_path, text, expected):
    parts = log_of(tmp_path, subtitles([text])).parts_at(0.5, SIZE)
    assert parts == pytest.approx(PLACE | expected, abs=0.01)


@given(st.sets(st.sampled_from(["mark", "crlf", "blank", "upper", "commas"])))
def test_a_log_as_people_save_it_reads_like_the_clean_one(tmp_path_factory, habits):
    folder, text = tmp_path_factory.mktemp("log"), subtitles([MODERN] * 2)
    clean = log_of(folder, text).parts_at(0.5, SIZE)
    for habit, change in {
        "blank": lambda text: text.replace("\n", "\n\n"),
        "crlf": lambda text: text.replace("\n", "\r\n"),
        "upper": str.upper,
        "commas": lambda text: text.replace(".", ","),
        "mark": lambda text: "\ufeff" + text,
    }.items():
        text = change(text) if habit in habits else text
    assert log_of(folder, text).parts_at(0.5, SIZE) == clean


def test_short_gaps_are_bridged_and_long_ones_are_not(tmp_path):
    log = log_of(tmp_path, subtitles([cue(0), cue(1, 170), None, cue(2, -170), cue(0), None, None, cue(3)]))
    assert log.parts_at(0.5, SIZE) == {}
    assert log.parts_at(2.5, SIZE) == pytest.approx({"latitude": 1.75, "longitude": 11, "yaw_deg": -175})
    assert log.parts_at(3.9, SIZE)["latitude"] == 2
    assert log.parts_at(5, SIZE) == {}
    assert log.parts_at(7.5, SIZE)["latitude"] == 3
    assert log.parts_at(9, SIZE) == {}
    assert log.parts_at(1, SIZE)["latitude"] == 1


def test_a_log_cut_off_inside_a_number_gives_no_position(tmp_path):
    text = subtitles([MODERN])
    assert log_of(tmp_path, text[: text.index("-70.25") + 2]).parts_at(0, SIZE) == {}


def test_other_subtitles_are_named_as_the_cause(tmp_path, caplog):
    assert FlightLog(tmp_path / "a.mp4").parts_at(0, SIZE) == {}
    assert not caplog.text
    assert log_of(tmp_path, subtitles(["Goal!"])).parts_at(0, SIZE) == {}
    assert "a.SRT gives no position" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig", "cp1252"])
def test_a_log_reads_alike_in_each_encoding_of_windows(tmp_path, encoding):
    log = log_of(tmp_path, subtitles([AUTEL] * 2).replace("\n", "\r\n"), encoding)
    assert log.parts_at(1.5, SIZE) == PLACE | GIMBAL


def test_a_reading_is_not_held_for_as_long_as_its_cue_claims(tmp_path):
    log = log_of(tmp_path, subtitles([MODERN], 50))
    assert (bool(log.parts_at(1, SIZE)), log.parts_at(30, SIZE)) == (True, {})


def test_the_log_inside_a_video_is_read_though_other_subtitles_lie_beside_it(tmp_path, caplog):
    plain = write_video(tmp_path / "plain.mp4", walk(2))
    (tmp_path / "log.srt").write_text(subtitles([cue(1), cue(2)]))
    with (
        av.open(str(plain)) as video,
        av.open(str(tmp_path / "log.srt")) as log,
        av.open(str(tmp_path / "a.MP4"), "w", "matroska") as out,
    ):
        tracks = {one: out.add_stream_from_template(one.streams[0]) for one in (video, log)}
        for source, track in tracks.items():
            for packet in source.demux():
                if packet.size:
                    packet.stream = track
                    out.mux(packet)
    assert log_of(tmp_path, subtitles(["Goal!"])).parts_at(0.5, SIZE)["latitude"] == 1.5
    assert not caplog.text


def test_the_log_in_an_mp4s_timed_text_is_read(tmp_path):
    def add_log(container, _):
        packet = av.Packet(len(MODERN).to_bytes(2, "big") + MODERN.encode())
        packet.stream = container.add_mux_stream("mov_text")
        packet.pts = packet.dts = 0
        packet.duration, packet.time_base = 1, Fraction(1)
        container.mux(packet)

    path = write_video(tmp_path / "a.MP4", walk(2), prepare=add_log)
    parts = FlightLog(path).parts_at(0.04, SIZE)
    assert parts == pytest.approx(PLACE | LENS | GIMBAL | {"height_m": 40.5}, abs=0.01)


def test_a_rotation_tag_leaves_the_yaw_unknown(tmp_path):
    write_video(tmp_path / "a.MP4", walk(2), prepare=lambda _, track: track.set_display_rotation(90))
    parts = log_of(tmp_path, subtitles([MODERN])).parts_at(0, SIZE)
    assert ("pitch_deg" in parts, "yaw_deg" in parts) == (True, False)


def test_a_view_told_the_other_way_up_does_not_spin_in_between(tmp_path):
    cues = [f"{HERE} [gb_yaw: 10.0 gb_pitch: -90.0 gb_roll: {roll}]" for roll in (89, 91, 180)]
    log = log_of(tmp_path, subtitles(cues))
    parts = log.parts_at(0.5, SIZE)
    assert (parts["yaw_deg"] + parts["roll_deg"]) % 360 == pytest.approx(100, abs=1)


def test_a_log_that_starts_late_says_so(tmp_path, caplog):
    assert log_of(tmp_path, subtitles([None] * 900 + [MODERN])).parts_at(0, SIZE) == {}
    assert "a.SRT gives no position before 900 s" in caplog.text

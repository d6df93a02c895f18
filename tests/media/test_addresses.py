import pytest
from hypothesis import given
from hypothesis import strategies as st

from findspot.media.addresses import camera_device, is_live, without_secrets


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://camera:554/live", "rtsp://camera:554/live"),
        ("rtsp://admin:pw@camera/cam?channel=1&subtype=0", "rtsp://camera/cam?channel=1&subtype=0"),
        ("http://camera/video.cgi?user=admin&pwd=1234", "http://camera/video.cgi?user=***"),
        ("rtsp://camera/user=admin_password=pw_channel=1.sdp", "rtsp://camera/user=***"),
        ("srt://camera:9000?passphrase=pw", "srt://camera:9000?passphrase=***"),
        ("admin:pw@camera/live", "camera/live"),
    ],
)
def test_addresses_stay_recognisable(address, shown):
    assert without_secrets(address) == shown


@given(
    st.text("ZQ7@:/?#&=% ", min_size=1), st.sampled_from(["rtsp://u:{}@host/a", "http://host/a?key={}&b=c"])
)
def test_no_part_of_any_password_shows(password, form):
    assert not set(without_secrets(form.format(password))) & set("ZQ7")


def test_a_number_is_a_camera_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert [camera_device(name) for name in ("0", 1, "/dev/video2")] == [f"/dev/video{n}" for n in range(3)]
    assert not any(map(is_live, ["1", "a.mp4", "C://videos/a.mp4"]))

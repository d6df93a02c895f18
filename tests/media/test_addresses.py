import fcntl
import struct

import av
import pytest

from findspot.errors import FindspotError
from findspot.media import streams
from findspot.media.addresses import camera_device, is_live


def test_a_number_is_a_camera_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert [camera_device(name) for name in ("0", 1, "/dev/video2")] == [f"/dev/video{n}" for n in range(3)]
    assert not any(map(is_live, ["1", "a.mp4", "C://videos/a.mp4"]))


@pytest.mark.parametrize(("fourcc", "name"), [(b"MJPG", "mjpeg"), (b"Y16 ", "gray16le"), (b"????", None)])
def test_a_camera_is_opened_in_the_format_that_it_is_set_to(tmp_path, monkeypatch, fourcc, name):
    def driver(_, request, argument):
        """VIDIOC_G_FMT as linux/videodev2.h lays it out on a 64-bit system."""
        assert (request, len(argument), struct.unpack_from("I", argument)) == (0xC0D05604, 208, (1,))
        return struct.pack("I4xII4s", 1, 1920, 1080, fourcc).ljust(208, b"\0")

    def ffmpeg(*_, options, **__):
        formats.append(options.get("input_format"))
        raise av.FFmpegError(16, "busy")

    formats = []
    (device := tmp_path / "video0").touch()
    monkeypatch.setattr(streams, "camera_device", lambda _: str(device))
    monkeypatch.setattr(av, "open", ffmpeg)
    for ioctl in (fcntl.ioctl, driver):  # The real one refuses a plain file.
        monkeypatch.setattr(fcntl, "ioctl", ioctl)
        with pytest.raises(FindspotError, match="busy"):
            next(streams.read_live(0))
    assert formats == [None, name]

import errno
import math
import os
import socket
import sys
from itertools import repeat
from types import SimpleNamespace

import pytest

from findspot import FindspotError, Spotter
from findspot.telemetry.mavlink import link as link_module
from findspot.telemetry.mavlink.link import MavlinkLink
from tests.models import colour_model, colour_scene
from tests.telemetry.autopilot import Autopilot, encode, eventually, gimbal, heartbeat, position


def located(link, send, *frames):
    """Sends until the link has a position, and gives it."""
    return eventually(lambda: (send(b"".join([heartbeat(), *frames])), link.parts_at().get("latitude"))[1])


def test_frames_get_a_pose_while_telemetry_is_fresh_and_no_gimbal_command_is_sent(tmp_path):
    spotter, scene = Spotter(colour_model(tmp_path / "m.onnx"), threads=1), colour_scene(objects=[(160, 28)])
    with Autopilot() as autopilot:
        with MavlinkLink(autopilot.address) as link:
            results = spotter.stream(repeat(scene), link.poses({"fov_deg": 90}))
            assert next(results).ground is None
            frames = heartbeat(), b"noise\xfd\x00", *[position(0), gimbal(0, 60, -90)] * 2
            ground = eventually(lambda: (autopilot.send(*frames), next(results).ground)[1])
            assert ground.objects_m[0] == pytest.approx((23, 0), abs=0.5)
            asked = next(autopilot.commands())
            assert (asked["command"], asked["from"], asked["target_system"]) == (511, (1, 191), 1)
            eventually(lambda: "latitude" in next(results).pose_missing)
        assert {fields.get("command", 511) for _, fields in autopilot.unread()} <= {511}


def test_a_frame_that_waited_gets_the_pose_of_when_it_was_taken(monkeypatch):
    with Autopilot() as autopilot, MavlinkLink(autopilot.address, latency_s=0.25) as link:
        # Climbing at 10 m/s, with the clock stopped so that a busy machine cannot blur the times.
        monkeypatch.setattr(link_module, "time", clock := SimpleNamespace(monotonic=lambda: 100.0))
        located(link, autopilot.send, position(5000, vz=-1000))
        pose_at = link.poses()
        assert pose_at(7.0)["height_m"] == pytest.approx(37.5)
        clock.monotonic = lambda: 100.7
        assert pose_at(7.1)["height_m"] == pytest.approx(38.5, abs=0.01)


def test_steering_reaches_the_gimbal_and_stops_when_the_caller_stalls(caplog):
    with Autopilot() as autopilot:
        with MavlinkLink(autopilot.address) as link:
            located(link, autopilot.send, position(0))
            link.steer((10, 4))
            commands = (one for one in autopilot.commands() if one["command"] != 511)
            claim, turn = next(commands), next(commands)
            assert (claim["command"], claim["param1"], claim["param2"]) == (1001, 1, 191)
            assert (turn["command"], turn["param3"], turn["param4"], math.isnan(turn["param1"])) == (
                1000,
                -6,
                15,
                True,
            )
            assert next(one["param4"] for one in commands if one["param3"] != -6) == 0
            autopilot.send(encode("COMMAND_ACK", command=1000, result=2, target_component=191))
            eventually(lambda: "refuses to be steered" in caplog.text)
        assert autopilot.unread()[-1][1]["param1"] == -3


def test_two_vehicles_give_no_pose_until_one_is_named(caplog):
    both = heartbeat(2), position(0, 1), position(0, 2, system=2)
    with Autopilot() as autopilot, MavlinkLink(autopilot.address) as link:
        autopilot.send(heartbeat(), *both)
        eventually(lambda: "add #2" in caplog.text)
        assert link.parts_at() == {}
    with Autopilot() as autopilot, MavlinkLink(autopilot.address + "#2") as link:
        assert located(link, autopilot.send, *both) == 2


def test_a_listening_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        place = probe.getsockname()
    with (
        MavlinkLink(f"udpin://127.0.0.1:{place[1]}") as link,
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        assert located(link, lambda data: sender.sendto(data, place), position(0)) == 48


def test_a_connected_port_is_written_to_without_an_address(monkeypatch):
    class AsOnMacos(socket.socket):
        def sendto(self, *_):
            raise OSError(errno.EISCONN, "Socket is already connected")

    with Autopilot() as autopilot:
        monkeypatch.setattr(socket, "socket", AsOnMacos)
        with MavlinkLink(autopilot.address):
            assert autopilot.receive()[0] == "HEARTBEAT"


def test_tcp_reconnects(capsys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        with MavlinkLink(f"tcp:127.0.0.1:{server.getsockname()[1]}") as link:
            server.accept()[0].close()
            with server.accept()[0] as connection:
                assert located(link, connection.sendall, position(0)) == 48
    assert capsys.readouterr().out == ""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_a_serial_port():
    near, far = os.openpty()
    with MavlinkLink(f"{os.ttyname(far)},921600") as link:
        assert located(link, lambda data: os.write(near, data), position(0)) == 48
    os.close(near)
    os.close(far)


@pytest.mark.parametrize(
    "address", ["14550", "udpin:127.0.0.1:99999", "flight.tlog", "udpin:127.0.0.1:1#x", "/dev/no-port"]
)
def test_a_wrong_address_is_refused(address):
    with pytest.raises(FindspotError, match="MAVLink"):
        MavlinkLink(address)

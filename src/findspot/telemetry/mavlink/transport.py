"""Bytes to and from a flight controller, over UDP, TCP or a serial port.

pymavlink's own connections print to standard output, and run an address that names a program.
"""

from __future__ import annotations

import re
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from findspot.errors import FindspotError, needs_extra

WAIT_S = 0.05
"""The longest that a read waits."""

_NETWORK = re.compile(r"(udpin|udpout|udp|tcpout|tcp):(?://)?([\w.-]+):(\d{1,5})")
_SERIAL = re.compile(r"(?:serial:(?://)?)?(/dev/[^,]+?|COM\d+)(?:[,:](\d{3,8}))?")
_USUAL_BAUD = 57_600


def opener(address: str) -> Callable[[], Transport]:
    """What opens an address such as ``udpin:0.0.0.0:14550``, ``tcp:HOST:5760`` or ``/dev/ttyAMA0,921600``."""
    if (network := _NETWORK.fullmatch(address)) and 0 < int(network[3]) < 65_536:
        place = network[2], int(network[3])
        return partial(_Tcp, place) if "tcp" in network[1] else partial(_Udp, place, network[1] != "udpout")
    if port := _SERIAL.fullmatch(address):
        return partial(_Serial, port[1], int(port[2] or _USUAL_BAUD))
    raise FindspotError(
        f"{address} is not a MAVLink address: give udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, "
        "or a serial port and its rate such as /dev/ttyAMA0,921600"
    )


class _Udp:
    def __init__(self, place: tuple[str, int], listening: bool) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.settimeout(WAIT_S)
        self._listening, self._peer = listening, None
        try:
            self._socket.bind(place) if listening else self._socket.connect(place)
        except OSError:
            self.close()
            raise

    def read(self) -> bytes:
        # A datagram that nobody listens for comes back as a refusal, and the peer may yet start.
        with suppress(TimeoutError, ConnectionError):
            data, self._peer = self._socket.recvfrom(65_535)
            return data
        return b""

    def write(self, data: bytes) -> None:
        with suppress(ConnectionError):
            if not self._listening:
                self._socket.send(data)  # macOS refuses an address on a connected socket.
            elif self._peer:
                self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()


class _Tcp:
    def __init__(self, place: tuple[str, int]) -> None:
        self._socket = socket.create_connection(place, timeout=2)
        self._socket.settimeout(WAIT_S)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self) -> bytes:
        with suppress(TimeoutError):
            if data := self._socket.recv(65_535):
                return data
            raise ConnectionError("the other end hung up")
        return b""

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


class _Serial:
    def __init__(self, device: str, baud: int) -> None:
        with needs_extra("mavlink"):
            import serial

        self._port = serial.Serial(device, baud, timeout=WAIT_S, write_timeout=1, exclusive=True)

    def read(self) -> bytes:
        return self._port.read(self._port.in_waiting or 1)

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def close(self) -> None:
        self._port.close()


Transport = _Udp | _Tcp | _Serial
"""An open link. ``read`` gives what has arrived, or nothing after ``WAIT_S``. Faults are ``OSError``."""

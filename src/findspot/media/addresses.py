"""Telling streams and cameras from files, and naming them without their secrets."""

from __future__ import annotations

import re
from pathlib import Path

_SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_CAMERA = re.compile(r"\d+|/dev/video\d+|/dev/v4l/.+")
_SETTING = re.compile(
    r"(?<![a-z])(?!(?:channel|subtype|stream|profile|camera)=\d{1,4}(?:&|$))[a-z]*=", re.IGNORECASE
)


def is_url(source: object) -> bool:
    """Whether this is a network address."""
    return isinstance(source, str) and bool(_SCHEME.match(source))


def camera_device(source: object) -> str | None:
    """The device that a camera's number or path stands for. A file or folder called ``0`` is no camera."""
    name = str(source) if isinstance(source, int | str | Path) else ""
    if not _CAMERA.fullmatch(name) or (
        name.isdigit() and not isinstance(source, int) and Path(name).exists()
    ):
        return None
    return f"/dev/video{name}" if name.isdigit() else name


def is_live(source: object) -> bool:
    """Whether this is a stream or a camera."""
    return is_url(source) or camera_device(source) is not None


def without_secrets(address: str) -> str:
    """An address that is safe to show: no user, no password, and no setting that might be a key.

    People type passwords unescaped, so this cuts generously instead of parsing.

    >>> without_secrets("rtsp://admin:p@ss/word@10.0.0.5/live?channel=1&token=abc")
    'rtsp://10.0.0.5/live?channel=1&token=***'
    """
    scheme = _SCHEME.match(address)
    head = scheme.end() if scheme else 0
    host = max(head, address.rfind("@") + 1)
    setting = _SETTING.search(address, head)
    if setting is None:
        return address[:head] + address[host:]
    return address[:head] + address[host : setting.end()] + "***"

"""The errors that findspot raises on purpose, and keeping secrets out of their messages."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]+:[/\\]+", re.IGNORECASE)
# A Path keeps only one of the scheme's slashes. A password may hold spaces, so an address runs to the last @.
_ADDRESS = re.compile(
    r"""(?<![a-z0-9+.-])(?!file:)[a-z][a-z0-9+.-]{1,30}:[/\\](?:[^\n]*@)?\S*?(?=[:,.;'")]*(?:\s|$))"""
    r"""|(?<![^\s'"(=])[\w.-]{2,64}:[^\s/\\]\S*@\S*?(?=[:,.;'")]*(?:\s|$))""",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"(?<![a-z])(?!(?:channel|subtype|stream|profile|camera)=\d{1,4}(?:&|$))[a-z]*=", re.IGNORECASE
)
_PATH_WORDS = (
    "amp api av avi axis back bin cam camera cgi ch channel channels clip dash drone feed flv fpv front h hls "
    "index left live m main manifest master media mjpeg mjpg mkv mp mpd onvif play playlist preview profile "
    "realmonitor rear right sdp stream streaming sub test thermal ts u video webm wide zoom"
)
_PLAIN_SEGMENT = re.compile(
    rf"(?:{_PATH_WORDS.replace(' ', '|')}|(?<!\d)\d{{1,3}}|[._-]|(?<![^./])[a-z](?=\.))*", re.IGNORECASE
)


class FindspotError(Exception):
    """Bad input or a state the user can mend. The message names the file, the fault and the remedy.

    Addresses in the message lose their secrets.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(redacted(message))


class UnreadableFileError(FindspotError):
    """One picture or video cannot be read. Jobs over many files report it and carry on."""


def redacted(text: str) -> str:
    """``text`` with every address in it passed through ``without_secrets``."""
    return _ADDRESS.sub(lambda address: without_secrets(address[0]), text)


def without_secrets(address: str) -> str:
    """An address that is safe to show: no user, no password, and no setting or path that might be a key.

    People type passwords unescaped, so this cuts generously instead of parsing. A part of the path is shown
    only if it is made of words that cameras commonly use.

    >>> without_secrets("rtsp://admin:p@ss/word@10.0.0.5/live?channel=1&token=abc")
    'rtsp://10.0.0.5/live?channel=1&token=***'
    >>> without_secrets("rtmp://example.org/live/k7f2-99xa")
    'rtmp://example.org/live/***'
    """
    scheme = SCHEME.match(address)
    start = scheme.end() if scheme else 0
    after_user = max(start, address.rfind("@") + 1)
    setting = _SETTING.search(address, start)
    rest = address[after_user : setting.end()] + "***" if setting else address[after_user:]
    place, mark, query = rest.partition("?")
    if query and "=" not in query:
        query = "***"
    host, *segments = re.split(r"(?=[/\\#])", place)
    shown = [part if _is_plain(part[1:]) else f"{part[0]}***" for part in segments]
    return address[:start] + host + "".join(shown) + mark + query


def _is_plain(segment: str) -> bool:
    is_setting = re.fullmatch(r"[a-z]+=\*\*\*", segment, re.IGNORECASE)
    few_digits = sum(map(str.isdigit, segment)) <= 5
    return bool(is_setting or (len(segment) <= 32 and few_digits and _PLAIN_SEGMENT.fullmatch(segment)))


def install_hint(extra: str) -> str:
    """The command that adds an extra, or several joined by commas, to the running environment.

    It names the extra's own requirements. findspot is not on PyPI, and its source folder may be gone.
    """
    from importlib.util import find_spec

    names = extra.split(",")
    wanted = f"findspot's {' and '.join(names)} extra{'s' if len(names) > 1 else ''}"
    requirements = dict.fromkeys(entry for name in names for entry in _requirements(name))
    if not requirements:
        return f'add {wanted} with `pip install ".[{extra}]"` in its source folder'
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    command = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f"add {wanted} with `" + " ".join([command, *(f'"{entry}"' for entry in requirements)]) + "`"


def _requirements(extra: str) -> Iterator[str]:
    from importlib import metadata

    for package in metadata.distributions(name="findspot"):
        for line in package.requires or ():
            entry, _, marker = line.partition(";")
            if re.search(rf"""extra == ['"]{extra}['"]""", marker):
                nested = re.fullmatch(r"findspot\[(.*)\]", entry.strip())
                if not nested:
                    yield entry.strip()
                for name in nested[1].split(",") if nested else ():
                    yield from _requirements(name)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports of optional packages, so that a missing one names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FindspotError(
            f"this needs {error.name}, which is not installed: {install_hint(extra)}"
        ) from error

"""Self-contained HTML pages: one look for all of them, users' text kept as text, and nothing fetched."""

from __future__ import annotations

import base64
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from findspot.files import REPORT, PathLike, write_output
from findspot.media.images import encoded, shrunk

if TYPE_CHECKING:
    from jinja2 import Environment


def write_page(path: PathLike, template: str, **values: Any) -> None:
    """Fill in one of ``templates/``, which extend ``base.html``, and write it whole, over nothing but a report."""
    page = _environment().get_template(template).render(values)
    write_output(path, page.encode(errors="replace"), REPORT)  # File names need not be valid Unicode.


def uri_of(kind: str, content: bytes) -> str:
    """The content of a picture file of that MIME subtype, as the ``src`` of an ``img``."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def data_uri(image: np.ndarray, long_side_px: int = 1280) -> str:
    """The same for an RGB uint8 picture. In a template it is the filter ``data_uri``."""
    return uri_of("jpeg", encoded(shrunk(image, long_side_px), "JPEG", quality=82, optimize=True))


def clock(time_s: float) -> str:
    """A time in a video as a player shows it. In a template it is the filter ``clock``.

    >>> clock(83.25), clock(3600)
    ('1:23.2', '1:00:00.0')
    """
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


@cache
def _environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("findspot.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_uri=data_uri, clock=clock)
    return environment

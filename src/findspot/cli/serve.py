"""``findspot serve``."""

from __future__ import annotations

from typing import Annotated

import typer

from findspot.cli.options import IndexPath
from findspot.errors import needs_extra
from findspot.search.index import DEFAULT_PATH, Index
from findspot.web import DEFAULT_HOST, DEFAULT_PORT


def command(
    index: IndexPath = DEFAULT_PATH,
    host: Annotated[
        str, typer.Option(help="Where to listen. Beyond loopback it needs a token.")
    ] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = DEFAULT_PORT,
    token: Annotated[
        str | None, typer.Option(envvar="FINDSPOT_TOKEN", help="A secret that visitors must give.")
    ] = None,
) -> None:
    """Browse, search and teach from a web page."""
    with needs_extra("web"):
        from findspot.web.server import serve

    with Index.open(index) as opened:
        serve(opened, host=host, port=port, token=token)

"""``findspot serve``."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from findspot.cli.options import Exclude, IndexPath
from findspot.errors import FindspotError, needs_extra
from findspot.search.index import DEFAULT_PATH, Index
from findspot.web import DEFAULT_HOST, DEFAULT_PORT


def command(
    folder: Annotated[
        Path | None, typer.Argument(help="Photos and videos to index, and to keep up with as they change.")
    ] = None,
    index: IndexPath = DEFAULT_PATH,
    host: Annotated[
        str, typer.Option(help="Where to listen. Beyond loopback it needs a token.")
    ] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = DEFAULT_PORT,
    token: Annotated[
        str | None, typer.Option(envvar="FINDSPOT_TOKEN", help="A secret that visitors must give.")
    ] = None,
    exclude: Exclude = None,
    stream: Annotated[str | None, typer.Option(help="A stream's URL or a camera, to show live.")] = None,
    model: Annotated[str | None, typer.Option(help="The model to run on --stream.")] = None,
) -> None:
    """Browse, search and teach from a web page."""
    with needs_extra("web"):
        from findspot.web.live import LiveStream
        from findspot.web.server import serve

    if (stream is None) != (model is None):
        raise FindspotError("--stream and --model go together")
    live = LiveStream(stream, model) if stream and model else None
    with ExitStack() as stack:
        is_only_live = bool(live) and folder is None and index == DEFAULT_PATH and not index.exists()
        if is_only_live:  # A stream needs no index, and should not leave one behind.
            index = Path(stack.enter_context(TemporaryDirectory())) / index
        opened = stack.enter_context(Index.open(index, create=is_only_live or folder is not None))
        serve(opened, host=host, port=port, token=token, folder=folder, exclude=exclude or (), live=live)

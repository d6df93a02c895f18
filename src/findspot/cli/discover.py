"""``findspot discover``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from findspot.cli.console import emit, progress_bars, say
from findspot.cli.options import AsJson, IndexPath, print_table
from findspot.errors import FindspotError
from findspot.reports.exports import write_objects_coco
from findspot.reports.sheets import write_gallery
from findspot.search.index import DEFAULT_PATH, Index


def command(
    index: IndexPath = DEFAULT_PATH,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write an HTML gallery and COCO labels to this folder."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="Only the strongest objects; by default all.")
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="ID=NAME", help="Name an object first. May be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the objects that recur in the index, strongest first."""
    opened = Index.open(index)
    for object_id, text in [_parse_name(pair) for pair in name or []]:
        opened.name(object_id, text)
    objects = opened.discover(top=top)
    if not objects:
        say("Nothing repeats in this index")
    elif as_json:
        for found in objects:
            emit(found.record())
    else:
        print_table(
            ("id", "name", "score", "appearances", "clearest in"),
            ((o.id, o.name or "-", f"{o.score:.3f}", len(o.members), o.members[0].path) for o in objects),
        )
    if output:
        with progress_bars() as progress:
            gallery = write_gallery(output, opened, objects, progress=progress)
        labels = output / "objects.coco.json"
        write_objects_coco(labels, opened, objects)
        say(f"Wrote {gallery} and {labels}")


def _parse_name(pair: str) -> tuple[int, str]:
    object_id, equals, name = pair.partition("=")
    if not (equals and object_id.strip().isdecimal()):
        raise FindspotError(f"{pair!r} does not name an object: give ID=NAME")
    return int(object_id), name

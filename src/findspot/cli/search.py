"""``findspot search``."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from findspot.cli.console import emit, say
from findspot.cli.options import AsJson, IndexPath, check_report_path, parse_box, parse_example, print_table
from findspot.errors import FindspotError
from findspot.reports.exports import write_hits_csv
from findspot.reports.pages import clock
from findspot.reports.sheets import write_contact_sheet
from findspot.search.index import DEFAULT_PATH, DEFAULT_TOP, Index
from findspot.search.results import Example, Hit


def command(
    image: Annotated[Path | None, typer.Argument(help="A picture that shows the object.")] = None,
    box: Annotated[str | None, typer.Option(metavar="x1,y1,x2,y2", help="Where it is in IMAGE.")] = None,
    example: Annotated[
        list[str] | None,
        typer.Option(metavar="IMAGE:x1,y1,x2,y2", help="Another view of it. May be repeated."),
    ] = None,
    object_id: Annotated[
        int | None, typer.Option("--object", metavar="ID", help="A discovered object.")
    ] = None,
    index: IndexPath = DEFAULT_PATH,
    top: Annotated[int | None, typer.Option(help="How many hits.", show_default=str(DEFAULT_TOP))] = None,
    every: Annotated[bool, typer.Option("--all", help="Every hit judged to be the object.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write a contact sheet to this file.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write the hits to this CSV file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find an object in the index, from a picture of it or its id."""
    if every and top is not None:
        raise FindspotError("give --top or --all, not both")
    if box is not None and image is None:
        raise FindspotError("--box needs the IMAGE that it lies in")
    check_report_path("--html", html)
    check_report_path("--csv", csv)
    examples = [Example(image, None if box is None else parse_box(box))] if image else []
    examples += map(parse_example, example or [])
    opened = Index.open(index)
    count = None if every else DEFAULT_TOP if top is None else top
    hits = opened.search(examples or None, object_id=object_id, top=count)
    if as_json:
        for hit in hits:
            emit(hit.record())
    elif hits:
        _print(hits, with_roots=len(opened.roots) > 1)
    else:
        say("No hits")
    if csv:
        write_hits_csv(csv, hits)
    if html:
        write_contact_sheet(html, opened, hits, examples if object_id is None else opened.object(object_id))


def _print(hits: Sequence[Hit], *, with_roots: bool) -> None:
    print_table(
        ("rank", "score", "match", "file", "box", "time" if any(hit.end_s for hit in hits) else ""),
        (
            (
                hit.rank,
                f"{hit.score:.3f}",
                "yes" if hit.match else "no",
                hit.file if with_roots else hit.path,
                ",".join(f"{edge:.0f}" for edge in hit.box),
                "" if hit.end_s is None else f"{clock(hit.start_s or 0)}-{clock(hit.end_s)}",
            )
            for hit in hits
        ),
    )

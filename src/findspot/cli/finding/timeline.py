"""``findspot timeline``."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from findspot.cli.console import emit, progress_bars, say
from findspot.cli.finding import arguments as given
from findspot.cli.options import AsJson, IndexPath, print_table
from findspot.errors import FindspotError
from findspot.files import REPORT, check_output, write_output
from findspot.reports import timelines
from findspot.reports.pages import clock
from findspot.search.index import DEFAULT_PATH, Index
from findspot.search.timeline import ScreenTime, Span

_SPANS_SHOWN = 6


def command(
    images: given.Images = None,
    box: given.BoxText = None,
    at: given.At = None,
    example: given.Views = None,
    objects: given.Objects = None,
    text: given.Texts = None,
    kept: Annotated[
        bool,
        typer.Option("--kept", help="With no query: only the objects that people saved, named or judged."),
    ] = False,
    index: IndexPath = DEFAULT_PATH,
    folder: given.Folders = None,
    since: given.Since = None,
    until: given.Until = None,
    near: given.Near = None,
    csv: Annotated[Path | None, typer.Option(help="Also write the table to this CSV file.")] = None,
    picture: Annotated[Path | None, typer.Option(help="Also draw the spans in this SVG file.")] = None,
    html: Annotated[Path | None, typer.Option(help="Also write the picture and the table as a page.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say for how long and when each video shows an object. With no query, do so for every object."""
    if picture and picture.suffix.lower() != ".svg":
        raise FindspotError(f"--picture writes SVG: name it {picture.stem}.svg")
    for report, kind in ((csv, timelines.TIMELINE), (picture, timelines.TIMELINE), (html, REPORT)):
        if report:
            check_output(report, kind)
    where = given.filters(folder, since, until, near)
    opened = Index.open(index)
    queries = given.queries(opened, images, box, at, example, objects, text)
    if queries and kept:
        raise FindspotError("--kept takes the place of a query: give one or the other")
    with progress_bars() as progress:
        found = opened.timelines(queries or None, kept=kept, where=where, progress=progress)
    rows = [(label, row) for label, own in found.items() for row in own]
    if not rows:
        say(
            "There is no video to measure" if found else "There are no objects: give an IMAGE or --text WORDS"
        )
    elif as_json:
        for label, row in rows:
            emit({"subject": label} | row.record())
    else:
        headings = "subject", "video", "seconds", "share", "unsure seconds", "spans", "unsure spans"
        print_table(headings, ((label, *_cells(row)) for label, row in rows))
    if csv:
        write_output(csv, timelines.timeline_csv(found), timelines.TIMELINE)
    if picture:
        write_output(picture, timelines.timeline_svg(found), timelines.TIMELINE)
    if html:
        timelines.write_timeline_page(html, found)


def _cells(row: ScreenTime) -> tuple[str, ...]:
    figures = f"{row.seconds:.1f}", f"{row.share:.1%}", f"{row.unsure_seconds:.1f}"
    return row.path, *figures, _spans(row.spans), _spans(row.unsure_spans)


def _spans(spans: Sequence[Span]) -> str:
    shown = " ".join(f"{clock(start)}-{clock(end)}" for start, end in spans[:_SPANS_SHOWN])
    return shown + f" and {len(spans) - _SPANS_SHOWN} more" * (len(spans) > _SPANS_SHOWN)

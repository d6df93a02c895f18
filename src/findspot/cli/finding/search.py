"""``findspot search``."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from findspot.cli.console import emit, say
from findspot.cli.finding import arguments as given
from findspot.cli.options import AsJson, IndexPath, print_table
from findspot.errors import FindspotError
from findspot.files import REPORT, check_output, write_output
from findspot.reports import handover
from findspot.reports.exports import hits_csv
from findspot.reports.pages import clock
from findspot.reports.sheets import SearchResult, write_contact_sheet
from findspot.search.filters import KINDS
from findspot.search.index import DEFAULT_PATH, DEFAULT_TOP, Index
from findspot.search.lookup import hit_in
from findspot.search.results import Hit, tally

_CLOSEST = 5


def _review(text: str) -> Any:
    return typer.Option(metavar="FILE[@SECONDS]", help=f"{text} May be repeated.", rich_help_panel="Objects")


def _output(text: str, metavar: str = "FOLDER") -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Handing on")


def command(
    images: given.Images = None,
    box: given.BoxText = None,
    at: given.At = None,
    example: given.Views = None,
    objects: given.Objects = None,
    text: given.Texts = None,
    index: IndexPath = DEFAULT_PATH,
    top: Annotated[int | None, typer.Option(help="How many hits.", show_default=str(DEFAULT_TOP))] = None,
    every: Annotated[bool, typer.Option("--all", help="Every hit whose verdict is yes.")] = False,
    folder: given.Folders = None,
    since: given.Since = None,
    until: given.Until = None,
    near: given.Near = None,
    kind: Annotated[
        str | None, typer.Option(help=f"Only {' or '.join(KINDS)}.", rich_help_panel="Filters")
    ] = None,
    save: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Keep the search as an object.", rich_help_panel="Objects"),
    ] = None,
    accept: Annotated[
        list[str] | None, _review("Accept the hit there; add :x1,y1,x2,y2 to correct its box.")
    ] = None,
    reject: Annotated[list[str] | None, _review("Reject the hit there.")] = None,
    withdraw: Annotated[list[str] | None, _review("Undo --accept or --reject.")] = None,
    html: Annotated[Path | None, _output("Write a contact sheet with the evidence.", "FILE")] = None,
    csv: Annotated[Path | None, _output("Write the hits as CSV.", "FILE")] = None,
    copy: Annotated[Path | None, _output("Copy the hits' files.")] = None,
    link: Annotated[Path | None, _output("Link to the hits' files.")] = None,
    crops: Annotated[Path | None, _output("Save the hits' crops.")] = None,
    clips: Annotated[Path | None, _output("Save the hits' spans of video.")] = None,
    dataset: Annotated[Path | None, _output("Write a COCO dataset, laid out for FiftyOne.")] = None,
    paths: Annotated[
        bool, typer.Option("--paths", help="Print only the files' paths.", rich_help_panel="Handing on")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find an object in the index: from a picture of it, from words, or by its id or name."""
    if every and top is not None:
        raise FindspotError("give --top or --all, not both")
    if paths and as_json:
        raise FindspotError("give --paths or --json, not both")
    for report in filter(None, (html, csv)):
        check_output(report, REPORT)
    where = given.filters(folder, since, until, near, kind)
    opened = Index.open(index)
    queries = given.queries(opened, images, box, at, example, objects, text)
    if not queries:
        raise FindspotError("say what to look for: give an IMAGE, --text WORDS or --object ID_OR_NAME")
    if save is not None or accept or reject or withdraw:
        if len(queries) > 1:
            raise FindspotError("--save, --accept, --reject and --withdraw go with one search at a time")
        ((label, query),) = queries.items()
        queries = {_keep(opened, query, save, {True: accept, False: reject, None: withdraw}) or label: query}

    # Files and paths carry no verdict, so they hold only sure hits unless --top asks for more.
    only_sure = top is None and (every or paths or any((copy, link, crops, clips, dataset)))
    count = None if only_sure else DEFAULT_TOP if top is None else top
    found = dict(zip(queries, opened.search_each(queries.values(), top=count, where=where), strict=True))
    shown = []
    for label, hits in found.items():
        closest = hits or opened.search(**queries[label], top=_CLOSEST, where=where)
        shown.append(SearchResult(label, queries[label], closest))
        say(f"{label}: {tally(closest) if closest else 'there is no picture to compare with'}")
        if closest and not (as_json or paths):
            _print(closest, with_roots=len(opened.roots) > 1)
        elif closest and not hits:
            say(f"The closest: {', '.join(f'{hit.path} ({hit.verdict})' for hit in closest)}")
        for hit in hits if as_json else ():
            emit(hit.record() | {"subject": label})
    if paths:
        sys.stdout.buffer.write(handover.path_lines(found))
    if csv:
        write_output(csv, hits_csv(found), REPORT)
    if html:
        write_contact_sheet(html, opened, shown)
    if dataset:
        say(f"Wrote {handover.write_dataset(dataset, opened, found)}")
    for noun, target in {"copies": copy, "links": link, "crops": crops, "clips": clips}.items():
        for place, files in (handover.hand_on(noun, target, opened, found) if target else {}).items():
            say(f"{place}: {len(files)} {noun}")


def _keep(
    index: Index, query: dict[str, Any], name: str | None, verdicts: dict[bool | None, list[str] | None]
) -> str | None:
    """Store the name and the verdicts, once every hit that they name has been found. Gives the object's name."""
    places = [
        (accepted, given.parse_place(text)) for accepted, texts in verdicts.items() for text in texts or []
    ]
    hits = [hit_in(index, query, str(place.image), place.time_s) for _, place in places]
    if name is not None:
        index.save(**query, name=name)
    for (accepted, place), hit in zip(places, hits, strict=True):
        index.judge(
            hit.query, hit.item_id, place.box or hit.box, accepted=accepted, span_s=(hit.start_s, hit.end_s)
        )
    if (object_id := index.object_of(index.key(**query))) is None:
        return None
    kept = index.object(object_id)
    say(f"Kept as object {kept.id}{f', {kept.name}' if kept.name else ''}")
    return kept.name


def _print(hits: Sequence[Hit], *, with_roots: bool) -> None:
    columns: dict[str, list[Any]] = {
        "rank": [hit.rank for hit in hits],
        "score": [f"{hit.score:.3f}" for hit in hits],
        "verdict": [hit.verdict for hit in hits],
        "file": [hit.file if with_roots else hit.path for hit in hits],
        "box": [",".join(f"{edge:.0f}" for edge in hit.box) for hit in hits],
        "time": [f"{clock(hit.start_s or 0)}-{clock(hit.end_s)}" if hit.end_s else "" for hit in hits],
        "copies": [len(hit.copies) or "" for hit in hits],
        "taken": [f"{hit.captured:%Y-%m-%d %H:%M}" if hit.captured else "" for hit in hits],
        "lon,lat": ["{:.5f},{:.5f}".format(*hit.lon_lat) if hit.lon_lat else "" for hit in hits],
        "evidence": ["accepted" if hit.accepted else str(hit.evidence or "") for hit in hits],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    print_table(list(filled), zip(*filled.values(), strict=True))

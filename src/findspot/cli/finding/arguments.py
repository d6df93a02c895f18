"""The queries and filters that ``search`` and ``timeline`` share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from findspot.boxes import Box
from findspot.cli.options import parse_numbers
from findspot.errors import FindspotError
from findspot.search.filters import Filters
from findspot.search.index import Index
from findspot.search.lookup import labelled
from findspot.search.results import Example


def _option(panel: str, name: str, metavar: str, text: str) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


Images = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[IMAGE]...", help="Pictures, or a video. Each is a search of its own.", show_default=False
    ),
]
BoxText = Annotated[str | None, _option("Queries", "box", "x1,y1,x2,y2", "Where the object is in IMAGE.")]
At = Annotated[float | None, _option("Queries", "at", "SECONDS", "The moment, if IMAGE is a video.")]
Views = Annotated[
    list[str] | None,
    _option(
        "Queries",
        "example",
        "IMAGE[@SECONDS]:x1,y1,x2,y2",
        "Another view of the same object. May be repeated.",
    ),
]
Objects = Annotated[
    list[str] | None, _option("Queries", "object", "ID_OR_NAME", "An object. May be repeated.")
]
Texts = Annotated[list[str] | None, _option("Queries", "text", "WORDS", "A description. May be repeated.")]
Folders = Annotated[
    list[Path] | None, _option("Filters", "folder", "PATH", "Only this folder or file. May be repeated.")
]
Since = Annotated[str | None, _option("Filters", "since", "DATE", "Taken then or later, such as 2024-05-31.")]
Until = Annotated[str | None, _option("Filters", "until", "DATE", "Taken then or earlier.")]
Near = Annotated[str | None, _option("Filters", "near", "LON,LAT,METRES", "Taken within that distance.")]


def queries(
    index: Index,
    images: list[Path] | None,
    box: str | None,
    at_s: float | None,
    examples: list[str] | None,
    objects: list[str] | None,
    texts: list[str] | None,
) -> dict[str, dict[str, Any]]:
    """The query arguments of each search that was asked for, by a label of its own."""
    images = images or []
    if (box is not None or at_s is not None) and len(images) != 1:
        raise FindspotError("--box and --at need the one IMAGE or video that they belong to")
    if examples and len(images) > 1:
        raise FindspotError("--example adds a view to one IMAGE: give the others as --example too")
    groups = [[Example(image, None if box is None else _box(box), at_s)] for image in images]
    if examples:
        groups = [[*(groups[0] if groups else ()), *map(parse_place, examples)]]
    asked: list[tuple[str, dict[str, Any]]] = [
        (Path(str(group[0].image)).name, {"image": group}) for group in groups
    ]
    asked += [(found.label, {"object_id": found.id}) for found in map(index.object, objects or [])]
    return labelled(asked + [(text, {"text": text}) for text in texts or []])


def filters(
    folders: list[Path] | None,
    since: str | None,
    until: str | None,
    near: str | None,
    kind: str | None = None,
) -> Filters:
    """The filter options as one value."""
    place = parse_numbers(near, 3, f"{near!r} is not a place: give LON,LAT,METRES") if near else None
    return Filters(folders or (), since, until, place, kind)


def parse_place(text: str) -> Example:
    """``FILE``, with ``@SECONDS`` if it is a video, and then ``:x1,y1,x2,y2`` if there is a box."""
    name, colon, edges = text.rpartition(":")
    has_box = colon and "," in edges and not Path(text).exists()
    path, box = (Path(name), _box(edges)) if has_box else (Path(text), None)
    file, at, seconds = str(path).rpartition("@")
    is_moment = at and seconds.replace(".", "", 1).isdecimal()
    return Example(Path(file), box, float(seconds)) if is_moment else Example(path, box)


def _box(text: str) -> Box:
    return parse_numbers(text, 4, f"{text!r} is not a box: give x1,y1,x2,y2 in pixels")

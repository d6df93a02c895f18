"""``findspot teach``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import findspot
from findspot.cli import options
from findspot.cli.console import emit, progress_bars, say
from findspot.cli.finding.arguments import parse_place
from findspot.errors import FindspotError
from findspot.files import claimed
from findspot.reports.lessons import write_lesson
from findspot.search.index import DEFAULT_PATH, Index
from findspot.search.results import Example
from findspot.training.settings import Settings


def command(
    context: typer.Context,
    footage: Annotated[list[Path], typer.Argument(help="Unlabelled photos, videos and folders of them.")],
    output: options.ModelOutput,
    example: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[CLASS=]IMAGE:x1,y1,x2,y2",
            help="A box around the object; in a video, VIDEO@SECONDS:x1,y1,x2,y2. Ten of a class is a good number.",
        ),
    ] = None,
    objects: Annotated[
        list[str] | None,
        typer.Option(
            "--object", metavar="ID_OR_NAME", help="An object that `discover` listed. May be repeated."
        ),
    ] = None,
    text: Annotated[
        str | None, typer.Option(help="Words whose sure hits in the index are the examples.")
    ] = None,
    index: Annotated[
        Path | None, typer.Option(help="The object's index. With examples, it says where to look for them.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The class; by default the object's name.")] = None,
    seed: options.Seed = Settings.seed,
    device: options.Device = None,
    exclude: options.Exclude = None,
    as_json: options.AsJson = False,
    frames: Annotated[int | None, options.tuning("Pictures for the backbone to look at.")] = None,
    steps: options.Steps = None,
    preset: options.PresetName = Settings.preset,
    colour_jitter: options.ColourJitter = Settings.colour_jitter,
) -> None:
    """Make a real-time detector from a few boxes, or from a discovered object, and unlabelled footage."""
    teach, examples = findspot.teach, _by_class(example or [])
    opened = Index.open(index or DEFAULT_PATH) if index or objects or text is not None else None
    with claimed(output.with_suffix(".sheet.html")) as sheet, progress_bars() as progress:
        taught = teach(
            footage,
            output,
            examples=examples,
            index=opened,
            object_id=objects,
            text=text,
            name=name,
            frames=frames,
            exclude=exclude or (),
            progress=progress,
            **options.settings_given(context),
        )
        write_lesson(sheet, taught)
    say(f"Wrote {output} and its {taught.objects:,} model-made labels, {taught.labels}")
    say(
        f"It agrees with held-out ones at F1 {taught.agreement:.3f}. See what was taken as the object: {sheet}"
    )
    if as_json:
        paths = {"model": str(output), "labels": str(taught.labels), "sheet": str(sheet)}
        found = {name: getattr(taught, name) for name in ("classes", "objects", "agreement")}
        emit(paths | {"class": taught.name} | found)


def _by_class(texts: list[str]) -> list[Example] | dict[str, list[Example]]:
    """``CLASS=`` may start each example, unless that is part of its file's name."""
    classes: dict[str, list[Example]] = {}
    for text in texts:
        name, equals, place = text.partition("=")
        if not equals or Path(str(parse_place(text).image)).exists():
            name, place = "", text
        classes.setdefault(name, []).append(parse_place(place))
    if "" in classes and len(classes) > 1:
        raise FindspotError("some examples name their class and some do not: start each with CLASS=")
    return classes.get("") or classes

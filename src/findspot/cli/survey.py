"""findspot survey"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from findspot.cli import options
from findspot.cli.console import emit, progress_bars, say
from findspot.cli.options import parse_pose, print_table


def command(
    model: options.ModelName,
    folder: Annotated[str, typer.Argument(help="A flight's photos, or an orthomosaic.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for GeoJSON, CSV, KML and a map.")
    ] = None,
    as_json: options.AsJson = False,
    unconfirmed: Annotated[
        bool, typer.Option("--unconfirmed", help="Also count what most pictures of its place do not show.")
    ] = False,
    threshold: options.Threshold = None,
    threads: options.Threads = None,
    scale: options.Scale = None,
    pose: options.PoseOption = None,
    exclude: options.Exclude = None,
) -> None:
    """Count each object of a flight once, and put it on the map."""
    from findspot.spotting.spotter import Spotter
    from findspot.surveys.survey import PAGE, survey

    spotter = Spotter(model, threshold=threshold, threads=threads, scale=scale)
    parts = parse_pose(pose)
    with progress_bars() as progress:
        found = survey(
            spotter,
            folder,
            output,
            pose=parts,
            unconfirmed=unconfirmed,
            exclude=exclude or (),
            progress=progress,
        )
    if as_json:
        for one in found.objects:
            emit(one.to_json())
    elif found.objects:
        rows = []
        for number, one in enumerate(found.objects, 1):
            place = (f"{degrees:.6f}" for degrees in one.lon_lat)
            rows.append((number, one.class_name, *place, len(one.sightings), f"{one.spread_m:.1f}"))
        print_table(("id", "class", "longitude", "latitude", "sightings", "spread_m"), rows)
    say(found.summary)
    if output or not as_json:
        say(f"the map is {output / PAGE}" if output else "add -o DIR for a map, GeoJSON, CSV and KML")

"""``findspot eval``."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import findspot
from findspot.cli.classes import ClassOption, parse_classes, show_scores
from findspot.cli.console import emit, progress_bars
from findspot.cli.options import AsJson, Scale, print_table
from findspot.evaluation.truth import DEFAULT_PROTOCOL, is_truth, read_truth
from findspot.search.store.database import DATABASE


def command(
    subject: Annotated[str, typer.Argument(metavar="MODEL|INDEX", help="A model, or an index's folder.")],
    data: Annotated[
        Path, typer.Argument(metavar="DATA|TRUTH", help="Labelled frames, or retrieval ground truth.")
    ],
    classes: ClassOption = None,
    split: Annotated[
        str | None, typer.Option(metavar="test|val|train", help="By default the first there is.")
    ] = None,
    scale: Scale = None,
    protocol: Annotated[
        str, typer.Option(metavar="easy|medium|hard", help="For Revisited Oxford and Paris.")
    ] = DEFAULT_PROTOCOL,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled frames, or an index on queries with known answers."""
    if not is_truth(data) and not Path(subject, DATABASE).exists():
        with progress_bars() as progress:
            by_class = findspot.score_model(
                subject, data, classes=parse_classes(classes), split=split, scale=scale, progress=progress
            )
        return show_scores(by_class, as_json)

    with progress_bars() as progress, findspot.Index.open(subject) as index:
        scores = asdict(findspot.score_index(index, read_truth(data, protocol=protocol), progress=progress))
    if as_json:
        return emit(scores)
    rows = [(name, f"{value:.3f}" if isinstance(value, float) else value) for name, value in scores.items()]
    print_table(["measure", "value"], (row for row in rows if row[1] is not None))

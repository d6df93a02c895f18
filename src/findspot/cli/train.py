"""``findspot train``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import findspot
from findspot.cli import options
from findspot.cli.classes import ClassOption, parse_classes, show_scores
from findspot.cli.console import progress_bars, say
from findspot.cli.options import tuning
from findspot.errors import needs_extra
from findspot.files import MODEL, claimed
from findspot.training.settings import Settings


def command(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(help="Datasets: folders or description files of any format.")],
    output: options.ModelOutput,
    classes: ClassOption = None,
    area: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="This class is an area, such as a crowd.")
    ] = None,
    arch: Annotated[str, typer.Option(metavar="fast|paper", help="The network.")] = Settings.arch,
    preset: options.PresetName = Settings.preset,
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="Fine-tune this model.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")] = False,
    seed: options.Seed = Settings.seed,
    device: options.Device = None,
    as_json: options.AsJson = False,
    steps: options.Steps = None,
    epochs: Annotated[int, tuning("Validations and checkpoints.")] = Settings.epochs,
    batch: Annotated[int | None, tuning("Crops per step.")] = None,
    regularizer: Annotated[str, tuning("The penalty.", "meb|l1|l2|pooled-l2|none")] = Settings.regularizer,
    penalty: Annotated[float | None, tuning("Its weight, lambda.")] = None,
    loss: Annotated[str | None, tuning("focal; for the paper's network, softmax or hinge.")] = None,
    optimizer: Annotated[str | None, tuning("muon, adam or the paper's sgd.")] = None,
    learning_rate: Annotated[float | None, tuning("The peak rate.")] = None,
    colour_jitter: options.ColourJitter = Settings.colour_jitter,
    relations: Annotated[bool, tuning("Let a box be judged by the boxes around it.")] = Settings.relations,
    window: Annotated[int | None, tuning("The paper network's 32, 64 or 128 px.")] = None,
    width: Annotated[float, tuning("Its share of feature maps.")] = Settings.width,
) -> None:
    """Train a detector on labelled pictures."""
    with needs_extra("train"):
        from findspot.reports.curves import write_curves
    with (
        claimed(output, MODEL),
        claimed(output.with_suffix(".curves.png")) as curves,
        progress_bars() as progress,
    ):
        trained = findspot.train(
            data,
            output,
            classes=parse_classes(classes),
            areas=area or (),
            init=init,
            resume=resume,
            progress=progress,
            window_px=window,
            **options.settings_given(context),
        )
        write_curves(curves, trained.history)
    precision = "int8" if trained.int8 else "float"
    say(
        f"Wrote {output} ({precision}, stride {trained.stride_px} px, trained on {trained.device}) and {curves}"
    )
    say("On the validation split:")
    show_scores(trained.scores, as_json)

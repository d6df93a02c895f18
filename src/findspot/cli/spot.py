"""findspot spot"""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from findspot.cli import options
from findspot.cli.console import emit, say
from findspot.cli.options import parse_numbers, parse_pose
from findspot.errors import FindspotError
from findspot.spotting.settings import CENTRE, RANGE_M

if TYPE_CHECKING:
    from findspot.spotting.following.steering import Signal, Steering
    from findspot.spotting.results import Result
    from findspot.spotting.runs.run import Run


class _Labels(str, Enum):
    coco = "coco"
    yolo = "yolo"


def command(
    model: options.ModelName,
    sources: Annotated[
        list[str], typer.Argument(help="Photos, folders, videos, a stream URL or a camera (0).")
    ],
    also: Annotated[list[str] | None, typer.Option(help="Another model to run on the same frames.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for overlays, JSON Lines and GeoJSON.")
    ] = None,
    exclude: options.Exclude = None,
    fps: Annotated[
        float | None, typer.Option(help="Run the numbered pictures of a folder as one clip, at this rate.")
    ] = None,
    threshold: options.Threshold = None,
    scale: options.Scale = None,
    threads: options.Threads = None,
    as_json: options.AsJson = False,
    labels: Annotated[_Labels | None, typer.Option(help="Also write a dataset to correct in CVAT.")] = None,
    labels_every: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Label one frame in each such period of video.")
    ] = None,
    follow: Annotated[
        str | None, typer.Option(metavar="CLASS|TRACK", help="Steer by a class's centre of mass, or a track.")
    ] = None,
    lock: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS[@X,Y]",
            help="Steer by one object: the one at that pixel of the first frame, or else nearest the framing point.",
        ),
    ] = None,
    framing: Annotated[
        str, typer.Option(metavar="X,Y", help="Where the target should be, as shares of the picture.")
    ] = ",".join(map(str, CENTRE)),
    pose: options.PoseOption = None,
    mavlink: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Take a live source's pose from a flight controller."),
    ] = None,
    latency: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="How long a frame takes from the lens to here.")
    ] = None,
    mount_pitch: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="The pitch of a camera fixed to the airframe.")
    ] = None,
    gimbal: Annotated[bool, typer.Option("--gimbal", help="Turn the gimbal towards the target.")] = False,
    margin: Annotated[float | None, typer.Option(help="Safety margin in the GeoJSON, in metres.")] = None,
    range_m: Annotated[
        float, typer.Option("--range", help="How far out to place findings, in metres.")
    ] = RANGE_M,
) -> None:
    """Run a model on photos, videos or a live stream."""
    from findspot.cli.spot_summary import summaries
    from findspot.spotting.runs.flight import Flight
    from findspot.spotting.runs.outputs import json_line
    from findspot.spotting.runs.run import Run
    from findspot.spotting.spotter import Spotter

    spotter = Spotter(model, also or (), threshold=threshold, scale=scale, threads=threads, range_m=range_m)
    steering = _steering(follow, lock, framing, spotter.classes)
    run = Run(
        sources,
        folder=output,
        exclude=exclude or (),
        fps=fps,
        pose=parse_pose(pose),
        margin_m=margin,
        steering=steering,
        flight=Flight(mavlink, latency, mount_pitch, gimbal),
        labels=labels.value if labels else None,
        labels_every_s=labels_every,
    )
    started_s = time.perf_counter()

    def print_json(result: Result, signal: Signal | None) -> None:
        emit(json_line(result, signal))

    with ExitStack() as stack:
        listener = print_json if as_json else stack.enter_context(summaries(run))
        if run.live:
            stack.enter_context(_stopped_by_signals(run))
        run.start(spotter, listener)
    seconds = time.perf_counter() - started_s
    say(f"{run.frames} frame(s) in {seconds:.1f} s, {run.frames / seconds:.1f}/s, on {spotter.provider}")
    if run.skipped:
        say(f"{run.skipped} of {len(run.files)} files could not be read")
    if run.labels_folder:
        say(f"model-labelled pictures are in {run.labels_folder}")
    if output or not as_json:
        say(f"overlays and results are in {output}" if output else "add -o DIR for overlays, or --json")


@contextmanager
def _stopped_by_signals(run: Run) -> Iterator[None]:
    """Ctrl-C and a service manager's stop are how a live run ends, so they finish its files."""
    earlier = {
        number: signal.signal(number, lambda *_: run.stop()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _steering(
    follow: str | None, lock: str | None, framing: str, classes: tuple[str, ...]
) -> Steering | None:
    from findspot.spotting.following.steering import Steering

    if follow and lock:
        raise FindspotError("give --follow or --lock, not both")
    target = follow or lock
    if not target:
        return None
    at = None
    if lock and lock not in classes and "@" in lock:
        target, _, point = lock.rpartition("@")
        at = parse_numbers(point, 2, f"--lock is like person or person@640,360, not {lock}")
    shares = parse_numbers(framing, 2, f"--framing is two numbers such as 0.5,0.66, not {framing}")
    is_track = target.isdecimal() and target not in classes
    return Steering(int(target) if is_track else target, lock=bool(lock), at=at, framing=shares)

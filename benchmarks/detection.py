"""The detector beside YOLO, on accuracy and time per frame: ``python -m benchmarks.detection SET...``.

Each set is trained by the real command with no options, and scored on the split that YOLO's figures are quoted for.
"""

import argparse
import itertools
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import DATA, LARGE_DATA
from benchmarks.peers import median_seconds, yolo_seconds
from findspot import Spotter, read_dataset, score_model
from findspot.media.images import load_image


class Set(NamedTuple):
    """Where it is, the input size and scores of its published YOLO run, and the classes in the mean (or all)."""

    data: Path
    yolo_wh: tuple[int, int]
    yolo_map50: float | None = None
    scored: tuple[str, ...] = ()
    split: str = "val"
    options: tuple[str, ...] = ()


SETS = {
    "hit-uav": Set(LARGE_DATA / "hit-uav/dataset.yaml", (640, 512), 91.8, ("person", "car", "bicycle")),
    "football": Set(LARGE_DATA / "football", (640, 384), 70.7),
    "visdrone-det": Set(LARGE_DATA / "visdrone-det", (960, 544), 42.1),
    "players": Set(
        DATA / "players", (1920, 1088), split="test", options=("--class=person=goalkeeper,player,referee",)
    ),
    "cyclists": Set(DATA / "cyclists", (640, 224), split="test"),
}


def trained(name):
    model, start = Path("build", f"{name}.onnx"), time.perf_counter()
    command = [sys.executable, "-m", "findspot", "train", SETS[name].data, "-o", model, *SETS[name].options]
    subprocess.run(command, check=True)
    print(f"{name}: trained in {(time.perf_counter() - start) / 60:.1f} min, as a whole command")
    return model


def measured(name, model):
    """Our mAP50, our milliseconds a frame and YOLO's."""
    chosen = SETS[name]
    scores = score_model(model, chosen.data, split=chosen.split)
    for one in scores:
        print(f"{name}: {one.name} {100 * one.map50:.1f} / {100 * one.map50_95:.1f}, F1 {one.f1:.3f}")
    scores = [one for one in scores if one.name.lower() in chosen.scored or not chosen.scored]
    map50, map50_95 = (100 * fmean(getattr(one, key) for one in scores) for key in ("map50", "map50_95"))
    # A second look costs by the object, so this is a mean over frames from the whole split, not a median.
    samples = getattr(read_dataset(chosen.data), chosen.split)
    frames = [load_image(sample.path) for sample in samples[:: len(samples) // 40 + 1]]
    spotter, turns = Spotter(model), itertools.cycle(frames)
    ours = median_seconds(lambda: [spotter.spot(next(turns)) for _ in frames], 5) / len(frames)
    theirs = yolo_seconds(chosen.yolo_wh)
    print(
        f"{name}: mAP {map50:.1f} / {map50_95:.1f} at {1e3 * ours:.2f} ms; "
        f"YOLO11n at {chosen.yolo_wh} takes {1e3 * theirs:.2f} ms, {theirs / ours:.2f}x our time",
        flush=True,
    )
    return map50, 1e3 * ours, 1e3 * theirs


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for number, (name, (map50, ours, theirs)) in enumerate(results.items()):
        colour, yolo = f"C{number}", SETS[name].yolo_map50
        axes.plot([ours, theirs], [map50, yolo], ":", color=colour)
        axes.plot(ours, map50, "o", color=colour, markersize=9, label=f"findspot, {name}")
        axes.plot(theirs, yolo, "s", color=colour, markersize=9, fillstyle="none")
        axes.annotate("YOLO", (theirs, yolo), (0, 9), textcoords="offset points", ha="center", color=colour)
    axes.legend(loc="lower left")
    axes.set(xlabel="Milliseconds a frame, two cores", ylabel="mAP50", ylim=(0, 105))
    axes.set_xlim(0, 1.15 * max(max(times) for _, *times in results.values()))
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="+", metavar="SET[=MODEL]", help=f"{', '.join(SETS)}; a MODEL skips training"
    )
    parser.add_argument("--plot", type=Path, metavar="PNG")
    options, results = parser.parse_args(), {}
    for name, _, model in (text.partition("=") for text in options.sets):
        results[name] = measured(name, model or trained(name))
    if options.plot:
        plot({name: row for name, row in results.items() if SETS[name].yolo_map50}, options.plot)


if __name__ == "__main__":
    main()

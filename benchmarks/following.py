"""Tracks on the football clip, and a lock on the labelled target of each UAV123 sequence.

python -m benchmarks.following tracks [--model players]
python -m benchmarks.following lock [--model aerial] [SEQUENCE...]
python -m benchmarks.following starts [--seed N] [SEQUENCE...]    the same from eight other points in the first box
python -m benchmarks.following picks [--seed N] [SEQUENCE...]     later picks, and picks of empty ground
python -m benchmarks.following taught [--frames N] [--steps N] [SEQUENCE...]     minutes for each lesson

`aerial` has no class for boat1 or building4, so those are the ones taught by default. Lessons are kept in
build/following, and the other commands take them as --model.
"""

import argparse
import logging
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import DATA, LARGE_DATA
from findspot import Example, FindspotError, Spotter, Steering
from findspot.spotting.following.clips import ClipTracker, Cues

SEQUENCES = LARGE_DATA / "uav-tracks"
FOOTBALL = DATA / "video" / "football-1080p.mp4"
CLASSES = {"person12": "person", "wakeboard7": "person", "wakeboard10": "person", "truck4": "truck"}
LESSONS, TAUGHT_CLASS, TO_TEACH = (
    Path(__file__).parents[1] / "build" / "following",
    "target",
    ("boat1", "building4"),
)
RATE = 10
PICK_PERIOD_S, PICK_LENGTH_S, GROUND_PICKS, STARTS = 3, 7, 3, 8


def tracks(spotter: Spotter) -> None:
    lengths, tracker, seconds, frames = Counter(), ClipTracker(), 0.0, 0
    for result in spotter.stream(FOOTBALL):
        lengths.update(result.objects.tracks[result.objects.classes == "person"].tolist())
        start = time.thread_time()
        tracker.update(result, Cues.of(result))
        seconds, frames = seconds + time.thread_time() - start, frames + 1
    unconfirmed = lengths.pop(0, 0)
    print(
        f"{len(lengths)} tracks of people, {sum(n >= 0.8 * frames for n in lengths.values())} of them in 80% of frames"
    )
    print(
        f"{lengths.total() / frames:.1f} tracked people a frame, and {unconfirmed / frames:.1f} unconfirmed"
    )
    print(f"{1000 * seconds / frames:.2f} ms of CPU a frame")


def true_boxes(name: str) -> np.ndarray:
    """One x1, y1, x2, y2 for each labelled frame. A sequence's later files repeat the frame at which they join."""
    first, *later = (np.loadtxt(file, delimiter=",") for file in sorted(SEQUENCES.glob(f"{name}[._]*txt")))
    rows = np.concatenate([first, *(part[1:] for part in later)])
    return np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:]])


def verdict(xy, box) -> str:
    return "lost" if xy is None else "on" if all(box[:2] <= xy) and all(xy <= box[2:]) else "off"


def class_for(spotter: Spotter, name: str) -> str:
    """A sequence that a ready-made model has no class for is picked as a car, and the football clip as a person."""
    if spotter.models[0].classes[0].name == TAUGHT_CLASS:
        return TAUGHT_CLASS
    return CLASSES.get(name, "person" if name == "football" else "car")


def lock(spotter: Spotter, name: str) -> None:
    """The lock is given the centre of the first true box. It is on target while its point is in the true box."""
    boxes = true_boxes(name)
    steering = Steering(class_for(spotter, name), at=tuple((boxes[0, :2] + boxes[0, 2:]) / 2))
    frames, seconds = Counter(), 0.0
    for box, result in zip(
        boxes, islice(spotter.stream(SEQUENCES / name, fps=RATE), len(boxes)), strict=True
    ):
        start = time.thread_time()
        xy = steering.update(result).xy
        seconds += time.thread_time() - start
        frames[verdict(xy, box)] += 1
        frames["detected"] += bool(
            ((box[:2] <= result.objects.xy) & (result.objects.xy <= box[2:])).all(1).any()
        )
    shares = "".join(f"{frames[key] / len(boxes):11.0%}" for key in ("detected", "on", "off", "lost"))
    print(f"{name:12}{len(boxes):7}{shares}{1000 * seconds / len(boxes):8.1f}", flush=True)


def near_middle(box: np.ndarray, random: np.random.Generator) -> tuple[float, float]:
    """Somewhere in the middle third of a box."""
    return tuple(box[:2] + (box[2:] - box[:2]) * random.uniform(1 / 3, 2 / 3, 2))


def starts(name: str, results, class_name: str, seed: int) -> None:
    """Locks from several points in the first true box, each followed to the end of the labels."""
    boxes, random = true_boxes(name), np.random.default_rng(seed)
    locks = {Steering(class_name, at=near_middle(boxes[0], random)): Counter() for _ in range(STARTS)}
    for box, result in zip(boxes, results, strict=False):
        for steering, frames in locks.items():
            frames[verdict(steering.update(result).xy, box)] += 1
    total = sum(locks.values(), Counter())
    each = " ".join(f"{on / len(boxes):.0%}" for on in sorted(frames["on"] for frames in locks.values()))
    print(
        f"{name:12}{total['on'] / total.total():10.1%}{total['off'] / total.total():11.1%}  {each}",
        flush=True,
    )


@dataclass
class Trial:
    """One pick, of the true object ``key`` or of the ground."""

    kind: str
    steering: Steering
    start_s: float
    key: int | None = None
    frames: Counter = field(default_factory=Counter)


def picks(frames, class_name: str, seed: int) -> list[Trial]:
    """Pick anew every few seconds of ``frames``, which are results with their true boxes by key.

    A target is picked somewhere in the middle third of its box, once with the detections and once without them.
    Ground is any point more than a box's length from every true and detected box.
    """
    random, trials, due_s = np.random.default_rng(seed), [], 0
    for result, truths in frames:
        if result.time_s >= due_s and truths:
            due_s += PICK_PERIOD_S
            for key, box in truths.items():
                at = near_middle(box, random)
                trials += [
                    Trial(kind, Steering(class_name, at=at), result.time_s, key)
                    for kind in ("target", "undetected")
                ]
            boxes = np.vstack([*truths.values(), result.objects.boxes])
            reach = (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True)
            points = random.uniform(1, result.size_wh, (1000, 1, 2))
            clear = ~((points > boxes[:, :2] - reach) & (points < boxes[:, 2:] + reach)).all(2).any(1)
            trials += [
                Trial("ground", Steering(class_name, at=tuple(at)), result.time_s)
                for at in points[clear, 0][: GROUND_PICKS * len(truths)]
            ]
        blind = replace(result, objects=result.objects[:0], heatmaps=(np.zeros_like(result.heatmap),))
        for trial in trials:
            if result.time_s - trial.start_s < PICK_LENGTH_S:
                xy = trial.steering.update(blind if trial.kind == "undetected" else result).xy
                if trial.kind == "ground":
                    trial.frames["lost" if xy is None else "off"] += 1
                elif trial.key in truths:
                    trial.frames[verdict(xy, truths[trial.key])] += 1
    return trials


def labelled(results, name: str):
    """A sequence's results with its true box. The football clip has no labels: its tracks stand in, every sixth."""
    if name != "football":
        return ((result, {0: box}) for box, result in zip(true_boxes(name), results, strict=False))
    people = ((result, result.objects[result.objects.classes == "person"]) for result in results)
    return (
        (result, {one.track: np.array(one.box) for one in own if (one.track or 0) % 6 == 1})
        for result, own in people
    )


def report(name: str, trials: list[Trial]) -> None:
    for kind in ("target", "undetected", "ground"):
        own = [trial.frames for trial in trials if trial.kind == kind]
        frames, locked = sum(own, Counter()), sum(one["on"] + one["off"] > 0 for one in own)
        shares = "".join(f"{frames[key] / frames.total():11.1%}" for key in ("on", "off", "lost"))
        print(f"{name:12}{kind:11}{len(own):6}{locked:7}{shares}", flush=True)


def taught(name: str, **options: int) -> Path:
    """A detector taught on the sequence itself, from the true boxes of its first, middle and last labelled frames."""
    from findspot import teach

    boxes, files = true_boxes(name), sorted((SEQUENCES / name).iterdir())
    examples = [Example(files[at], tuple(boxes[at])) for at in (0, len(boxes) // 2, len(boxes) - 1)]
    return teach(
        SEQUENCES / name, LESSONS / f"{name}.onnx", examples=examples, name=TAUGHT_CLASS, **options
    ).path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["tracks", "lock", "starts", "picks", "taught"])
    parser.add_argument("sequences", nargs="*")
    parser.add_argument("--model")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int)
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_intermixed_args()
    if arguments.what == "tracks":
        tracks(Spotter(arguments.model or "players", threads=arguments.threads))
        return
    if arguments.what == "starts":
        print("sequence     on target  elsewhere  each point")
        for name in arguments.sequences or CLASSES:
            spotter = Spotter(arguments.model or "aerial", threads=arguments.threads)
            starts(name, spotter.stream(SEQUENCES / name, fps=RATE), class_for(spotter, name), arguments.seed)
        return
    if arguments.what == "picks":
        logging.disable(logging.WARNING)  # Each pick of the ground warns that it found nothing.
        print("sequence    pick        picks locked  on target  elsewhere       lost")
        for name in arguments.sequences or [*CLASSES, "boat1", "football"]:
            model, clip = ("players", FOOTBALL) if name == "football" else ("aerial", SEQUENCES / name)
            spotter = Spotter(arguments.model or model, threads=arguments.threads)
            frames = labelled(spotter.stream(clip, fps=RATE), name)
            report(name, picks(frames, class_for(spotter, name), arguments.seed))
        return
    print("sequence     frames   detected  on target  elsewhere       lost  CPU ms")
    if arguments.what == "lock":
        for name in arguments.sequences or CLASSES:
            lock(Spotter(arguments.model or "aerial", threads=arguments.threads), name)
        return
    options = {key: value for key in ("frames", "steps") if (value := getattr(arguments, key))}
    for name in arguments.sequences or TO_TEACH:
        try:
            lock(Spotter(taught(name, **options), threads=arguments.threads), name)
        except FindspotError as error:
            print(f"{name:12} not taught: {error}")


if __name__ == "__main__":
    main()

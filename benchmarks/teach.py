"""Teaching from ten boxes (``players``) and from discovered objects (``instances``).

Each finished row is kept under ``--output``, and a later run carries on from there.
"""

import argparse
import json
import shutil
import time
from pathlib import Path

import numpy as np

import findspot
from benchmarks import DATA
from findspot.evaluation.detection import class_scores
from findspot.evaluation.truth import read_truth
from findspot.files import write_whole
from findspot.labels.dataset import Dataset, Sample
from findspot.labels.read import read_dataset
from findspot.media.folders import media_files
from findspot.reports.lessons import write_lesson
from findspot.search.results import Example
from findspot.teaching.teach import STEPS

CLASSES = {"person": ["goalkeeper", "player", "referee"]}


def row(model, measure, *arguments):
    """Print the figures of ``model``, from ``measure`` unless an earlier run left them."""
    file = model.with_suffix(".figures.json")
    if not file.exists():
        write_whole(file, json.dumps(measure(model, *arguments)))
    print(f"{model.stem}: {file.read_text()}", flush=True)


def on_players(model, split):
    (scores,) = findspot.score_model(model, DATA / "players", classes=CLASSES, split=split)
    return {name: round(getattr(scores, name), 3) for name in ("f1", "precision", "recall", "ap")}


def taught_from_boxes(model, frame, boxes, options):
    examples = [Example(frame.path, tuple(box.tolist())) for box in boxes]
    start = time.perf_counter()
    taught = findspot.teach(frame.path.parent, model, examples=examples, name="person", steps=options.steps)
    seconds = round(time.perf_counter() - start)
    write_lesson(model.with_suffix(".sheet.html"), taught)
    return {
        "frame": frame.path.name[:12],
        "labels": taught.objects,
        "seconds": seconds,
        **on_players(model, options.split),
    }


def trained_on_boxes(model, frame, boxes, options):
    sample = Sample(frame.path, frame.size_wh, {"person": boxes})
    findspot.train(Dataset(frame.path, ("person",), train=(sample,)), model, steps=options.steps or STEPS)
    return on_players(model, options.split)


def players(options):
    """Each choice is a seed, which draws one training frame and ten of its boxes."""
    frames = read_dataset(DATA / "players", classes=CLASSES).train
    for choice in options.choices:
        rng = np.random.default_rng(choice)
        frame = frames[rng.integers(len(frames))]
        boxes = rng.permutation(frame.boxes["person"])[:10]
        for kind, measure in (("taught", taught_from_boxes), ("alone", trained_on_boxes)):
            if options.only in (None, kind):
                row(
                    options.output / f"players-{options.split}-{choice}-{kind}.onnx",
                    measure,
                    frame,
                    boxes,
                    options,
                )


def index_of(photos, options):
    """An index of copies of ``photos``. Summaries depend on the picture alone, so another index may lend its own."""
    folder, path = options.output / "photos", options.output / "instances.index"
    folder.mkdir(parents=True, exist_ok=True)
    for photo in photos:
        if not (folder / photo.name).exists():
            shutil.copy(photo, folder)
    if options.index and not path.exists():
        shutil.copytree(options.index, path)
    index = findspot.Index.build(folder, path)
    for root in set(index.roots) - {folder.resolve()}:
        index.forget(root)
    return index


def taught_from_object(model, index, found, query, held_out, options):
    start = time.perf_counter()
    try:
        taught = findspot.teach(
            None, model, index=index, object_id=found.id, steps=options.steps, preset=options.preset
        )
    except findspot.FindspotError as error:
        return {"refused": str(error)}
    seconds = round(time.perf_counter() - start)
    write_lesson(model.with_suffix(".sheet.html"), taught)
    spotter = findspot.Spotter(model)
    scored = [photo for photo in held_out if f"images/{photo.name}" not in query.junk]
    highest = np.array([spotter.spot(photo).heatmap.max() for photo in scored])
    right = np.array([f"images/{photo.name}" in query.positives for photo in scored])
    labelled = [f"images/{sample.path.name}" for sample in taught.samples if len(sample.boxes[taught.name])]
    return {
        "members": len(found.members),
        "photos_labelled": len(labelled),
        "of_them_right": len(query.positives.intersection(labelled)),
        "seconds": seconds,
        "held_out_positives": int(right.sum()),
        "ap": round(class_scores("", highest, right, right.sum(), 0.5).ap, 3),
    }


def instances(options):
    """Choice n is the nth strongest discovered object of those that the truth has an answer for."""
    photos = media_files(DATA / "instances" / "images")
    held_out = photos[2::3]
    index = index_of(sorted(set(photos) - set(held_out)), options)
    queries, known = read_truth(DATA / "instances").queries, {}
    for found in index.discover():
        members = {f"images/{member.path}" for member in found.members}
        for query in queries:
            if 2 * len(members & query.positives) > len(members):
                known.setdefault(query.object, (found, query))
    for choice in options.choices:
        found, query = list(known.values())[choice - 1]
        model = options.output / f"instances-{options.preset}-{query.object}.onnx"
        row(model, taught_from_object, index, found, query, held_out, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["players", "instances"])
    parser.add_argument("--choices", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--output", type=Path, default=Path("build/teach"))
    parser.add_argument("--steps", type=int, help="Fewer, to try the script out")
    parser.add_argument("--split", default="test", help="players: the split to score on")
    parser.add_argument("--only", choices=["taught", "alone"], help="players: one side of the comparison")
    parser.add_argument(
        "--index", type=Path, help="instances: an index of the same photos, to save embedding them"
    )
    parser.add_argument("--preset", default="default", help="instances: the network")
    options = parser.parse_args()
    {"players": players, "instances": instances}[options.study](options)


if __name__ == "__main__":
    main()

"""How often an ordinary thing gets a ``yes`` for another of its kind.

python -m benchmarks.finding.lookalikes [--work FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import DATA, LARGE_DATA
from benchmarks.finding.collection import print_table
from findspot import Filters, Index
from findspot.boxes import areas
from findspot.labels.read import read_dataset
from findspot.media.images import load_image, save_image

EACH = 30
CONTEXT = 2.5
"""A picture's side over its object's."""
TOP = 10


def largest(samples, classes, place):
    """The sample and box of the largest object in each place, for the places with the largest."""
    found = [(one, box) for one in samples for name in classes for box in one.boxes.get(name, ())]
    found.sort(key=lambda pair: -areas(pair[1][None])[0])
    by_place = {}
    for sample, box in found:
        by_place.setdefault(place(sample), (sample, box))
    return list(by_place.values())


def across_splits(folder):
    """The largest objects of the test split and of the training split. Near-twins share a split."""
    dataset = read_dataset(folder)
    return [
        largest(split, dataset.classes, lambda one: one.path)[:EACH]
        for split in (dataset.test, dataset.train)
    ]


def things():
    """For each kind, those that are searched for and those that are indexed. No flight gives two."""
    drone = read_dataset(LARGE_DATA / "visdrone-det")

    def flight(sample):
        return sample.path.name.split("_")[0]

    vehicles = largest(drone.train, ("car", "van", "truck", "bus"), flight)
    walkers = largest(drone.train, ("pedestrian",), flight)
    return {
        "vehicles": (vehicles[: 2 * EACH : 2], vehicles[1 : 2 * EACH : 2]),
        "pedestrians": (walkers[: 2 * EACH : 2], walkers[1 : 2 * EACH : 2]),
        "cyclists": across_splits(DATA / "cyclists"),
        "players": across_splits(DATA / "players"),
    }


def close_view(sample, box):
    """The square around a box, and the box in it."""
    image, middle = load_image(sample.path), (box[:2] + box[2:]) / 2
    reach = CONTEXT * (box[2:] - box[:2]).max() / 2
    x1, y1, x2, y2 = np.r_[middle - reach, middle + reach].clip(0, sample.size_wh * 2).astype(int)
    return image[y1:y2, x1:x2], tuple((box - (x1, y1, x1, y1)).tolist())


def rows(work):
    kinds = things()
    for kind, (_, indexed) in kinds.items():
        for number, thing in enumerate(indexed):
            if not (file := work / "lookalikes" / kind / f"{number}.png").exists():
                save_image(file, close_view(*thing)[0])
    with Index.build(work / "lookalikes", work / "lookalikes.index") as index:
        for kind, (wanted, _) in kinds.items():
            where, yeses = Filters([work / "lookalikes" / kind]), []
            for image, box in (close_view(*thing) for thing in wanted):
                yeses.append(sum(hit.match for hit in index.search(image, box=box, top=TOP, where=where)))
            yield kind, len(yeses), np.count_nonzero(yeses), sum(yeses)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, help="keeps the pictures and their index for the next run")
    with tempfile.TemporaryDirectory() as scratch:
        work = parser.parse_args().work or Path(scratch)
        print_table(["Kind", "Queries", "With any yes", f"Yeses among {TOP} hits each"], rows(work.resolve()))


if __name__ == "__main__":
    main()

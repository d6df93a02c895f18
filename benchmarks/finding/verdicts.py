"""How often ``yes`` is right: with all of an object's photos in the index, with three, and with none.

python -m benchmarks.finding.verdicts [--sets NAME...] [--preset NAME] [--no-words] [--indexes FOLDER]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks import DATA
from benchmarks.finding.collection import SETS, held_out, print_table
from findspot import Index
from findspot.evaluation.truth import read_truth
from findspot.search.searcher import Searcher
from findspot.search.store.database import Store
from findspot.search.subjects import Subjects

HEADER = [
    "Set",
    "Objects",
    "Queries",
    "Absent: any yes",
    "Three photos: a true yes",
    "All: precision %",
    "Recall %",
    "With unsure %",
]
PROBABILITIES = (0, 0.5, 0.7, 0.8, 0.9, 1.01)


class Outcome(NamedTuple):
    """Of one query. ``hits`` are the yes and unsure ones with all photos: verdict, probability, and whether right."""

    held_out: bool
    absent_yes: bool
    three_yes: bool
    hits: list[tuple[str, float, bool]]
    positives: int


def featureless():
    """Pictures in which there is nothing to find."""
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (200, 260, 3), np.uint8)
    yield from (np.full((200, 260, 3), colour, np.uint8) for colour in (0, 128, 255, (200, 20, 20)))
    yield np.tile(np.arange(256, dtype=np.uint8)[:, None, None], (1, 200, 3))
    yield from (noise, noise[:40, :40], rng.normal(128, 8, (200, 200, 1)).repeat(3, 2).astype(np.uint8))
    yield np.asarray(Image.fromarray(noise[:24, :24]).resize((240, 240), Image.Resampling.BICUBIC))


def outcomes(index, truth):
    """Photos are left out by a filter on item ids. Verdicts use no statistics of the collection."""
    store = Store(index.path, create=False)
    searcher, subjects = Searcher(store), Subjects(store)
    ids = {
        file.relative_to(truth.folder).as_posix(): item.item_id
        for item in index.items()
        for file in (item.file, *item.copies)
    }
    for query in truth.queries:
        request = subjects.request(subjects.of(truth.folder / query.image, box=query.box), None)
        true = list(dict.fromkeys(ids[name] for name in sorted(query.positives)))

        def found(kept, top, request=request, true=true):
            within = np.setdiff1d(list(ids.values()), true[kept:])
            return searcher.search(replace(request, within=within), top)

        yield Outcome(
            query in held_out(truth).queries,
            any(hit.match for hit in found(0, 20)),
            any(hit.match and hit.item_id in true for hit in found(3, 20)),
            [(hit.verdict, hit.evidence.probability, hit.item_id in true) for hit in found(len(true), None)],
            len(true),
        )


def cells(results):
    hits = [hit for result in results for hit in result.hits]
    yeses, positives = (
        [right for verdict, _, right in hits if verdict == "yes"],
        sum(r.positives for r in results),
    )
    return [
        len(results),
        sum(result.absent_yes for result in results),
        sum(result.three_yes for result in results),
        100 * sum(yeses) / max(len(yeses), 1),
        100 * sum(yeses) / positives,
        100 * sum(right for *_, right in hits) / positives,
    ]


def report(by_set):
    """Print the tables for each set's outcomes."""
    by_set = by_set | {"both": [result for results in by_set.values() for result in results]}
    halves = {"held out": [True], "calibration": [False], "all": [True, False]}
    print_table(
        HEADER,
        (
            [name, half, *cells([result for result in results if result.held_out in kinds])]
            for half, kinds in halves.items()
            for name, results in by_set.items()
        ),
    )
    held = [
        hit[1:] for result in by_set["both"] if result.held_out for hit in result.hits if hit[1] is not None
    ]
    probabilities, right = np.array(held).T
    counts, true = (
        np.histogram(probabilities, PROBABILITIES, weights=weights)[0] for weights in (None, right)
    )
    print_table(
        ["Probability from", "Held-out hits", "Right %"],
        zip(PROBABILITIES, counts, 100 * true / counts.clip(1), strict=False),
    )


def measure(index, truth):
    """A set's outcomes. Prints how the featureless queries fare."""
    yeses = [len(index.search(picture, top=None)) for picture in featureless()]
    print(f"{truth.folder.name}: {sum(yeses)} yeses for {len(yeses)} blank and noise pictures\n", flush=True)
    return list(outcomes(index, truth))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--no-words", action="store_true", help="index without SigLIP")
    parser.add_argument("--indexes", type=Path, help="keeps each SET.index for the next run")
    arguments, by_set = parser.parse_args(), {}
    for name in arguments.sets:
        options = {"preset": arguments.preset, "words": not arguments.no_words}
        with (
            tempfile.TemporaryDirectory() as work,
            Index.build(
                DATA / name / "images", Path(arguments.indexes or work, f"{name}.index"), **options
            ) as index,
        ):
            by_set[name] = measure(index, read_truth((DATA / name).resolve()))
    report(by_set)


if __name__ == "__main__":
    main()

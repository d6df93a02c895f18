"""What an index loses by taking in new photos without repeating discovery.

    python -m benchmarks.index.growth [--index PATH] [--set instances] [--added 100]

The set is indexed whole. A copy leaves some photos out, is discovered afresh, and then takes them in again. Half of
them show a queried object, so that the scores depend on them. The size from which an index grows is lowered to fit.
"""

import argparse
import json
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks import DATA
from findspot import Index
from findspot.evaluation.retrieval import average_precision, positive_ranks
from findspot.search.store import publishing


def right_objects(index, added, shows):
    """How many of the ``added`` photos are in an object that mostly shows theirs, and how many in another's."""
    right, wrong = set(), set()
    for found in index.discover():
        names = {member.path for member in found.members}
        kinds = Counter(shows.get(name) for name in names)
        kind, count = kinds.most_common(1)[0]
        if kind is not None and 2 * count > len(names):
            for name in names & added:
                (right if shows.get(name) == kind else wrong).add(name)
    return len(right), len(wrong)


def mean_ap(index, queries, folder):
    """By the order alone: verdicts cost far more, and do not depend on how the index was built."""
    names = defaultdict(list)
    for item in index.items():
        names[item.item_id].append(f"images/{item.path}")
    precisions = []
    for query in queries:
        order = [
            name
            for item_id in index.order(folder / query["image"], box=query["box"])
            for name in names[item_id]
        ]
        ranks = positive_ranks(order, set(query["positives"]), set(query["junk"]))
        precisions.append(average_precision(ranks, len(query["positives"])))
    return 100 * np.mean(precisions)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--index", type=Path, help="where to keep the whole set's index, which is slow to build"
    )
    parser.add_argument("--set", default="instances")
    parser.add_argument("--added", type=int, default=100)
    options = parser.parse_args()
    photos, truth = DATA / options.set / "images", DATA / options.set / "truth.json"
    queries = json.loads(truth.read_bytes())["queries"]
    shows = {Path(photo).name: query["object"] for query in queries for photo in query["positives"]}
    rng, half = np.random.default_rng(0), options.added // 2
    others = sorted({path.name for path in photos.iterdir()} - set(shows))
    added = {*rng.permutation(sorted(shows))[:half].tolist(), *rng.permutation(others)[:half].tolist()}
    with tempfile.TemporaryDirectory() as work:
        fresh = Index.build(photos, options.index or Path(work, "fresh"))
        grown = Index.build(photos, shutil.copytree(fresh.path, Path(work, "grown")), exclude=sorted(added))
        publishing.GROWN_FROM_ROWS = 0
        steps = []
        grown.update(photos, exclude=[], progress=steps.append)
        visited = max(step.total for step in steps if step.stage == "Finding regions")
        assert visited < len(fresh), "so many photos make the index discover afresh: add fewer"
        print(f"| Index | mAP | Of {half} added photos of an object, in it | In another | Pictures visited |")
        print("|---|---|---|---|---|")
        for name, index, count in (("Fresh", fresh, len(fresh)), ("Grown", grown, visited)):
            score, (right, wrong) = mean_ap(index, queries, truth.parent), right_objects(index, added, shows)
            print(f"| {name} | {score:.2f} | {right} | {wrong} | {count:,} |", flush=True)


if __name__ == "__main__":
    main()

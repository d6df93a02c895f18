"""Screen time against the truth, on a slide show made from the photos of ``logos``.

    python -m benchmarks.index.timeline [--work FOLDER] [--slides 6] [--seed 0]

Two thirds of the brands get slides of 2 to 4 s, shuffled; the rest are absent. The video is indexed alone. Each brand
is looked for by its boxed queries together, none of which is a slide, by words, and by both. Then the truth stands in
for a person, who accepts or rejects each unsure hit of the words once.
"""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks import DATA
from findspot import Example, Index
from findspot.media.images import load_image
from findspot.media.video_writer import VideoWriter

LOGOS = DATA / "logos"
SIZE_WH = (640, 480)
RATE = 5


def write_show(path, queries, each, seed):
    """Write the video, and give the brands that each second of it shows."""
    rng, photos = np.random.default_rng(seed), defaultdict(set)
    for query in queries:
        for photo in query["positives"]:
            photos[photo].add(query["object"])
    brands = sorted({query["object"] for query in queries})
    present = set(brands) - set(brands[::3])
    asked = {(LOGOS / query["image"]).read_bytes() for query in queries}
    slides = set()
    for brand in sorted(present):
        own = [p for p in sorted(photos) if photos[p] == {brand} and (LOGOS / p).read_bytes() not in asked]
        slides.update(rng.permutation(own)[:each])
    seconds = []
    with VideoWriter(path) as writer:
        for photo in rng.permutation(sorted(slides)):
            image = np.asarray(ImageOps.pad(Image.fromarray(load_image(LOGOS / photo)), SIZE_WH))
            for _ in range(rng.integers(2, 5)):
                for frame in range(RATE):
                    writer.write(image, len(seconds) + frame / RATE)
                seconds.append(photos[photo])
    return seconds


def figures(rows, seconds):
    """The cells of one line of the table, from each brand's screen time."""
    close, absent, totals = [], [], np.zeros(3)
    for brand, row in rows.items():
        truth = np.repeat([brand in shown for shown in seconds], RATE)
        times = (np.arange(len(truth)) + 0.5) / RATE
        yes, unsure = (
            np.searchsorted(np.ravel(spans), times) % 2 == 1 for spans in (row.spans, row.unsure_spans)
        )
        totals += [part.sum() / RATE for part in (yes & truth, (yes | unsure) & truth, yes & ~truth)]
        if truth.any():
            close.append(abs(row.seconds * RATE / truth.sum() - 1) <= 0.1)
        else:
            absent.append(row.seconds > 0)
    return (
        f"{sum(close)} of {len(close)} | {totals[0] / len(seconds):.0%} | {totals[1] / len(seconds):.0%} "
        f"| {totals[2]:.0f} | {sum(absent)} of {len(absent)}"
    )


def review(index, rows, seconds):
    """Judge every unsure hit by its best frame, and say how many they were."""
    unsure = [(brand, hit) for brand, row in rows.items() for hit in row.hits if hit.verdict == "unsure"]
    for brand, hit in unsure:
        (index.accept if brand in seconds[int(hit.time_s + 0.5 / RATE)] else index.reject)(hit)
    return len(unsure)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, help="where to keep the video and its index")
    parser.add_argument("--slides", type=int, default=6, help="for each brand that is present")
    parser.add_argument("--seed", type=int, default=0, help="of the draw of slides")
    options = parser.parse_args()
    queries = json.loads((LOGOS / "truth.json").read_bytes())["queries"]
    examples = defaultdict(list)
    for query in queries:
        examples[query["object"]].append(Example(LOGOS / query["image"], query["box"]))
    boxes = {brand: {"image": own} for brand, own in examples.items()}
    words = {brand: {"text": f"a photo with the {brand} logo"} for brand in examples}
    both = {brand: boxes[brand] | words[brand] for brand in examples}
    with tempfile.TemporaryDirectory() as temporary:
        work = options.work or Path(temporary)
        seconds = write_show(work / "footage" / "show.mp4", queries, options.slides, options.seed)
        built = Index.build(work / "footage", work / "index")
        print(f"{len(seconds)} s, sampled in {len(built)} frames\n")
        print(
            "| Query | Brands within 10% | True seconds that are `yes` | `yes` or `unsure` | Wrong seconds "
            "| Absent brands with any time |\n|---|---|---|---|---|---|"
        )
        with Index.open(shutil.copytree(built.path, Path(temporary, "reviewed"))) as index:

            def measure(name, asked):
                rows = {brand: row for brand, (row,) in index.timelines(asked).items()}
                print(f"| {name} | {figures(rows, seconds)} |", flush=True)
                return rows

            measure("Three boxes", boxes)
            measure("Both", both)
            by_words = measure("Words", words)
            measure(f"Words, after reviewing {review(index, by_words, seconds)} unsure hits", words)


if __name__ == "__main__":
    main()

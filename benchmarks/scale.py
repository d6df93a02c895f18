"""AP50 when the same pictures come at other resolutions: at their own size, and at the scale that is chosen.

python -m benchmarks.scale [--model players] [--data FOLDER] [--split test] [--widths 1280 3840] [--every 1]
"""

import argparse
import statistics
from dataclasses import replace

from benchmarks import DATA
from findspot import Spotter, read_dataset
from findspot.evaluation.detection import LOWEST_SCORE
from findspot.media.images import load_image
from findspot.spotting.scaling.resizing import resized
from findspot.spotting.scoring import Tally

LABELS = {"person": ("goalkeeper", "player", "referee")}


def score(
    spotter: Spotter, samples: list, classes: list[str], width: int | None
) -> tuple[float, list[float]]:
    """The classes' mean AP50 with each picture resized to ``width``, and the scales used."""
    tally, scales = Tally(spotter.models[0]), []
    for sample in samples:
        zoom = (width or sample.size_wh[0]) / sample.size_wh[0]
        result = spotter.spot(
            resized(load_image(sample.path), tuple(round(side * zoom) for side in sample.size_wh))
        )
        found = replace(result.objects, xy=result.objects.xy / zoom, boxes=result.objects.boxes / zoom)
        tally.add(found, result.heatmap, result.models[0], sample, classes)
        scales += result.scales
    return 100 * statistics.mean(one.map50 for one in tally.scores()), scales


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="players")
    parser.add_argument("--data", default=DATA / "players")
    parser.add_argument("--split", default="test", choices=["test", "val"])
    parser.add_argument(
        "--widths", type=int, nargs="+", default=[1280, 1920, 2560, 3072, 3840], help="0: as stored"
    )
    parser.add_argument("--every", type=int, default=1, help="use one picture in this many")
    parser.add_argument("--classes", nargs="+", help="all by default")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    fixed, choosing = (
        Spotter(arguments.model, threshold=LOWEST_SCORE, scale=scale, threads=arguments.threads)
        for scale in (1, None)
    )
    labels = {label.lower(): label for label in read_dataset(arguments.data).classes}
    classes = {
        one.name: own
        for one in fixed.models[0].classes
        if one.name in (arguments.classes or fixed.classes)
        and (
            own := sorted(
                {
                    labels[it.lower()]
                    for it in (one.name, *one.labels, *LABELS.get(one.name, ()))
                    if it.lower() in labels
                }
            )
        )
    }
    samples = getattr(read_dataset(arguments.data, classes=classes), arguments.split)[:: arguments.every]
    print(
        f"{', '.join(classes)} in {len(samples)} pictures\nwidth  AP50 at scale 1  chosen  median scale  resized"
    )
    for width in arguments.widths:
        plain, (chosen, scales) = (
            score(fixed, samples, list(classes), width)[0],
            score(choosing, samples, list(classes), width),
        )
        share = statistics.mean(scale != 1 for scale in scales)
        print(
            f"{width:5}  {plain:15.1f}  {chosen:6.1f}  {statistics.median(scales):12.2f}  {share:7.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()

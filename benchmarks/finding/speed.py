"""What a picture costs to index, beside the DINOv2 baseline: CPU time on one core, with the networks loaded.

python -m benchmarks.finding.speed [--photos N] [--precision int8|float]
"""

import argparse
import time
from functools import partial

import numpy as np
import torch

from benchmarks import DATA
from benchmarks.finding.baseline import SIDE_PX, class_token
from benchmarks.finding.collection import SETS, picture_names, print_table
from findspot.media.images import load_image
from findspot.media.stills import spread
from findspot.search.ingest.embedder import Embedder
from findspot.search.settings import PRESET_SIDES_PX, IndexSettings


def milliseconds(steps, images):
    """The mean of each step. They take turns, so that a busy machine slows all alike."""
    seconds = np.zeros((1 + len(images), len(steps)))
    for image, row in zip([images[0], *images], seconds, strict=True):
        for place, step in enumerate(steps):
            started = time.thread_time()
            step(image)
            row[place] = time.thread_time() - started
    return 1000 * seconds[1:].mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--photos", type=int, default=20, help="of each set")
    parser.add_argument("--precision", default="int8")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    images = [
        load_image(DATA / name / photo)
        for name in SETS
        for photo in spread(picture_names(DATA / name))[: arguments.photos]
    ]
    steps = [partial(class_token(), side=SIDE_PX)]
    for preset in PRESET_SIDES_PX:
        embedder = Embedder(IndexSettings(preset=preset, precision=arguments.precision), threads=1)
        steps += [embedder.summarize, embedder.embed]
    baseline, *costs = milliseconds(steps, images)
    print(f"The baseline takes {baseline:.0f} ms\n")
    print_table(
        ["Preset", "Backbone ms", "SigLIP ms", "Speed against the baseline", "With --no-words"],
        (
            [preset, round(backbone), round(siglip), baseline / (backbone + siglip), baseline / backbone]
            for preset, backbone, siglip in zip(PRESET_SIDES_PX, costs[::2], costs[1::2], strict=True)
        ),
        digits=2,
    )


if __name__ == "__main__":
    main()

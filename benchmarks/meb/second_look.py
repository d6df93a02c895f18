"""Whether MEB helps the second look: ``python -m benchmarks.meb.second_look``.

A new second look is trained on a few ``hit-uav`` frames, under the first stage of ``thermal``, which stays as it is.
"""

from dataclasses import replace

import numpy as np

from benchmarks.detection import SETS
from findspot import read_dataset
from findspot.training.data.frames import entries, load_frames
from findspot.training.export.model_file import from_onnx
from findspot.training.finishing import runnable
from findspot.training.networks.registry import build
from findspot.training.settings import Settings
from findspot.training.trainer import Trainer, seeded
from findspot.training.validation import mine, validate

CLASSES = {"person": ["Person"], "bicycle": ["Bicycle"], "car": ["Car"]}
LAMBDAS, SEEDS, FRAMES, SCORED = (0, 1e-4, 1e-2), range(3), 60, 100


def main():
    dataset, thermal = read_dataset(SETS["hit-uav"].data, classes=CLASSES), from_onnx("thermal")
    design = replace(thermal.design, relates=False)

    def frames(split, count, seed):
        pictures = entries([dataset], split)
        return load_frames(
            pictures, np.random.default_rng(seed).permutation(len(pictures))[:count], design, 1
        )

    def untrained():
        network = build(design)
        network.layers = thermal.layers
        return network

    proposer, validation = runnable(untrained().eval().proposer(), None), frames("val", SCORED, 0)
    scores = np.zeros((len(LAMBDAS), len(SEEDS)))
    for seed in SEEDS:
        mined = mine(proposer, own := frames("train", FRAMES, seed))
        for row, penalty in enumerate(LAMBDAS):
            settings = Settings(steps=400, batch=16, penalty=penalty, seed=seed, device="cpu")
            with seeded(seed):
                trainer = Trainer(network := untrained(), settings)
                second = network.stages(own, mined, settings)[1:]
                trainer.run(range(settings.steps), second, lambda _: None)
            found = validate(runnable(network.eval(), None), validation)
            scores[row, seed] = 100 * np.mean([one.map50 for one in found])
    print("| Lambda | mAP50 | Gain, seed by seed |\n|---|---|---|")
    for penalty, own in zip(LAMBDAS, scores, strict=True):
        cells = (f"{it.mean():.1f} ± {it.std(ddof=1):.1f}" for it in (own, own - scores[0]))
        print(f"| {penalty:g} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

"""EGM against Figure 3 of Siméoni et al.: python -m benchmarks.finding.egm"""

import json

import numpy as np

from benchmarks import DATA
from benchmarks.finding.collection import print_table
from findspot.discovery.egm import fit_mixture


def compare(figure):
    """Per iteration: the paper's count, ours, and the median over its boxes of the mean error of four numbers."""
    saliency = np.array(figure["saliency_0_255"], float)
    for iteration, published in figure["boxes_cx_cy_halfw_halfh"].items():
        mixture = fit_mixture(saliency, sample_variance=0.25, iterations=int(iteration))
        errors = np.abs(np.array(published)[:, None] - np.hstack([mixture.centres, mixture.half_sides]))
        yield (
            int(iteration),
            len(published),
            len(mixture.centres),
            float(np.median(errors.mean(axis=2).min(axis=1))),
        )


if __name__ == "__main__":
    rows = compare(json.loads((DATA / "egm-figure3.json").read_bytes()))
    print_table(["Iteration", "Components in the paper", "Here", "Median box error, cells"], rows, digits=3)

import json

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.finding.egm import compare
from findspot.boxes import iou
from findspot.discovery.egm import detect_regions, fit_mixture


def slow_mixture(saliency, v, iterations):
    points = np.argwhere(saliency)[:, ::-1].astype(float)
    s = saliency[saliency > 0]
    components = [(weight, point, np.full(2, v), None) for weight, point in zip(s, points, strict=True)]

    def density(d, variance):
        return norm.pdf(d, scale=np.sqrt(variance)).prod(axis=-1)

    def overlap(a, b):
        return b[0] * density(a[1] - b[1], a[2] + b[2])

    def moment(w, d):
        return w @ d**2 / w.sum() if w.sum() else np.zeros(2)

    for _ in range(iterations):
        r = np.array([pi * density(points - mu, v + variance) for pi, mu, variance, _ in components])
        r /= r.sum(axis=0)
        moved = []
        for k, (_, mu, _, _) in enumerate(components):
            w, inner, d = s * r[k], r.argmax(axis=0) == k, points - mu
            u = 0.9 * w[inner].sum() / w.sum()
            variance = np.maximum(u * moment(w * inner, d) + (1 - u) * moment(w * ~inner, d), 0.1)
            moved.append((w.sum(), w @ points / w.sum(), variance, np.maximum(moment(w, d), 0.1)))
        moved.sort(key=lambda component: -component[0])
        components = []
        for c in moved:
            share = overlap(c, c) / (overlap(c, c) + sum(overlap(c, kept) for kept in components))
            if share >= 0.55 and c[0] >= 0.1 * moved[0][0]:
                components.append(c)
    return np.array([c[1] for c in components]), 2 * np.sqrt([c[3] for c in components])


@pytest.mark.parametrize(("seed", "variance", "iterations"), [(0, 0.25, 1), (1, 0.25, 4), (2, 1.0, 8)])
def test_the_separable_fit_equals_the_plain_one(seed, variance, iterations):
    saliency = np.maximum(np.random.default_rng(seed).random((7, 10)) - 0.6, 0)
    mixture = fit_mixture(saliency, sample_variance=variance, iterations=iterations)
    centres, half_sides = slow_mixture(saliency, variance, iterations)
    np.testing.assert_allclose(mixture.centres, centres, atol=1e-6)
    np.testing.assert_allclose(mixture.half_sides, half_sides, atol=1e-6)


def test_the_papers_figure_is_reproduced(data):
    rows = list(compare(json.loads((data / "egm-figure3.json").read_bytes())))
    assert len(rows) == 5
    for _, published, ours, error in rows:
        assert abs(published - ours) <= 1
        assert error < 0.2


@pytest.mark.parametrize("saliency", [np.zeros((4, 5)), np.ones((1, 1))])
def test_an_empty_or_single_cell_map_is_one_whole_region(saliency):
    assert detect_regions(saliency, threshold=0.4, power=5, scale=2.5).tolist() == [[0, 0, 1, 1]]


def test_distant_patches_get_a_box_each_and_the_heavier_comes_first():
    saliency = np.zeros((20, 200))
    saliency[2:6, 3:7] = saliency[10:16, 190:196] = 1
    boxes = detect_regions(saliency, threshold=0.4, power=5, scale=2.5) * [200, 20, 200, 20]
    assert np.diag(iou(boxes, np.array([[190, 10, 196, 16], [3, 2, 7, 6]]))).min() > 0.7

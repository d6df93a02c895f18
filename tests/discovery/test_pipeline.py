import subprocess
import sys

import numpy as np
import pytest

import findspot
from findspot.discovery.recurrence import Recurrence
from findspot.discovery.saliency import crow_saliency
from findspot.discovery.vectors import unit
from tests.discovery.maps import feature_map


def test_crow_saliency_follows_the_formula():
    activations = np.maximum(np.random.default_rng(0).standard_normal((3, 4, 5)), 0)
    shares = [np.count_nonzero(activations[..., j]) / 12 + 1e-6 for j in range(5)]
    summed = sum(np.log(sum(shares) / shares[j]) * activations[..., j] for j in range(5))
    expected = np.sqrt(summed / np.linalg.norm(summed))
    np.testing.assert_allclose(crow_saliency(activations), expected / expected.max(), rtol=1e-5)


def test_object_saliency_follows_the_formula():
    # Two pairs, each a regular component of centrality 1, and one isolated region.
    regions, saliencies = np.float32(np.eye(3)[[0, 0, 1, 1, 2]]), np.float32([1, 0.5, 0.8, 0.6, 0.9])
    recurrence = Recurrence(regions, saliencies, np.arange(5), np.arange(5))
    cell = unit(np.float32([[3, 2, 1]]))
    votes = (regions @ cell[0]) ** 3 * saliencies**3 * [1, 1, 1, 1, 0.01]
    assert recurrence.saliency(cell, np.float32([0.7])) == pytest.approx(0.49 * votes.sum(), rel=1e-3)
    assert recurrence.saliency(cell, np.float32([0.7]), scene=0) == pytest.approx(
        0.49 * votes[1:].sum(), rel=1e-3
    )


@pytest.mark.parametrize("signed", [True, False])
def test_what_recurs_outshines_clutter(signed):
    pictures = [feature_map(seed, seed % 2, signed=signed) for seed in range(12)]
    maps = findspot.object_saliency([cells for cells, _, _ in pictures])
    for found, (_, thing, clutter) in zip(maps, pictures, strict=True):
        assert found.max() == pytest.approx(1)
        assert found[thing].mean() > 5 * found[clutter].mean()


@pytest.mark.parametrize("sources", [None, [0] * 10 + [1, 2, 3]])
def test_copies_of_a_picture_do_not_make_its_clutter_an_object(sources):
    pictures = [feature_map(0, 0)] * 10 + [feature_map(seed, 0) for seed in (1, 2, 3)]
    found = findspot.object_saliency([cells for cells, _, _ in pictures], sources=sources)[0]
    _, thing, clutter = pictures[0]
    assert found[thing].mean() > 5 * found[clutter].mean()


@pytest.mark.parametrize("shapes", [[], [(3, 4)], [(1, 1), (5, 2)]])
@pytest.mark.parametrize("make", [np.zeros, np.ones, np.random.default_rng(0).standard_normal])
def test_tiny_and_flat_collections_give_finite_maps(shapes, make):
    maps = findspot.object_saliency([make((*shape, 6)) for shape in shapes])
    assert [found.shape for found in maps] == shapes
    assert all(0 <= found.min() <= found.max() <= 1 for found in maps)


@pytest.mark.parametrize(
    ("maps", "options", "message"),
    [
        ([np.ones((4, 4))], {}, "h x w x c"),
        ([np.ones((4, 4, 3)), np.ones((4, 4, 5))], {}, "feature map 1"),
        ([np.full((4, 4, 3), np.nan)], {}, "NaN"),
        ([np.ones((4, 4, 3))], {"sources": [1, 2]}, "2 items for 1"),
        ([np.ones((4, 4, 3))], {"class_tokens": [np.ones(4)]}, "class token 0"),
    ],
)
def test_bad_maps_are_refused_with_the_cause(maps, options, message):
    with pytest.raises(findspot.FindspotError, match=message):
        findspot.object_saliency(maps, **options)


def test_it_needs_no_torch():
    code = "import sys, findspot; findspot.object_saliency([[[[1.0]]]]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

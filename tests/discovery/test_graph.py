import numpy as np
import pytest

from findspot.discovery.graph import ALPHA, Graph
from findspot.discovery.neighbours import Neighbours
from findspot.discovery.vectors import Whitening, unit


def clustered(count, clusters, width=16, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((clusters, width))
    return unit(
        centres[rng.integers(clusters, size=count)] + 0.6 * rng.standard_normal((count, width))
    ).astype("f4")


def dense(graph):
    matrix = np.zeros((len(graph.ids),) * 2)
    np.add.at(matrix, (np.arange(len(matrix))[:, None], graph.ids), graph.weights)
    return matrix


def test_edges_join_mutual_neighbours_of_different_groups():
    vectors, groups = clustered(40, 3), np.arange(40) // 2
    nearest = [set(np.argsort(-vectors @ vector)[:6]) for vector in vectors]
    expected = np.zeros((40, 40))
    for i, j in np.ndindex(40, 40):
        if j in nearest[i] and i in nearest[j] and groups[i] != groups[j]:
            expected[i, j] = max(vectors[i] @ vectors[j], 0) ** 3
    np.testing.assert_allclose(dense(Graph.of(vectors, 5, groups)), expected, atol=1e-5)


def test_identical_vectors_are_joined_to_each_other_and_not_to_themselves():
    np.testing.assert_allclose(dense(Graph.of(np.float32([[1, 0], [1, 0]]), 50)), [[0, 1], [1, 0]])


def test_diffusion_solves_the_linear_system_also_on_a_subgraph():
    whole, vertices = Graph.of(clustered(60, 4), 6), np.arange(55, 10, -1)
    weights = dense(whole)[np.ix_(vertices, vertices)]
    scale = np.maximum(weights.sum(axis=1), 1e-30) ** -0.5
    seeds = np.random.default_rng(0).random(len(vertices))
    expected = np.linalg.solve(np.eye(len(seeds)) - ALPHA * weights * scale * scale[:, None], seeds)
    np.testing.assert_allclose(whole.among(vertices).diffuse(seeds, steps=200), expected, rtol=1e-3)


def test_centrality_is_one_in_a_regular_component_and_small_alone():
    graph = Graph.of(np.float32([[1, 0], [1, 0], [0, 1]]), 1)
    np.testing.assert_allclose(graph.katz_centrality(), [1, 1, 1 - ALPHA], rtol=1e-3)


def test_inverted_lists_recall_the_exact_neighbours():
    vectors = clustered(4000, 200, width=32)
    exact = Neighbours(vectors).search(vectors[:300], 10)[1]
    found = Neighbours(vectors, exact_limit=0).search(vectors[:300], 10, probes=8)[1]
    assert np.mean([len(set(a) & set(b)) / 10 for a, b in zip(exact, found, strict=True)]) > 0.95


@pytest.mark.parametrize("exact_limit", [0, 1000])
def test_asking_for_more_neighbours_than_exist_invents_none(exact_limit):
    vectors = clustered(50, 5)
    similarities, ids = Neighbours(vectors, exact_limit=exact_limit).search(vectors, 80, probes=1)
    assert ids.shape == (50, 50)
    real = similarities > -1
    np.testing.assert_allclose(
        similarities[real], np.take_along_axis(vectors @ vectors.T, ids, 1)[real], atol=1e-5
    )


@pytest.mark.parametrize("count", [1, 2, 5])
def test_whitening_with_fewer_samples_than_channels_keeps_them_finite_and_apart(count):
    samples = clustered(count, 10_000, width=64)
    whitened = Whitening.learn(samples, pictures=count)(samples)
    assert np.abs(whitened @ whitened.T - np.eye(count)).max() < 0.5


def test_full_whitening_of_many_samples_evens_the_variances():
    samples = unit(np.random.default_rng(0).standard_normal((5000, 4)) * [1, 2, 3, 4]).astype("f4")
    whitening = Whitening.learn(samples, pictures=5000, power=0.5)
    covariance = np.cov(((samples - whitening.mean) @ whitening.matrix).T)
    np.testing.assert_allclose(covariance / covariance.max(), np.eye(4), atol=0.05)

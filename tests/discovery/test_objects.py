import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from findspot.discovery.objects import average_linkage
from findspot.discovery.parts import merge_labels
from findspot.discovery.vectors import unit


def same_partition(a, b):
    return np.array_equal(a[:, None] == a, b[:, None] == b)


def vectors(seed):
    return unit(np.random.default_rng(seed).standard_normal((60, 4))).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_linkage_over_a_full_table_equals_scipys(seed):
    expected = fcluster(linkage(vectors(seed), "average", "cosine"), 0.4, "distance")
    assert same_partition(average_linkage(vectors(seed), np.tile(np.arange(60), (60, 1)), 0.6), expected)


@pytest.mark.parametrize("limit", [1, 7, 59])
def test_parts_are_merged_by_wards_method(limit):
    expected = fcluster(linkage(vectors(0), "ward"), limit, "maxclust")
    assert same_partition(merge_labels(vectors(0), limit), expected)

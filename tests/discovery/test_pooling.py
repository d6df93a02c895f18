import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from findspot.discovery.pooling import cell_ranges, grids_inside, pool_boxes, pool_windows, rmac_grid


@pytest.mark.parametrize(("height", "width", "count"), [(24, 24, 14), (24, 32, 20), (32, 24, 20)])
def test_the_grid_has_the_published_number_of_squares(height, width, count):
    sides = np.diff(cell_ranges(rmac_grid(height, width), (height, width)).reshape(-1, 2, 2), axis=1)[:, 0]
    assert len(sides) == count
    assert {tuple(side) for side in sides} == {(24, 24), (16, 16), (12, 12)}


@given(st.integers(1, 40), st.integers(1, 40))
def test_grids_stay_inside_their_box(height, width):
    boxes = grids_inside(np.float32([[0.25, 0.5, 0.75, 1]]), (height, width))
    outer, *inner = cell_ranges(boxes, (height, width))
    assert all((box[:2] >= outer[:2]).all() and (box[2:] <= outer[2:]).all() for box in inner)


@pytest.mark.parametrize(("lowest", "pool"), [(0, np.max), (-1, np.mean)])
def test_rectified_features_pool_by_maximum_and_signed_by_mean(lowest, pool):
    features = np.random.default_rng(0).uniform(lowest, 1, (4, 8, 3)).astype(np.float32)
    pooled = pool_boxes(features, np.float32([[0.25, 0.25, 1, 0.75], [1, 1, 1, 1]]))
    np.testing.assert_allclose(pooled, [pool(features[1:3, 2:], axis=(0, 1)), features[3, 7]], atol=1e-6)


@pytest.mark.parametrize(("lowest", "pool"), [(0, np.max), (-1, np.sum)])
def test_windows_equal_a_loop(lowest, pool):
    features = np.random.default_rng(0).uniform(lowest, 1, (3, 5, 2))
    for y, x in np.ndindex(3, 5):
        window = features[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        np.testing.assert_allclose(pool_windows(features)[y, x], pool(window, axis=(0, 1)))

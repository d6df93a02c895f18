import numpy as np
import pytest

from benchmarks.finding.verdicts import featureless
from findspot.discovery.vectors import unit
from findspot.search.cropping import crop
from findspot.search.verification.geometry import CropFeatures, affine_inliers, correspond, has_shape
from tests.search.pictures import scene


def features(cells):
    return CropFeatures(unit(cells), unit(cells.mean(axis=(0, 1))), has_shape=True)


@pytest.mark.parametrize("seed", range(5))
def test_ransac_keeps_the_pairs_of_one_affine_map(seed):
    rng = np.random.default_rng(seed)
    source = rng.random((40, 2))
    target = source @ (np.eye(2) + rng.uniform(-0.3, 0.3, (2, 2))) + rng.uniform(-0.2, 0.2, 2)
    target[25:] += rng.choice([-1, 1], (15, 2)) * rng.uniform(0.2, 0.8, (15, 2))
    assert affine_inliers(source, target).tolist() == [True] * 25 + [False] * 15


@pytest.mark.parametrize("count", [0, 3, 10])
def test_too_few_pairs_or_pairs_in_line_fit_nothing(count):
    line = np.linspace(0, 1, count)[:, None].repeat(2, axis=1)
    assert not affine_inliers(line, line).any()


def test_a_part_of_a_map_is_found_in_place_and_a_shuffled_map_is_not():
    rng = np.random.default_rng(0)
    cells = rng.standard_normal((16, 16, 64))
    match = correspond(features(cells[4:12, 8:]), features(cells))
    assert len(match.points) == 64
    np.testing.assert_allclose(match.points[:, 2:], match.points[:, :2] / 2 + (0.5, 0.25))
    assert (match.support, match.alignment) == pytest.approx((1, 1), abs=1e-3)
    shuffled = rng.permutation(cells.reshape(-1, 64)).reshape(cells.shape)
    assert correspond(features(cells), features(shuffled)).alignment < 0.3


def test_blank_gradient_and_noise_have_no_shape_and_even_faint_things_have():
    assert not any(map(has_shape, [*list(featureless())[:-1], np.zeros((1, 1, 3), np.uint8)]))
    for number in range(3):
        pixels = crop(*scene(0, number))
        assert all(map(has_shape, (pixels, pixels // 12, pixels[::4, ::4])))

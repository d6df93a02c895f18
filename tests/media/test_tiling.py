import numpy as np
import pytest

from findspot.media.tiling import cut_out, even, map_tiles, overlapping, strided, windows


def box_sums(image):
    """Each 4 x 4 cell's sum with that of its eight neighbours: a network that sees 4 px around a cell."""
    rows, columns = (-(-side // 4) for side in image.shape)
    padded = np.pad(image, 8)
    return np.array(
        [
            [padded[4 + 4 * y : 16 + 4 * y, 4 + 4 * x : 16 + 4 * x].sum() for x in range(columns)]
            for y in range(rows)
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_joined_tiles_equal_the_map_of_the_whole_picture(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, rng.integers(1, 70, 2))
    (joined,) = map_tiles(
        lambda window, _: [box_sums(cut_out(image, window))[None]],
        image.shape[::-1],
        strided(16, margin=4),
        stride=4,
        axis=1,
    )
    assert np.array_equal(joined[0], box_sums(image))


@pytest.mark.parametrize("cut", [strided(7), strided(7, margin=3), even(7), even(6.5, margin=2)])
def test_every_pixel_has_one_owner(cut):
    for length in range(1, 60):
        owned = [at for span in cut(length) for at in range(span.own_start, span.own_stop)]
        assert owned == list(range(length))


def test_overlapping_tiles_have_one_size_and_reach_the_edges():
    assert windows((250, 60), overlapping(100, overlap=0.25)) == [(x, 0, x + 100, 60) for x in (0, 75, 150)]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from findspot.boxes import centres, iou
from findspot.teaching.blobs import find_blobs


def coverage(boxes, shape=(24, 32)):
    """The share of each cell that the boxes cover."""
    scores = np.zeros(shape)
    for y, x in np.ndindex(shape):
        for x1, y1, x2, y2 in boxes:
            scores[y, x] += max(min(x2, x + 1) - max(x1, x), 0) * max(min(y2, y + 1) - max(y1, y), 0)
    return scores


@pytest.mark.parametrize("level", [0.0, 0.3, -1.0])
def test_nothing_above_the_floor(level):
    blobs = find_blobs(np.full((5, 7), level), np.array([2.0, 2.0]), 0.35)
    assert blobs.boxes.shape == (0, 4)
    assert blobs.scores.shape == (0,)


@given(st.floats(2, 12), st.floats(2, 8), st.floats(2.5, 14), st.floats(2.5, 12))
def test_a_box_is_found_more_finely_than_the_cells(x, y, width, height):
    box = np.array([[x, y, x + width, y + height]])
    blobs = find_blobs(coverage(box), np.array([width, height]), 0.35)
    assert len(blobs.boxes) == 1
    assert np.abs(centres(blobs.boxes) - centres(box)).max() < 0.35
    assert iou(blobs.boxes, box)[0, 0] > 0.5


def test_a_dip_parts_small_objects_and_not_a_large_one():
    scores = coverage([(4, 4, 7, 7), (8, 4, 11, 7)]) + 0.6 * coverage([(7, 4, 8, 7)])
    small = find_blobs(scores, np.array([3.0, 3.0]), 0.35)
    assert sorted(centres(small.boxes)[:, 0]) == pytest.approx([5.5, 9.5], abs=0.5)
    assert len(find_blobs(scores, np.array([9.0, 7.0]), 0.35).boxes) == 1

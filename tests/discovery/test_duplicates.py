import numpy as np
import pytest

from findspot.discovery.duplicates import scene_labels


@pytest.mark.parametrize(
    ("views", "sources", "scenes"),
    [
        ([0, 1, 0], [5, 6, 7], [0, 1, 0]),
        ([0, 1, 2, 2, 3, 4], [0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1]),
        ([0, 1, 2, 0, 1, 3], [0, 0, 0, 1, 1, 1], [0] * 6),
        ([0, 1, 2, 1], [0, 0, 0, 1], [0] * 4),
    ],
    ids=["copied photo", "stretches that touch", "copied clip", "still from a clip"],
)
def test_sources_are_one_scene_when_one_mostly_copies_the_other(views, sources, scenes):
    assert scene_labels(np.eye(5, dtype=np.float32)[views], np.array(sources)).tolist() == scenes

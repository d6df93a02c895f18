"""Floors for the ``crowds`` model, on pictures that it was neither trained nor tuned on."""

import numpy as np
import pytest

from benchmarks.crowds import covered, full_hd, photos
from findspot import Spotter, read_dataset
from findspot.media.images import load_image


@pytest.fixture(scope="module")
def spotter():
    pytest.importorskip("findspot_noncommercial", reason="run `pip install ./noncommercial`")
    return Spotter("crowds")


def test_crowds_are_found(spotter, data):
    samples = read_dataset(data / "crowds").test
    found = [covered(spotter.spot(sample.path).areas, sample) for sample in samples]
    assert np.concatenate(found).mean() >= 0.95


def test_a_park_is_no_crowd(spotter, data):
    images = list(map(load_image, photos(data / "drone-photos")))
    assert [spotter.spot(image).areas for image in (*images, *map(full_hd, images))] == [[]] * 4


@pytest.mark.parametrize("shape", [(1080, 1920), (765, 1361), (33, 47)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_is_cold_up_to_its_edges(spotter, shape, level):
    assert spotter.spot(np.full((*shape, 3), level, np.uint8)).heatmaps[0].max() < 0.2

from pathlib import Path

import numpy as np
import onnx
import pytest

from findspot.errors import FindspotError
from findspot.spotting.model import Model
from tests.models import colour_model, colour_scene


@pytest.mark.parametrize("shape", [(97, 400), (400, 129), (256, 256), (209, 217), (3, 300)])
def test_tiles_leave_no_seams(tmp_path, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    whole = Model(colour_model(tmp_path / "whole.onnx")).run(image)
    tiled = Model(colour_model(tmp_path / "tiled.onnx", tile_px=96)).run(image)
    np.testing.assert_allclose(tiled.heatmap, whole.heatmap, atol=1e-6)
    assert tiled.size.shape == whole.size.shape


def test_a_tiny_picture_is_padded(tmp_path):
    maps = Model(colour_model(tmp_path / "m.onnx")).run(colour_scene((1, 1)))
    assert maps.heatmap.shape == (2, 1, 1)
    assert maps.size_wh == (1, 1)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [({"format_version": "3"}, "model format 3.*upgrade"), ({}, "without findspot's metadata")],
)
def test_foreign_and_newer_models_are_refused_by_name(tmp_path, metadata, message):
    path = colour_model(tmp_path / "m.onnx")
    model = onnx.load(path)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    with pytest.raises(FindspotError, match=message):
        Model(path)


def test_missing_and_damaged_files(tmp_path):
    with pytest.raises(FindspotError, match="no model file"):
        Model(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").write_bytes(b"not a model")
    with pytest.raises(FindspotError, match="damaged"):
        Model(tmp_path / "m.onnx")


def test_a_stored_models_maps_do_not_depend_on_the_frames_size():
    model = Model(Path(__file__).parents[1] / "format-1.onnx")
    whole = model.run(np.full((288, 352, 3), 120, np.uint8))
    for height, width in ((280, 352), (288, 340), (275, 345)):
        part = model.run(np.full((height, width, 3), 120, np.uint8))
        rows, columns = part.heatmap.shape[1:]
        assert abs(rows - height / model.info.stride_px) <= 0.5
        np.testing.assert_array_equal(part.heatmap, whole.heatmap[:, :rows, :columns])
        np.testing.assert_array_equal(part.size, whole.size[:, :rows, :columns])


@pytest.mark.parametrize("size_hw", [(504, 512), (512, 500), (499, 505)])
def test_nor_do_those_of_one_exported_for_a_fixed_size(size_hw):
    stored = onnx.load(Path(__file__).parents[1] / "format-1.onnx")
    image = np.full((*size_hw, 3), 120, np.uint8)
    image[60:90, 200:220] = image[-60:-40, 30:60] = 250
    beyond = [(0, 320 * bool(side % 32)) for side in size_hw]
    free = Model(stored.SerializeToString()).run(np.pad(image, [*beyond, (0, 0)], "edge"))
    for axis, side in zip(stored.graph.input[0].type.tensor_type.shape.dim, (1, *size_hw), strict=False):
        axis.dim_value = side
    fixed = Model(stored.SerializeToString()).run(image)
    rows, columns = fixed.heatmap.shape[1:]
    np.testing.assert_array_equal(fixed.heatmap, free.heatmap[:, :rows, :columns])
    np.testing.assert_array_equal(fixed.size, free.size[:, :rows, :columns])


def test_a_model_in_the_second_package_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("findspot.spotting.model._NONCOMMERCIAL", "a_package_that_is_absent")
    with pytest.raises(FindspotError, match=r"non-commercial.*pip install"):
        Model("aerial")

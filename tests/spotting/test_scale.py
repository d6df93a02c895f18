from dataclasses import replace
from functools import partial

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from findspot import FindspotError, Spotter, score_model
from findspot.spotting.metadata import with_classes
from findspot.spotting.model import Model
from findspot.spotting.scaling.resizing import enlarged, resized
from tests.footage import NADIR, difference, write_video
from tests.models import RED, colour_model, colour_scene

CENTRES = [(196, 148), (500, 316)]


@pytest.fixture
def model(tmp_path):
    """The colour model, made to measure each square. It is at its best on squares of 24 px."""
    proto = onnx.load(colour_model(tmp_path / "m.onnx"))
    redness = np.float32([1, -0.5, -0.5])[:, None, None] * np.ones((2, 3, 8, 8), np.float32) / 255
    proto.graph.initializer.append(numpy_helper.from_array(redness, "redness"))
    proto.graph.initializer.append(numpy_helper.from_array(np.ones((2, 1, 17, 17), np.float32), "around"))
    del proto.graph.node[-2:]
    proto.graph.node.extend(
        [
            helper.make_node("Conv", ["planes", "redness"], ["cells"], strides=[8, 8]),
            helper.make_node("Conv", ["cells", "around"], ["area"], pads=[8] * 4, group=2),
            helper.make_node("Max", ["area", "zero"], ["positive"]),
            helper.make_node("Sqrt", ["positive"], ["size"]),
        ]
    )
    onnx.save(proto, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


@pytest.fixture
def runs(monkeypatch):
    """The width of each picture that a model is run on."""
    widths, run = [], Model.run
    monkeypatch.setattr(Model, "run", lambda self, image: widths.append(image.shape[1]) or run(self, image))
    return widths


def squares(side):
    image = colour_scene((640, 480))
    for x, y in CENTRES:
        image[y - side // 2 : y + side // 2, x - side // 2 : x + side // 2] = RED
    return image


@pytest.mark.parametrize("side", [14, 48])
def test_small_and_large_objects_are_found_in_the_pictures_own_pixels(model, side):
    result = Spotter(model, threads=1).spot(squares(side))
    assert result.scales[0] * side == pytest.approx(24, rel=0.25)
    boxes = [(x - side / 2, y - side / 2, x + side / 2, y + side / 2) for x, y in CENTRES]
    assert np.sort(result.objects.boxes, axis=0) == pytest.approx(np.array(boxes), abs=side / 6)


def test_scoring_chooses_the_scale_as_spotting_does(model, runs, tmp_path):
    (tmp_path / "set").mkdir()
    Image.fromarray(squares(48)).save(tmp_path / "set/a.png")
    (tmp_path / "set/a.txt").write_text("".join(f"0 {x / 640} {y / 480} 0.075 0.1\n" for x, y in CENTRES))
    score = partial(score_model, model, tmp_path / "set", classes={"person": ["0"]})
    assert score()[0].map50 == 1
    assert runs[-1] == pytest.approx(320, rel=0.25)
    score(scale=0.75)
    assert runs[-1] == 480


@pytest.mark.parametrize("image", [squares(24), squares(0)])
def test_a_picture_that_fits_or_is_plainly_empty_is_run_once(model, runs, image):
    assert Spotter(model, threads=1).spot(image).scales == (1,)
    assert runs == [640]


@pytest.mark.parametrize(("side", "widths"), [(8, [2153, 640]), (24, [640]), (96, [190])])
def test_the_recorded_height_gives_the_scale_for_a_class_of_known_size(model, runs, side, widths):
    model.write_bytes(with_classes(model.read_bytes(), lambda one: replace(one, size_range_px=(20, 30))))
    # A person's box is 0.9 m across, and this lens's focal length is 320 px.
    result = Spotter(model, threads=1).spot(squares(side), NADIR | {"height_m": 0.9 * 320 / side})
    assert (runs, result.counts) == (widths, {"person": 2})


@pytest.mark.parametrize("scale", [0.3, 1.7])
def test_a_given_scale_is_used_and_the_heatmaps_geometry_stays_true(tmp_path, runs, scale):
    scene = colour_scene((640, 480), areas=[(160, 120, 480, 400)])
    result = Spotter(colour_model(tmp_path / "m.onnx"), scale=scale, threads=1).spot(scene)
    assert runs == [round(640 * scale)]
    (info,), (area,) = result.models, result.areas
    cells = np.argwhere(result.heatmap[1] > 0.5)[:, ::-1]
    assert (info.offset_px + info.stride_px * cells).mean(axis=0) == pytest.approx((320, 260), abs=4 / scale)
    assert [*area.polygon.min(0), *area.polygon.max(0)] == pytest.approx([160, 120, 480, 400], abs=3 / scale)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_video_keeps_its_scale_and_chooses_again_after_five_seconds(model, tmp_path, threads):
    video = write_video(tmp_path / "a.mp4", [squares(48)] * 2 + [squares(24)] * 5, range(7))
    scales = [result.scales[0] for result in Spotter(model, threads=threads).stream(video)]
    assert scales == [scales[0]] * 5 + [1] * 2
    assert scales[0] < 0.6


@pytest.mark.parametrize("scale", [0, -1, 100, np.nan])
def test_an_impossible_scale_is_refused(model, scale):
    with pytest.raises(FindspotError, match="scale"):
        Spotter(model, scale=scale)


@pytest.mark.parametrize("size_wh", [(4100, 300), (9000, 700)])
def test_a_huge_picture_is_resized_in_strips_without_seams(size_wh):
    image = np.random.default_rng(0).integers(0, 256, (610, 8200, 3), np.uint8)
    whole = Image.fromarray(image).resize(size_wh, Image.Resampling.BILINEAR)
    assert difference(resized(image, size_wh), np.asarray(whole)) < 0.05


@pytest.mark.parametrize("size_wh", [(37, 23), (74, 46), (61, 101)])
def test_enlarging_repeats_the_nearest_pixel(size_wh):
    image = np.random.default_rng(0).integers(0, 256, (23, 37, 3), np.uint8)[:, ::-1]
    (width, height), larger = size_wh, enlarged(image, size_wh)
    assert larger.shape == (height, width, 3) and larger.flags.c_contiguous
    for y, x in np.ndindex(height, width):
        assert (larger[y, x] == image[int((y + 0.5) * 23 / height), int((x + 0.5) * 37 / width)]).all()

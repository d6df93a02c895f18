"""The ONNX graph against the torch network that it was written from."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from torch.nn import functional

from findspot.boxes import iou
from findspot.runtime import open_session
from findspot.spotting.decoding import find_objects
from findspot.spotting.metadata import ModelClass, with_classes
from findspot.spotting.model import Model
from findspot.training.data.patches import cut_patches, size_hints
from findspot.training.design import Design
from findspot.training.export.graph import calibrate
from findspot.training.export.model_file import from_onnx, to_onnx
from findspot.training.losses import CORRECTION_SCALE, SIZE_GAIN
from findspot.training.networks import two_stage
from findspot.training.networks.registry import build
from findspot.training.networks.relations import Scene

CLASSES = (ModelClass("a", "object", size_wh=(9, 9)), ModelClass("b", "area"))
OBJECTS = (CLASSES[0], ModelClass("c", "object", size_wh=(9, 9)))
DENSE = [
    Design(kind, CLASSES, stride, shrink)
    for kind in ("fast", "accurate")
    for stride, shrink in ((4, 1), (8, 1), (8, 2))
]
PAPER = [Design("paper", CLASSES, window, width=0.1) for window in (32, 64, 128)]
TWO_STAGE = [Design("two-stage", OBJECTS, 4, shrink) for shrink in (1, 3, 4)]
RELATED = replace(TWO_STAGE[0], relates=True)
NO_BOXES = np.zeros((0, 4))


def named(design):
    return f"{design.kind}-{design.scale_px}-{design.shrink}{'-related' * design.relates}"


def picture(height, width):
    coarse = np.random.default_rng(0).integers(0, 256, (height // 5 + 1, width // 5 + 1, 3), np.uint8)
    return coarse.repeat(5, 0).repeat(5, 1)[:height, :width].copy()


def seen(image, design):
    return functional.avg_pool2d(torch.tensor(image).permute(2, 0, 1)[None].float(), design.shrink)


@torch.no_grad()
def lively(design):
    """A random network whose outputs spread over their range."""
    torch.manual_seed(0)
    network, image = build(design), picture(192, 192)
    if design.kind != "paper":
        for head in network.heads():
            head.weight.normal_(std=0.15)
        if design.relates:
            network.relations.head.weight.normal_(std=1)
        network.layers[-1].bias.mul_(network.cells_across - 1)
        for layer in network.modules():
            layer.momentum = None
        for part, arguments in network.calibration(
            image, np.add(np.arange(160.0).reshape(-1, 4), [0, 0, 20, 30])
        ):
            part(*arguments)
    return network.eval()


def in_int8(network, image, **options):
    found = find_objects(Model(to_onnx(network)).run(image), network.info(), 0.02)
    return to_onnx(network, calibrate(network, network.calibration(image, found.boxes)), **options)


@pytest.mark.parametrize("design", DENSE + PAPER, ids=named)
def test_the_graph_computes_what_the_network_does(design):
    network, image = lively(design), picture(128, 192)
    outputs = network(seen(image, design))[0].detach()
    exact = Model(to_onnx(network)).run(image)
    if design.kind == "paper":
        np.testing.assert_allclose(exact.heatmap, outputs.softmax(0)[1:], atol=1e-4)
        return
    size = 4 * design.scale_px * design.shrink * (outputs[-2:] / SIZE_GAIN).exp()
    np.testing.assert_allclose(exact.heatmap, outputs[:-2].sigmoid(), atol=1e-4)
    np.testing.assert_allclose(exact.size, size, rtol=1e-3)
    content = in_int8(network, image)
    onnx.checker.check_model(content, full_check=True)
    assert np.abs(Model(content).run(image).heatmap - exact.heatmap).mean() < 0.25 * exact.heatmap.std()


def kept_by_suppression(boxes, scores, most_iou):
    kept = []
    for row in np.argsort(-scores.max(1)):
        if (iou(boxes[[row]], boxes[kept]) <= most_iou).all():
            kept.append(row)
    return kept


@torch.no_grad()
def both_stages_in_a_loop(network, image):
    shrink, stride = network.design.shrink, 4 * network.design.shrink
    rows_read = image[network.row_step // 2 :: network.row_step].repeat(network.row_step, 0)
    outputs = network(seen(rows_read, network.design))[0].numpy()
    best, boxes, scores = outputs[:-4].max(0), [], []
    for i, j in np.ndindex(best.shape):
        around = best[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2].max()
        first = 1 / (1 + np.exp(-outputs[:-4, i, j]))
        if best[i, j] > around - two_stage._PEAK_SLACK and first.max() > two_stage._LEAST_PROPOSAL:
            size = 4 * stride * np.exp(outputs[-4:-2, i, j] / SIZE_GAIN)
            xy = (np.array([j, i]) + 0.5) * stride + outputs[-2:, i, j] / (2 * SIZE_GAIN) * size
            boxes.append([*xy - size / 2, *xy + size / 2])
            scores.append(first)
    kept = kept_by_suppression(np.array(boxes), np.array(scores), two_stage._PROPOSAL_IOU)
    boxes, scores = np.array(boxes)[kept], np.array(scores)[kept]
    patches = torch.tensor(cut_patches([image] * len(boxes), boxes, shrink, np.ones(len(boxes))))
    second = network.second_look(patches.permute(0, 3, 1, 2).float(), torch.tensor(size_hints(boxes, shrink)))
    change, sizes = CORRECTION_SCALE * second[:, -4:].numpy(), boxes[:, 2:] - boxes[:, :2]
    xy, sizes = boxes[:, :2] + sizes * (0.5 + change[:, :2]), sizes * np.exp(change[:, 2:])
    boxes, weight = np.hstack([xy - sizes / 2, xy + sizes / 2]), two_stage._FIRST_WEIGHT
    scores = scores**weight * second[:, :-4].sigmoid().numpy() ** (1 - weight)
    kept = kept_by_suppression(boxes, scores, two_stage._OBJECT_IOU)
    return np.column_stack([scores[kept].argmax(1), scores[kept].max(1), boxes[kept]])


@pytest.mark.parametrize("design", [*TWO_STAGE, replace(TWO_STAGE[0], kind="two-stage-resnet")], ids=named)
def test_both_stages_in_the_graph_match_a_plain_loop(design):
    network, image = lively(design), picture(32 * max(design.shrink, 3), 64 * max(design.shrink, 3))
    wanted = both_stages_in_a_loop(network, image)
    wanted = wanted[wanted[:, 1] > 0.03]
    objects = Model(to_onnx(network)).run(image).objects
    best = objects[np.sort(np.unique(objects[:, 2:], axis=0, return_index=True)[1])]
    assert len(wanted) > 5
    assert (best[:, 1] > 0.03).sum() <= len(wanted)
    # A pixel on a patch's grid can round either way, which moves a score a little.
    gaps = np.abs(wanted[:, None] - objects).max(2).min(1)
    assert np.mean(gaps < 0.01) > 0.8
    content = in_int8(network, image)
    onnx.checker.check_model(content, full_check=True)
    rounded = Model(content).run(image).objects
    assert np.median(iou(wanted[:, 2:], rounded[:, 2:]).max(1)) > 0.7


def test_the_maps_show_the_objects_of_the_list():
    network = lively(TWO_STAGE[0])
    maps = Model(to_onnx(network)).run(picture(96, 160))
    listed = find_objects(maps, network.info(), 0.1)
    drawn = find_objects(replace(maps, objects=None), network.info(), 0.1)
    assert len(drawn) > 5
    tops = {(int(row[0]), row[1]) for row in maps.objects}
    assert set(zip(drawn.class_ids, drawn.scores, strict=True)) <= tops
    assert np.median(iou(drawn.boxes, listed.boxes).max(1)) > 0.85


@torch.no_grad()
def test_the_relation_stage_in_the_graph_matches_the_network():
    network, image = lively(RELATED), picture(96, 192)
    (rows,) = open_session(to_onnx(network.describer())).run(None, {"image": image[None]})
    scene = Scene(*map(torch.from_numpy, np.split(rows[rows[:, 4:6].max(1) > 0], [2, 4, 6], axis=1)))
    outputs = network.relations([scene])
    scores, change = outputs[:, :-4].sigmoid(), CORRECTION_SCALE * outputs[:, -4:]
    xy, reach = scene.xy + change[:, :2] * scene.sizes, scene.sizes * change[:, 2:].exp() / 2
    assert (scores - scene.scores).abs().max() > 0.1
    corners, scores = torch.cat([xy - reach, xy + reach], 1).numpy(), scores.numpy()
    kept = kept_by_suppression(corners, scores, two_stage._CONVERGED_IOU)
    boxes, kinds = np.nonzero(scores[kept] >= 0.02)
    wanted = np.column_stack([kinds, scores[kept][boxes, kinds], corners[kept][boxes]])
    assert len(wanted) > 5
    np.testing.assert_allclose(Model(to_onnx(network)).run(image).objects, wanted, atol=2e-3)


def test_boxes_that_the_relation_stage_brings_together_are_listed_once():
    network = lively(RELATED)
    with torch.no_grad():
        network.relations.head.weight.zero_()
        network.relations.head.bias[-2:] = 15  # Twenty times as wide and high.
    boxes = np.unique(Model(to_onnx(network)).run(picture(96, 192)).objects[:, 2:], axis=0)
    assert len(boxes) > 1 and np.triu(iou(boxes, boxes), 1).max() <= two_stage._CONVERGED_IOU


def test_a_picture_with_no_proposal_has_no_related_objects():
    network = lively(RELATED)
    with torch.no_grad():
        network.layers[-1].weight.zero_()
        network.relations.head.bias.fill_(20)
    assert not len(Model(to_onnx(network)).run(picture(64, 64)).objects)


@pytest.mark.parametrize("relates", [False, True])
def test_areas_stay_dense_beside_objects(relates):
    design = replace(TWO_STAGE[0], classes=CLASSES, relates=relates)
    network, image = lively(design), picture(64, 96)
    maps = Model(to_onnx(network)).run(image)
    np.testing.assert_allclose(
        maps.heatmap[1], network(seen(image, design))[0, 1].sigmoid().detach(), atol=1e-4
    )
    assert set(maps.objects[:, 0]) == {0}


@pytest.mark.parametrize("design", [*DENSE[:3], DENSE[4], PAPER[1], TWO_STAGE[0]], ids=named)
def test_the_stated_view_makes_tiles_exact(design):
    network = lively(design)
    info, model = network.info(), Model(to_onnx(network))
    image = picture(info.min_side_px + 29, 7 * info.view_px + 13)
    whole = model.run(image)
    model.info = replace(info, tile_px=3 * info.view_px)
    tiled = model.run(image)
    if whole.objects is None:
        np.testing.assert_allclose(tiled.heatmap, whole.heatmap, atol=1e-5)
    else:
        assert len(tiled.objects) == len(whole.objects)
        np.testing.assert_allclose(np.sort(tiled.objects[:, 2]), np.sort(whole.objects[:, 2]), atol=0.5)


@pytest.mark.parametrize("design", [DENSE[1], TWO_STAGE[0], RELATED], ids=named)
def test_any_runtime_can_run_a_batch_of_any_size(design):
    session = open_session(in_int8(lively(design), picture(64, 64)))
    for height, width in ((8, 8), (37, 91), (64, 66)):
        images = np.stack([picture(height, width), picture(height, width)[::-1]])
        heatmap, size = session.run(["heatmap", "size"], {"image": images})
        cells = [-(-(side // 4) // (design.scale_px // 4)) for side in (height, width)]
        assert heatmap.shape == size.shape == (2, 2, *cells)
        np.testing.assert_allclose(
            heatmap[1], session.run(["heatmap"], {"image": images[1:]})[0][0], atol=1e-5
        )


@pytest.mark.parametrize("design", [DENSE[0], DENSE[1], replace(TWO_STAGE[0], classes=CLASSES)], ids=named)
def test_a_plain_picture_gives_the_same_maps_whatever_its_size(design):
    model = Model(to_onnx(lively(design)))
    whole = model.run(np.full((192, 192, 3), 90, np.uint8)).heatmap[1]
    for height, width in ((184, 192), (192, 180), (188, 181)):
        part = model.run(np.full((height, width, 3), 90, np.uint8)).heatmap[1]
        np.testing.assert_allclose(part, whole[: part.shape[0], : part.shape[1]], atol=0.02)


def test_changing_the_classes_changes_nothing_else():
    content = to_onnx(lively(DENSE[1]), trainable=True)
    lowered = with_classes(content, lambda entry: replace(entry, threshold=0.25))
    assert [entry.threshold for entry in Model(lowered).info.classes] == [0.25, 0.25]
    assert with_classes(lowered, lambda entry: replace(entry, threshold=0.5)) == content


@pytest.mark.parametrize("design", [DENSE[2], TWO_STAGE[1], RELATED], ids=named)
def test_the_float_network_comes_back_from_an_int8_file(tmp_path, design):
    network = lively(design)
    (tmp_path / "m.onnx").write_bytes(in_int8(network, picture(96, 96), trainable=True))
    again = from_onnx(tmp_path / "m.onnx")
    assert again.design == design
    torch.testing.assert_close(again.state_dict(), network.state_dict(), rtol=0, atol=0)

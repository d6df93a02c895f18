"""The relation stage: its pooling against a loop, its loss, and what it learns from neighbours alone."""

import math

import numpy as np
import pytest
import torch

import findspot
from findspot.training import finishing, relating
from findspot.training.data.patches import patch_targets
from findspot.training.data.scenes import LabelledScene
from findspot.training.export.model_file import from_onnx
from findspot.training.losses import relation_loss
from findspot.training.networks import relations
from findspot.training.networks.relations import RelationStage, Scene
from tests.training.shapes import shapes


def test_the_neighbours_are_pooled_as_a_plain_loop_does():
    torch.manual_seed(0)
    scores = torch.rand(12, 2) ** 3
    scores = scores[scores.amax(1).argsort(descending=True)]
    scene, own = Scene(100 * torch.rand(12, 2), 5 + 20 * torch.rand(12, 2), scores, None), torch.rand(12, 3)
    sides, wanted = scene.sizes.prod(1).sqrt(), []
    for box in range(12):
        for reach in relations._REACHES:
            total, sums = 0.0, torch.zeros(7)
            for other in set(range(12)) - {box}:
                away = math.dist(scene.xy[box], scene.xy[other]) / math.sqrt(sides[box] * sides[other])
                say = max(scores[other].max() - relations._LEAST_SAY, 0) ** 2 / (1 + (away / reach) ** 2) ** 2
                sums += say * torch.cat(
                    [own[other], scores[other], (scene.sizes[other] / scene.sizes[box]).log()]
                )
                total += say
            wanted += [*sums / (total + relations._NOBODY), math.log1p(total)]
    np.testing.assert_allclose(RelationStage(2, 3).eval()._around(scene, own).ravel(), wanted, atol=1e-5)


def targets_of(boxes, truths, classes):
    count = len(boxes)
    return torch.from_numpy(patch_targets(boxes, truths, classes, np.zeros(count, bool), np.ones((count, 2))))


@pytest.mark.parametrize(("matches", "raised"), [([[1, 1]], [True, False]), ([[1], [1]], [True, True])])
def test_of_two_boxes_on_one_object_only_the_surer_is_right(matches, raised):
    boxes = np.array([[0.0, 0, 10, 10]] * 2)
    outputs = torch.tensor([[1.0, -9, 0, 0, 0, 0], [0, -9, 0, 0, 0, 0]], requires_grad=True)
    relation_loss(outputs, targets_of(boxes, boxes, np.zeros(2)), list(map(torch.tensor, matches))).backward()
    assert (outputs.grad[:, 0] < 0).tolist() == raised


def herd(rng, kind):
    """Five sure boxes of one kind and, among them, one that looks as much like either."""
    xy, sizes = rng.uniform(0, 60, (6, 2)), np.full((6, 2), 10)
    scores = np.vstack([np.tile(np.where(np.arange(2) == kind, 0.9, 0.05), (5, 1)), [0.4, 0.4]])
    boxes = np.hstack([xy - 5, xy + 5])
    scene = Scene(*(torch.tensor(column, dtype=torch.float32) for column in (xy, sizes, scores, 50 + scores)))
    return LabelledScene(scene, targets_of(boxes, boxes, np.full(6, kind)), torch.arange(6))


def test_a_doubtful_box_takes_the_class_of_its_neighbours():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    relating.fit_relations(stage := RelationStage(2, 2), [herd(rng, number % 2) for number in range(80)])
    for kind in (0, 1):
        scores = stage([herd(rng, kind).scene])[-1, :2].sigmoid()
        assert scores[kind] > 0.8 > 0.2 > scores[1 - kind]


@pytest.fixture
def few_labels_suffice(monkeypatch):
    monkeypatch.setattr(finishing, "LEAST_TRUTHS", 1)


@pytest.mark.usefixtures("few_labels_suffice")
def test_a_stage_that_validates_better_is_kept_exported_and_left_out_of_fine_tuning(tmp_path, monkeypatch):
    data, quick = shapes(tmp_path / "frames"), {"epochs": 1, "batch": 8}
    with monkeypatch.context() as patch:
        patch.setattr(finishing, "_lead", lambda *_: 0.01)
        model = findspot.train(data, tmp_path / "m.onnx", steps=80, **quick).path
        plain = findspot.train(data, tmp_path / "p.onnx", init=model, steps=1, relations=False, **quick).path
    assert from_onnx(model).design.relates and not from_onnx(plain).design.relates
    exported = findspot.export(model, tmp_path / "q.onnx", int8=data.source).path
    for path in (model, exported):
        assert findspot.Spotter(path).spot(data.val[0].path).counts == {"disc": 4}

    monkeypatch.setattr(
        relating, "fit_relations", lambda stage, _: torch.nn.init.constant_(stage.head.bias, -20)
    )
    worse = findspot.train(data, tmp_path / "w.onnx", init=model, steps=1, **quick).path
    assert not from_onnx(worse).design.relates

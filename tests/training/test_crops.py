"""Crops and their targets stay aligned through zooming, pasting and mirroring."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from findspot.evaluation.detection import UNSCORED
from findspot.training.data.batches import Batches
from findspot.training.data.crops import Crop, Mix, Sampler
from findspot.training.data.frames import Mined
from findspot.training.data.pasting import cut_out
from findspot.training.data.targets import targets
from findspot.training.losses import SIZE_GAIN, dense_loss
from findspot.training.networks.fast import FastNetwork
from findspot.training.regularizers import regularized
from findspot.training.settings import Settings
from tests.training.shapes import prepared, shapes


def test_every_peak_and_the_centre_that_it_points_to_lie_on_a_disc(tmp_path):
    network, frames = prepared(shapes(tmp_path, side=14))
    batch = network.stages(frames, Mined(), Settings(batch=64))[0].cut(np.random.default_rng(0))
    brightness, maps = batch.pixels.float().mean(3), batch.targets
    crops, rows, columns = (maps[:, 0] == 1).nonzero().T
    sizes, shifts = maps[crops, 1:3, rows, columns].exp(), maps[crops, 3:5, rows, columns]
    assert len(crops) > 64
    assert sizes.median() == pytest.approx(14, rel=0.25)
    assert (brightness[crops, 4 * rows + 2, 4 * columns + 2] > 200).float().mean() > 0.9
    errors = []
    for crop, xy, size in zip(
        crops, 4 * torch.stack([columns, rows], 1) + 2 + shifts * sizes, sizes, strict=True
    ):
        bright = (brightness[crop] > 200).nonzero().flip(1) + 0.5
        errors.append((bright[((bright - xy).abs() < 0.7 * size).all(1)].mean(0) - xy).norm())
    assert np.nanpercentile(errors, 70) < 0.8


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
def test_workers_cut_the_same_batches(tmp_path):
    network, frames = prepared(shapes(tmp_path, count=2))
    for stage in network.stages(frames, Mined(), Settings(batch=4)):
        batches = Batches(stage.cut, [0])
        torch.testing.assert_close(list(batches.ahead(range(3, 7), 2)), list(batches.ahead(range(3, 7), 0)))


def test_ignored_regions_are_no_negatives(tmp_path):
    data = shapes(tmp_path, count=1)
    sample = replace(data.train[0], ignore=np.float32([[0, 0, 64, 128]]))
    _, (frame,) = prepared(replace(data, train=(sample,)), FastNetwork)
    crop = Crop(frame, (0, 0), frame.pixels[:128, :128], np.zeros((0, 4)), np.zeros(0, int))
    heat = targets([crop], 128, np.arange(16) * 8 + 4, 8)[0, 0]
    assert (heat[:, :8] == UNSCORED).all()
    assert (heat[:, 8:] == 0).all()


def test_rare_classes_and_mistakes_are_drawn_often(tmp_path):
    data = shapes(tmp_path)
    rare = replace(data.train[0], boxes={"rare": np.float32([[100, 100, 132, 132]])})
    _, frames = prepared(replace(data, classes=("disc", "rare"), train=(rare, *data.train[1:])))
    mix = Mix(64, on_objects=0.5, on_mistakes=0.5, pasted=0)
    sampler = Sampler(frames, np.array([[7, 50, 50, 1.0]]), mix)
    numbers = (
        np.bincount(
            [crop.frame.number for lot in sampler.batch(800, np.random.default_rng(0)) for crop in lot]
        )
        / 800
    )
    assert numbers[0] == pytest.approx(0.12, abs=0.05)
    assert numbers[7] == pytest.approx(0.54, abs=0.05)


def test_an_object_on_plain_ground_is_pasted_without_it():
    source = np.full((60, 60, 3), (40, 140, 40), np.uint8)
    source[20:40, 25:35] = 255
    picture = np.zeros((50, 50, 3), np.uint8)
    x1, y1, x2, y2 = cut_out(source, np.float32([20, 20, 40, 40])).paste(picture, 5, 7).astype(int)
    assert (picture[y1:y2, x1 + 5 : x2 - 5] == 255).all()
    assert (picture > 0).sum() == 20 * 10 * 3


def test_the_dense_loss_matches_a_plain_loop():
    torch.manual_seed(0)
    outputs, wanted = torch.randn(2, 4, 5, 5), torch.rand(2, 7, 5, 5)
    wanted[:, 0, 2, 2], wanted[:, 1], wanted[0, :2, 0] = 1, wanted[:, 1].round(), UNSCORED
    focal, entropy, size = 0, [], 0
    for n, i, j in np.ndindex(2, 5, 5):
        (p, q), (t, u) = outputs[n, :2, i, j].sigmoid(), wanted[n, :2, i, j]
        if t != UNSCORED:
            focal -= (1 - p) ** 2 * p.log() if t == 1 else (1 - t) ** 4 * p**2 * (1 - p).log()
            entropy.append(-(q if u else 1 - q).log())
        size += (
            wanted[n, 6, i, j]
            * (outputs[n, 2:, i, j] / SIZE_GAIN + np.log(32) - wanted[n, 2:4, i, j]).abs().sum()
        )
    expected = focal / 2 + 4 * sum(entropy) / len(entropy) + size / wanted[:, 6].sum()
    torch.testing.assert_close(dense_loss(outputs, wanted, torch.tensor([False, True]), 8), expected)


@pytest.mark.parametrize("kind", ["meb", "l1", "l2", "pooled-l2"])
def test_each_regularizer_is_lowered_by_its_own_gradient(tmp_path, kind):
    torch.manual_seed(0)
    network, pixels = (
        prepared(shapes(tmp_path, count=1), FastNetwork)[0],
        255 * torch.rand(4, 3, 32, 32),
    )
    values, optimizer = [], torch.optim.Adam(network.parameters(), 1e-3)
    with regularized(network, Settings(regularizer=kind, penalty=1.0)) as penalty:
        for _ in range(3):
            network(pixels)
            values.append(penalty(0.5))
            optimizer.zero_grad()
            values[-1].backward()
            optimizer.step()
    assert values[0] > values[1] > values[2] > 0

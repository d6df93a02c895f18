import copy
import math
from collections import OrderedDict

import pytest
import torch
from torch import nn

import findspot
from findspot.errors import FindspotError
from findspot.training.meb import MEB, mac, meb_loss, paper_schedule


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def model():
    layers = {"first": nn.Conv2d(3, 4, 3), "act": nn.ReLU(inplace=True), "second": nn.Conv2d(4, 5, 3)}
    return nn.Sequential(OrderedDict(layers))


def squared_distances(vectors):
    return [
        sum((p - q) ** 2 for p, q in zip(u, v, strict=True))
        for u in vectors.tolist()
        for v in vectors.tolist()
    ]


def equation_6(vectors, a):
    distances = squared_distances(vectors)
    return sum(math.exp(a * d) * d for d in distances) / sum(math.exp(a * d) for d in distances)


def equation_7(vectors):
    mean = sum(vectors) / len(vectors)
    return sum(float(((vector - mean) ** 2).sum()) for vector in vectors)


def test_is_equation_7_over_twice_the_batch():
    vectors = torch.randn(7, 5)
    assert meb_loss(vectors).item() == pytest.approx(equation_7(vectors) / 14)


@pytest.mark.parametrize("a", [0, 1e-9, 0.05, 1.0])
def test_is_equation_6_over_four(a):
    vectors = torch.randn(7, 5)
    assert meb_loss(vectors, a=a).item() == pytest.approx(equation_6(vectors, a) / 4, rel=1e-5)


@pytest.mark.parametrize("a", [1e3, 1e36])
def test_tends_to_the_squared_diameter_even_far_from_the_origin(a):
    vectors = torch.randn(9, 6) * 30 + 1e4
    loss = meb_loss(vectors, a=a)
    assert 4 * loss.item() == pytest.approx(max(squared_distances(vectors)), rel=1e-5)


def test_gradient_matches_finite_differences():
    vectors, direction = torch.randn(6, 4, requires_grad=True), torch.randn(6, 4)
    meb_loss(vectors, a=0.3).backward()
    ahead, behind = (equation_6(vectors.double() + step * direction, 0.3) / 4 for step in (1e-5, -1e-5))
    assert (vectors.grad * direction).sum().item() == pytest.approx((ahead - behind) / 2e-5, rel=1e-3)


@pytest.mark.parametrize("a", [0, 2])
def test_a_batch_of_one_gives_zero(a):
    features = torch.randn(1, 3, 4, 4, requires_grad=True)
    loss = meb_loss(features, a=a)
    loss.backward()
    assert loss == 0
    assert not features.grad.any()


@pytest.mark.parametrize("a", [0, 1e-6])
def test_is_float32_under_mixed_precision(a):
    features = (torch.randn(8, 64) * 300).half()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        loss = meb_loss(features, a=a)
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(equation_6(features, a) / 4, rel=1e-4)


@pytest.mark.parametrize(
    ("shape", "channel_dim", "positions"),
    [((2, 7, 3), None, 1), ((2, 3, 7), 1, 2), ((2, 3, 4, 5), None, (2, 3)), ((2, 4, 5, 3), -1, (1, 2))],
)
def test_mac_of_tokens_and_maps(shape, channel_dim, positions):
    features = torch.randn(shape)
    assert torch.equal(mac(features, channel_dim), features.amax(positions))


def test_sums_layers_by_their_weights_even_before_an_in_place_activation(model):
    images = torch.randn(6, 3, 8, 8) - 3
    expected = 0.5 * meb_loss(model.first(images), a=0.1) + 2 * meb_loss(model(images), a=0.1)
    with findspot.MEB(model, layers=["first", "second"], weight={"first": 0.5, "second": 2}, a=0.1) as meb:
        model(images)
        loss = meb.loss()
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(value, model.first.weight) for value in (loss, expected))
    )


def test_follows_the_papers_schedule(model):
    images = torch.randn(4, 3, 8, 8)
    with MEB(model, ["second"], schedule=paper_schedule) as meb:
        lambdas = [1 / (meb_loss(model(images)) / meb.loss(epoch)).item() for epoch in (0, 19, 20, 99)]
        assert lambdas == pytest.approx([1e-4, 1e-4, 0.01, 0.01])
        with pytest.raises(FindspotError, match="epoch"):
            meb.loss()


def test_takes_the_first_of_a_tuple():
    model, tokens = nn.ModuleDict({"rnn": nn.GRU(3, 4, batch_first=True)}), torch.randn(5, 6, 3)
    with MEB(model, ["rnn"], weight=1) as meb:
        output, _ = model.rnn(tokens)
        assert meb.loss() == meb_loss(output.amax(1))


def test_never_uses_stale_features_nor_those_of_a_copy(model):
    images = torch.randn(4, 3, 8, 8)
    with MEB(model, ["first"]) as meb:
        model(images)
        meb.loss()
        copy.deepcopy(model)(images)
        with pytest.raises(FindspotError, match="no new output of first"):
            meb.loss()
    model(images)
    assert not meb.features


def test_micro_batches_miss_only_the_spread_of_their_means():
    parts = torch.randn(4, 8, 5)
    accumulated = sum(map(meb_loss, parts)) / 4
    torch.testing.assert_close(accumulated + meb_loss(parts.mean(1)), meb_loss(parts.flatten(0, 1)))


def test_works_inside_distributed_data_parallel(model, tmp_path):
    images = torch.randn(4, 3, 8, 8)
    (expected,) = torch.autograd.grad(
        model(images).mean() + meb_loss(model.first(images)), model.first.weight
    )
    torch.distributed.init_process_group("gloo", (tmp_path / "group").as_uri(), rank=0, world_size=1)
    try:
        wrapped = nn.parallel.DistributedDataParallel(model)
        with MEB(wrapped, ["first"], weight=1) as meb:
            (wrapped(images).mean() + meb.loss()).backward()
    finally:
        torch.distributed.destroy_process_group()
    torch.testing.assert_close(model.first.weight.grad, expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": []}, "at least one"),
        ({"layers": ["secnd"]}, "no layer 'secnd'.*second"),
        ({"layers": ["first"], "weight": {"second": 1}}, "must name its layers"),
        ({"layers": ["first"], "weight": -1}, "weight must be"),
        ({"layers": ["first"], "a": math.nan}, "a must be"),
    ],
)
def test_bad_settings(model, settings, message):
    with pytest.raises(FindspotError, match=message):
        MEB(model, **settings)

import io
import itertools

import numpy as np
import pytest
import torch

from findspot.errors import FindspotError
from findspot.runtime import open_session
from findspot.training.paper_network import PaperNetwork, ResponseNorm


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("window", "parameters", "stride"), [(128, 829_890, 8), (64, 811_458, 4), (32, 811_458, 2)]
)
def test_has_the_published_size(window, parameters, stride):
    network = PaperNetwork(window)
    assert sum(parameter.numel() for parameter in network.parameters()) == parameters
    assert network.stride_px == stride
    assert network(torch.zeros(1, 3, window, window)).shape == (1, 2, 1, 1)


@pytest.mark.parametrize("window", [32, 64, 128])
@torch.no_grad()
def test_heatmap_equals_window_by_window_output(window):
    network = PaperNetwork(window, width=1 / 8).eval()
    step = network.stride_px
    frame = torch.rand(1, 3, window + 3 * step + 1, window + 5 * step - 1) * 255
    heatmap = network(frame)
    assert heatmap.shape == (1, 2, 4, 5)
    assert heatmap.std((2, 3)).min() > 0.01
    for i, j in itertools.product(range(4), range(5)):
        alone = network(frame[..., i * step : i * step + window, j * step : j * step + window])
        torch.testing.assert_close(alone[..., 0, 0], heatmap[..., i, j], atol=1e-4, rtol=1e-4)


def test_response_norm_equals_torchs():
    maps = torch.randn(2, 12, 5, 6) * 200
    torch.testing.assert_close(ResponseNorm(12)(maps), torch.nn.LocalResponseNorm(5)(maps))


def test_published_start():
    convolutions = [m for m in PaperNetwork(published_start=True).modules() if isinstance(m, torch.nn.Conv2d)]
    assert [layer.bias.unique().item() for layer in convolutions] == [0, 1, 0, 1, 1, 1]
    assert [layer.weight.std().item() for layer in convolutions] == pytest.approx([0.01] * 6, rel=0.05)


def test_tapped_layers_are_the_activations():
    network = PaperNetwork(32, width=0.01)
    assert [type(network.get_submodule(name)) for name in network.tapped] == [torch.nn.PReLU] * 5


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_exports_for_any_frame_size():
    network, file = PaperNetwork(128, width=1 / 8).eval(), io.BytesIO()
    axes = {"image": {0: "n", 2: "h", 3: "w"}}
    torch.onnx.export(
        network, torch.zeros(1, 3, 128, 128), file, input_names=["image"], dynamic_axes=axes, dynamo=False
    )
    frames = torch.rand(2, 3, 150, 171) * 255
    (exported,) = open_session(file.getvalue(), threads=1, gpu=False).run(None, {"image": frames.numpy()})
    np.testing.assert_allclose(exported, network(frames).detach(), atol=1e-4)


@pytest.mark.parametrize("settings", [{"window_px": 48}, {"width": 0}])
def test_refuses_other_shapes(settings):
    with pytest.raises(FindspotError):
        PaperNetwork(**settings)

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import timm
import torch
from safetensors.torch import save_file

from findspot.backbones import backbone, converted
from findspot.backbones.backbone import Backbone, onnx_path
from findspot.backbones.spec import DEFAULT_BACKBONE
from findspot.discovery.vectors import unit
from findspot.errors import FindspotError
from findspot.runtime import open_session
from findspot.search.ingest.embedder import Embedder
from findspot.search.settings import IndexSettings
from findspot.search.store.summary import decode
from tests.search.pictures import scene


def eager(model, image):
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.no_grad():
        return (
            model.eval()
            .forward_features(((torch.tensor(image) / 255 - mean) / std).permute(2, 0, 1)[None])[0]
            .numpy()
        )


@pytest.fixture(scope="module")
def embedder():
    return Embedder(IndexSettings(side_px=112), threads=1)


@pytest.fixture
def local(tmp_path, monkeypatch):
    """Saves a model with random weights and gives its settings. It converts in this process, where torch is loaded."""
    monkeypatch.setenv("FINDSPOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(converted, "_convert_apart", converted._convert)

    def save(name, **options):
        torch.manual_seed(0)
        model = timm.create_model(name, **options)
        save_file(model.state_dict(), tmp_path / "weights.safetensors")
        return model, IndexSettings(backbone=f"{name}={tmp_path / 'weights.safetensors'}")

    return save


def test_the_default_backbone_agrees_with_timm(embedder):
    image = scene(0, 2)[0]
    tokens = eager(timm.create_model(DEFAULT_BACKBONE, pretrained=True, dynamic_img_size=True), image)
    features = embedder.backbone().features(image, 224)
    assert features.cells.shape == (12, 16, 384)
    assert np.mean(np.sum(unit(features.cells.reshape(-1, 384)) * unit(tokens[5:]), axis=1)) > 0.97
    assert unit(features.whole) @ unit(tokens[0]) > 0.97


def test_a_picture_gives_the_same_features_each_time_and_on_any_number_of_threads():
    """The other tests rely on it, since their backbones remember."""
    inputs = {"image": scene(0, 0)[0][:112, :112].copy()}
    one, two = (open_session(onnx_path(IndexSettings()), threads=threads) for threads in (1, 2))
    assert len({session.run(["cells"], inputs)[0].tobytes() for session in (one, one, two)}) == 1


def test_timm_has_the_backbone_that_the_manual_names():
    assert timm.list_pretrained("*dinov3*")


def test_a_local_transformer_equals_timm_at_another_size(local):
    model, settings = local("test_vit", dynamic_img_size=True)
    image = scene(0, 2)[0][:160]
    cells = Backbone(settings, threads=1).features(image, 224).cells
    np.testing.assert_allclose(cells, eager(model, image)[1:].reshape(10, 14, -1), atol=2e-3)


@pytest.mark.filterwarnings("ignore")
def test_a_local_cnn_equals_timm(local):
    model, settings = local("test_resnet")
    image = scene(0, 2)[0][:160]
    cells = Backbone(settings, threads=1).features(image, 224).cells
    np.testing.assert_allclose(cells, eager(model, image).transpose(1, 2, 0), atol=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_any_other_transformer_runs_at_its_own_size(local):
    _, settings = local("test_vit4")
    assert Backbone(settings, threads=1).features(scene(0, 2)[0], 224).cells.shape == (10, 10, 96)


def test_weights_count_by_content_and_must_fit(local, tmp_path):
    _, settings = local("test_vit")
    moved = tmp_path / "moved.safetensors"
    moved.write_bytes(settings.weights.read_bytes())
    assert IndexSettings(backbone=f"test_vit={moved}").fingerprint == settings.fingerprint
    assert IndexSettings(backbone="test_vit").fingerprint != settings.fingerprint
    with pytest.raises(FindspotError, match="lacks"):
        onnx_path(IndexSettings(backbone=f"test_resnet={moved}"))
    with pytest.raises(FindspotError, match=r"not a \.safetensors"):
        onnx_path(IndexSettings(backbone=f"test_vit={moved.rename(moved.with_suffix('.pth'))}"))


@pytest.mark.parametrize("has_checksum", [True, False])
def test_zeroed_weights_are_caught_and_kept_until_they_can_be_replaced(local, monkeypatch, has_checksum):
    _, settings = local("test_vit")
    path = onnx_path(settings)
    sound = path.read_bytes()
    matrix = max((tensor.raw_data for tensor in onnx.load(path).graph.initializer), key=len)
    damaged = sound.replace(matrix, bytes(len(matrix)))
    path.write_bytes(damaged)
    if not has_checksum:
        path.with_suffix(".sha256").unlink()
    with monkeypatch.context() as offline:
        offline.setattr(converted, "_convert_apart", lambda *_: "no connection")
        with pytest.raises(FindspotError, match=r"is damaged.*no connection"):
            Backbone(settings)
    assert path.read_bytes() == damaged
    assert onnx_path(settings).read_bytes() == sound


def test_a_sound_file_outlives_a_runtime_error_and_gains_a_checksum(local, monkeypatch):
    _, settings = local("test_vit")
    path = onnx_path(settings)
    path.with_suffix(".sha256").unlink()
    monkeypatch.setattr(converted, "_convert_apart", lambda *_: "no connection")

    def out_of_memory(*_, **__):
        raise RuntimeError("CUDA failure 2: out of memory")

    monkeypatch.setattr(backbone, "open_session", out_of_memory)
    with pytest.raises(RuntimeError):
        Backbone(settings)
    assert path.exists()
    assert path.with_suffix(".sha256").exists()


def test_only_float_graphs_go_to_a_gpu_and_their_summaries_are_kept_apart(local, monkeypatch):
    _, eight_bit = local("test_vit")
    exact, on_gpu = replace(eight_bit, precision="float"), []
    monkeypatch.setattr(
        backbone, "open_session", lambda path, threads, gpu: on_gpu.append(gpu) or open_session(path)
    )
    Backbone(eight_bit), Backbone(exact)
    assert on_gpu == [False, True]
    assert exact.fingerprint != eight_bit.fingerprint
    assert exact.embedding_fingerprint != eight_bit.embedding_fingerprint
    assert IndexSettings().fingerprint == f"{DEFAULT_BACKBONE}@448"  # As indexes of release 0.1.0 have it.


def test_an_unknown_backbone_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("FINDSPOT_CACHE", str(tmp_path))
    with pytest.raises(
        FindspotError, match=r"^cannot prepare the backbone resnet19: timm has no such model[^\n]*$"
    ):
        onnx_path(IndexSettings(backbone="resnet19"))


def test_once_converted_it_needs_neither_torch_nor_the_hub(embedder):
    embedder.backbone(), embedder.image_tower()
    code = (
        "import sys, numpy; from findspot.search.ingest.embedder import *;"
        "Embedder(IndexSettings(side_px=56)).summarize(numpy.zeros((20, 20, 3), 'u1'));"
        "Embedder(IndexSettings(preset='fast')).embed(numpy.zeros((20, 20, 3), 'u1'));"
        "sys.exit(bool({'torch', 'huggingface_hub'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})


@pytest.mark.parametrize("shape", [(16, 16), (16, 4000), (1, 1)])
def test_odd_and_blank_pictures_are_summarised(embedder, shape):
    assert np.isfinite(decode(embedder.summarize(np.zeros((*shape, 3), np.uint8))).vectors).all()


@pytest.mark.parametrize("box", [(5, 5, 5, 9), (300, 0, 400, 50), (0, 0, np.nan, 4), (1, 2, 3)])
def test_a_box_with_nothing_in_it_is_refused(embedder, box):
    with pytest.raises(FindspotError, match="in a picture of 224 x 168"):
        embedder.query(scene(0)[0], box)

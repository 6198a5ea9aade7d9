import numpy as np
import pytest
import torch

from dnt_core import DNTClassifier, ProbeClassifier, load_model
from dnt_core.base.backbones import PAPER_BACKBONES
from dnt_core.base.device import autocast
from dnt_core.fusion.accelerators.cpu_layers import run_lstm

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def fit(tiles, **settings):
    """On 30 images, which make batches of 8 and of 7."""
    rows = np.random.default_rng(0).permutation(len(tiles.train))[:30]
    train = tiles.train.take(rows)
    model = DNTClassifier(**{"profile": "paper", "epochs": 3, "device": "cuda", **settings})
    return model.fit(train.paths, train.labels)


def test_model_trained_on_cuda_agrees_with_its_cpu_copy(tiles, tiny, tmp_path):
    model = fit(tiles, precision="float32", **tiny)
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    loaded.network_.cpu()
    np.testing.assert_allclose(
        *(m.predict_proba(tiles.test.paths) for m in (model, loaded)), atol=0.02
    )


@pytest.mark.parametrize(
    "settings",
    [
        *({"backbone": name} for name in PAPER_BACKBONES),
        {"backbone": "mobilenetv2", "grid": 0, "lbp_blocks": 0},
        {"backbone": "mobilenetv2", "precision": "float32"},
        {"backbone": "mobilenetv2", "readout": "mean", "nesterov": True, "mirror": True},
        {"backbone": "mobilenetv2", "profile": "fast", "batch_size": 8, "small_share": 0.4},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_cuda_graph_training_equals_eager_training(tiles, monkeypatch, settings):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replays.append(replay(g)))
    replayed = fit(tiles, pretrained=False, **settings)
    assert len(replays) >= 8
    monkeypatch.setenv("DNT_ACCELERATORS", "0")
    launched = fit(tiles, pretrained=False, **settings)
    assert replayed.history_ == launched.history_
    torch.testing.assert_close(
        replayed.network_.state_dict(), launched.network_.state_dict(), rtol=0, atol=0
    )


def test_small_gradients_pass_through_the_lstm():
    torch.manual_seed(0)
    lstm, patches = torch.nn.LSTM(32, 32, batch_first=True), torch.randn(4, 16, 32)
    expected = torch.autograd.grad(1e-9 * lstm(patches)[0][:, -1].sum(), lstm.weight_ih_l0)[0]
    with autocast(torch.device("cuda"), torch.bfloat16):
        hidden = run_lstm(lstm.cuda(), patches.cuda())[:, -1]
    found = torch.autograd.grad(1e-9 * hidden.float().sum(), lstm.weight_ih_l0)[0].cpu()
    assert (found - expected).norm() < 0.01 * expected.norm()


def test_training_preserves_global_cuda_state(tiles):
    before = torch.cuda.get_rng_state()
    fit(tiles, backbone="mobilenetv2", pretrained=False, random_state=1)
    assert torch.equal(before, torch.cuda.get_rng_state())
    assert not torch.backends.cudnn.deterministic


def test_probe_agrees_with_the_cpu(tiles, tmp_path, monkeypatch):
    scores = []
    for device in ("cuda", "cpu"):
        monkeypatch.setenv("DNT_CACHE_DIR", str(tmp_path / device))
        probe = ProbeClassifier(backbone="mobilenetv2", device=device, precision="float32")
        probe.fit(tiles.train.paths, tiles.train.labels)
        scores.append(probe.compute_class_scores(tiles.test.paths))
    np.testing.assert_allclose(*scores, atol=0.05)

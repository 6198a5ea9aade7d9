import subprocess
import sys
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from sklearn.covariance import ShrunkCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import normalize, scale
from timm.models import _registry

from dnt_core import DNTClassifier, InputError, ProbeClassifier
from dnt_core.base.backbones import create_backbone
from dnt_core.base.graphs import has_runtime
from dnt_core.data.demo import load_photograph
from dnt_core.signatures import deep
from dnt_core.signatures.extractors import create_extractor
from dnt_core.signatures.lda import RIDGE, train_discriminants


@pytest.mark.parametrize("length", [5, 90])  # on each side of the number of images
def test_discriminants_agree_with_scikit_learn(length):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [10, 20, 30])
    points = scale(rng.normal(size=(60, length)) + labels[:, None] * rng.normal(size=length))
    ridge = RIDGE / 2 * length / len(points)
    estimator = ShrunkCovariance(shrinkage=ridge / (1 + ridge))
    oracle = LinearDiscriminantAnalysis("lsqr", covariance_estimator=estimator).fit(points, labels)
    bank = train_discriminants(7 * points + 3, np.eye(3, dtype=bool)[labels], 2, False, True)
    margins = bank.compute_margins(7 * points + 3)
    log_priors = np.log(oracle.priors_)
    expected = (oracle.decision_function(points) - log_priors) / (1 + ridge) + log_priors
    np.testing.assert_allclose(np.diff(margins), np.diff(expected), atol=1e-6)
    assert ((margins > 0).sum(axis=1) == 1).all()


def test_each_label_gets_the_two_class_discriminant():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(80, 4))
    targets = np.column_stack([points[:, :2] + rng.normal(size=(80, 2)) > 1, [[0, 1]] * 80]) > 0
    margins = train_discriminants(points, targets, 1e9, False, False).compute_margins(points)
    for column in (0, 1):
        oracle = LinearDiscriminantAnalysis("lsqr").fit(points, targets[:, column])
        np.testing.assert_allclose(margins[:, column], oracle.decision_function(points), atol=1e-6)
    assert (margins[:, 2:] == [-1, 1]).all()


@pytest.mark.skipif(not has_runtime(), reason="needs onnxruntime")
def test_quantised_features_match_float32_and_predict_without_torch(tiles, tmp_path):
    rows = tiles.train.take(np.arange(0, len(tiles.train), 4))
    model = ProbeClassifier(device="cpu").fit(rows.paths, rows.labels)
    exact = create_extractor(model.settings_ | {"precision": "float32"}, "cpu")
    assert (model.extractor_.precision, exact.precision) == ("int8", "float32")
    images = [load_photograph("cat"), load_photograph("coffee")]
    features = exact.compute_features(images)
    assert (normalize(model.transform(images)) * normalize(features)).sum(axis=1).min() > 0.98
    output = create_extractor(model.settings_ | {"precision": "float32", "blocks": 0}, "cpu")
    np.testing.assert_allclose(
        features[:, exact.output_columns], output.compute_features(images), atol=1e-3
    )
    model.save(tmp_path)
    code = (
        "import sys, dnt_core; model = dnt_core.load_model(sys.argv[1]);"
        "print(*model.predict(sys.argv[2:]), 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", code, tmp_path, tiles.test.paths[-1]]
    assert subprocess.check_output(command, text=True) == f"{tiles.test.labels[-1]} False\n"


@pytest.mark.parametrize(
    ("backbone", "side", "resampling"),
    [("inception_v3", 299, Image.BICUBIC), ("resnet18.tv_in1k", 224, Image.BILINEAR)],
)
def test_view_is_the_backbones_own(backbone, side, resampling, monkeypatch):
    monkeypatch.setattr(deep, "create_backbone", lambda name, _: create_backbone(name, False))
    extractor = create_extractor(ProbeClassifier(backbone).get_settings(), "cpu")
    image = load_photograph("cat")
    expected = Image.fromarray(image).resize((side, side), resampling)
    np.testing.assert_array_equal(extractor.view.render(image), expected)


@pytest.mark.parametrize("backbone", ["inception_v3", "inception_resnet_v2"])
def test_inception_can_be_fine_tuned(backbone, tiles):
    model = DNTClassifier(backbone, "demo", 1, pretrained=False, hidden=8)
    model.fit(tiles.train.paths[6:10], tiles.train.labels[6:10])
    assert model.predict_proba(tiles.test.paths[:3]).shape == (3, 2)


def test_weights_with_only_a_url_are_downloaded_once(tmp_path, monkeypatch):
    original = timm.create_model("test_resnet")
    torch.save(original.state_dict(), tmp_path / "weights.pth")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))

    def publish_weights(filename):
        url = f"http://127.0.0.1:{server.server_port}/{filename}"
        config = replace(timm.get_pretrained_cfg("test_resnet"), hf_hub_id=None, url=url)
        monkeypatch.setitem(_registry._model_pretrained_cfgs, f"test_resnet.{config.tag}", config)

    publish_weights("absent.pth")
    with pytest.raises(InputError, match=r"absent\.pth.*TORCH_HOME"):
        create_backbone("test_resnet")
    publish_weights("weights.pth")
    first = create_backbone("test_resnet")
    server.shutdown()
    server.server_close()
    for backbone in (first, create_backbone("test_resnet")):
        assert torch.equal(next(backbone.parameters()), next(original.parameters()))

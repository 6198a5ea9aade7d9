"""Each method's numerics at its revision. If one changes on purpose, raise the revision too."""

import numpy as np
import pytest

from dnt_core.fusion.settings import FIRST_READING
from dnt_core.study.methods import make_classifier

NETWORK = {"backbone": "mobilenetv2", "precision": "float32", "device": "cpu"}
# A smooth activation keeps rounding differences between CPUs small over 12 training steps.
SHORT = {
    **NETWORK,
    "backbone": "test_efficientnet",
    "pretrained": False,
    "hidden": 16,
    "epochs": 4,
    "image_size": 64,
    "batch_size": 8,
    **FIRST_READING,
}
CASES = {
    "krb": ("krb", {}),
    "bow": ("bow", {"n_words": 4}),
    "probe": ("probe", {**NETWORK, "view": "crop", "classifier": "svm"}),
    "probe-lda": ("probe", {**NETWORK, "backbone": "dinov2-small"}),
    "dnt-paper": ("dnt", {**SHORT, "profile": "paper"}),
    "dnt-fast": ("dnt", {**SHORT, "profile": "fast"}),
}
# The revision, and the class scores of the first test image.
GOLDEN = {
    "krb": (1, [-0.403, -0.21, -0.389]),
    "bow": (1, [0.235, -0.705, -0.058]),
    "probe": (1, [0.352, -0.867, -0.483]),
    "probe-lda": (1, [50.74, -50.74, -52.8]),
    "dnt-paper": (1, [0.2645, 0.6358, 0.0997]),
    "dnt-fast": (1, [0.2355, 0.5438, 0.2207]),
}


def compute_first_scores(name, tiles):
    method, settings = CASES[name]
    model = make_classifier(method, **settings)
    model.fit(tiles.train.paths[:24], tiles.train.labels[:24])
    return model.revision, model.compute_class_scores(tiles.test.paths[:1])[0]


@pytest.mark.parametrize("name", CASES)
def test_numerics_match_the_revision(name, tiles):
    revision, scores = compute_first_scores(name, tiles)
    assert revision == GOLDEN[name][0]
    np.testing.assert_allclose(
        scores, GOLDEN[name][1], rtol=0.001 * (name == "probe-lda"), atol=0.002
    )

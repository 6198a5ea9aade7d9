"""Models that release 5b97bed saved, with the class scores that it computed from them."""

import json
from pathlib import Path

import numpy as np
import pytest

from dnt_core import load_model
from dnt_core.data.demo import load_photograph

STORED = Path(__file__).with_name("stored")
EXPECTED_SCORES = json.loads((STORED / "class-scores.json").read_bytes())


@pytest.mark.parametrize("method", ["dnt", "bow", "probe", "krb"])
def test_format_1_model_gives_its_original_scores(method, tiles, tmp_path):
    # The photographs are not square, so a change of crop or resize changes their scores.
    images = [*tiles.test.paths[::5], load_photograph("cat"), load_photograph("coffee")]
    model = load_model(STORED / f"{method}-format-1")
    model.save(tmp_path / "copy")
    for loaded in (model, load_model(tmp_path / "copy")):
        np.testing.assert_allclose(
            loaded.compute_class_scores(images), EXPECTED_SCORES[method], atol=1e-3
        )

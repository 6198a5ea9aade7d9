import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from dnt_core import (
    BoWClassifier,
    InputError,
    KRBClassifier,
    ProbeClassifier,
    load_dataset,
    read_image,
)
from dnt_core.data.audit import audit_dataset
from dnt_core.study.metrics import compute_average_precisions

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("name", "classes", "images"),
    [("indian-food", 12, 600), ("voc2007", 20, 600), ("fgnet", 8, 102), ("isic", 9, 243)],
)
def test_samples_load(shared, name, classes, images):
    data = load_dataset(shared / "data" / f"{name}-sample")
    assert len(data.classes) == classes
    assert len(data.train) + len(data.test) + sum(data.left_out.values()) == images
    assert not set(data.train.digests) & set(data.test.digests)


def test_audit_finds_the_known_pairs(shared):
    assert len(audit_dataset(shared / "data" / "indian-food-sample").identical_groups) == 16


@pytest.mark.parametrize("model", [KRBClassifier(), BoWClassifier(100)])
def test_both_signatures_beat_chance_on_voc(shared, model):
    data = load_dataset(shared / "data" / "voc2007-sample")
    scores = model.fit(data.train.paths, data.train.labels).decision_function(data.test.paths)
    truth = data.test.labels > 0, data.test.difficult
    shuffled = np.random.default_rng(0).permutation(scores)
    assert np.nanmean(compute_average_precisions(scores, *truth)) > 1.2 * np.nanmean(
        compute_average_precisions(shuffled, *truth)
    )


def test_awkward_images_are_read_correctly(shared, tmp_path, dnt):
    subprocess.run([sys.executable, shared / "tools/make_awkward_images.py", tmp_path], check=True)
    with (tmp_path / "same/expected.csv").open(encoding="utf-8") as file:
        for case in csv.DictReader(file):
            ours, expected = (
                read_image(tmp_path / "same" / case[k]) for k in ("file", "reference")
            )
            assert np.abs(ours - expected.astype(int)).mean() <= int(case["tolerance"]), case
    for method in ("krb", "bow"):
        assert (
            "3 classes; 14 images"
            in dnt("train", "folder", "--out", method, "--method", method).err
        )
        result = dnt("predict", method, "plain", "broken", "folder")
        assert (result.code, result.out.count("\n")) == (1, 1 + 3 + 18)


def test_awkward_datasets_give_their_expected_results(shared, tmp_path):
    subprocess.run(
        [sys.executable, shared / "tools/make_awkward_datasets.py", tmp_path], check=True
    )
    for name, expected in json.loads((tmp_path / "expected.json").read_bytes()).items():
        try:
            data = load_dataset(tmp_path / name)
        except InputError as error:
            assert expected.get("error_text", "no error") in str(error), name
            continue
        assert data.classes == expected["classes"], name
        assert len(data.train) + len(data.test) == expected["image_count"], name
        assert len(data.test) == expected.get("test_count", len(data.test)), name
        if expected.get("separable"):
            probe = ProbeClassifier().fit(data.train.paths, data.train.labels)
            assert probe.score(data.test.paths, data.test.labels) >= 0.9, name

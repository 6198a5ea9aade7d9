import json
import pickle
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from dnt_core import (
    BoWClassifier,
    DNTClassifier,
    InputError,
    KRBClassifier,
    ProbeClassifier,
    load_model,
    read_image,
)
from dnt_core.base import backbones
from dnt_core.base.cache import get_cache_directory, use_empty_cache

SEARCHES = {
    "dnt": (DNTClassifier("mobilenetv2", "demo", hidden=32, image_size=64), {"grid": [2, 3]}),
    "krb": (KRBClassifier(), {"bins": [(10, 8, 9), (4, 4, 4)]}),
    "bow": (BoWClassifier(16), {"clustering": ["som", "kmeans"]}),
    "many": (BoWClassifier(16, "multiple"), {"n_words": np.array([8, 16])}),
    "probe": (ProbeClassifier("mobilenetv2"), {"C": [1, 10]}),
}


@pytest.fixture(scope="module")
def examples(tiles):
    """Three classes with string labels."""
    return tiles.train.paths[8:32], [tiles.classes[label] for label in tiles.train.labels[8:32]]


@pytest.mark.parametrize("name", SEARCHES)
def test_search_save_and_load(name, examples, tiles, tmp_path, monkeypatch):
    search = GridSearchCV(*SEARCHES[name], cv=2, error_score="raise").fit(*examples)
    assert search.best_score_ > 0.5  # a constant prediction scores a third
    model, paths = search.best_estimator_, tiles.test.paths[:6]
    assert set(model.predict(paths)) <= {"brick", "cat", "coffee"}
    model.save(tmp_path / "model")
    assert sorted(p.name for p in (tmp_path / "model").iterdir()) == [
        "model.json",
        "weights.safetensors",
    ]
    with pytest.raises(InputError, match="already holds"):
        model.save(tmp_path / "model")
    expected = model.compute_class_scores(paths)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).compute_class_scores(paths), expected
    )
    for owner, attribute in ((socket, "socket"), (backbones, "fetch_weights"), (pickle, "load")):
        monkeypatch.setattr(owner, attribute, None)
    with use_empty_cache():
        loaded = load_model(tmp_path / "model")
        np.testing.assert_allclose(
            loaded.compute_class_scores(list(map(read_image, paths))), expected, atol=1e-3
        )
        probabilities = loaded.predict_proba(paths)
    np.testing.assert_allclose(probabilities, model.predict_proba(paths), atol=1e-5)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == model.predict(paths).tolist()
    assert loaded.predict(paths).tolist() == model.predict(paths).tolist()


def test_binary_margins_suit_scikit_learns_scorers(examples):
    scores = cross_val_score(
        KRBClassifier(), examples[0][:16], examples[1][:16], cv=2, scoring="roc_auc"
    )
    assert scores.min() > 0.8


@pytest.mark.parametrize("name", ["krb", "bow", "probe"])
def test_multi_label_matrices(name, mosaics):
    model = clone(SEARCHES[name][0]).fit(mosaics.train.paths[:30], mosaics.train.labels[:30])
    paths = mosaics.test.paths[:4]
    np.testing.assert_array_equal(model.predict(paths), model.decision_function(paths) > 0)
    assert model.predict(paths).shape == (4, 6)
    scores = model.decision_function(mosaics.test.paths)
    assert roc_auc_score(mosaics.test.labels, scores) > 0.65
    model.calibrate(mosaics.train.paths[30:], mosaics.train.labels[30:])
    errors = model.predict_proba(mosaics.test.paths) - mosaics.test.labels
    assert np.square(errors).mean() < mosaics.test.labels.var()  # a constant's Brier score
    expected = (model.predict(paths) == mosaics.test.labels[:4]).all(axis=1).mean()
    assert model.score(paths, mosaics.test.labels[:4]) == expected


@pytest.mark.parametrize("name", SEARCHES)
def test_classifier_can_start_a_pipeline(name, examples):
    pipeline = make_pipeline(clone(SEARCHES[name][0]), KNeighborsClassifier(1))
    assert pipeline.fit(X=examples[0], y=examples[1]).score(*examples) == 1
    assert pipeline[0].transform(X=examples[0][:2]).shape == (2, pipeline[1].n_features_in_)
    tags = get_tags(pipeline[0])
    assert (tags.input_tags.two_d_array, tags.classifier_tags.multi_label) == (False, name != "dnt")


@pytest.mark.parametrize("name", ["dnt", "bow"])
def test_random_state_none_draws_a_seed_that_reproduces_the_fit(name, examples):
    model = clone(SEARCHES[name][0]).set_params(random_state=None).fit(*examples)
    assert model.random_state is None
    assert model.settings_["random_state"] != model.get_settings()["random_state"]
    repeated = clone(model).set_params(random_state=model.settings_["random_state"]).fit(*examples)
    np.testing.assert_allclose(*(m.compute_class_scores(examples[0]) for m in (model, repeated)))


def test_named_classes_are_predicted_and_scored_by_name_or_index(tiles):
    train, test = tiles.train, tiles.test
    unnamed = KRBClassifier().fit(train.paths, train.labels)
    # In reverse, so that the order of the names differs from their sorted order.
    names = np.array(tiles.classes[::-1])
    named = KRBClassifier().fit(X=train.paths, y=train.labels, class_names=list(names))
    assert named.predict(test.paths).tolist() == names[unnamed.predict(test.paths)].tolist()
    expected = (unnamed.predict(test.paths) == test.labels).mean()
    assert named.score(test.paths, test.labels) == expected
    assert named.score(test.paths, names[test.labels]) == expected
    with pytest.raises(InputError, match="class_names"):
        unnamed.score(test.paths, names[test.labels])
    with pytest.raises(InputError, match="every index"):
        named.fit(train.paths, train.labels, class_names=[*names, "extra"])
    named.fit(train.paths, train.labels, class_names=list("123456"))
    with pytest.raises(InputError, match="indices or class names"):
        named.score(test.paths[:2], [1, 2])


@pytest.mark.parametrize("name", SEARCHES)
def test_fit_rejects_invalid_arguments(name, examples):
    model, (paths, labels) = clone(SEARCHES[name][0]), examples
    with pytest.raises(NotFittedError):
        model.predict(paths)
    for arguments, message in (
        ((paths, labels[1:]), "24 images but"),
        ((paths, ["a"] * 24), "two classes"),
        ((paths, np.linspace(0, 1, 24)), "strings or integers"),
        ((paths[0], labels), "list of images"),
        ((paths, [*labels[1:], np.nan]), r"labels\[23\] is missing"),
        ((paths, pd.array([None, *labels[1:]], "string")), r"labels\[0\] is missing"),
        ((np.zeros((3, 32, 32), np.uint8), labels[7:10]), "could be one image"),
        (([], []), "empty"),
        (([*paths[1:], "gone.png"], labels), "gone.png"),
    ):
        with pytest.raises(InputError, match=message):
            model.fit(*arguments)


@pytest.mark.parametrize("name", SEARCHES)
def test_intensity_range_is_saved_and_used_for_prediction(name, examples, tmp_path):
    """10-bit levels in 16-bit files give the scores of the 8-bit files."""
    shallow, deep = [], []
    for index, path in enumerate(examples[0]):
        gray = np.array(Image.open(path).convert("L"))
        if index == 0:
            gray[:4], gray[-4:] = 0, 255
        shallow.append(gray)
        deep.append(tmp_path / f"{index}.png")
        Image.fromarray(gray.astype(np.uint16) + 512).save(deep[-1])
    expected = clone(SEARCHES[name][0]).fit(shallow, examples[1]).compute_class_scores(shallow[5:7])
    clone(SEARCHES[name][0]).fit(deep, examples[1]).save(tmp_path / "model")
    scores = load_model(tmp_path / "model").compute_class_scores(deep[5:7])
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.parametrize("name", SEARCHES)
def test_scores_depend_on_the_border_of_a_wide_image_and_accept_one_row(name, examples):
    model = clone(SEARCHES[name][0]).fit(*examples)
    wide = np.hstack([read_image(path) for path in examples[0][:16]])
    changed = wide.copy()
    changed[:, :100] = 255 - changed[:, :100]
    thin = np.resize(wide, (1, 5000, 3))
    # So far from the training images an RBF margin is constant, so compare the signatures.
    compute = getattr(model, "compute_signatures", model.compute_class_scores)
    assert not np.allclose(*compute([wide, changed]), atol=1e-6)
    assert np.isfinite(model.compute_class_scores([thin, thin.swapaxes(0, 1)])).all()


def test_truncated_cache_files_are_recomputed(examples):
    with use_empty_cache():
        expected = BoWClassifier(8).fit(*examples).decision_function(examples[0])
        for size, path in enumerate(get_cache_directory().rglob("*.npy")):
            path.write_bytes(path.read_bytes()[: min(10 * size, path.stat().st_size - 1)])
        scores = BoWClassifier(8).fit(*examples).decision_function(examples[0])
    np.testing.assert_array_equal(scores, expected)


def test_model_of_an_unknown_revision_is_refused(examples, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(KRBClassifier, "revision", 99)
        KRBClassifier().fit(*examples).save(tmp_path)
    with pytest.raises(InputError, match="revision 99"):
        load_model(tmp_path)


def test_changing_a_parameter_does_not_change_a_fitted_model(examples):
    model = KRBClassifier().fit(*examples)
    before = model.compute_class_scores(examples[0])
    np.testing.assert_array_equal(
        model.set_params(threshold=0.9).compute_class_scores(examples[0]), before
    )


def test_load_rejects_corrupt_and_newer_models(examples, tmp_path):
    KRBClassifier().fit(*examples).save(tmp_path)
    with pytest.raises(InputError, match="not a BoWClassifier"):
        BoWClassifier.load(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="corrupt"):
        load_model(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 2, "estimator": "KRBClassifier"}))
    with pytest.raises(InputError, match="Upgrade"):
        load_model(tmp_path)


def test_torch_and_jupyter_load_only_when_needed():
    code = (
        "import sys, dnt_core.cli; assert 'numpy' not in sys.modules;"
        "from dnt_core import KRBClassifier, DNTClassifier, load_dataset, load_model;"
        "print({'torch', 'IPython', 'jupytext'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

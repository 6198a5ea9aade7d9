import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.svm import LinearSVC

from dnt_core import InputError, KRBClassifier, ProbeClassifier
from dnt_core.data.splits import assign_folds
from dnt_core.models.calibration import fit_calibration
from dnt_core.models.novelty import fit_novelty_detector


@pytest.mark.parametrize("temperature", [0.01, 1, 300])
def test_temperature_recovers_the_true_probabilities(temperature):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    scores = temperature * logits
    probabilities = fit_calibration(scores, labels).compute_probabilities(scores)
    np.testing.assert_allclose(probabilities, softmax(logits, axis=1), atol=0.02)


def test_faultless_sample_does_not_give_certainty():
    scores = np.tile([[5.0, 0], [0, 5]], (2, 1))
    calibration = fit_calibration(scores, np.array([0, 1, 0, 1]))
    assert calibration.compute_probabilities(scores)[0, 0] == pytest.approx(4.5 / 5, abs=1e-3)


def test_sigmoids_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 1))
    labels = rng.random(200) < expit(2 * points[:, 0] - 1)
    svm = LinearSVC().fit(points, labels)
    expected = (
        CalibratedClassifierCV(FrozenEstimator(svm)).fit(points, labels).predict_proba(points)
    )
    scores = svm.decision_function(points)[:, None]
    probabilities = fit_calibration(scores, labels[:, None]).compute_probabilities(scores)
    np.testing.assert_allclose(probabilities[:, 0], expected[:, 1], atol=1e-3)


def test_random_labels_give_low_confidence_even_on_training_images(tiles):
    paths = tiles.train.paths * 2  # identical files must share a fold
    labels = np.tile(np.random.default_rng(0).integers(3, size=len(tiles.train)), 2)
    model = KRBClassifier(C=100).fit(paths, labels)
    assert model.score(paths, labels) > 0.9
    assert model.predict_proba(paths).max(axis=1).mean() < 0.5


def test_calibrate_ignores_training_images(tiles):
    train, test = tiles.train, tiles.test
    model = KRBClassifier().fit(train.paths, train.labels)
    expected = model.calibrate(test.paths, test.labels).predict_proba(test.paths)
    model.calibrate(train.paths + test.paths, [*train.labels, *test.labels])
    np.testing.assert_allclose(model.predict_proba(test.paths), expected, atol=1e-6)
    with pytest.raises(InputError, match="only training images"):
        model.calibrate(train.paths, train.labels)


def test_class_of_one_image_does_not_flatten_the_probabilities(tiles):
    model = ProbeClassifier("mobilenetv2").fit(tiles.train.paths[:41], tiles.train.labels[:41])
    assert model.predict_proba(tiles.test.paths[:25]).max(axis=1).mean() > 0.7


def test_folds_keep_groups_whole_and_spread_each_class():
    labels, groups = np.repeat([0, 1, 2], [20, 20, 4]), np.arange(44) // 2
    folds = assign_folds(labels, groups)
    assert (folds[::2] == folds[1::2]).all()
    assert np.bincount(folds[labels == 0]).tolist() == [4] * 5
    assert len(set(folds[labels == 2])) == 2


def test_novelty_threshold_gives_its_rate_on_new_images():
    training, held_out, new, other = np.random.default_rng(0).normal(size=(4, 1000, 16))
    detector = fit_novelty_detector(training + 3, held_out + 3)
    assert (detector.rejected_count, detector.held_out_count) == (49, 1000)
    assert detector.is_unknown(held_out + 3).sum() == 49
    assert detector.is_unknown(new + 3).mean() == pytest.approx(0.05, abs=0.02)
    assert detector.is_unknown(other).mean() > 0.99

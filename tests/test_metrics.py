import numpy as np
import pytest
from records import make_record
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support

from dnt_core import InputError, compare_predictions
from dnt_core.study import metrics


def compute_reference_ap(truth, scores):
    precision, recall, _ = (np.array(part[:-1]) for part in precision_recall_curve(truth, scores))
    return 100 * np.mean([precision[recall >= level / 10 - 1e-12].max() for level in range(11)])


@pytest.mark.parametrize("seed", range(5))
def test_eleven_point_ap_with_ties_difficult_images_and_resampling(seed):
    rng = np.random.default_rng(seed)
    labels, difficult = rng.random((2, 80, 3)) < [[[0.3]], [[0.1]]]
    scores, counts = (
        np.round(labels + rng.normal(size=(80, 3)), 1),
        metrics.draw_resamples(80)[:, :4],
    )
    ours = metrics.compute_average_precisions(scores, labels, difficult, counts)
    for draw, column in np.ndindex(ours.shape):
        rows = np.repeat(np.arange(80), counts[:, draw].astype(int) * ~difficult[:, column])
        assert ours[draw, column] == pytest.approx(
            compute_reference_ap(labels[rows, column], scores[rows, column])
        )


def test_ap_bootstrap_is_centred_on_the_measured_value():
    rng = np.random.default_rng(0)
    labels = rng.random((200, 4)) < 0.1
    aps = metrics.bootstrap_aps(labels + rng.normal(size=(200, 4)), labels, np.zeros_like(labels))
    np.testing.assert_allclose(aps[1:].mean(axis=0), aps[0], atol=0.1)
    assert (aps[1:].std(axis=0) > 3).all()


def test_ap_and_voting_worked_by_hand():
    scores = [[3, -1, 1, -1], [2, -1, -1, -1], [1, -1, -1, -1]]
    made = make_record([[0], [], [0]], scores=scores, difficult=[[], [], []])
    assert metrics.compute_primary_metric(made).value == pytest.approx(100 * (6 + 5 * 2 / 3) / 11)
    assert metrics.compute_chance_map(made) == pytest.approx(200 / 3)
    assert metrics.pass_vote(made, 0.75).tolist() == [True, True, True]
    assert metrics.pass_vote(made, 1.0).tolist() == [False, False, True]
    assert metrics.pass_vote(made, 1.0, always_no=True).tolist() == [False, True, False]


def test_wilsons_interval():
    assert metrics.compute_proportion(np.arange(263) < 81) == pytest.approx(
        (30.80, 25.53, 36.62), abs=0.01
    )


def test_precision_and_recall_equal_scikit_learns():
    labels, predictions = np.random.default_rng(0).integers([[4], [3]], size=(2, 60)).tolist()
    ours = metrics.compute_precision_recall(make_record(labels, predictions=predictions))[:, 0]
    expected = precision_recall_fscore_support(labels, predictions, average=None, zero_division=0)
    np.testing.assert_allclose(ours / 100, expected[:2])


def test_paired_interval_depends_only_on_the_disagreements():
    better, worse = ([0] * count + [1] * (400 - count) for count in (220, 200))
    half_width = 196 * np.sqrt(0.05 * 0.95 / 400)
    expected = 5, 5 - half_width, 5 + half_width
    assert compare_predictions([0] * 400, better, worse) == pytest.approx(expected, abs=0.4)


def test_difference_rejects_records_of_different_data():
    first, second = (make_record([0], predictions=[0], fingerprint=name) for name in "ab")
    with pytest.raises(InputError, match="different test images"):
        metrics.resample_difference(first, second)

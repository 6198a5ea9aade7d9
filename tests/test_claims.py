import numpy as np
import pytest
from records import make_record, make_scored_record, write_records

from dnt_core.study.claims import evaluate_claims, judge_effect
from dnt_core.study.experiments import Cell

# 200 images of one class each, in turn.
LABELS = [[index % 4] for index in range(200)]
PERFECT = np.where(np.arange(200)[:, None] % 4 == np.arange(4), 1.0, -1.0)
ALWAYS_NO, ALWAYS_YES = np.full((200, 4), -1.0), np.ones((200, 4))


def get_tests(directory, claim, *records):
    claims = evaluate_claims(write_records(directory, *records))
    return claims[claims.claim.str.startswith(claim)]


def make_voc_record(run, scores, **fields):
    cell = Cell(run, "voc2007")
    return make_record(LABELS, cell, scores=scores.tolist(), difficult=[[]] * 200, **fields)


@pytest.mark.parametrize(
    ("profile", "correct_count", "verdict"),
    [
        ("paper", 70, "supported"),
        ("fast", 70, "supported"),
        ("paper", 51, "inconclusive"),
        ("paper", 30, "not supported"),
        ("fast", 30, "inconclusive"),
        ("demo", 70, "not tested"),
    ],
)
def test_dnt_verdict_comes_from_the_records(tmp_path, profile, correct_count, verdict):
    counts = {"table3": correct_count, "no-lbp": 50}
    records = [
        make_scored_record(n, Cell(r, "rest", "resnet50"), profile) for r, n in counts.items()
    ]
    tests = get_tests(tmp_path, "LBP helps", *records)
    expected = {"indian-food": "not tested"} | ({} if profile == "demo" else {"rest": verdict})
    assert dict(zip(tests.dataset, tests.verdict, strict=True)) == expected
    assert set(tests.claim_verdict) == {verdict}


def test_verdict_uses_every_paired_seed(tmp_path):
    counts = {"table3": {0: 51, 1: 90, 2: 80}, "no-lbp": {0: 50, 2: 40, 3: 10}}
    records = [
        make_scored_record(count, Cell(run, "rest", "resnet50"), "fast", seed=seed)
        for run, by_seed in counts.items()
        for seed, count in by_seed.items()
    ]
    test = get_tests(tmp_path, "LBP helps", *records).iloc[-1]
    assert (test.effect, test.seed_effects, test.verdict) == (20.5, [1, 40], "supported")


@pytest.mark.parametrize(
    ("second_profile", "second_count", "verdict"),
    [("paper", 30, "mixed"), ("paper", 51, "partly supported"), ("fast", 30, "supported")],
)
def test_claim_verdict_combines_its_tests(tmp_path, second_profile, second_count, verdict):
    records = [
        make_scored_record(count, Cell(run, dataset, "resnet50"), profile)
        for dataset, profile, dnt_count in (
            ("rest", "paper", 70),
            ("isic", second_profile, second_count),
        )
        for run, count in (("table3", dnt_count), ("no-lbp", 50))
    ]
    assert set(get_tests(tmp_path, "LBP helps", *records).claim_verdict) == {verdict}


def test_changed_settings_have_no_verdict(tmp_path):
    cells = Cell("table3", "rest", "resnet50"), Cell("no-lbp", "rest", "resnet50")
    records = [make_scored_record(50, cell, settings={"epochs": 5}) for cell in cells]
    assert get_tests(tmp_path, "LBP helps", *records).verdict.tolist() == ["not tested"]


def test_upper_bound_claim_holds_below_its_threshold():
    assert judge_effect(-1, 1.5, 2, is_upper_bound=True, profile="paper") == "supported"
    assert judge_effect(3, 4, 2, is_upper_bound=True, profile="paper") == "not supported"


# A constant score has an AP of 25, the share of positives; a perfect one has 100.
@pytest.mark.parametrize(
    ("claim", "scores_by_run", "effect", "verdict"),
    [
        ("KRB is close", {"krb": PERFECT, "single": PERFECT}, 100, "supported"),
        ("KRB is close", {"krb": ALWAYS_NO, "single": PERFECT}, 25, "not supported"),
        ("One dictionary", {"single": PERFECT, "multiple": ALWAYS_NO}, 75, "supported"),
        ("One dictionary", {"single": ALWAYS_NO, "multiple": PERFECT}, -75, "not supported"),
        ("Larger dictionaries", {"single": PERFECT, "som-50": ALWAYS_NO}, 75, "supported"),
        ("Larger dictionaries", {"single": PERFECT, "som-50": PERFECT}, 0, "inconclusive"),
        ("Accuracy falls", {"krb": ALWAYS_NO}, 100, "supported"),
        ("Accuracy falls", {"krb": PERFECT}, 0, "inconclusive"),
        ("KRB: the reported precision", {"krb": PERFECT}, 100, "supported"),
        ("KRB: the reported precision", {"krb": ALWAYS_YES}, 25, "not supported"),
        ("KRB: the reported recall", {"krb": ALWAYS_YES}, 100, "supported"),
        ("KRB: the reported recall", {"krb": ALWAYS_NO}, 0, "not supported"),
        ("Bag-of-words: the reported precision", {"single": ALWAYS_YES}, 25, "not supported"),
        ("Bag-of-words: the reported recall", {"single": ALWAYS_YES}, 100, "supported"),
    ],
)
def test_krb_verdict_worked_by_hand(tmp_path, claim, scores_by_run, effect, verdict):
    records = [make_voc_record(run, scores) for run, scores in scores_by_run.items()]
    (test,) = get_tests(tmp_path, claim, *records).iloc
    assert (test.effect, test.verdict) == (pytest.approx(effect), verdict)


@pytest.mark.parametrize(("bow_seconds", "verdict"), [(122, "supported"), (118, "not supported")])
def test_speed_verdict_compares_training_times(tmp_path, bow_seconds, verdict):
    records = []
    for run, seconds in (("krb-cold", 2), ("single-cold", bow_seconds)):
        times = {"features": seconds, "test": 1000}
        stages = {name: {"wall": t, "cpu": t, "cached": False} for name, t in times.items()}
        records.append(make_voc_record(run, PERFECT, stages=stages))
    (test,) = get_tests(tmp_path, "KRB turns hours", *records).iloc
    assert (test.run, test.effect, test.verdict) == ("krb-cold", bow_seconds / 2, verdict)

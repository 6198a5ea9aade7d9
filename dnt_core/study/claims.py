"""Each claim of the two papers, and its verdict by one rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..base.files import PathLike
from ..data.catalog import CATALOG, DNT_DATASETS
from .experiments import RUN_ALIASES, Cell, format_command
from .metrics import (
    Estimate,
    compute_precision_recall,
    compute_primary_metric,
    mean_over_classes,
    pass_vote,
    resample_difference,
    resample_mean,
    resample_primary_metric,
    summarise_resamples,
)
from .papers import BACKBONES, DNT_PAPER, KRB_PAPER, get_reported_value
from .record import Record, read_record
from .results import load_results

REPRODUCTION_TOLERANCE = 3.0  # points below a reported figure
MAX_LATE_GAIN = 2.0  # points
MIN_MAP_RATIO = 90.0  # percent of bag-of-words' mAP
MIN_SPEEDUP = 60.0  # from over an hour to under a minute
ABLATION = "indian-food", "densenet121"  # where the paper compares DNT's parts


@dataclass(frozen=True)
class ClaimTest:
    """A claim holds if the effect is above `threshold`, or below it with `is_upper_bound`."""

    claim: str
    cells: tuple[Cell, ...]
    # From one record per cell: an Estimate, or the effect on the test set and on each resample.
    compute_effect: Callable[..., Estimate | np.ndarray]
    reported: str = "not given"
    threshold: float = 0.0
    unit: str = "points"
    is_upper_bound: bool = False
    reported_effect: float = np.nan


def load_claims(runs_dir: PathLike | None = None) -> pd.DataFrame:
    """ClaimTest each claim of the two papers against the current records.

    Parameters
    ----------
    runs_dir : path, optional
        The directory of your own records, which count beside the shipped ones.

    Returns
    -------
    DataFrame
        One row for each ``claim`` and each configuration that tests it. ``effect``, ``low`` and
        ``high`` are in ``unit``, and are means over ``seed_count`` seeds. ``verdict`` is the row's
        and ``claim_verdict`` the whole claim's. ``command`` records a row that is not tested.
    """
    return evaluate_claims(load_results(runs_dir))


def evaluate_claims(results: pd.DataFrame) -> pd.DataFrame:
    current = results[results.is_current & (results.profile != "demo") & (results.split_seed == 0)]
    rows_by_cell = dict(iter(current.groupby(["run", "dataset", "backbone"])))
    rows = [
        {"paper": paper, **_evaluate_test(test, rows_by_cell)}
        for paper, tests in (("DNT", _list_dnt_tests()), ("KRB", _list_krb_tests()))
        for test in tests
    ]
    frame = pd.DataFrame(rows)
    # A claim's first test is the paper's own, and is listed even if it has not been run.
    frame = frame[(frame.verdict != "not tested") | ~frame.claim.duplicated()]
    verdicts = frame.groupby("claim")[["verdict", "profile"]].apply(_combine_verdicts)
    return frame.assign(claim_verdict=frame.claim.map(verdicts)).reset_index(drop=True)


def judge_effect(
    low: float, high: float, threshold: float, is_upper_bound: bool, profile: str
) -> str:
    """A `fast` run trains for less time than the paper did, so it never counts against a claim."""
    is_above, is_below = low > threshold, high < threshold
    holds, fails = (is_below, is_above) if is_upper_bound else (is_above, is_below)
    if holds:
        return "supported"
    return "not supported" if fails and profile == "paper" else "inconclusive"


def _combine_verdicts(tests: pd.DataFrame) -> str:
    """The tests at the paper's profile decide, and without any, all of them."""
    at_paper_profile = tests[tests.profile == "paper"]
    verdicts = set((at_paper_profile if len(at_paper_profile) else tests).verdict) - {"not tested"}
    if len(verdicts) < 2:
        return next(iter(verdicts), "not tested")
    if "supported" not in verdicts:
        return "not supported"
    return "mixed" if "not supported" in verdicts else "partly supported"


def _evaluate_test(test: ClaimTest, rows_by_cell: dict[Any, pd.DataFrame]) -> dict[str, Any]:
    first, *others = test.cells
    row = {
        "claim": test.claim,
        "dataset": first.dataset,
        "run": first.run,
        "backbone": first.backbone or "",
        "baseline_run": others[0].run if others else "",
        "baseline_backbone": (others and others[0].backbone) or "",
        "reported": test.reported,
        "reported_effect": test.reported_effect,
        "unit": test.unit,
        "threshold": test.threshold,
        "is_upper_bound": test.is_upper_bound,
    }
    matches = _match_records(test.cells, rows_by_cell)
    effects = [test.compute_effect(*records) for records in matches]
    if not effects or any(np.isnan(effect[0]) for effect in effects):
        command = "\n".join(map(format_command, test.cells))
        return row | {"profile": "", "seed_count": 0, "verdict": "not tested", "command": command}
    mean = np.array(effects).mean(axis=0)
    effect, low, high = mean if isinstance(effects[0], Estimate) else summarise_resamples(mean)
    profile = matches[0][0].spec.profile
    return row | {
        "profile": profile,
        "effect": effect,
        "low": low,
        "high": high,
        "seed_count": len(matches),
        "seed_effects": [round(float(effect[0]), 2) for effect in effects],
        "verdict": judge_effect(low, high, test.threshold, test.is_upper_bound, profile),
        "command": "",
    }


def _match_records(
    cells: tuple[Cell, ...], rows_by_cell: dict[Any, pd.DataFrame]
) -> list[list[Record]]:
    """For each seed, one record per cell; all of one profile and one fingerprint."""
    keys = [(RUN_ALIASES.get(c.run, c.run), c.dataset, c.backbone or "") for c in cells]
    if not all(key in rows_by_cell for key in keys):
        return []
    index = ["profile", "fingerprint", "seed"]
    newest = [rows_by_cell[key].sort_values("date").groupby(index).last() for key in keys]
    paths = pd.concat([rows.record_path for rows in newest], axis=1, join="inner")
    if paths.empty:
        return []
    dates = newest[0].date[paths.index]
    profile, fingerprint, _ = max(paths.index, key=lambda key: (key[0] == "paper", dates[key]))
    selected = paths.sort_index().loc[profile, fingerprint]
    return [list(map(read_record, row)) for row in selected.to_numpy()]


def _list_dnt_tests() -> Iterator[ClaimTest]:
    configurations = dict.fromkeys([ABLATION, *product(DNT_DATASETS, BACKBONES)])
    for claim, run, baseline in (
        ("DNT beats its plain backbone", "table3", "plain"),
        ("LBP helps", "table3", "no-lbp"),
        ("The LSTM over patches helps", "no-lbp", "plain"),
        ("Erasing helps", "plain", "no-erasing"),
        ("Concatenation beats addition", "table1", "added"),
        ("More patches help", "table2", "table1"),
    ):
        for configuration in configurations:
            yield _make_comparison(claim, Cell(run, *configuration), Cell(baseline, *configuration))
    best = {dataset: Cell("table3", dataset, "densenet201") for dataset in DNT_DATASETS}
    for cell, other in product(best.values(), BACKBONES):
        if other != cell.backbone:
            yield _make_comparison("DenseNet-201 is best", cell, cell._replace(backbone=other))
    for run, configuration in product(("table1", "table3"), configurations):
        claim, cells = "Little is gained after 100 epochs", (Cell(run, *configuration),)
        yield ClaimTest(
            claim, cells, _resample_late_gain, "very small", MAX_LATE_GAIN, "points", True
        )
    for cell in (Cell("table3", *configuration) for configuration in configurations):
        threshold = get_reported_value(cell) - REPRODUCTION_TOLERANCE
        yield _make_accuracy_test("The accuracies of Table 3 can be reached", cell, threshold)
    reported = DNT_PAPER["rest_precision"], DNT_PAPER["rest_recall"]
    yield from _list_precision_recall_tests("REST", best["rest"], *reported)
    for dataset, earlier in DNT_PAPER["earlier"].items():
        source = f"{CATALOG[dataset].title} ({earlier['name']}, {earlier['accuracy']:g}%)"
        claim = f"DNT beats earlier work on {source}"
        yield _make_accuracy_test(claim, best[dataset], earlier["accuracy"])


def _list_krb_tests() -> Iterator[ClaimTest]:
    krb, single, multiple = (Cell(run, "voc2007") for run in ("krb", "single", "multiple"))
    claim, unit = "KRB is close to bag-of-words", "% of its mAP"
    yield ClaimTest(
        claim, (krb, single), _resample_map_ratio, "marginally less", MIN_MAP_RATIO, unit
    )
    timed = Cell("krb-cold", "voc2007"), Cell("single-cold", "voc2007")
    claim, unit = "KRB turns hours into seconds", "times faster"
    yield ClaimTest(claim, timed, _compute_speedup, "hours to seconds", MIN_SPEEDUP, unit)
    claim = "One dictionary beats one per class"
    yield ClaimTest(claim, (single, multiple), resample_difference, "marginally better")
    sizes = Cell("som-200", "voc2007"), Cell("som-50", "voc2007")
    yield ClaimTest("Larger dictionaries help", sizes, resample_difference, "a rise")
    claim = "Accuracy falls with the threshold (true by definition under our reading)"
    yield ClaimTest(claim, (krb,), _resample_vote_decline, "a decline", unit="points lost")
    for name, cell, key in (("KRB", krb, "krb"), ("Bag-of-words", single, "dictionaries")):
        yield from _list_precision_recall_tests(name, cell, *(100 * x for x in KRB_PAPER[key]))


def _make_comparison(claim: str, cell: Cell, baseline: Cell) -> ClaimTest:
    difference = get_reported_value(cell) - get_reported_value(baseline)
    reported = "not given" if np.isnan(difference) else f"{difference:+.2f} points"
    return ClaimTest(
        claim, (cell, baseline), resample_difference, reported, reported_effect=difference
    )


def _make_accuracy_test(claim: str, cell: Cell, threshold: float) -> ClaimTest:
    """The paper split at random, so its figure is compared with ours on all the test images."""

    def compute_accuracy(record: Record) -> Estimate:
        return compute_primary_metric(record.replace_duplicates([]))

    reported = f"{get_reported_value(cell):.2f}%"
    return ClaimTest(claim, (cell,), compute_accuracy, reported, threshold, "%")


def _list_precision_recall_tests(subject: str, cell: Cell, *reported: float) -> Iterator[ClaimTest]:
    def resample_class_mean(index: int, record: Record) -> np.ndarray:
        return mean_over_classes(compute_precision_recall(record.replace_duplicates([]))[index])

    for index, (metric, value) in enumerate(zip(("precision", "recall"), reported, strict=True)):
        claim, resample = f"{subject}: the reported {metric}", partial(resample_class_mean, index)
        yield ClaimTest(
            claim, (cell,), resample, f"{value:.0f}%", value - REPRODUCTION_TOLERANCE, "%"
        )


def _resample_late_gain(record: Record) -> np.ndarray:
    if record.spec.profile != "paper":
        return np.array([np.nan])
    last, halfway = (record.get_correct_after(len(record.history) // n) for n in (1, 2))
    return resample_mean(last) - resample_mean(halfway)


def _resample_map_ratio(krb: Record, bow: Record) -> np.ndarray:
    return 100 * resample_primary_metric(krb) / resample_primary_metric(bow)


def _compute_speedup(krb: Record, bow: Record) -> Estimate:
    """Of training. One timing has no interval."""
    fast, slow = (record.sum_seconds() - record.stages["test"]["wall"] for record in (krb, bow))
    return Estimate(*3 * [slow / fast])


def _resample_vote_decline(record: Record) -> np.ndarray:
    return resample_mean(pass_vote(record, 0.5) & ~pass_vote(record, 1.0))

"""Tidy DataFrames of what records hold besides their scores, and of the other recorded files."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .metrics import (
    compute_precision_recall,
    compute_proportion,
    mean_over_classes,
    resample_aps,
    summarise_resamples,
)
from .record import RESULTS_DIRECTORY, Record, read_record

KEY_COLUMNS = ["run", "dataset", "backbone", "profile", "seed", "changed_settings", "reading"]


def expand_records(
    results: pd.DataFrame, get_rows: Callable[[Record], Iterable[dict[str, Any]]], columns: str
) -> pd.DataFrame:
    """The key columns of `results`, joined to the rows that `get_rows` gives for each record."""
    keys = results[[*KEY_COLUMNS, "record_path"]].to_dict("records")
    rows = [key | row for key in keys for row in get_rows(read_record(key["record_path"]))]
    return pd.DataFrame(rows, columns=[*KEY_COLUMNS, *columns.split(), "record_path"])


def load_settings(results: pd.DataFrame) -> pd.DataFrame:
    """Load every setting of each run.

    Parameters
    ----------
    results : DataFrame
        Rows of `load_results`.

    Returns
    -------
    DataFrame
        With the index of `results`, and one column for each setting.
    """
    settings = [read_record(path).spec.settings for path in results.record_path]
    return pd.DataFrame(settings, index=results.index)


def load_histories(results: pd.DataFrame) -> pd.DataFrame:
    """Load the learning curves of the runs that trained a network.

    Parameters
    ----------
    results : DataFrame
        Rows of `load_results`.

    Returns
    -------
    DataFrame
        One row for each run and ``epoch``, with the training ``loss``, and the test ``accuracy``
        in percent if the run scored every epoch.
    """

    def get_rows(record: Record) -> Iterable[dict[str, Any]]:
        for entry in record.history:
            correct = record.get_correct_after(entry["epoch"]) if "right" in entry else [np.nan]
            yield entry | {"accuracy": 100 * np.mean(correct)}

    return expand_records(results, get_rows, "epoch loss accuracy")


def load_stage_times(results: pd.DataFrame) -> pd.DataFrame:
    """Load the time that each run spent in each stage.

    Parameters
    ----------
    results : DataFrame
        Rows of `load_results`.

    Returns
    -------
    DataFrame
        One row for each run and ``stage``, with ``seconds``, ``cpu_seconds``, and ``is_cached``
        if the stage reused earlier work and so was not fully measured.
    """

    def get_rows(record: Record) -> Iterable[dict[str, Any]]:
        for name, stage in record.stages.items():
            times = {"seconds": stage["wall"], "cpu_seconds": stage["cpu"]}
            yield {"stage": name, "is_cached": stage["cached"], **times}

    return expand_records(results, get_rows, "stage seconds cpu_seconds is_cached")


def load_class_metrics(results: pd.DataFrame, average: bool = False) -> pd.DataFrame:
    """Compute each class's precision, recall and, with several labels per image, AP.

    Parameters
    ----------
    results : DataFrame
        Rows of `load_results`.
    average : bool
        Whether to return only the mean over the classes, with the ``label`` "mean".

    Returns
    -------
    DataFrame
        One row for each run, ``label`` and ``metric``, with ``score``, ``low`` and ``high`` in
        percent and the class's ``test_images``. A class without a test image has NaN.
    """

    def get_rows(record: Record) -> Iterable[dict[str, Any]]:
        if not record.test:
            return
        resampled = dict(
            zip(("precision", "recall"), compute_precision_recall(record), strict=True)
        )
        if record.multilabel:
            resampled["AP"], counts = resample_aps(record), record.labels.sum(axis=0)
        else:
            counts = np.bincount(record.labels, minlength=len(record.classes))
        labels = (
            {"mean": len(record.labels)}
            if average
            else dict(zip(record.classes, counts, strict=True))
        )
        for metric, values in resampled.items():
            columns = [mean_over_classes(values)] if average else values.T
            for (label, count), column in zip(labels.items(), columns, strict=True):
                score, low, high = summarise_resamples(column)
                estimate = {"score": score, "low": low, "high": high}
                yield {"label": label, "metric": metric, "test_images": count, **estimate}

    return expand_records(results, get_rows, "label metric score low high test_images")


def load_provenance(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each run, with its ``hardware``, ``precision``, ``commit`` and ``versions``."""

    def get_rows(record: Record) -> Iterable[dict[str, Any]]:
        machine, versions = record.provenance["hardware"], record.provenance["versions"]
        hardware = f"{machine['processor']}, {machine['cores']} cores"
        yield record.provenance | {
            "hardware": hardware if machine["device"] == "cpu" else machine["device"],
            "versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        }

    return expand_records(results, get_rows, "hardware precision commit date versions")


def load_benchmarks() -> pd.DataFrame:
    """Load the timings that ``make bench`` recorded.

    Returns
    -------
    DataFrame
        One row for each ``work``, ``input`` and ``peer_name``, with ``seconds``, ``peer_seconds``,
        ``speedup`` and ``is_target_met``. The ``target`` is the minimum speed-up, or without a peer
        the maximum time in seconds.
    """
    benchmarks = json.loads((RESULTS_DIRECTORY / "benchmarks.json").read_bytes())
    frame = pd.json_normalize(list(benchmarks.values()), "cases", ["section", "work", "machine"])
    frame = frame.rename(columns={"ours": "seconds", "peer": "peer_seconds"})
    frame["speedup"] = frame.peer_seconds / frame.seconds
    is_met = (frame.speedup >= frame.target).where(
        frame.speedup.notna(), frame.seconds <= frame.target
    )
    frame["is_target_met"] = is_met.astype("boolean").where(frame.target.notna())
    return frame.fillna({"note": "", "peer_name": ""})


def load_probe_trials() -> pd.DataFrame:
    """The cross-validated accuracies that benchmarks/tune_probe.py wrote."""
    trials = pd.read_csv(RESULTS_DIRECTORY / "probe-tuning.csv")
    return trials.assign(score=100 * trials.correct / trials.images)


def load_auto_results() -> pd.DataFrame:
    """The probe's and auto's rows of the last run of benchmarks/auto.py on each dataset."""
    lines = (RESULTS_DIRECTORY / "auto.jsonl").read_text(encoding="utf-8").splitlines()
    rows = []
    for run in {run["dataset"]: run for run in map(json.loads, lines)}.values():
        shared = {key: run[key] for key in ("dataset", "fingerprint", "images")}
        for method in ("probe", "auto"):
            estimate = compute_proportion(np.arange(run["images"]) < run[f"{method}_correct"])
            row = shared | {"method": method, "seconds": run["probe_seconds"]}
            if method == "auto":
                row |= {key: run[key] for key in ("epochs", "reason")}
                row["seconds"] += run["auto_seconds"]
            rows.append(row | dict(zip(("score", "low", "high"), estimate, strict=True)))
    return pd.DataFrame(rows)


def load_tuning_trials() -> pd.DataFrame:
    """The validation trials that benchmarks/tune.py logged, with a column for each setting."""
    lines = (RESULTS_DIRECTORY / "tuning.jsonl").read_text(encoding="utf-8").splitlines()
    rows = []
    for trial in map(json.loads, lines):
        score, low, high = compute_proportion(np.arange(trial["images"]) < trial.pop("right"))
        settings = trial.pop("settings")
        rows.append({**trial, "score": score, "low": low, "high": high, **settings})
    return pd.DataFrame(rows)

"""Run records as one DataFrame, and the selections and paired comparisons made on it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from ..base.errors import InputError, check_choice
from ..base.files import PathLike
from .experiments import EXPERIMENTS, RUN_ALIASES, Cell, identify_run, is_first_reading
from .metrics import UNDEFINED, compute_primary_metric, resample_difference, summarise_resamples
from .papers import get_reported_value
from .record import RESULTS_DIRECTORY, Record, list_record_files, read_record

COLUMNS = (
    "run", "dataset", "backbone", "profile", "seed", "changed_settings", "metric", "score", "low",
    "high", "score_with_duplicates", "paper_score", "seconds", "fingerprint", "is_current",
    "record_path", "method", "reading", "split", "split_seed", "train_images", "test_images",
    "duplicate_images", "cpu_seconds", "date",
)  # fmt: skip
CELL = ["run", "dataset", "backbone"]
_CONFIGURATION = ["run", "backbone", "changed_settings"]


def load_results(runs_dir: PathLike | None = None) -> pd.DataFrame:
    """Load every run record as one row: those that ship with the project, and yours.

    Parameters
    ----------
    runs_dir : path, optional
        The directory of your own records, such as "runs".

    Returns
    -------
    DataFrame
        Scores are percentages. The columns:

        ``run``, ``dataset``, ``backbone``, ``profile``, ``seed``, ``split_seed``, ``method``
            What was run. ``backbone`` is "" for a method without one.
        ``changed_settings``
            The settings that differ from the run's own, as ``--settings`` takes them, or "".
        ``metric``, ``score``, ``low``, ``high``
            "accuracy" or "mAP" with its 95% interval, without the test images that have a
            near-duplicate in training.
        ``score_with_duplicates``, ``paper_score``
            The score on all test images, and the paper's figure where the run reproduces one.
        ``split``, ``train_images``, ``test_images``, ``duplicate_images``, ``fingerprint``
            Whether the "test" or the "validation" images were scored, the counts, and a hash of
            the images and the split. Only rows with equal fingerprints can be paired.
        ``seconds``, ``cpu_seconds``
            The time to train and test.
        ``reading``, ``is_current``
            The settings are the "default" ones, those of the method's "first" release, or
            "changed". A current row has the default settings and the method's latest revision.
        ``date``, ``record_path``
            When the run started, and its file.
    """
    directories = [RESULTS_DIRECTORY]
    if runs_dir is not None:
        directories.append(Path(runs_dir).expanduser().resolve())
    return tabulate_records(list_record_files(*dict.fromkeys(directories)))


def tabulate_records(paths: Iterable[Path]) -> pd.DataFrame:
    """The rows of `load_results` for these files, in their order."""
    rows = [_describe_record(read_record(path)) | {"record_path": str(path)} for path in paths]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype({"is_current": bool})


def _describe_record(record: Record) -> dict[str, Any]:
    spec = record.spec
    run, changes = identify_run(spec)
    reading = (
        "default" if not changes else "first" if is_first_reading(spec, changes) else "changed"
    )
    backbone = spec.settings.get("backbone", "")
    estimate, with_duplicates = UNDEFINED, UNDEFINED
    if record.test:
        estimate = compute_primary_metric(record)
        with_duplicates = compute_primary_metric(record.replace_duplicates([]))
    is_comparable = reading != "changed" and spec.profile != "demo"
    reported = get_reported_value(Cell(run, spec.dataset, backbone)) if is_comparable else np.nan
    changes_text = yaml.safe_dump(changes, default_flow_style=True, width=np.inf).strip()
    return {
        "run": run,
        "dataset": spec.dataset,
        "backbone": backbone,
        "profile": spec.profile,
        "seed": spec.seed,
        "changed_settings": changes_text if changes else "",
        "metric": record.metric if record.test else "",
        "score": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "score_with_duplicates": with_duplicates.value,
        "paper_score": reported,
        "seconds": record.sum_seconds(),
        "fingerprint": record.fingerprint,
        "is_current": not changes and not record.is_outdated,
        "method": spec.method,
        "reading": reading,
        "split": "validation" if spec.validation else "test",
        "split_seed": spec.split_seed,
        "train_images": record.train_images,
        "test_images": len(record.labels) if record.test else 0,
        "duplicate_images": len(record.duplicates),
        "cpu_seconds": record.sum_seconds("cpu"),
        "date": record.provenance["date"],
    }


def list_cells(experiment: str) -> pd.DataFrame:
    """An experiment's run, dataset and backbone combinations, with the paper's figure for each."""
    check_choice("experiment", experiment, EXPERIMENTS)
    cells = EXPERIMENTS[experiment].list_cells()
    frame = pd.DataFrame(cells).fillna({"backbone": ""}).replace({"run": RUN_ALIASES})
    return frame.assign(paper_score=[get_reported_value(cell) for cell in cells])


def select_experiment(results: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """The rows of an experiment's runs, on any dataset and backbone and with any settings."""
    order = list_cells(experiment).run.drop_duplicates().to_frame()
    return order.merge(results).sort_values("dataset", kind="stable", ignore_index=True)


def select_recorded(
    results: pd.DataFrame, experiment: str, profile: str | None = None
) -> pd.DataFrame:
    """Select the rows that fill an experiment's cells, as the book's pages do.

    A cell takes current records before older ones, and then `paper` before `fast`. Among copies
    of a dataset it takes the one that fills the most cells, and then the newest. Demo runs,
    changed settings and other split seeds are never selected.

    Parameters
    ----------
    results : DataFrame
        From `load_results`.
    experiment : str
        A name that ``dnt run`` accepts, such as "dnt-table3".
    profile : {"paper", "fast"}, optional
        Consider only this profile.

    Returns
    -------
    DataFrame
        The rows, one for each seed, in the order of the experiment's cells.
    """
    profiles = [profile] if profile else ["paper", "fast"]
    eligible = results[
        results.profile.isin(profiles) & (results.reading != "changed") & (results.split_seed == 0)
    ]
    # Only a fine-tuned backbone identifies a cell; a probe's is part of its run.
    cell_backbone = eligible.backbone.where(eligible.method.isin(["dnt", "cnn"]), "")
    cells = list_cells(experiment)[CELL].rename(columns={"backbone": "cell_backbone"})
    rows = cells.reset_index(names="cell").merge(eligible.assign(cell_backbone=cell_backbone))
    rows["is_paper"] = rows.profile == "paper"
    rows["coverage"] = rows.groupby("fingerprint").cell.transform("nunique")
    ranked = rows.sort_values(["is_current", "is_paper", "coverage", "date"], ascending=False)
    best = ranked.drop_duplicates("cell")[
        ["cell", "is_current", "reading", "profile", "fingerprint"]
    ]
    selected = ranked.merge(best).drop_duplicates(["cell", "seed"]).sort_values(["cell", "seed"])
    return selected[list(results.columns)].reset_index(drop=True)


def compare_results(results: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Compute paired differences in score between runs that were scored on the same images.

    Rows are paired where their profile, seed and fingerprint agree, and a difference is the mean
    over the paired seeds. Its interval comes from resampling the test images.

    Parameters
    ----------
    results, baseline : DataFrame
        Rows of `load_results`.

    Returns
    -------
    DataFrame
        One row for each pair of configurations and each dataset, with ``difference`` (`results`
        minus `baseline`, in points), ``low``, ``high``, ``seed_count`` and ``seed_differences``.
    """
    shared = ["dataset", "profile", "fingerprint"]
    keys = [*_CONFIGURATION, "reading", *shared, *(f"baseline_{name}" for name in _CONFIGURATION)]
    renamed = {name: f"baseline_{name}" for name in (*_CONFIGURATION, "record_path")}
    pairs = results.merge(baseline.rename(columns=renamed)[[*shared, "seed", *renamed.values()]])
    pairs = pairs[pairs.record_path != pairs.baseline_record_path].dropna(subset="score")
    rows = []
    for values, group in pairs.groupby(keys, sort=False):
        group = group.sort_values(["seed", "date"]).drop_duplicates("seed", keep="last")
        records = (
            map(read_record, group[name]) for name in ("record_path", "baseline_record_path")
        )
        resampled = np.array(list(map(resample_difference, *records)))
        estimate = summarise_resamples(resampled.mean(axis=0))
        rows.append((*values, *estimate, len(group), resampled[:, 0].round(2).tolist()))
    columns = [*keys, "difference", "low", "high", "seed_count", "seed_differences"]
    return pd.DataFrame(rows, columns=columns)


def require_multilabel(results: pd.DataFrame) -> None:
    if (results.metric == "accuracy").any():
        raise InputError("Voting and mAP need several labels per image: VOC or a label table.")

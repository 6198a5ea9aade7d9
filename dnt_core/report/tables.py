"""Text for the cells of result tables, and the notes that go below them."""

import pandas as pd

from ..data.demo import DEMO_SETS
from ..study.labels import get_title
from ..study.metrics import Estimate, compute_primary_metric, format_number
from ..study.record import read_record
from ..study.results import CELL, list_cells
from .display import display_note

INTERVAL = ["score", "low", "high"]


def format_estimates(
    frame: pd.DataFrame, column: str = "score", sign: str = "", prefix: str = ""
) -> pd.Series:
    """Each row's `column`, above its interval from the columns `prefix` + low and high."""

    def format_row(value: float, low: float, high: float) -> str:
        if pd.isna(value):
            return ""
        interval = f"{format_number(low, sign)} to {format_number(high, sign)}"
        return f"{format_number(value, sign)}\n{interval if low < high else ''}"

    columns = frame[column], frame[f"{prefix}low"], frame[f"{prefix}high"]
    return pd.Series(list(map(format_row, *columns)), frame.index, str)


def format_in_prose(frame: pd.DataFrame, column: str = "score", sign: str = "") -> str:
    """The first row's `column` with its interval in parentheses, to `glue`."""
    return format(Estimate(*frame[[column, "low", "high"]].iloc[0]), sign) if len(frame) else "?"


def format_scores(results: pd.DataFrame) -> pd.DataFrame:
    """The first seed of each cell and profile, with ``ours``: its score, interval and remarks."""
    keys = [*CELL, "profile", "changed_settings"]
    seeds = results.groupby(keys).score
    remarks = []
    for row, count, mean, deviation in zip(
        results.itertuples(), *map(seeds.transform, ("count", "mean", "std")), strict=True
    ):
        record = read_record(row.record_path)
        candidates = {
            f"{len(record.history)} epochs ({row.profile})": row.method in ("dnt", "cnn"),
            "SVMs, centre crop" if row.method == "probe" else "first reading": row.reading
            == "first",
            row.changed_settings: row.reading == "changed",
            "older revision": record.is_outdated,
            f"{count} seeds: {mean:.1f} ± {deviation:.1f}": count > 1,
        }
        remarks.append("".join(f"\n{text}" for text, applies in candidates.items() if applies))
    ours = format_estimates(results) + pd.Series(remarks, results.index, str)
    return results.assign(ours=ours).drop_duplicates(keys)


def format_scores_with_duplicates(results: pd.DataFrame) -> pd.DataFrame:
    """`format_scores` on all the test images, for use beside a figure from a random split."""
    records = (read_record(path).replace_duplicates([]) for path in results.record_path)
    estimates = pd.DataFrame(map(compute_primary_metric, records), results.index, INTERVAL)
    rows = format_scores(results.assign(score_without_duplicates=results.score, **estimates))
    remark = rows.score_without_duplicates.map("\nwith near-duplicates; {:.1f} without".format)
    return rows.assign(ours=rows.ours + remark.astype(str).where(rows.duplicate_images > 0, ""))


def compare_with_paper(recorded: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """Every cell of a paper's table, with ``difference``, and ``text`` that states both figures."""
    rows = format_scores_with_duplicates(recorded)
    cells = list_cells(experiment).merge(rows.drop(columns="paper_score"), how="left")
    cells["difference"] = cells.score - cells.paper_score
    cells["text"] = cells.ours.fillna("–") + cells.paper_score.map("\nreported: {:.2f}".format)
    return cells


def display_caveats(results: pd.DataFrame) -> None:
    """Display one note for each dataset whose records depart from the paper's data or method."""
    for dataset, paths in results.groupby("dataset", sort=False).record_path:
        caveats = []
        for record in map(read_record, paths):
            caveats += record.caveats
            if dataset in DEMO_SETS or record.spec.profile == "demo":
                caveats.append(
                    "A demo run shows the code working; it says nothing about the paper."
                )
            if record.test and "duplicates" not in record.test:
                caveats.append("Not checked for near-duplicates; `dnt run --force` checks it.")
            if record.spec.settings.get("pretrained") is False:
                caveats.append("The backbone started from random weights.")
        if caveats:
            display_note(f"{get_title(dataset)}: {' '.join(dict.fromkeys(caveats))}")


def display_missing(recorded: pd.DataFrame, experiment: str) -> None:
    """Display the command that records the experiment's cells that `recorded` lacks."""
    cells = list_cells(experiment)
    filled = recorded.assign(
        backbone=recorded.backbone.where(recorded.method.isin(["dnt", "cnn"]), "")
    )
    missing = cells[~cells.set_index(CELL).index.isin(filled.set_index(CELL).index)]
    if len(missing):
        command = f"dnt run {experiment} --profile paper"
        for option, column in (("--only", "run"), ("--backbone", "backbone")):
            values = set(missing[column]) - {""}
            if len(values) <= 3 and values < set(cells[column]) - {""}:
                command += "".join(f" {option} {value}" for value in sorted(values))
        text = (
            f"{len(missing)} of {len(cells)} cells have not been run. With their datasets on disk:"
        )
        display_note(text, [command])

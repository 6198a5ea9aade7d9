"""The train/test split that a table gives."""

from pathlib import Path

import pandas as pd

from ..base.errors import InputError, format_truncated_list
from .dataset import Entry
from .directories import parse_split_name
from .table_columns import SPLIT_HEADING, has_label_heading, match_heading, to_booleans

FLAG_HEADING = r"is(?P<name>train(ing)?|test|val(id(ation)?)?)"


def extract_split_names(table: Path, rows: pd.DataFrame) -> pd.Series | None:
    """Remove the column whose values name splits from `rows`, and return it parsed."""
    for column in [column for column in rows if not has_label_heading(column)]:
        if (flag := match_heading(FLAG_HEADING, column)) and to_booleans(
            rows[column]
        ).notna().all():
            name = parse_split_name(flag["name"])
            other = "test" if name == "train" else "train"
            return to_booleans(rows.pop(column)).map({True: name, False: other})
        names = rows[column].map(
            {value: parse_split_name(value) for value in rows[column].unique()}
        )
        has_training_rows = (names == "train").any() and rows[column].nunique() <= 3
        if names.notna().mean() > 0.5 or has_training_rows or match_heading(SPLIT_HEADING, column):
            if names.isna().any():
                line = names.isna().idxmax()
                value = rows.loc[line, column]
                raise InputError(
                    f"{table}, line {line}: the split is {value!r}. Write train, val or test."
                )
            del rows[column]
            return names
    return None


def assign_split(
    split_names: dict[Path, str | None], path: Path, name: str | None, location: str
) -> None:
    if name and (earlier := split_names.get(path)) not in (None, name):
        raise InputError(
            f"{location} lists {path.name} as {name}, and an earlier row as {earlier}. Keep one."
        )
    split_names[path] = name or split_names.get(path)


def complete_split(
    root: Path, entries: list[Entry], split_names: dict[Path, str | None]
) -> list[Entry]:
    """Where only the held-out images have a split name, the others are for training."""
    names = {split_names.get(entry.path) for entry in entries}
    if not names & {"val", "test"} or len(names) < 2:
        return entries
    if ("train" in names) == (None in names):
        unassigned = [entry.path for entry in entries if not split_names.get(entry.path)]
        cause = (
            f"these images are in no split: {format_truncated_list(unassigned, 3)}"
            if unassigned
            else "no training images"
        )
        raise InputError(f"{root} has held-out images, but {cause}. Mark each train, val or test.")
    return [entry._replace(split_name=split_names.get(entry.path) or "train") for entry in entries]

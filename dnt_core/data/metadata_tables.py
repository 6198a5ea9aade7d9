"""Tables beside class directories: they may give the split, and must not give other classes."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..base.errors import InputError
from .dataset import Listing
from .directories import parse_split_name
from .table_columns import (
    ImageIndex,
    has_label_heading,
    is_predictions,
    read_table,
    to_booleans,
)
from .table_splits import assign_split, complete_split, extract_split_names


def apply_metadata_tables(
    root: Path, listing: Listing, tables: list[Path], index: ImageIndex
) -> Listing:
    classes = {entry.path: entry.labels[0] for entry in listing.entries}
    split_names = {entry.path: entry.split_name for entry in listing.entries}
    caveats = list(listing.caveats)
    for table in tables:
        try:
            rows, file_column = read_table(table, index)
        except InputError as error:  # it may be about something else
            caveats.append(f"Any split or labels in {table.name} are not used: {error}")
            continue
        if is_predictions(table, rows):
            continue
        found = rows.pop(file_column).map(lambda cell, table=table: index.find(cell, table))
        paths = found[found.map(lambda paths: len(paths) == 1 and min(paths) in classes)].map(min)
        rows = rows.loc[paths.index]
        names = extract_split_names(table, rows)
        _check_agreement(table, rows, paths.map(classes))
        for line, path in paths.items():
            name = parse_split_name(table.stem) if names is None else names[line]
            assign_split(split_names, path, name, f"{table}, line {line}")
    entries = complete_split(root, listing.entries, split_names)
    return replace(listing, entries=entries, caveats=caveats)


def _check_agreement(table: Path, rows: pd.DataFrame, classes: pd.Series) -> None:
    """If any column could hold labels, one must divide the images as the directories do."""
    flags = [name for name in rows if to_booleans(rows[name]).notna().all()]
    is_text = {name: pd.to_numeric(rows[name], "coerce").isna().mean() > 0.5 for name in rows}
    candidates = [rows[name] for name in rows if is_text[name] or has_label_heading(name)]
    candidates += [rows[flags].sum(axis=1)] if len(flags) > 1 else []
    candidates = [column for column in candidates if 1 < column.nunique() < len(rows)]
    pair_counts = ((len(set(zip(c, classes, strict=True))), c.nunique()) for c in candidates)
    if candidates and (classes.nunique(),) * 2 not in pair_counts:
        raise InputError(
            f"{table} and the directories give different classes. To use the table, rename it to "
            "labels.csv or give --label-column; to use the directories, move it elsewhere."
        )

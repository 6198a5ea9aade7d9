"""Labels from CSV tables: one row for each file and label, or a 0/1 column for each class."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..base.errors import InputError, format_truncated_list
from .dataset import Entry, Listing
from .directories import parse_split_name
from .table_columns import (
    ImageIndex,
    NoFileColumn,
    find_label_columns,
    is_predictions,
    parse_table_name,
    read_table,
    to_booleans,
)
from .table_splits import assign_split, complete_split, extract_split_names

MISSING_VALUE = re.compile(r"#[A-Z/0]+[!?]?|(?i:n/a|nan|null|<na>)|NA|[-?]")


class TableOptions(NamedTuple):
    label_column: str | None = None
    label_separator: str | None = None


DEFAULT_OPTIONS = TableOptions()


class Row(NamedTuple):
    line: int
    file: str
    labels: list[str]
    split_name: str | None


def is_label_table(table: Path, index: ImageIndex, options: TableOptions) -> bool:
    """Whether a table that is not named labels.csv has a file column and a label column."""
    try:
        rows, file_column = read_table(table, index)
        if is_predictions(table, rows):
            return False
        if options.label_column is not None:
            return options.label_column in rows
        extract_split_names(table, rows := rows.drop(columns=file_column))
        return any(rows[column].nunique() > 1 for column in find_label_columns(table, rows, None))
    except NoFileColumn:
        return False
    except InputError:  # reading it as the label table reports the cause
        return True


def list_label_tables(
    root: Path, tables: list[Path], images: list[Path], index: ImageIndex, options: TableOptions
) -> Listing:
    labels: dict[Path, set[str]] = {}
    split_names: dict[Path, str | None] = {}
    for table in tables:
        table_labels, missing = defaultdict(set), []
        table_split = parse_table_name(table) if len(tables) > 1 else None
        for row in _read_rows(table, index, options):
            location = f"{table}, line {row.line}"
            if len(found := index.find(row.file, table)) > 1:
                choices = format_truncated_list(sorted(found))
                raise InputError(f"{location}: {row.file!r} could be {choices}. Give its path.")
            if not found:
                missing.append(f"{row.file} (line {row.line})")
                continue
            (path,) = found
            table_labels[path].update(row.labels)
            directories = map(parse_split_name, path.parent.relative_to(root).parts)
            name = row.split_name or table_split or next(filter(None, directories), None)
            assign_split(split_names, path, name, location)
        if missing:
            names = format_truncated_list(missing, 20)
            raise InputError(f"{table} lists images that are not in its directory: {names}.")
        if conflicts := [
            p for p, names in table_labels.items() if labels.setdefault(p, names) != names
        ]:
            raise InputError(
                f"{table} and another table label {conflicts[0]} differently. Keep one."
            )
    classes = sorted(set().union(*labels.values()))
    _check_classes(tables[0], classes, options.label_separator)
    is_multilabel = max(map(len, labels.values())) > 1
    if not is_multilabel and (unlabelled := [path for path in labels if not labels[path]]):
        raise InputError(f"{tables[0]} gives no label for {format_truncated_list(unlabelled)}.")
    entries = [Entry(path, tuple(sorted(labels[path]))) for path in images if path in labels]
    entries = complete_split(root, entries, split_names)
    unused_count, names = len(images) - len(entries), " or ".join({t.name: 0 for t in tables})
    caveats = (
        [f"{unused_count} images are not in {names} and were not used."] if unused_count else []
    )
    return Listing(entries, caveats, classes if is_multilabel else None)


def _read_rows(table: Path, index: ImageIndex, options: TableOptions) -> Iterator[Row]:
    rows, file_column = read_table(table, index)
    files = rows.pop(file_column)
    # A label column is never taken for the split, even if its classes are train and test.
    others = rows.drop(columns=options.label_column or [], errors="ignore")
    # A sole column is the label, unless every one of its values names a split.
    may_have_split = rows.shape[1] > 1 or rows.map(parse_split_name).notna().all(axis=None)
    split_names = extract_split_names(table, others) if may_have_split else None
    columns = find_label_columns(
        table, rows if options.label_column else others, options.label_column
    )
    if not columns:
        raise InputError(f"{table} has no label column. Name one 'label', or give --label-column.")
    is_indicator = len(columns) > 1
    values = rows[columns].apply(to_booleans) if is_indicator else rows[columns]
    for line, file, cells in zip(rows.index, files, values.to_numpy().tolist(), strict=True):
        location = f"{table}, line {line}"
        if not file:
            raise InputError(f"{location} has no file. Fill it in.")
        if is_indicator:
            if invalid := [c for c, cell in zip(columns, cells, strict=True) if cell is pd.NA]:
                value = rows.loc[line, invalid[0]]
                raise InputError(f"{location} has {value!r} under {invalid[0]!r}. Write 0 or 1.")
            labels = [column for column, is_set in zip(columns, cells, strict=True) if is_set]
        else:
            labels = _parse_labels(location, cells[0], options.label_separator)
        yield Row(line, file, labels, None if split_names is None else split_names[line])


def _parse_labels(location: str, cell: str, separator: str | None) -> list[str]:
    if not cell or MISSING_VALUE.fullmatch(cell):
        detail = f", only {cell!r}, which marks a missing value" if cell else ""
        raise InputError(f"{location} has no label{detail}. Fill it in, or remove the row.")
    if "\n" in cell:
        raise InputError(f"{location} starts a cell of several lines. Look for an unclosed quote.")
    if re.search(r"[\x00-\x1f]", cell):
        raise InputError(f"{location} has a control character in its label, {cell!r}. Remove it.")
    pieces = filter(None, map(str.strip, cell.split(separator) if separator else [cell]))
    return [re.sub(r"^(-?\d+)\.0$", r"\1", piece) for piece in pieces]  # pandas writes 1 as 1.0


def _check_classes(table: Path, classes: list[str], separator: str | None) -> None:
    if len(classes) < 2:
        raise InputError(f"{table} names {len(classes)} classes; at least two are needed.")
    spellings: dict[str, str] = {}
    for name in classes:
        key = re.sub(r"^0+(?=\d+$)", "", name.casefold())
        if (other := spellings.setdefault(key, name)) != name:
            raise InputError(f"{table} has the labels {other!r} and {name!r}. Spell them alike.")
    for candidate in ",;|+ " if separator is None else "":
        tags = {name: {tag.strip() for tag in name.split(candidate)} for name in classes}
        all_tags = set().union(*tags.values())
        are_combinations = len(all_tags) < len(classes)
        for name, pieces in tags.items():
            are_classes = (all if candidate in "+ " else any)(tag in classes for tag in pieces)
            if len(pieces) > 1 and (are_combinations or are_classes):
                raise InputError(
                    f"{table} may have several labels in one cell, such as {name!r}. Give each a "
                    f"row or --label-separator {candidate!r}; if it is one, --label-separator ''."
                )

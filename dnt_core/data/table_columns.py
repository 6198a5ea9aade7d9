"""Reading a table as a spreadsheet saves it, and identifying its columns by their values."""

import io
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

import pandas as pd

from ..base.errors import InputError, format_suggestion, format_truncated_list
from .directories import IMAGE_SUFFIX, normalise_name, parse_split_name

FILE_HEADING = r"(image|img|photo)?(file|path)(name|path)?s?|(image|img|photo)(name|id|s)?"
LABEL_HEADINGS = ("label", r"(label|class|category|tag|target|diagnosis|dx)(name|e?s)?")
SPLIT_HEADING = r"(data)?(split|set|subset|partition)"
SAMPLE_ROW_COUNT = 200


class NoFileColumn(InputError):
    """A table that is not text, has one column, or names none of the images."""


class ImageIndex:
    """The ways in which a table can name an image: any end of its path, with or without suffix."""

    def __init__(self, images: list[Path]) -> None:
        self.paths: dict[str, set[Path]] = defaultdict(set)
        for path in images:
            parts = normalise_name(path.absolute().as_posix()).casefold().split("/")
            for start in range(len(parts)):
                name = "/".join(parts[start:])
                self.paths[name].add(path)
                self.paths[name.removesuffix(path.suffix.casefold())].add(path)

    def find(self, cell: str, table: Path) -> set[Path]:
        """The images that `cell` may name. Those nearest to the table take precedence."""
        name = PurePosixPath(cell.replace("\\", "/")).as_posix()
        found = self.paths.get(name.casefold(), set())
        if len(found) > 1:
            found = {path for path in found if table.parent in path.parents} or found
            found = {table.parent / name} & found or found
        if len(found) > 1 and (split_name := parse_table_name(table)):  # train.csv beside train/
            found = {p for p in found if parse_split_name(p.parent.name) == split_name} or found
        return found


def parse_table_name(table: Path) -> str | None:
    """train, val or test, if a word of the table's name is one."""
    return next(filter(None, map(parse_split_name, re.split(r"[\W_]", table.stem))), None)


def read_table(table: Path, index: ImageIndex) -> tuple[pd.DataFrame, str]:
    """The non-empty rows below the heading, indexed by line number, and the file column's name."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise NoFileColumn(f"{table} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    sample = text.splitlines()[:SAMPLE_ROW_COUNT]

    def count_files(delimiter: str) -> int:
        rows = [line.split(delimiter) for line in sample if delimiter in line]
        return sum(any(index.find(normalise_name(c).strip("\"'"), table) for c in r) for r in rows)

    delimiter = max(",;\t|", key=count_files)
    width = 1 + max((line.count(delimiter) for line in text.splitlines()), default=0)
    try:
        cells = pd.read_csv(
            io.StringIO(text), sep=delimiter, header=None, names=range(width), dtype=str,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True,
        ).map(normalise_name)  # fmt: skip
    except pd.errors.ParserError as error:
        raise InputError(f"{table} has an unclosed quote: {str(error).strip()}.") from None
    cells = cells.set_axis(cells.index + 1)[(cells != "").any(axis=1).to_numpy()]
    if width < 2:
        raise NoFileColumn(f"{table} has one column. Give it the columns file and label.")
    file_column, first_line = _find_file_column(table, cells, index)
    heading_line = _find_heading_line(table, cells.loc[: first_line - 1], file_column)
    heading, rows = cells.loc[heading_line], cells.loc[heading_line + 1 :]
    rows = rows[(rows != heading).any(axis=1)]
    overflow = (rows.loc[:, heading[heading != ""].index.max() + 1 :] != "").any(axis=1)
    if overflow.any():
        raise InputError(
            f"{table}, line {overflow.idxmax()} has more cells than the heading. Give each label "
            f"its own row, and quote any that holds a {delimiter!r}."
        )
    named = heading[(heading != "") | (heading.index == file_column)]
    if named.duplicated().any():
        raise InputError(f"{table} has several columns {named[named.duplicated()].iloc[0]!r}.")
    return rows[named.index].set_axis(named, axis=1), heading[file_column]


def is_predictions(table: Path, rows: pd.DataFrame) -> bool:
    """A competition's sample submission, or the output of `dnt predict` or of a report."""
    own_headings = ["path", "label", "score"], ["path", "label", "predicted"]
    return "submission" in table.name.casefold() or list(rows)[:3] in own_headings


def has_label_heading(column: str) -> bool:
    return bool(match_heading(LABEL_HEADINGS[1], column))


def find_label_columns(table: Path, rows: pd.DataFrame, label_column: str | None) -> list[str]:
    """One column of labels, or a 0/1 column for each class; none if no column repeats a value."""
    if label_column is not None:
        if label_column not in rows:
            raise InputError(
                f"{table} has no column {label_column!r}."
                f"{format_suggestion(label_column, rows.columns)} Its others are: "
                f"{format_truncated_list(rows.columns, 20)}."
            )
        return [label_column]
    by_heading = ([column for column in rows if match_heading(p, column)] for p in LABEL_HEADINGS)
    candidates = next(filter(None, by_heading), None)
    if candidates is None:
        candidates = [column for column in rows if rows[column].nunique() < len(rows)]
        flags = rows[candidates].apply(to_booleans)
        flags = flags.loc[:, flags.notna().mean() > 0.5]
        is_one_hot = (flags.sum(axis=1) == 1).mean() > 0.9
        if flags.shape[1] > 1 and (is_one_hot or flags.shape[1] == len(candidates)):
            return list(flags)
    if len(candidates) > 1:
        raise InputError(
            f"{table} has several columns that could be the label: "
            f"{format_truncated_list(candidates, 20)}. Name one 'label', or give --label-column."
        )
    return candidates


def to_booleans(column: pd.Series) -> pd.Series:
    """True for 1, False for 0, and NA for any other value."""
    numbers = pd.to_numeric(column.str.casefold().replace({"true": "1", "false": "0"}), "coerce")
    return numbers.where(numbers.isin([0, 1])).astype("boolean")


def match_heading(pattern: str, heading: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, re.sub(r"[\s_.-]", "", heading).casefold())


def _find_file_column(table: Path, cells: pd.DataFrame, index: ImageIndex) -> tuple[int, int]:
    """The column that names the most images, and the first line in which it names one."""
    found = cells.head(SAMPLE_ROW_COUNT).map(lambda cell: frozenset(index.find(cell, table)))

    def rank(column: int) -> tuple[int, ...]:
        # A row number can equal a file's stem by chance; a suffix or a heading cannot.
        count, values = (
            len(set(found[column]) - {frozenset()}),
            cells[column].head(SAMPLE_ROW_COUNT),
        )
        has_suffix = any(IMAGE_SUFFIX.fullmatch(Path(cell).suffix) for cell in values)
        has_heading = (
            any(match_heading(p, cell) for cell in values) for p in (FILE_HEADING, "id|name")
        )
        return count > 0, has_suffix, *has_heading, count

    ranks = {column: rank(column) for column in cells}
    best = [column for column in cells if ranks[column] == max(ranks.values())]
    if cells.empty or not ranks[best[0]][0]:
        raise NoFileColumn(f"No column of {table} names an image in its dataset's directory.")
    if not all(found[column].equals(found[best[0]]) for column in best):
        # Of a name and a path for the same files, the path is the less ambiguous.
        best.sort(key=lambda column: found[column].map(len).sum())
        if not (found[best[0]] <= found[best[1]]).all():
            raise InputError(f"{table} has several columns that name images. Keep just one.")
    return best[0], found[best[0]].map(bool).idxmax()


def _find_heading_line(table: Path, preamble: pd.DataFrame, file_column: int) -> int:
    """Titles may precede the heading, and rows that name missing files may follow it."""
    words = "|".join([FILE_HEADING, LABEL_HEADINGS[1], SPLIT_HEADING, "id|name"])
    has_suffix = preamble[file_column].map(
        lambda cell: bool(IMAGE_SUFFIX.fullmatch(Path(cell).suffix))
    )
    candidates = preamble[((preamble != "").sum(axis=1) > 1) & ~has_suffix.astype(bool)]
    if candidates.empty:
        raise InputError(f"{table} has no heading. Start it with the row: file,label")
    word_counts = candidates.map(lambda cell: bool(match_heading(words, cell))).sum(axis=1)
    return word_counts[::-1].idxmax() if word_counts.any() else candidates.index[0]

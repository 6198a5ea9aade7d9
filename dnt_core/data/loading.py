"""From a name or a directory to a checked, split dataset."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..base.errors import InputError, check_seed, format_suggestion, format_truncated_list
from ..base.files import PathLike
from .catalog import (
    CATALOG,
    Source,
    format_download_instructions,
    get_dataset_directory,
    is_present,
)
from .dataset import Dataset, Entry, Listing, Split
from .demo import DEMO_SETS, prepare_demo_directory
from .duplicates import assign_groups
from .images import UnreadableImages
from .label_table import DEFAULT_OPTIONS, TableOptions
from .layouts import list_directory
from .splits import TEST_FRACTION, drop_surplus, split_stratified


def load_dataset(
    name_or_path: PathLike,
    *,
    data_dir: PathLike | None = None,
    seed: int = 0,
    skip_unreadable: bool = False,
    label_column: str | None = None,
    label_separator: str | None = None,
) -> Dataset:
    """Load a catalog dataset, a demo set or a directory of images, split into train and test.

    A directory's own split is kept; otherwise a stratified one is drawn. No test image has a copy
    in training, as `find_duplicates` defines one.

    Parameters
    ----------
    name_or_path : str or path
        A catalog name such as "fgnet", "demo-tiles", "demo-mosaics", or a directory.
    data_dir : path, optional
        The directory of the catalog's datasets. By default ``$DNT_DATA_DIR`` or ``~/dnt-data``.
    seed : int
        Seeds the split.
    skip_unreadable : bool
        Whether to omit unreadable files. Otherwise one error lists them all.
    label_column : str, optional
        The heading of the label table's column that holds the labels.
    label_separator : str, optional
        The text between several labels in one cell. "" means that every cell is one label.

    Returns
    -------
    Dataset
        With ``classes``, ``caveats``, ``train`` and ``test``. Each split has ``paths`` and
        ``labels``: indices into ``classes``, or a 0/1 matrix where images have several labels.
        A catalog dataset's ``test_with_duplicates`` is the test set of the paper's size.
    """
    check_seed("seed", seed)
    name = resolve_dataset_name(name_or_path)
    source = CATALOG.get(name)
    root, listing = list_dataset(name, data_dir, TableOptions(label_column, label_separator))
    caveats, left_out = list(listing.caveats), {}
    entries, groups, unreadable = check_entries(listing.entries)
    if unreadable and not (skip_unreadable or (source and source.has_corrupt_files)):
        advice = "Replace or remove what is named, or skip unreadable files."
        raise UnreadableImages(unreadable, advice)
    if unreadable:
        left_out["unreadable"] = len(unreadable)
        names = format_truncated_list([Path(path).name for path in unreadable])
        caveats.append(f"Unreadable, and left out: {names}.")
    classes = listing.multilabel_classes or sorted({entry.labels[0] for entry in entries})
    if len(classes) < 2 or not entries:
        raise InputError(f"{root} holds readable images of fewer than two classes.")
    images = to_split(entries, groups, classes, listing.multilabel_classes is not None)

    is_test, split_names = find_scored_entries(entries), {entry.split_name for entry in entries}
    if is_test is not None and "train" in split_names:
        train, test = images.take(np.flatnonzero(~is_test)), images.take(np.flatnonzero(is_test))
        if {"test", "val"} <= split_names:
            caveats.append("The validation images were added to the training images.")
        test = test if source else test.drop_copies_of(train)
        if copy_count := int(is_test.sum()) - len(test):
            left_out["test images also in training"] = copy_count
            caveats.append(f"{copy_count} test images have a copy in training and are not scored.")
    else:
        train, test = _draw_split(images, source, seed)
        if surplus := len(images) - len(train) - len(test):
            left_out["beyond the paper's count"] = surplus
            caveats.append(f"{surplus} images were left out at random to match the paper's count.")
    if not len(test.drop_copies_of(train)):
        raise InputError(f"{root} leaves no image to test on. Add more distinct images per class.")
    if train.labels.ndim == 1:
        caveats += _check_coverage(root, classes, train, test)
    if source:
        caveats += _list_departures(source, (len(classes), len(train), len(test)))
    with suppress(FileNotFoundError):
        notes = (root / "CAVEATS.txt").read_text(encoding="utf-8-sig", errors="replace")
        caveats += [line.strip() for line in notes.splitlines() if line.strip()]
    return Dataset(name, root, classes, train, test, tuple(caveats), left_out)


def resolve_dataset_name(name_or_path: PathLike) -> str:
    """A catalog or demo name as it is, and a directory as its absolute path."""
    known = [*CATALOG, *DEMO_SETS]
    if name_or_path in known:
        return str(name_or_path)
    if isinstance(name_or_path, str | os.PathLike) and str(name_or_path):
        path = Path(name_or_path).expanduser()
        if path.is_dir():
            return str(path.resolve())
        if path.exists():
            raise InputError(f"{path} is a file. Give the directory that holds the images.")
    raise InputError(
        f"{str(name_or_path)!r} is neither a directory nor a dataset's name."
        f"{format_suggestion(name_or_path, known)} The names: {', '.join(known)}."
    )


def list_dataset(
    name: str, data_dir: PathLike | None, options: TableOptions = DEFAULT_OPTIONS
) -> tuple[Path, Listing]:
    if name not in CATALOG:
        root = prepare_demo_directory(name) if name in DEMO_SETS else Path(name)
        return root, list_directory(root, options)
    root = get_dataset_directory(name, data_dir)
    if not is_present(name, data_dir):
        instructions = format_download_instructions(name, data_dir)
        raise InputError(f"The dataset {name} is not on this machine. {instructions}")
    return root, CATALOG[name].select(root)


def check_entries(entries: list[Entry]) -> tuple[list[Entry], np.ndarray, dict[str, str]]:
    """The readable entries, their near-duplicate groups, and why each other file is unreadable."""
    unreadable: dict[str, str] = {}
    while entries:  # a missing file fails when it is hashed, and a corrupt one when it is decoded
        try:
            return entries, assign_groups([entry.path for entry in entries]), unreadable
        except UnreadableImages as error:
            unreadable |= error.reasons
            entries = [entry for entry in entries if str(entry.path) not in unreadable]
    return entries, np.empty(0, int), unreadable


def find_scored_entries(entries: list[Entry]) -> np.ndarray | None:
    """A mask of the test entries, or else of the validation entries. None if there are neither."""
    split_names = np.array([entry.split_name for entry in entries])
    return next((split_names == name for name in ("test", "val") if name in split_names), None)


def to_split(
    entries: list[Entry], groups: np.ndarray, classes: list[str], multilabel: bool
) -> Split:
    paths = [entry.path for entry in entries]
    if not multilabel:
        index_of = {label: index for index, label in enumerate(classes)}
        return Split(paths, np.array([index_of[entry.labels[0]] for entry in entries]), groups)
    labels = np.array([[label in entry.labels for label in classes] for entry in entries], int)
    difficult = np.array([[label in entry.difficult for label in classes] for entry in entries])
    return Split(paths, labels, groups, difficult)


def _draw_split(images: Split, source: Source | None, seed: int) -> tuple[Split, Split]:
    if source is None:
        return split_stratified(images, round(TEST_FRACTION * len(images)), seed, is_stable=True)
    # A nearly complete copy gets the paper's test count; a partial one, its proportion.
    completeness = len(images) / (source.train + source.test)
    count = source.test if completeness > 0.95 else round(completeness * source.test)
    train, test = split_stratified(images, count, seed, source.test_per_class, identical_only=True)
    return drop_surplus(train, source.train, seed) if len(train) > source.train else train, test


def _check_coverage(root: Path, classes: list[str], train: Split, test: Split) -> list[str]:
    untrained, untested = (
        [classes[index] for index in np.setdiff1d(range(len(classes)), split.labels)]
        for split in (train, test)
    )
    if untrained:
        raise InputError(
            f"{root} has test images but no training images of: "
            f"{format_truncated_list(untrained)}. Name it alike in both splits, or remove it."
        )
    return (
        [f"Trained on but without a test image: {format_truncated_list(untested)}."]
        if untested
        else []
    )


def _list_departures(source: Source, found: tuple[int, int, int]) -> list[str]:
    counts = "{} classes, {:,} training and {:,} test images"
    stated = source.classes, source.train, source.test
    notes = [source.caveat] if source.caveat else []
    if found != stated:
        notes.append(f"This copy has {counts.format(*found)}; the paper, {counts.format(*stated)}.")
    return notes

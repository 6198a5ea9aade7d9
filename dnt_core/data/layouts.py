"""Detecting a directory's layout, and reading those of FG-Net and PASCAL VOC."""

import re
from pathlib import Path

from ..base.errors import InputError, format_truncated_list
from .dataset import Entry, Listing
from .directories import filter_images, find_files, list_class_directories
from .label_table import DEFAULT_OPTIONS, TableOptions, is_label_table, list_label_tables
from .metadata_tables import apply_metadata_tables
from .table_columns import ImageIndex, parse_table_name

FGNET_NAME = re.compile(r"\d{3}A\d{2}[ab]?", re.IGNORECASE)


def list_directory(root: Path, options: TableOptions = DEFAULT_OPTIONS) -> Listing:
    files = find_files(root)
    if lists := [path.parent for path in files if path.parts[-3:-1] == ("ImageSets", "Main")]:
        return list_voc(*sorted(set(lists)))
    images = filter_images(files)
    if not images:
        raise InputError(f"There are no images in {root}.")
    tables = [path for path in files if path.suffix.lower() in (".csv", ".tsv")]
    index = ImageIndex(images if tables else [])
    explicit = [path for path in tables if path.name.lower() == "labels.csv"]
    # Beside labels.csv, only a table that is named after a split counts.
    others = [t for t in tables if t not in explicit and (not explicit or parse_table_name(t))]
    label_tables = explicit + [table for table in others if is_label_table(table, index, options)]
    if explicit or options != DEFAULT_OPTIONS:
        if not label_tables:
            raise InputError(
                f"{root} has no label table with such a column. Omit the label options."
            )
        return list_label_tables(root, label_tables, images, index, options)
    is_flat = len({path.parent for path in images}) == 1
    if is_flat and not label_tables and all(FGNET_NAME.fullmatch(path.stem) for path in images):
        return list_fgnet(images)
    try:
        listing = list_class_directories(root, images, files)
    except InputError:
        if label_tables:
            return list_label_tables(root, label_tables, images, index, options)
        raise
    return apply_metadata_tables(root, listing, tables, index)


def list_fgnet(images: list[Path]) -> Listing:
    """001A02.JPG is person 001, aged two."""
    return Listing([Entry(p, (p.name[:3],)) for p in images if FGNET_NAME.fullmatch(p.stem)])


def list_voc(*list_directories: Path) -> Listing:
    """trainval → test, or train → val. The two archives may have been unpacked apart."""
    lists = {path.stem: path for directory in list_directories for path in directory.glob("*.txt")}
    has_test = "test" in lists
    names = {"train": "trainval", "test": "test"} if has_test else {"train": "train", "test": "val"}
    suffix = f"_{names['train']}"
    classes = sorted(name.removesuffix(suffix) for name in lists if name.endswith(suffix))
    needed = [*names.values(), *(f"{c}_{name}" for c in classes for name in names.values())]
    if not classes or not set(needed) <= set(lists):
        absent = [f"{name}.txt" for name in needed if name not in lists] or ["the class lists"]
        raise InputError(
            f"{list_directories[0]} lacks {format_truncated_list(absent)}. Unpack it again."
        )
    entries = []
    for split_name, name in names.items():
        flags = {label: _read_voc_flags(lists[f"{label}_{name}"]) for label in classes}
        for key in lists[name].read_text(encoding="utf-8-sig").split():
            if unflagged := [label for label in classes if key not in flags[label]]:
                raise InputError(f"{lists[f'{unflagged[0]}_{name}']} has no line for image {key}.")
            path = lists[name].parents[2] / "JPEGImages" / f"{key}.jpg"
            present, difficult = (tuple(c for c in classes if flags[c][key] == f) for f in (1, 0))
            entries.append(Entry(path, present, split_name, difficult))
    if missing := [entry.path.name for entry in entries if not entry.path.exists()]:
        raise InputError(
            f"Listed in {list_directories[0]} but missing: {format_truncated_list(missing, 20)}."
        )
    note = "There is no test list, so the train list trains and the val list is scored."
    return Listing(entries, [] if has_test else [note], classes)


def _read_voc_flags(path: Path) -> dict[str, int]:
    """1 present, -1 absent, 0 only as a difficult object."""
    flags = {}
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        match line.split():
            case [key, "1" | "0" | "-1" as flag]:
                flags[key] = int(flag)
            case [_, *_]:
                raise InputError(f"{path}, line {number}: expected an image id and 1, 0 or -1.")
    return flags

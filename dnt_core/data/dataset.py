"""A dataset: its classes, and which files train and test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..base.files import compute_digest, compute_file_digest


class Entry(NamedTuple):
    """One image as a layout lists it. `split_name` is train, val or test if the layout has one."""

    path: Path
    labels: tuple[str, ...]
    split_name: str | None = None
    difficult: tuple[str, ...] = ()


@dataclass
class Listing:
    """What a layout finds, before any file is opened."""

    entries: list[Entry]
    caveats: list[str] = field(default_factory=list)
    multilabel_classes: list[str] | None = None


@dataclass(frozen=True, eq=False)
class Split:
    """`labels` is (N,) class indices, or an (N, classes) 0/1 matrix with a `difficult` mask.

    `groups` is an integer for each image, equal for near-duplicates throughout the dataset.
    """

    paths: list[Path]
    labels: np.ndarray
    groups: np.ndarray
    difficult: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Split":
        difficult = None if self.difficult is None else self.difficult[rows]
        paths = [self.paths[row] for row in rows]
        return Split(paths, self.labels[rows], self.groups[rows], difficult)

    def drop_copies_of(self, other: "Split") -> "Split":
        return self.take(np.flatnonzero(~np.isin(self.groups, other.groups)))

    def to_indicator_matrix(self, class_count: int) -> np.ndarray:
        """Boolean (N, classes), whichever form the labels have."""
        if self.labels.ndim == 2:
            return self.labels > 0
        return self.labels[:, None] == np.arange(class_count)

    @property
    def digests(self) -> list[str]:
        return [compute_file_digest(path) for path in self.paths]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Only a catalog dataset's `test_with_duplicates` can differ from its `test`."""

    name: str
    root: Path
    classes: list[str]
    train: Split
    test_with_duplicates: Split
    caveats: tuple[str, ...] = ()
    left_out: dict[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = f"{len(self.train)} train, {len(self.test)} test"
        return f"Dataset({self.name!r}, {len(self.classes)} classes, {sizes})"

    @cached_property
    def test(self) -> Split:
        """The test images that have no near-duplicate in training."""
        return self.test_with_duplicates.drop_copies_of(self.train)

    @property
    def duplicates(self) -> list[int]:
        """The indices into `test_with_duplicates` of the images that `test` omits."""
        return np.flatnonzero(np.isin(self.test_with_duplicates.groups, self.train.groups)).tolist()

    @property
    def multilabel(self) -> bool:
        return self.train.labels.ndim == 2

    @cached_property
    def fingerprint(self) -> str:
        """Changes when any image's bytes, label or split does."""
        splits = [
            (split.digests, split.labels.tolist(), np.asarray(split.difficult).tolist())
            for split in (self.train, self.test_with_duplicates)
        ]
        return compute_digest(self.classes, splits)

    def with_splits(self, train: Split, test: Split) -> Self:
        return replace(self, train=train, test_with_duplicates=test)

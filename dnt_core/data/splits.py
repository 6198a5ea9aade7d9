"""Seeded, stratified splits that keep the copies of an image in one split."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from ..base.files import compute_digest
from .catalog import CATALOG
from .dataset import Dataset, Split

TEST_FRACTION = 0.2
FOLD_COUNT = 5


def split_stratified(
    images: Split,
    count: int,
    seed: int,
    per_class: int | None = None,
    identical_only: bool = False,
    is_stable: bool = False,
) -> tuple[Split, Split]:
    """(the remainder, about `count` held-out images), with the classes in proportion.

    Every class keeps an image in the remainder and, where it can, gets a held-out one. `per_class`
    holds out that many from each class instead. Near-duplicates stay together; with
    `identical_only`, only byte-identical files do, as in the catalog's splits. `is_stable` orders
    the images by their content, so that relabelling, renaming or adding one moves few others.
    """
    strata = _assign_strata(images.labels)
    sizes = np.bincount(strata)
    rng = np.random.default_rng(seed)
    remaining_quota = (
        np.minimum(per_class, sizes - 1) if per_class else _allocate_quotas(sizes, count, rng)
    )
    rows_by_key = defaultdict(list)
    for row, key in enumerate(images.digests if identical_only else images.groups.tolist()):
        rows_by_key[key].append(row)
    groups = list(rows_by_key.values())
    shuffled = [groups[index] for index in rng.permutation(len(groups))]
    if is_stable:
        digests = images.digests
        shuffled.sort(key=lambda rows: compute_digest(seed, min(digests[row] for row in rows)))
    is_held_out = np.zeros(len(images), bool)

    def hold_out_if_within(rows: list[int], limits: np.ndarray) -> None:
        if all(limits[stratum] >= n for stratum, n in Counter(strata[rows].tolist()).items()):
            is_held_out[rows] = True
            np.subtract.at(remaining_quota, strata[rows], 1)

    quota = remaining_quota.copy()
    for rows in shuffled:
        hold_out_if_within(rows, remaining_quota)
    # A class whose groups all exceed its quota still gets one, if another remains for training.
    for rows in [] if identical_only else sorted(shuffled, key=len):
        if (remaining_quota == quota)[strata[rows]].all():
            hold_out_if_within(rows, sizes - 1)
    return images.take(np.flatnonzero(~is_held_out)), images.take(np.flatnonzero(is_held_out))


def assign_folds(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A fold for each image. Each class's groups are dealt out in turn, however few they are."""
    _, first_rows, inverse = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(0).permutation(len(first_rows))
    order = np.lexsort((shuffled, _assign_strata(labels)[first_rows]))
    return (np.argsort(order) % FOLD_COUNT)[inverse]


def split_for_validation(
    dataset: Dataset, seed: int = 0, fraction: float = TEST_FRACTION
) -> Dataset:
    """The training images alone, with `fraction` of them replacing the test set."""
    return dataset.with_splits(*_split_fraction(dataset, dataset.train, fraction, seed))


def subsample_dataset(dataset: Dataset, fraction: float, seed: int = 0) -> Dataset:
    splits = dataset.train, dataset.test_with_duplicates
    return dataset.with_splits(*(_split_fraction(dataset, s, fraction, seed)[1] for s in splits))


def drop_surplus(images: Split, count: int, seed: int) -> Split:
    """Reduce a catalog split to `count` images."""
    sizes = np.bincount(images.labels)
    if (surplus := len(images) - count) >= len(sizes):
        return split_stratified(images, count, seed, identical_only=True)[1]
    # A stratified split would drop one image of every class, which is too many.
    rng, largest = np.random.default_rng(seed), np.argsort(-sizes, kind="stable")[:surplus]
    dropped = [rng.choice(np.flatnonzero(images.labels == label)) for label in largest]
    return images.take(np.setdiff1d(np.arange(len(images)), dropped))


def _split_fraction(
    dataset: Dataset, images: Split, fraction: float, seed: int
) -> tuple[Split, Split]:
    count = round(fraction * len(images))
    return split_stratified(images, count, seed, identical_only=dataset.name in CATALOG)


def sample_classes(dataset: Dataset, count: int, seed: int = 0) -> list[tuple[Path, str]]:
    """One random training image, with its class name, from each of up to `count` classes."""
    rng, matrix = (
        np.random.default_rng(seed),
        dataset.train.to_indicator_matrix(len(dataset.classes)),
    )
    labels = np.sort(rng.permutation(np.flatnonzero(matrix.any(axis=0)))[:count])
    rows = [rng.choice(np.flatnonzero(matrix[:, label])) for label in labels]
    return [(dataset.train.paths[r], dataset.classes[c]) for r, c in zip(rows, labels, strict=True)]


def _assign_strata(labels: np.ndarray) -> np.ndarray:
    """An image's class; with several labels its rarest, and with none a stratum of its own."""
    if labels.ndim == 1:
        return labels
    rarest = np.where(labels, labels.sum(axis=0), np.inf).argmin(axis=1)
    return np.where(labels.any(axis=1), rarest, labels.shape[1])


def _allocate_quotas(sizes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each class's share of `count`: one image each, then to the class furthest below it."""
    maximum = np.maximum(sizes - 1, 0)
    quotas = np.minimum(1, maximum)
    ideal = sizes * count / sizes.sum() + 1e-9 * rng.random(len(sizes))
    for _ in range(min(count, maximum.sum()) - quotas.sum()):
        quotas[np.where(quotas < maximum, ideal - quotas, -np.inf).argmax()] += 1
    return quotas

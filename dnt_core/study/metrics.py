"""Accuracy, VOC's average precision and the paper's voting measure, with 95% intervals."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from ..base.cache import ArrayCache
from ..base.errors import InputError
from .record import Record

RESAMPLE_COUNT = 1000


class Estimate(NamedTuple):
    """A value and its 95% interval, in percent or percentage points."""

    value: float
    low: float
    high: float

    def __format__(self, sign: str) -> str:
        if np.isnan(self.value):
            return "undefined"
        value, low, high = (format_number(x, sign) for x in self)
        return f"{value} ({low} to {high})"


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def format_number(value: float, sign: str = "", digits: int = 1) -> str:
    """With a true minus sign, and never minus zero. `sign="+"` marks positive values too."""
    return f"{value:{sign}z.{digits}f}".replace("-", "−")


def compute_proportion(flags: np.ndarray) -> Estimate:
    """The percentage of True, with Wilson's interval."""
    low, high = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    return Estimate(100 * float(flags.mean()), 100 * low, 100 * high)


def compute_mean_proportion(groups: list[np.ndarray]) -> Estimate:
    """The mean of the groups' percentages, with their Wilson intervals combined in quadrature.

    A resample could miss a rare group altogether, and so would misstate the interval.
    """
    values, lows, highs = np.transpose([compute_proportion(flags) for flags in groups])
    below, above = (np.linalg.norm(ends - values) / len(groups) for ends in (lows, highs))
    return Estimate(values.mean(), values.mean() - below, values.mean() + above)


def compute_primary_metric(record: Record) -> Estimate:
    """Top-1 accuracy, or mAP where images have several labels."""
    if record.multilabel:
        return summarise_resamples(resample_primary_metric(record))
    return compute_proportion(record.correct)


def compare_predictions(labels: ArrayLike, predictions: ArrayLike, baseline: ArrayLike) -> Estimate:
    """Compute the paired difference in accuracy between two models on the same images.

    Parameters
    ----------
    labels, predictions, baseline : array-like of shape (N,)
        The true labels, and the two models' predictions.

    Returns
    -------
    Estimate
        ``(value, low, high)`` in points: `predictions` minus `baseline`, with its 95% interval.
    """
    first, second = (np.equal(labels, predicted) for predicted in (predictions, baseline))
    return summarise_resamples(resample_mean(first) - resample_mean(second))


def resample_difference(first: Record, second: Record) -> np.ndarray:
    """`first` minus `second`, on the same resamples of the same test images."""
    if first.fingerprint != second.fingerprint:
        raise InputError("These two runs were scored on different test images.")
    duplicates = {*first.duplicates, *second.duplicates}
    first, second = first.replace_duplicates(duplicates), second.replace_duplicates(duplicates)
    return resample_primary_metric(first) - resample_primary_metric(second)


def resample_primary_metric(record: Record) -> np.ndarray:
    """The primary metric on the test set itself, then on each bootstrap resample of it."""
    if record.multilabel:
        return mean_over_classes(resample_aps(record))
    return resample_mean(record.correct)


def mean_over_classes(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis, without the NaNs of classes that have no positive image."""
    return np.ma.masked_invalid(values).mean(axis=-1).filled(np.nan)


def resample_mean(values: np.ndarray) -> np.ndarray:
    return 100 * (values.astype(float) @ draw_resamples(len(values))) / len(values)


def summarise_resamples(values: np.ndarray) -> Estimate:
    if np.isnan(values[0]):
        return UNDEFINED
    return Estimate(float(values[0]), *np.nanpercentile(values[1:], (2.5, 97.5)).tolist())


@lru_cache(maxsize=8)
def draw_resamples(image_count: int) -> np.ndarray:
    """(images, 1 + RESAMPLE_COUNT): how often each image is drawn. Column 0 is the set as it is."""
    draws = np.random.default_rng(0).multinomial(
        image_count, np.full(image_count, 1 / image_count), RESAMPLE_COUNT
    )
    return np.column_stack([np.ones(image_count), draws.T]).astype(np.float32, order="C")


@lru_cache(maxsize=64)
def resample_aps(record: Record) -> np.ndarray:
    """(1 + RESAMPLE_COUNT, classes). Cached on disk, since every page lists every record's mAP."""
    arrays = record.scores, record.labels, record.difficult
    content = b"".join(array.tobytes() for array in arrays)
    key = f"{len(record.labels)}-{hashlib.sha256(content).hexdigest()[:32]}"
    return ArrayCache("resampled-aps-1").get(key, lambda: bootstrap_aps(*arrays))


def bootstrap_aps(scores: np.ndarray, labels: np.ndarray, difficult: np.ndarray) -> np.ndarray:
    """Repeated images inflate interpolated precision, so the resamples are centred on the AP."""
    aps = compute_average_precisions(scores, labels, difficult, draw_resamples(len(labels)))
    aps[1:] -= mean_over_classes(aps[1:].T) - aps[0]
    return aps.clip(0, 100)


def compute_average_precisions(
    scores: np.ndarray, labels: np.ndarray, difficult: np.ndarray, counts: np.ndarray | None = None
) -> np.ndarray:
    """VOC 2007's 11-point AP in percent, (resamples, classes), without the difficult images.

    Tied scores enter together. A class with no positive image gets NaN.
    """
    counts = np.ones((len(scores), 1)) if counts is None else counts
    result = np.full((counts.shape[1], scores.shape[1]), np.nan)
    for column in range(scores.shape[1]):
        rows = np.flatnonzero(~difficult[:, column])
        rows = rows[np.argsort(-scores[rows, column])]
        descending, positive = -scores[rows, column], np.flatnonzero(labels[rows, column])
        if not len(positive):
            continue
        # Precision peaks only at a positive image, so those are the only cuts that matter.
        cutoffs = np.searchsorted(descending, descending[positive], side="right")
        retrieved = counts[rows].cumsum(axis=0)[cutoffs - 1]
        hits = counts[rows[positive]].cumsum(axis=0, dtype=float)[
            np.searchsorted(positive, cutoffs) - 1
        ]
        precision = hits / np.maximum(retrieved, 1)
        levels = [
            (precision * (10 * hits >= tenths * hits[-1])).max(axis=0) for tenths in range(11)
        ]
        result[:, column] = np.where(hits[-1] > 0, 100 * np.mean(levels, axis=0), np.nan)
    return result


def compute_chance_map(record: Record) -> float:
    """The mAP of one constant score, such as always answering "no"."""
    aps = compute_average_precisions(np.zeros(record.labels.shape), record.labels, record.difficult)
    return float(mean_over_classes(aps)[0])


def pass_vote(record: Record, threshold: float, always_no: bool = False) -> np.ndarray:
    """The images about which at least `threshold` of the SVMs are correct.

    A difficult object counts as absent, so "no" is its correct answer.
    """
    predictions = np.zeros_like(record.labels) if always_no else record.predictions
    return (predictions == record.labels).mean(axis=1) >= threshold - 1e-9


def compute_precision_recall(record: Record) -> np.ndarray:
    """Precision and recall in percent, each (resamples, classes), without difficult images.

    Precision is 0 for a class that is never predicted. A class with no test image gets NaN.
    """
    if record.multilabel:
        expected, predicted = record.labels, record.predictions & ~record.difficult
    else:
        classes = np.arange(len(record.classes))
        expected, predicted = (
            record.labels[:, None] == classes,
            record.predictions[:, None] == classes,
        )
    return compute_weighted_precision_recall(expected, predicted, draw_resamples(len(expected)))


def compute_weighted_precision_recall(
    expected: np.ndarray, predicted: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """`compute_precision_recall` of boolean (N, classes), for each column of image `counts`."""
    hits, expected_counts, predicted_counts = (
        counts.T @ flags.astype(float) for flags in (expected & predicted, expected, predicted)
    )
    return np.where(
        expected_counts > 0, 100 * hits / np.maximum([predicted_counts, expected_counts], 1), np.nan
    )

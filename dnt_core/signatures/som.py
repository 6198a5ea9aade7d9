"""The online self-organising map of Eqs. 5-6."""

import math
from typing import Self

import numpy as np
from numba import njit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..base.errors import InputError, check_integer, check_seed

# Both decay geometrically over the run, from the first value to the second.
LEARNING_RATE = (0.4, 0.015)
SIGMA = (1.0, 0.05)
MIN_NEIGHBOURHOOD_WEIGHT = 1e-3  # a neighbour with a smaller h is not moved
CHUNK_SIZE = 4096


class SOM(BaseEstimator):
    """An online self-organising map on a near-square grid, filled row by row.

    Parameters
    ----------
    n_words : int
        The number of neurons.
    epochs : int
        The number of shuffled passes over the samples.
    random_state : int
        Seeds the initial words and the order of the samples.

    Attributes
    ----------
    cluster_centers_ : float32 array of shape (n_words, D)
    """

    def __init__(self, n_words: int = 200, epochs: int = 1, random_state: int = 0) -> None:
        self.n_words, self.epochs, self.random_state = n_words, epochs, random_state

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        """Learn the words from samples (N, D), which may be a memory map of any numeric type."""
        check_integer("n_words", self.n_words, 1)
        check_integer("epochs", self.epochs, 1)
        check_seed("random_state", self.random_state)
        X = np.asarray(X)
        if X.ndim != 2 or len(X) < self.n_words:
            raise InputError(
                f"A map of {self.n_words} words needs a table of at least as many samples, "
                f"not one of shape {X.shape}. Lower n_words."
            )
        rng = np.random.default_rng(self.random_state)
        words = np.array(X[rng.choice(len(X), self.n_words, replace=False)], np.float32, order="C")
        self.columns_ = math.ceil(math.sqrt(self.n_words))
        for epoch in range(self.epochs):
            order = rng.permutation(len(X))
            for start in range(0, len(X), CHUNK_SIZE):
                samples = X.take(order[start : start + CHUNK_SIZE], axis=0).astype(np.float32)
                if X.dtype.kind == "f" and not np.isfinite(samples).all():
                    raise InputError("The samples hold NaN or infinity.")
                _train_on_samples(
                    words, self.columns_, samples, epoch * len(X) + start, self.epochs * len(X)
                )
        self.cluster_centers_ = words
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Find the index of each sample's nearest word."""
        check_is_fitted(self)
        return find_nearest_words(X, self.cluster_centers_)


def find_nearest_words(samples: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Eq. 7's arg min, for samples (N, D) and words (W, D)."""
    nearest = np.empty(len(samples), np.int64)
    half_norms = np.einsum("wd,wd->w", words, words) / 2
    for start in range(0, len(samples), CHUNK_SIZE):
        similarity = np.asarray(samples[start : start + CHUNK_SIZE], np.float32) @ words.T
        similarity -= half_norms
        nearest[start : start + CHUNK_SIZE] = similarity.argmax(axis=1)
    return nearest


def compute_quantisation_error(samples: np.ndarray, words: np.ndarray) -> float:
    """The mean distance from a sample to its nearest word."""
    return float(np.linalg.norm(samples - words[find_nearest_words(samples, words)], axis=1).mean())


@njit(cache=True, nogil=True, fastmath=True)
def _train_on_samples(
    words: np.ndarray, columns: int, samples: np.ndarray, samples_seen: int, total_samples: int
) -> None:
    count, length = words.shape
    for index in range(len(samples)):
        sample, fraction_done = samples[index], (samples_seen + index) / total_samples
        rate = LEARNING_RATE[0] * (LEARNING_RATE[1] / LEARNING_RATE[0]) ** fraction_done
        sigma = SIGMA[0] * (SIGMA[1] / SIGMA[0]) ** fraction_done
        row, column = divmod(_find_winner(words, sample), columns)
        radius_squared = -2 * sigma * sigma * math.log(MIN_NEIGHBOURHOOD_WEIGHT)
        radius = int(math.sqrt(radius_squared))
        for r in range(max(row - radius, 0), row + radius + 1):
            for c in range(max(column - radius, 0), min(column + radius + 1, columns)):
                grid_distance_squared = (r - row) ** 2 + (c - column) ** 2
                if r * columns + c < count and grid_distance_squared <= radius_squared:
                    step_size = np.float32(
                        rate * math.exp(-grid_distance_squared / (2 * sigma * sigma))
                    )
                    word = words[r * columns + c]
                    for d in range(length):
                        word[d] += step_size * (sample[d] - word[d])


@njit(cache=True, nogil=True, fastmath=True)
def _find_winner(words: np.ndarray, sample: np.ndarray) -> int:
    last = len(words) - 1
    winner, min_distance = 0, np.float32(3e38)
    for first in range(0, len(words), 4):  # four at a time share each load of the sample
        a, b = words[first], words[min(first + 1, last)]
        c, d = words[min(first + 2, last)], words[min(first + 3, last)]
        to_a = to_b = to_c = to_d = np.float32(0)
        for i in range(len(sample)):
            to_a += (sample[i] - a[i]) ** 2
            to_b += (sample[i] - b[i]) ** 2
            to_c += (sample[i] - c[i]) ** 2
            to_d += (sample[i] - d[i]) ** 2
        for offset, distance in enumerate((to_a, to_b, to_c, to_d)):
            if distance < min_distance:
                winner, min_distance = first + offset, distance
    return min(winner, last)

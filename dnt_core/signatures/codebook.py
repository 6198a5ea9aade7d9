"""Visual dictionaries, and an image's histogram over them (Eq. 7)."""

import numpy as np

from .som import SOM, find_nearest_words

KMEANS_SAMPLE_SIZE = 200_000  # Lloyd's algorithm holds its samples in memory, as float32
UNREACHABLE_VALUE = 1000.0  # descriptors are bytes


def learn_dictionary(
    descriptors: np.ndarray, n_words: int, clustering: str = "som", seed: int = 0
) -> np.ndarray:
    """float32 (n_words, 128). The SOM sees every descriptor once; k-means, a random sample.

    With fewer descriptors than words, each is a word and the other words are never chosen.
    """
    if len(descriptors) < n_words:
        padding = ((0, n_words - len(descriptors)), (0, 0))
        return np.pad(
            np.asarray(descriptors, np.float32), padding, constant_values=UNREACHABLE_VALUE
        )
    if clustering == "som":
        return SOM(n_words, random_state=seed).fit(descriptors).cluster_centers_
    from sklearn.cluster import KMeans

    rows = np.random.default_rng(seed).permutation(len(descriptors))[:KMEANS_SAMPLE_SIZE]
    kmeans = KMeans(n_words, init="random", n_init=1, max_iter=50, random_state=seed)
    return kmeans.fit(descriptors[rows].astype(np.float32)).cluster_centers_


def compute_word_histograms(descriptors: np.ndarray, dictionaries: np.ndarray) -> np.ndarray:
    """float32 (dictionaries, words): square roots of word frequencies; zeros without keypoints."""
    samples = descriptors.astype(np.float32)
    counts = [np.bincount(find_nearest_words(samples, d), minlength=len(d)) for d in dictionaries]
    return np.sqrt(np.divide(counts, max(len(samples), 1), dtype=np.float32))

"""Runs that are recorded as summaries, because they score no single classifier."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from ..base.errors import InputError
from ..base.threads import create_progress_bar
from ..data.batches import map_images
from ..data.dataset import Dataset
from ..data.images import ImageLike, read_gray
from ..data.intensity import apply_intensity_range, fit_intensity_range
from ..data.splits import split_for_validation
from ..fusion.inputs import CachedImages
from ..fusion.settings import Settings, resolve_settings
from ..signatures import som
from ..signatures.classifiers import MAX_SIDE
from ..signatures.krb import BINS, compute_edge_histograms, find_edges
from ..signatures.sift import cache_descriptors, concatenate_on_disk
from ..signatures.svm import train_bank
from .metrics import bootstrap_aps, mean_over_classes, summarise_resamples
from .readings import BASELINE

MAX_BIN_COUNT = 20
SOM_SAMPLE_SIZE = 50_000


def sweep_bins(dataset: Dataset) -> dict[str, Any]:
    """Validation mAP with each of K, R and B from 1 to 20, and its change from (10, 8, 9)."""
    data = split_for_validation(dataset)
    counts = range(1, MAX_BIN_COUNT + 1)

    def compute_histograms(image: ImageLike) -> list[np.ndarray]:
        edges = find_edges(read_gray(image, MAX_SIDE))
        return [compute_edge_histograms(edges, (n, n, n)).reshape(3, n) for n in counts]

    per_image = map_images(compute_histograms, data.train.paths + data.test.paths, "signatures")
    blocks = {n: np.array([image[n - 1] for image in per_image]) for n in counts}
    train, validation = (
        side.to_indicator_matrix(len(data.classes)) for side in (data.train, data.test)
    )
    difficult = np.zeros_like(validation) if data.test.difficult is None else data.test.difficult

    def resample_map(bins: tuple[int, ...]) -> np.ndarray:
        signatures = np.hstack([blocks[n][:, block] for block, n in enumerate(bins)])
        scores = train_bank(signatures[: len(train)], train).compute_margins(
            signatures[len(train) :]
        )
        return mean_over_classes(bootstrap_aps(scores, validation, difficult))

    baseline, points = resample_map(BINS), []
    for block, n in create_progress_bar([(block, n) for block in range(3) for n in counts], "bins"):
        values = resample_map((*BINS[:block], n, *BINS[block + 1 :]))
        change = summarise_resamples(values - baseline)
        points.append({"block": "KRB"[block], "bins": n, "map": values[0], "change": change})
    return {
        "validation_images": len(validation),
        "map": summarise_resamples(baseline),
        "points": points,
    }


def train_minisom(samples: np.ndarray, n_words: int) -> np.ndarray:
    """One shuffled pass of MiniSom with its own defaults, on the squarest grid of that size."""
    from minisom import MiniSom

    rows = max(n for n in range(1, math.isqrt(n_words) + 1) if n_words % n == 0)
    peer = MiniSom(rows, n_words // rows, samples.shape[1], random_seed=0)
    peer.random_weights_init(samples)
    peer.train(samples, len(samples), random_order=True)
    return peer.get_weights().reshape(n_words, -1)


def measure_som_cost(dataset: Dataset) -> dict[str, Any]:
    """One pass of our SOM and of MiniSom, over the same sample of the training descriptors."""
    cache, keys = cache_descriptors(dataset.train.paths, MAX_SIDE)
    descriptors, own_som = concatenate_on_disk(cache[key] for key in keys), som.SOM()
    rows = np.random.default_rng(0).permutation(len(descriptors))[:SOM_SAMPLE_SIZE]
    samples = descriptors[rows].astype(np.float32)
    if len(samples) < own_som.n_words:
        raise InputError(f"These images give only {len(samples)} SIFT descriptors.")
    own_som.fit(samples[: own_som.n_words])  # compiles or loads the kernel
    summary: dict[str, Any] = {"descriptors": len(descriptors), "sample": len(samples)}
    for name, learn_words in (
        ("ours", lambda: own_som.fit(samples).cluster_centers_),
        ("minisom", lambda: train_minisom(samples, own_som.n_words)),
    ):
        start = time.perf_counter()
        words = learn_words()
        seconds = time.perf_counter() - start
        summary[name] = {
            "seconds": seconds,
            "error": som.compute_quantisation_error(samples, words),
        }
    return summary


def fit_histograms(dataset: Dataset) -> dict[str, Any]:
    """The accuracy of a logistic regression on DNT's LBP histograms alone, at each `lbp_scale`."""
    if dataset.multilabel:
        raise InputError("lbp-fit takes one label per image; these images have several labels.")
    splits = {"training": dataset.train, "validation": dataset.test}
    settings = Settings(**resolve_settings(Settings()))
    bounds = fit_intensity_range(dataset.train.paths)
    images = {name: apply_intensity_range(s.paths, bounds) for name, s in splits.items()}
    histograms = {name: CachedImages(files, settings).textures for name, files in images.items()}
    mean, variance = histograms["training"].mean(axis=0), histograms["training"].var(axis=0)
    fits = []
    # Batch norm divides by sqrt(variance + epsilon); standardising first makes epsilon negligible.
    for scale, epsilon in (("frequency", BASELINE["norm_epsilon"]), ("standardised", 1e-12)):
        inputs = {name: (h - mean) / np.sqrt(variance + epsilon) for name, h in histograms.items()}
        model = LogisticRegression(max_iter=2000).fit(inputs["training"], dataset.train.labels)
        for name, split in splits.items():
            accuracy = 100 * model.score(inputs[name], split.labels)
            fits.append({"scale": scale, "split": name, "accuracy": accuracy})
    return {"fits": fits}


MEASUREMENTS: dict[str, Callable[[Dataset], dict[str, Any]]] = {
    "bin-sweep": sweep_bins,
    "lbp-fit": fit_histograms,
    "som-cost": measure_som_cost,
}

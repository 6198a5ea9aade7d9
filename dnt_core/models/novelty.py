"""Recognising an image that is unlike every training image, by its nearest neighbour."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.preprocessing import normalize

REFERENCE_COUNT = 2000  # training images whose features a model keeps
MAX_FALSE_REJECTION_RATE = 0.05


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    references: np.ndarray  # float16 (images, features), of unit length
    threshold: np.ndarray  # (), the lowest cosine similarity that is accepted
    rejected_count: np.ndarray  # (), of the held-out images
    held_out_count: np.ndarray  # ()

    def is_unknown(self, features: np.ndarray) -> np.ndarray:
        return _compute_similarities(features, self.references) < self.threshold

    def with_references(self, features: np.ndarray) -> Self:
        return replace(self, references=_compress_features(features))

    def format_false_rejection_rate(self) -> str:
        rejected, total = int(self.rejected_count), int(self.held_out_count)
        rate = f"{rejected / total:.1%}, {rejected} of {total} held-out images"
        return f"False rejections with --reject-unknown: {rate}."


def fit_novelty_detector(training: np.ndarray, held_out: np.ndarray) -> NoveltyDetector:
    """Set the threshold so that at most 5% of the held-out features are rejected."""
    references = _compress_features(training)
    similarities = np.sort(_compute_similarities(held_out, references))
    # A new image falls below the k-th lowest of n with probability k / (n + 1).
    rank = max(1, math.floor(MAX_FALSE_REJECTION_RATE * (len(similarities) + 1)))
    threshold = similarities[rank - 1] - 1e-6  # a product rounds differently in another batch
    counts = (similarities < threshold).sum(), len(similarities)
    return NoveltyDetector(references, np.array(threshold), *map(np.array, counts))


def _compress_features(features: np.ndarray) -> np.ndarray:
    return normalize(features).astype(np.float16)


def _compute_similarities(features: np.ndarray, references: np.ndarray) -> np.ndarray:
    return (normalize(features).astype(np.float32) @ references.astype(np.float32).T).max(axis=1)

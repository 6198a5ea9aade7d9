"""The bank of binary RBF machines, one per class, over one set of signatures."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..base.threads import get_cpu_count, map_in_threads
from ..base.timing import time_stage

SHARED_KERNEL_LIMIT = 10_000  # images; their kernel matrix takes 800 MB
KERNEL_CACHE_MB = 800  # for all machines together
BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class SVMBank:
    """The trained machines as plain arrays. They share their support vectors."""

    mean: np.ndarray  # (length,)
    scale: np.ndarray  # (length,)
    vectors: np.ndarray  # (support vectors, length), standardised
    weights: np.ndarray  # (support vectors, classes)
    intercepts: np.ndarray  # (classes,)

    def compute_margins(self, signatures: np.ndarray) -> np.ndarray:
        """(N, classes); positive means yes."""
        standardised = (signatures - self.mean) / self.scale
        step = max(1, BLOCK_CELLS // max(len(self.vectors), 1))
        blocks = np.split(standardised, range(step, len(standardised), step))
        return (
            np.vstack([_compute_rbf_kernel(b, self.vectors) @ self.weights for b in blocks])
            + self.intercepts
        )


@time_stage("SVMs")
def train_bank(
    signatures: np.ndarray, targets: np.ndarray, C: float = 1.0, balanced: bool = True
) -> SVMBank:
    """Signatures (N, length) and boolean targets (N, classes); gamma is 1 / length.

    A class with no positives always scores -1, and one with no negatives +1.
    """
    scaler = StandardScaler()
    standardised = scaler.fit_transform(signatures.astype(np.float64))
    shared = len(standardised) <= SHARED_KERNEL_LIMIT
    inputs = _compute_rbf_kernel(standardised, standardised) if shared else standardised
    weights, intercepts = np.zeros(targets.shape), np.where(targets[0], 1.0, -1.0)

    def train_classifier(column: int) -> None:
        svm = SVC(
            C=C,
            kernel="precomputed" if shared else "rbf",
            gamma="auto",
            class_weight="balanced" if balanced else None,
            cache_size=KERNEL_CACHE_MB / get_cpu_count(),
            random_state=0,
        )
        with config_context(assume_finite=True):
            svm.fit(inputs, targets[:, column])
        weights[svm.support_, column] = svm.dual_coef_[0]
        intercepts[column] = svm.intercept_[0]

    map_in_threads(
        train_classifier,
        np.flatnonzero(targets.any(axis=0) & ~targets.all(axis=0)).tolist(),
        "SVMs",
    )
    used = weights.any(axis=1)
    return SVMBank(scaler.mean_, scaler.scale_, standardised[used], weights[used], intercepts)


def _compute_rbf_kernel(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """exp(-|a - b|² / length), in one product and one matrix of memory."""

    def append_norms(points: np.ndarray, order: int) -> np.ndarray:
        ends = [np.einsum("ij,ij->i", points, points) / -2, np.ones(len(points))]
        return np.column_stack([points, *ends[::order]])

    exponents = (append_norms(rows, 1) * (2 / rows.shape[1])) @ append_norms(columns, -1).T
    return np.exp(exponents, out=exponents)

"""Linear discriminant analysis with a ridge. Its time grows linearly with the number of images."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from sklearn.preprocessing import StandardScaler

from ..base.timing import time_stage

RIDGE = 0.3  # times features per image, relative to the mean variance


@dataclass(frozen=True, eq=False)
class Discriminants:
    weights: np.ndarray  # (length, classes)
    intercepts: np.ndarray  # (classes,)
    is_exclusive: np.ndarray  # ()

    def compute_margins(self, signatures: np.ndarray) -> np.ndarray:
        """(N, classes); positive means yes, so only the best of exclusive classes is positive."""
        scores = signatures @ self.weights + self.intercepts
        if self.is_exclusive:
            scores -= np.sort(scores, axis=1)[:, -2:].mean(axis=1, keepdims=True)
        return scores


@time_stage("LDA")
def train_discriminants(
    signatures: np.ndarray, targets: np.ndarray, C: float, balanced: bool, is_exclusive: bool
) -> Discriminants:
    """Signatures (N, length) and boolean targets (N, classes).

    scikit-learn's LDA estimates a covariance for each class, which takes minutes with thousands
    of features and dozens of classes, and it has no multi-label form.
    """
    scaler = StandardScaler(copy=False)
    points = scaler.fit_transform(signatures.astype(np.float64))
    counts = targets.sum(axis=0)
    means = targets.T @ points / np.maximum(counts, 1)[:, None]
    priors = (counts / len(points)).clip(1e-9, 1 - 1e-9)
    if is_exclusive:
        points -= means[targets.argmax(axis=1)]
        weights = _solve_covariance(points, means.T, C)
        intercepts = -(means.T * weights).sum(axis=0) / 2 + (0 if balanced else np.log(priors))
    else:  # every label shares the total covariance, less its own between-class term
        negative_means = -means * (priors / (1 - priors))[:, None]
        differences = (means - negative_means).T
        weights = _solve_covariance(points, differences, C)
        weights /= 1 - priors * (1 - priors) * (differences * weights).sum(axis=0)
        intercepts = -((means + negative_means).T * weights).sum(axis=0) / 2
        intercepts += 0 if balanced else np.log(priors / (1 - priors))
        is_constant = (counts == 0) | (counts == len(points))
        weights[:, is_constant], intercepts[is_constant] = 0, 2.0 * targets[0, is_constant] - 1
    weights /= scaler.scale_[:, None]
    return Discriminants(weights, intercepts - scaler.mean_ @ weights, np.array(is_exclusive))


def _solve_covariance(residuals: np.ndarray, columns: np.ndarray, C: float) -> np.ndarray:
    """(covariance + ridge)⁻¹ columns, through the smaller of the two Gram matrices."""
    count, length = residuals.shape
    ridge = RIDGE / C * length * max(np.vdot(residuals, residuals) / residuals.size, 1e-6)
    gram = residuals.T @ residuals if length <= count else residuals @ residuals.T
    gram[np.diag_indices_from(gram)] += ridge
    if length <= count:
        return count * solve(gram, columns, assume_a="pos")
    return (
        count / ridge * (columns - residuals.T @ solve(gram, residuals @ columns, assume_a="pos"))
    )

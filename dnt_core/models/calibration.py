"""From class scores to probabilities, fitted on images that the model has not trained on."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression


@dataclass(frozen=True, eq=False)
class Calibration:
    """One scale for exclusive classes, which keeps their order, or a sigmoid for each label."""

    scale: np.ndarray  # () or (labels,)
    offset: np.ndarray  # likewise

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = scores * self.scale + self.offset
        return expit(logits) if self.scale.ndim else softmax(logits, axis=1)


def fit_calibration(scores: np.ndarray, targets: np.ndarray) -> Calibration:
    """`targets` is class indices (N,), or a matrix of 0 and 1 (N, classes)."""
    if targets.ndim == 2:
        return _fit_sigmoids(scores, targets > 0)
    return _fit_temperature(scores, targets)


def _fit_temperature(scores: np.ndarray, indices: np.ndarray) -> Calibration:
    """Minimise the log loss of softmax(scale * scores) against the true class indices."""
    # One pseudo-image is spread over the classes, so that a faultless sample gives a finite scale.
    count, class_count = scores.shape
    targets = (count * (indices[:, None] == np.arange(class_count)) + 1 / class_count) / (count + 1)
    spread = np.ptp(scores, axis=1).mean() or 1.0

    def compute_loss(log_scale: float) -> float:
        return -(targets * log_softmax(scores * np.exp(log_scale) / spread, axis=1)).sum()

    log_scale = minimize_scalar(compute_loss, bounds=(-7, 7), method="bounded").x
    return Calibration(np.array(np.exp(log_scale) / spread), np.array(0.0))


def _fit_sigmoids(scores: np.ndarray, targets: np.ndarray) -> Calibration:
    """Platt's scaling of each column, with his smoothed targets."""
    parameters = []
    for column, is_positive in zip(scores.T, targets.T, strict=True):
        positives, negatives, spread = is_positive.sum(), (~is_positive).sum(), column.std() or 1.0
        smoothed = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        regression = LogisticRegression(alpha=1e-9, tol=1e-6).fit(
            np.tile(column / spread, 2)[:, None],
            np.repeat([1, 0], len(column)),
            sample_weight=np.concatenate([smoothed, 1 - smoothed]),
        )
        parameters.append((regression.coef_.item() / spread, regression.intercept_.item()))
    return Calibration(*np.transpose(parameters))

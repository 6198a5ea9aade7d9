"""Likely wrong labels, from a probe's cross-validated predictions."""

import numpy as np
import pandas as pd

from ..data.audit import Audit
from ..models.calibration import fit_calibration
from ..signatures.probe import ProbeClassifier
from .evaluation import format_labels

MIN_PROBABILITY = 0.8  # of another class
MIN_MULTILABEL_PROBABILITY = 0.95  # higher, since each image has a decision for every label


def find_label_errors(audit: Audit, probe: ProbeClassifier) -> pd.DataFrame:
    """The path, label, suggestion and probability of each suspect, the likeliest first.

    Each image is judged by a classifier that saw neither it nor a copy of it.
    """
    images, classes = audit.images, np.array(audit.dataset.classes)
    probe.fit(images.paths, images.labels, class_names=audit.dataset.classes)
    margins, labelled = (
        probe.cross_validate_margins(images.groups),
        images.to_indicator_matrix(len(classes)),
    )
    calibration = fit_calibration(margins, labelled if probe.multilabel_ else images.labels)
    probabilities = calibration.compute_probabilities(margins)
    # A class with one group has no image to be learnt from while that group is held out.
    is_learnable = np.array([len(set(images.groups[column])) > 1 for column in labelled.T])
    if probe.multilabel_:
        doubts = np.where(labelled, 1 - probabilities, probabilities) * is_learnable
        is_suspect = doubts >= MIN_MULTILABEL_PROBABILITY
        suggested = labelled ^ is_suspect
    else:
        doubts = probabilities * ~labelled * is_learnable[images.labels, None]
        is_suspect = suggested = doubts >= MIN_PROBABILITY
    rows = [
        (
            images.paths[row],
            *(format_labels(classes, mask[row]) for mask in (labelled, suggested)),
            doubts[row].max(),
        )
        for row in np.flatnonzero(is_suspect.any(axis=1))
    ]
    suspects = pd.DataFrame(rows, columns=["path", "label", "suggestion", "probability"])
    return suspects.sort_values("probability", ascending=False, ignore_index=True)

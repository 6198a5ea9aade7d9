"""Between the labels that a caller gives and class indices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from ..base.errors import InputError, format_truncated_list


def check_labels(labels: Any, image_count: int) -> np.ndarray:
    """One string or integer for each image, or a boolean matrix (N, classes)."""
    # NumPy would turn a NaN among strings into the class "nan".
    is_missing = [_is_missing(label) for label in np.asarray(labels, object).flat]
    if any(is_missing):
        raise InputError(f"labels[{is_missing.index(True)}] is missing. Omit that image.")
    labels = np.asarray(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.shape[:1] != (image_count,):
        raise InputError(f"Got {image_count} images but labels of shape {labels.shape}.")
    if labels.ndim == 2:
        if not np.isin(labels, (0, 1)).all():
            raise InputError("A multi-label matrix holds only 0 and 1.")
        return labels.astype(bool)
    if type_of_target(labels) not in ("binary", "multiclass"):
        raise InputError("Labels must be strings or integers, one for each image.")
    return labels


def learn_classes(
    labels: np.ndarray, class_names: Sequence[str] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and the checked `labels` as class indices or as the same matrix."""
    if labels.ndim == 2:
        classes, targets = np.arange(labels.shape[1]), labels
    else:
        classes, targets = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError("Training needs images of at least two classes.")
    if class_names is None:
        return classes, targets
    names = np.array(class_names)
    if names.shape != (len(set(class_names)),) or classes.tolist() != list(range(len(names))):
        raise InputError(
            "class_names must be distinct, and y must use every index into it; got "
            f"{len(class_names)} names and the labels {format_truncated_list(classes.tolist())}."
        )
    return names, targets


def encode_labels(labels: np.ndarray, classes: np.ndarray, is_multilabel: bool) -> np.ndarray:
    """Checked `labels` as indices into `classes`, with -1 for any other, or as the same matrix.

    Integers given for named classes are indices already, as `load_dataset` returns them.
    """
    expected_shape = (len(classes),) if is_multilabel else ()
    if labels.shape[1:] != expected_shape:
        raise InputError(f"y must have shape {(len(labels), *expected_shape)}; got {labels.shape}.")
    if is_multilabel:
        return labels
    index_of = {label: index for index, label in enumerate(classes.tolist())}
    is_named, is_numeric = isinstance(classes[0], str), not isinstance(labels[0], str)
    if not is_named and not is_numeric:
        raise InputError("y holds strings, but the classes are numbers. Fit with class_names.")
    if not (is_named and is_numeric):
        return np.array([index_of.get(label, -1) for label in labels.tolist()])
    if not np.isin(labels, range(len(classes))).all():
        raise InputError(f"y must hold class names, or indices from 0 to {len(classes) - 1}.")
    by_name = np.array([index_of.get(str(label), -1) for label in labels.tolist()])
    if (by_name >= 0).all() and (by_name != labels).any():
        raise InputError("y could hold class indices or class names. Give the names as strings.")
    return labels.astype(int)


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    return (
        label is None or not isinstance(is_equal := label == label, bool | np.bool_) or not is_equal
    )

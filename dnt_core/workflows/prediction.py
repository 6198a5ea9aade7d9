"""The rows that `dnt predict` writes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..base.errors import InputError, check_integer
from ..base.files import escape_csv_formula
from ..base.threads import iter_batches_with_progress
from ..data.directories import find_images
from ..data.images import UnreadableImages
from ..models.estimator import ImageClassifier, Outputs

CHUNK_SIZE = 256


def check_prediction_options(
    model: ImageClassifier, top_k: int | None, reject_unknown: bool
) -> None:
    if top_k is not None:
        check_integer("--top-k", top_k, 1)
        model.to_probabilities(np.zeros((1, len(model.classes_))))  # raises if it is uncalibrated
    if reject_unknown and model.novelty_ is None:
        raise InputError("This model has no threshold for --reject-unknown. Use `dnt train`.")


def expand_paths(paths: list[Path], unreadable: dict[str, str]) -> list[Path]:
    """Files as given, and directories as the images in them."""
    files = []
    for path in paths:
        found = find_images(path) if path.is_dir() else [path]
        if not found:
            unreadable[str(path)] = "the directory holds no images"
        files += found
    return files


def iter_prediction_rows(
    model: ImageClassifier,
    files: list[Path],
    unreadable: dict[str, str],
    top_k: int | None = None,
    reject_unknown: bool = False,
) -> Iterator[list[str]]:
    """CSV rows with their heading. Unreadable files go into `unreadable` instead."""
    yield (heading := ["path", "label", "score"] + (["probability"] if top_k else []))
    for paths, (features, scores) in _iter_outputs(model, files, unreadable):
        values = [model.to_class_scores(scores)]
        if top_k:
            values.append(model.to_probabilities(scores))
            selected = list(np.argsort(-values[1], axis=1, kind="stable")[:, :top_k])
        elif model.multilabel_:
            selected = [np.flatnonzero(row) for row in model.to_predictions(scores)]
        else:
            selected = list(model.to_predictions(scores)[:, None])
        is_rejected = np.zeros(len(paths), bool)
        if reject_unknown and model.novelty_:
            is_rejected = model.novelty_.is_unknown(features)
        for row, (path, columns) in enumerate(zip(paths, selected, strict=True)):
            path_cell = escape_csv_formula(str(path))
            if is_rejected[row] or not len(columns):
                yield [path_cell] + [""] * (len(heading) - 1)
                continue
            for column in columns:
                label = escape_csv_formula(str(model.classes_[column]))
                yield [path_cell, label, *(f"{matrix[row, column]:.4f}" for matrix in values)]


def _iter_outputs(
    model: ImageClassifier, files: list[Path], unreadable: dict[str, str]
) -> Iterator[tuple[list[Path], Outputs]]:
    for batch in iter_batches_with_progress(files, CHUNK_SIZE, "predicting"):
        while paths := [path for path in batch if str(path) not in unreadable]:
            try:
                outputs = model.compute_outputs(paths)
            except UnreadableImages as error:
                unreadable |= error.reasons
            else:
                yield paths, outputs
                break

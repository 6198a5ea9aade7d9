"""File names for test datasets, and the labels that a loaded dataset gives them."""

import numpy as np


def make_file_names(classes="ab", count=5, prefix=""):
    return [f"{prefix}{label}/{index}.png" for label in classes for index in range(count)]


def get_labels_by_file(dataset, split):
    paths = [path.relative_to(dataset.root).as_posix() for path in split.paths]
    matrix = split.to_indicator_matrix(len(dataset.classes))
    return {
        path: np.array(dataset.classes)[row].tolist()
        for path, row in zip(paths, matrix, strict=True)
    }

"""An evaluation as a CSV of predictions and one self-contained HTML page."""

from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader

from ..base.files import format_csv, write_atomically
from ..data.intensity import apply_intensity_range
from ..report.thumbnails import encode_thumbnail
from .evaluation import Evaluation

MISTAKE_COUNT = 24
MAX_MATRIX_CLASSES = 30


def write_report(evaluation: Evaluation, directory: Path, stem: str, title: str) -> Path:
    """Write `stem`.csv and `stem`.html, and return the page's path."""
    contents = {
        "csv": format_csv(evaluation.tabulate_predictions()),
        "html": format_page(evaluation, title),
    }
    for suffix, text in contents.items():
        with write_atomically(directory / f"{stem}.{suffix}") as temporary_path:
            temporary_path.write_text(text, encoding="utf-8", errors="surrogateescape")
    return directory / f"{stem}.html"


def format_page(evaluation: Evaluation, title: str) -> str:
    matrix, mistakes = (
        evaluation.compute_confusion_matrix(),
        evaluation.select_mistakes(MISTAKE_COUNT),
    )
    error_counts = matrix.sum(axis=0) + matrix.sum(axis=1) - 2 * matrix.diagonal()
    shown = np.sort(np.argsort(-error_counts, kind="stable")[:MAX_MATRIX_CLASSES])
    shares = matrix / np.maximum(evaluation.expected.sum(axis=0), 1)[:, None]
    images = apply_intensity_range(list(mistakes.path), evaluation.model.intensity_range_)
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    return environment.get_template("evaluation.html.jinja").render(
        title=title,
        evaluation=evaluation,
        classes=evaluation.tabulate_classes().to_dict("records"),
        shown=shown,
        matrix=matrix,
        shares=shares.clip(0, 1),
        mistakes=mistakes.assign(source=list(map(encode_thumbnail, images))).to_dict("records"),
    )

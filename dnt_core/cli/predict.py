"""`dnt predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import ModelDirectory, print_to_stderr


def predict_labels(
    model: ModelDirectory,
    paths: Annotated[list[Path], Argument(help="Files, or directories at any depth.")],
    top_k: Annotated[
        int | None, Option(help="Write this many labels per image, with a probability column.")
    ] = None,
    reject_unknown: Annotated[
        bool, Option("--reject-unknown", help="Give no label to an image unlike any class.")
    ] = False,
) -> None:
    """Label images. Writes CSV: path,label,score."""
    import csv

    from ..data.images import UnreadableImages
    from ..study.methods import load_model
    from ..workflows.prediction import check_prediction_options, expand_paths, iter_prediction_rows

    classifier, unreadable = load_model(model), dict[str, str]()
    check_prediction_options(classifier, top_k, reject_unknown)
    if reject_unknown and classifier.novelty_:
        print_to_stderr(classifier.novelty_.format_false_rejection_rate())
    files = expand_paths(paths, unreadable)
    rows = iter_prediction_rows(classifier, files, unreadable, top_k, reject_unknown)
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    if unreadable:
        raise UnreadableImages(unreadable)

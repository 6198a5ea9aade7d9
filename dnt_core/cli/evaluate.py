"""`dnt evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .options import (
    ImageDirectory,
    LabelColumn,
    LabelSeparator,
    ModelDirectory,
    SkipUnreadable,
    open_image_directory,
    print_to_stderr,
)


def evaluate_model(
    model: ModelDirectory,
    directory: ImageDirectory,
    out: Annotated[Path | None, Option(help="The report's directory. [default: MODEL]")] = None,
    skip_unreadable: SkipUnreadable = False,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
) -> None:
    """Score a saved model on labelled images, and write a report."""
    from ..data.label_table import TableOptions
    from ..study.methods import load_model
    from ..workflows.evaluation import evaluate_directory, get_report_stem
    from ..workflows.evaluation_page import write_report

    classifier, options = load_model(model), TableOptions(label_column, label_separator)
    with open_image_directory(directory) as source:
        evaluation = evaluate_directory(classifier, source, options, skip_unreadable)
    for note in evaluation.notes:
        print_to_stderr(note)
    print(evaluation.format_summary("Test"))
    title = f"{model.resolve().name} on {Path(directory).resolve().name}"
    page = write_report(evaluation, out or model, get_report_stem(Path(directory)), title)
    print(f"\nThe report is {page}, and the predictions are beside it.")

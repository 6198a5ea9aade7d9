"""`dnt results`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..base.errors import check_choice
from .options import RunsDir

SUMMARY_COLUMNS = [
    "run", "dataset", "backbone", "profile", "seed", "changed_settings", "metric", "score", "low",
    "high", "score_with_duplicates", "paper_score", "seconds",
]  # fmt: skip


def print_results(
    experiment: Annotated[str | None, Argument(help="Default: every record.")] = None,
    runs_dir: RunsDir = Path("runs"),
    output_format: Annotated[str, Option("--format", help="markdown, csv or latex.")] = "markdown",
) -> None:
    """Print the shipped records and yours as a table, one row for each."""
    from ..base.files import format_csv
    from ..study.results import load_results, select_experiment

    check_choice("format", output_format, ("markdown", "csv", "latex"))
    results = load_results(runs_dir)
    if experiment:
        results = select_experiment(results, experiment)
    summary = results[SUMMARY_COLUMNS]
    if output_format == "csv":
        print(format_csv(results), end="")
    elif output_format == "latex":
        styler = summary.style.hide().format(precision=2, na_rep="", escape="latex")
        print(styler.format_index(escape="latex", axis=1).to_latex(hrules=True), end="")
    else:
        escaped = summary.replace(r"([\\|<*`\[])", r"\\\1", regex=True).astype(object)
        print(escaped.where(summary.notna(), None).to_markdown(index=False, floatfmt=".2f"))

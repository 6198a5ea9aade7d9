"""The `dnt` command. Each subcommand imports its dependencies when run, to keep `--help` fast."""

import os
import sys
from typing import Annotated

import typer

from ..base.errors import InputError
from . import book, data, evaluate, predict, results, run, train
from .options import print_to_stderr

app = typer.Typer(
    help="Reproduce the DNT and KRB papers, or try their methods on your own images.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("book", context_settings={"ignore_unknown_options": True})(book.build_book)
app.command("data")(data.inspect_data)
app.command("run")(run.run_experiment)
app.command("results")(results.print_results)
app.command("train")(train.train_model)
app.command("evaluate")(evaluate.evaluate_model)
app.command("predict")(predict.predict_labels)


def print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"dnt_core {version('dnt_core')}")
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=print_version)
    ] = False,
) -> None:
    """typer attaches options to the top-level command only through a callback."""


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="dnt", standalone_mode=False))
    except typer.TyperException as error:
        print_to_stderr(f"Error: {error.format_message()} See --help.")  # type: ignore[attr-defined]
        sys.exit(2)
    except (InputError, OSError) as error:
        print_to_stderr(f"Error: {error}")
        sys.exit(1)
    except RuntimeError as error:
        if "no locator available" not in str(error):  # numba's error for an unwritable cache
            raise
        directory = os.environ.get("DNT_CACHE_DIR", "~/.cache")
        print_to_stderr(f"Error: {directory} is read-only. Set DNT_CACHE_DIR to a writable path.")
        sys.exit(1)

"""`dnt book`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..base.errors import InputError
from .options import DataDir, Profile, RunsDir


def build_book(
    arguments: Annotated[
        list[str] | None,
        Argument(metavar="[NOTEBOOK]... [-p NAME VALUE]...", help="Default: every notebook."),
    ] = None,
    profile: Profile = "demo",
    data_dir: DataDir = None,
    runs_dir: RunsDir = Path("runs"),
    out: Annotated[Path, Option(help="The book goes to OUT/html.")] = Path("_build"),
    publish: Annotated[bool, Option("--publish", help="Show no dataset image.")] = False,
) -> None:
    """Execute the notebooks with papermill and render the book."""
    from .book_build import build_html

    names, remaining = [], list(arguments or [])
    parameters = {"profile": profile, "runs_dir": str(runs_dir)}
    parameters |= {"data_dir": str(data_dir)} if data_dir else {}
    while remaining:  # typer has no option that takes two values and repeats
        match remaining:
            case ["-p", name, value, *remaining]:
                parameters[name] = value
            case [word, *remaining] if not word.startswith("-"):
                names.append(word)
            case _:
                raise InputError("Give each notebook parameter as -p NAME VALUE. See dnt book -h.")
    print(build_html(names, parameters, out, publish))

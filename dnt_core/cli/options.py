"""What several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Profile = Annotated[str, Option(help="demo, fast or paper.")]
DataDir = Annotated[
    Path | None, Option(help="The datasets' directory. [default: $DNT_DATA_DIR, ~/dnt-data]")
]
RunsDir = Annotated[Path, Option(help="The directory of your records and checkpoints.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Settings = Annotated[str | None, Option(help="Changed settings, such as '{epochs: 5}'.")]
LabelColumn = Annotated[str | None, Option(help="The label table's column of labels.")]
LabelSeparator = Annotated[str | None, Option(help="The text between labels in one cell.")]
ModelDirectory = Annotated[Path, Argument(help="A directory that `dnt train` wrote.")]
ImageDirectory = Annotated[str, Argument(help="Class directories, or images with a label table.")]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Go on without unreadable files.")
]
BACKBONE_HELP = "densenet121, densenet201, resnet50, mobilenetv2 or a timm name."


@contextmanager
def open_image_directory(argument: str) -> Iterator[Path | str]:
    """A directory wins over a dataset of that name, and unreadable files get the option's name."""
    from ..data.images import UnreadableImages

    try:
        yield Path(argument) if argument and Path(argument).is_dir() else argument
    except UnreadableImages as error:
        advice = "Replace or remove, or add --skip-unreadable."
        raise UnreadableImages(error.reasons, advice) from None


def print_to_stderr(message: object) -> None:
    print(message, file=sys.stderr, flush=True)

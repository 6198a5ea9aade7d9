"""`dnt train`."""

import math
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..base.errors import InputError, check_choice, check_number, format_truncated_list
from .options import (
    BACKBONE_HELP,
    Device,
    ImageDirectory,
    LabelColumn,
    LabelSeparator,
    Settings,
    SkipUnreadable,
    open_image_directory,
    print_to_stderr,
)

METHOD_HELP = "auto, probe, cnn, dnt, bow or krb. [default: auto, or dnt with one of its options]"


def train_model(
    directory: ImageDirectory,
    out: Annotated[Path, Option(help="The model's directory. Give it again to resume.")],
    method: Annotated[str | None, Option(help=METHOD_HELP)] = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds by which auto ends its fine-tuning.")
    ] = None,
    refit: Annotated[
        bool, Option("--refit", help="After scoring, train the saved model on all the images.")
    ] = False,
    profile: Annotated[str | None, Option(help="demo, fast or paper. [default: fast]")] = None,
    backbone: Annotated[str | None, Option(help=BACKBONE_HELP)] = None,
    epochs: Annotated[int | None, Option(help="Instead of the profile's.")] = None,
    settings: Settings = None,
    seed: Annotated[int, Option(help="Seeds the split and the training.")] = 0,
    device: Device = "auto",
    skip_unreadable: SkipUnreadable = False,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
) -> None:
    """Train a classifier on your images, and report how it does on held-out ones."""
    if time_limit is not None:
        check_number("--time-limit", time_limit, 1, 1e9)
    deadline = time.monotonic() + (time_limit or math.inf)

    from ..data.loading import load_dataset
    from ..report.parameters import parse_settings
    from ..study.methods import METHODS, make_classifier
    from ..workflows.auto import make_candidates
    from ..workflows.training import REPORT_STEM, read_training_state, train_into

    options = {"backbone": backbone, "epochs": epochs, "profile": profile}
    given = {k: v for k, v in options.items() if v is not None} | (parse_settings(settings) or {})
    if method is None:
        method = "dnt" if _implies_dnt(given) else "auto"
    check_choice("method", method, ["auto", *METHODS])
    if time_limit and method != "auto":
        raise InputError(f"--time-limit needs --method auto; the method here is {method}.")
    given = {"random_state": seed, "device": device} | given
    model = make_candidates(**given) if method == "auto" else make_classifier(method, **given)
    read_training_state(out)
    with open_image_directory(directory) as source:
        dataset = load_dataset(
            source,
            seed=seed,
            skip_unreadable=skip_unreadable,
            label_column=label_column,
            label_separator=label_separator,
        )
    sizes = len(dataset.classes), len(dataset.train), len(dataset.test)
    print_to_stderr("{} classes; {} images to train on and {} held out.".format(*sizes))
    print_to_stderr(f"Classes: {format_truncated_list(dataset.classes, 100)}.")
    for caveat in dataset.caveats:
        print_to_stderr(caveat)
    print(train_into(out, model, dataset, refit, deadline, print_to_stderr))
    page = out / f"{REPORT_STEM}.html"
    print(f"The model is in {out}." + f" Its report is {page}." * page.exists())


def _implies_dnt(settings: dict[str, Any]) -> bool:
    """Whether a setting is one that only fine-tuning has, or names a CNN."""
    from ..fusion.classifier import DNTClassifier
    from ..signatures.probe import ProbeClassifier
    from ..workflows.auto import is_cnn

    if (
        settings.keys()
        & DNTClassifier().get_params().keys() - ProbeClassifier().get_params().keys()
    ):
        return True
    return "backbone" in settings and is_cnn(settings["backbone"])

"""A notebook's parameters, checked alike under papermill, `dnt book` and JupyterLab."""

import ast
import os
import re
from collections.abc import Callable
from typing import Any

import yaml

from ..base.backbones import get_weights_tag
from ..base.errors import InputError, check_choice, check_integer, check_seed
from ..data.loading import resolve_dataset_name
from ..fusion.settings import PROFILES

COMMON = ("profile", "dataset", "data_dir", "runs_dir", "seed", "device")
PUBLISH_VARIABLE = "DNT_PUBLISH"


def check_parameters(given: dict[str, Any]) -> dict[str, Any]:
    """The values as the library takes them. papermill passes many as strings."""
    checked = {}
    for name, value in given.items():
        if name in OPTIONAL and value in (None, "", "None", "null"):
            value = None
        elif name in ("seed", "image", "words") and re.fullmatch(r"-?\d+", str(value)):
            value = int(value)
        elif name in ("dataset", "data_dir", "runs_dir") and isinstance(value, int | float):
            raise InputError(
                f"{name} arrived as the number {value}, which may not be what was typed. "
                f"With papermill, pass it as text: -r {name} NAME."
            )
        if name == "settings":
            value = parse_settings(value)
        elif name == "skip_unreadable":
            check_choice(name, str(value).lower(), ("true", "false"))
            value = str(value).lower() == "true"
        elif value is not None or name not in OPTIONAL:
            CHECKS[name](value)
        checked[name] = value
    return checked


def parse_settings(value: Any) -> dict[str, Any] | None:
    """A mapping, or its YAML text."""
    try:
        settings = yaml.safe_load(value) if isinstance(value, str) else value
    except yaml.YAMLError:
        settings = value
    if settings is None:
        return None
    if not isinstance(settings, dict):
        raise InputError(f"Write settings as '{{epochs: 5, lbp_method: uniform}}', not {value!r}.")
    exponent = re.compile(r"[\d.]+e-?\d+")  # YAML 1.1 takes 1e-3 for a string
    return {k: float(v) if exponent.fullmatch(str(v)) else v for k, v in settings.items()}


def list_assigned_names(source: str) -> list[str]:
    """The variables that a parameters cell sets."""
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    return [node.id for node in names if isinstance(node.ctx, ast.Store)]


def _check_directory(value: Any) -> None:
    if not isinstance(value, str | os.PathLike) or os.path.isfile(value):  # noqa: PTH113
        raise InputError(f"Expected a directory's path; got {value!r}.")


def _check_device(value: Any) -> None:
    if value not in ("auto", "cpu"):
        from ..base.device import select_device

        select_device(value)


OPTIONAL = ("dataset", "data_dir", "backbone", "settings")
CHECKS: dict[str, Callable[[Any], object]] = {
    "profile": lambda value: check_choice("profile", value, PROFILES),
    "dataset": resolve_dataset_name,
    "data_dir": _check_directory,
    "runs_dir": _check_directory,
    "seed": lambda value: check_seed("seed", value),
    "device": _check_device,
    "backbone": get_weights_tag,
    "image": lambda value: check_integer("image", value, 0),
    "words": lambda value: check_integer("words", value, 4, 2000),
}

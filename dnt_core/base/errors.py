"""The error for mistakes that the user can fix, and the checks that raise it."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """An invalid name, value or file. The command line prints it without a traceback."""


def format_suggestion(value: Any, choices: Collection[Any]) -> str:
    matches = get_close_matches(str(value), [str(choice) for choice in choices], n=1)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def format_truncated_list(names: Collection[Any], max_count: int = 5) -> str:
    """The first `max_count` names, and the number of the others."""
    text = ", ".join(map(str, list(names)[:max_count]))
    return text if len(names) <= max_count else f"{text} and {len(names) - max_count} more"


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        suggestion, listed = format_suggestion(value, choices), ", ".join(map(str, choices))
        raise InputError(f"Unknown {name} {value!r}.{suggestion} Choose: {listed}.")


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be an integer {bounds}; got {value!r}.")


def check_number(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}; got {value!r}.")


def check_seed(name: str, value: Any) -> None:
    check_integer(name, value, 0, 2**32 - 1)

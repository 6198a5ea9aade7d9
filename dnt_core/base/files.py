"""Digests, atomic writes, and where the project's own files live."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

type PathLike = str | os.PathLike[str]

PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent
# A wheel carries the book's sources inside the package; a checkout has them beside it.
PROJECT_DIRECTORY = (
    PACKAGE_DIRECTORY / "_project"
    if (PACKAGE_DIRECTORY / "_project").is_dir()
    else PACKAGE_DIRECTORY.parent
)


def compute_digest(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def compute_file_digest(path: Path) -> str:
    status = path.stat()
    return _compute_file_digest(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=200_000)
def _compute_file_digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:  # a full disk's error has no file name
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_with_temporary_files(path: Path) -> None:
    """Delete a file, and the temporary files that killed writers left."""
    for file in (path, *path.parent.glob(f".{path.name}.*.partial")):
        file.unlink(missing_ok=True)


def escape_csv_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(cell, str) and re.match(r"[\t\r]|\s*[=+\-@]", cell)
    return f"'{cell}" if is_formula and not re.fullmatch(r"-\d+", cell) else cell


def format_csv(frame: "pd.DataFrame") -> str:
    escaped = frame.map(escape_csv_formula).rename(columns=escape_csv_formula)
    return escaped.to_csv(index=False, lineterminator="\n")


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    text = json.dumps(
        content,
        indent=indent,
        separators=None if indent else (",", ":"),
        allow_nan=False,
        default=lambda value: value.tolist(),  # NumPy's arrays and scalars
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text + "\n", encoding="utf-8")

"""Building the book: execute the notebooks, stage them with the prose, and render."""

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from ..base.errors import InputError
from ..base.files import PROJECT_DIRECTORY, compute_digest, compute_file_digest
from ..data.directories import BOOK_MARKER_FILENAME, find_files
from .book_notebooks import NotebookRunner, select_notebooks
from .options import print_to_stderr

BUILD_DIRECTORIES = ("executed", "source", "sphinx", "html")


def build_html(
    names: list[str],
    parameters: dict[str, Any],
    out: Path,
    publish: bool,
) -> Path:
    """Returns the first page. A failed notebook stops nothing but the rendering."""
    scripts = select_notebooks([*names, "index"] if names else [])
    runner = NotebookRunner(scripts, parameters, out / "executed", publish)
    if not (out / BOOK_MARKER_FILENAME).exists() and (
        existing := [p for p in BUILD_DIRECTORIES if (out / p).exists()]
    ):
        raise InputError(
            f"{out / existing[0]} was not written by `dnt book`. Choose another --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    (out / BOOK_MARKER_FILENAME).touch()
    with FileLock(out / ".lock"):
        failures = defaultdict(list)
        for count, script in enumerate(scripts, 1):
            unchanged = runner.is_current(script)
            print_to_stderr(
                f"[{count}/{len(scripts)}] {script.stem}{': unchanged' if unchanged else ''}"
            )
            if not unchanged and (failure := runner.execute(script)):
                failures[failure.message].append(f"{script.stem} ({failure.location})")
        if failures:
            lines = [
                f"{', '.join(locations)}: {message}" for message, locations in failures.items()
            ]
            raise InputError("\n  ".join(["The book was not rendered. These failed:", *lines]))
        _render_html(_stage_sources(out / "source", runner), out)
    return out / "html" / "index.html"


def _stage_sources(source: Path, runner: NotebookRunner) -> Path:
    """Copy the book into `source`, with each notebook's output in place of its script."""
    shutil.rmtree(source, ignore_errors=True)
    for path in find_files(PROJECT_DIRECTORY / "book"):  # copytree would copy read-only modes
        _write_page(source / path.relative_to(PROJECT_DIRECTORY), path.read_text(encoding="utf-8"))
    shutil.copyfile(PROJECT_DIRECTORY / "_toc.yml", source / "_toc.yml")
    config = yaml.safe_load((PROJECT_DIRECTORY / "_config.yml").read_bytes())
    config["execute"]["execute_notebooks"] = "off"
    _write_page(source / "_config.yml", yaml.safe_dump(config))
    for script in select_notebooks([]):
        _write_page(source / "notebooks" / f"{script.stem}.ipynb", runner.read_page(script))
    return source


def _write_page(path: Path, text: str) -> None:
    """The sources link to notebooks as scripts; here they are .ipynb files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(re.sub(r"(\]\((?:\.\./notebooks/)?\w+)\.py\b", r"\1.ipynb", text), "utf-8")


def _render_html(source: Path, out: Path) -> None:
    files = sorted(path for path in source.rglob("*") if path.is_file())
    state = compute_digest([(path.name, compute_file_digest(path)) for path in files])
    if (out / BOOK_MARKER_FILENAME).read_text() == state and (out / "html" / "index.html").exists():
        return
    shutil.rmtree(out / "sphinx", ignore_errors=True)  # an incremental build keeps old images
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(source), "--path-output", str(out / "sphinx"), "-W", "--keep-going", "-q"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise InputError(
            f"Rendering failed:\n{result.stderr.partition('Traceback')[0] or result.stderr}"
        )
    shutil.rmtree(out / "html", ignore_errors=True)
    (out / "sphinx" / "_build" / "html").rename(out / "html")
    shutil.rmtree(out / "sphinx")
    (out / BOOK_MARKER_FILENAME).write_text(state)

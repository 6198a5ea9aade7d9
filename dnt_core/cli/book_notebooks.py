"""Executing the notebooks with papermill, and knowing when one need not be executed again."""

import json
import logging
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import jupytext
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from ..base.errors import InputError, check_choice
from ..base.files import (
    PACKAGE_DIRECTORY,
    PROJECT_DIRECTORY,
    compute_digest,
    compute_file_digest,
    write_json,
)
from ..data.catalog import CATALOG, get_dataset_directory
from ..data.directories import find_files
from ..data.loading import list_dataset, resolve_dataset_name
from ..report.parameters import PUBLISH_VARIABLE, check_parameters, list_assigned_names
from ..study.experiments import EXPERIMENTS, list_setting_names
from ..study.provenance import collect_provenance
from ..study.record import RESULTS_DIRECTORY, list_record_files

NOTEBOOK_DIRECTORY = PROJECT_DIRECTORY / "notebooks"
# They show what the others record, so they run last.
SUMMARIES = ("claims", "index", "near_duplicates", "status", "what_to_use")


class OwnInterpreterKernelManager(AsyncKernelManager):
    """Starts this interpreter's kernel, whatever "python3" kernelspec the user has installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))


class Failure(NamedTuple):
    location: str
    message: str


def select_notebooks(names: list[str]) -> list[Path]:
    """A name may be a path, or just the start, such as dnt_table3."""
    scripts = sorted(
        NOTEBOOK_DIRECTORY.glob("*.py"), key=lambda path: (path.stem in SUMMARIES, path.stem)
    )
    selected = set()
    for name in (Path(name).stem.replace("-", "_") for name in names):
        matches = {script for script in scripts if f"{script.stem}_".startswith(f"{name}_")}
        if not matches:
            check_choice("notebook", name, [script.stem for script in scripts])
        selected |= matches
    return [script for script in scripts if script in selected or not names]


def list_declared_parameters(script: Path) -> list[str]:
    cells = jupytext.read(script).cells
    sources = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ())]
    return list_assigned_names("\n".join(sources))


def _list_settings(script: Path) -> list[str]:
    """The settings of the methods that a notebook runs."""
    names = re.findall(r'page\.run\(\s*"([\w-]+)"', script.read_text(encoding="utf-8"))
    return list_setting_names([cell for name in names for cell in EXPERIMENTS[name].list_cells()])


class NotebookRunner:
    """Each notebook gets those of the `parameters` that it declares, and of their settings."""

    def __init__(
        self, scripts: list[Path], parameters: dict[str, Any], directory: Path, publish: bool
    ) -> None:
        self.declared = {script: list_declared_parameters(script) for script in scripts}
        known = sorted({name for names in self.declared.values() for name in names})
        for name in parameters:
            check_choice("parameter", name, known)
        self.parameters, self.directory, self.publish = (
            check_parameters(parameters),
            directory,
            publish,
        )
        setting_names = sorted({name for script in scripts for name in _list_settings(script)})
        for name in self.parameters.get("settings") or {}:
            check_choice("setting", name, setting_names)
        if dataset := self.parameters.get("dataset"):
            list_dataset(resolve_dataset_name(dataset), self.parameters.get("data_dir"))

    def is_current(self, script: Path) -> bool:
        return self._read_stamp(script).get("state") == self._compute_state(script)

    def read_page(self, script: Path) -> str:
        """The executed notebook, if this version of it finished in this kind of build.

        Otherwise, a placeholder with its title and the command that executes it.
        """
        stamp = self._read_stamp(script)
        if (stamp.get("publish"), stamp.get("source")) == (
            self.publish,
            compute_file_digest(script),
        ):
            return self._get_output_path(script).read_text(encoding="utf-8")
        notebook = jupytext.read(script)
        title = notebook.cells[0].source.partition("\n")[0]
        advice = f"This build did not execute this page. `dnt book {script.stem}` does."
        notebook.cells = [nbformat.v4.new_markdown_cell(f"{title}\n\n{advice}")]
        return nbformat.writes(notebook)

    def execute(self, script: Path) -> Failure | None:
        import papermill
        from nbclient.exceptions import DeadKernelError

        output, notebook = self._get_output_path(script), jupytext.read(script)
        self.directory.mkdir(parents=True, exist_ok=True)
        output.with_suffix(".json").unlink(missing_ok=True)
        nbformat.write(notebook, output)
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        os.environ[PUBLISH_VARIABLE] = str(int(self.publish))
        try:
            notebook = papermill.execute_notebook(
                output,
                output,
                self.select_parameters(script),
                progress_bar=False,
                kernel_manager_class=f"{__name__}.OwnInterpreterKernelManager",
                request_save_on_cell_execute=False,
                extra_arguments=["--log-level=CRITICAL", "--HistoryManager.enabled=False"],
            )
        except papermill.PapermillExecutionError as error:
            kind = (
                ""
                if error.ename in (InputError.__name__, "UnreadableImages")
                else f"{error.ename}: "
            )
            location = f"cell In [{error.exec_count}]: {error.source.strip().splitlines()[-1][:60]}"
            return Failure(location, f"{kind}{error.evalue}")
        except DeadKernelError:
            return Failure("kernel", "The kernel died, perhaps for lack of memory.")
        finally:
            del os.environ[PUBLISH_VARIABLE]
        _remove_parameter_cells(notebook)
        nbformat.write(notebook, output)
        stamp = {
            "state": self._compute_state(script),
            "source": compute_file_digest(script),
            "publish": self.publish,
        }
        write_json(output.with_suffix(".json"), stamp)
        return None

    def _get_output_path(self, script: Path) -> Path:
        return self.directory / f"{script.stem}.ipynb"

    def _read_stamp(self, script: Path) -> dict[str, Any]:
        """Empty if the notebook has no output, or if its stamp is missing or corrupt."""
        output = self._get_output_path(script)
        with suppress(FileNotFoundError, ValueError, TypeError):
            return (
                dict(json.loads(output.with_suffix(".json").read_bytes()))
                if output.exists()
                else {}
            )
        return {}

    def select_parameters(self, script: Path) -> dict[str, Any]:
        selected = {k: v for k, v in self.parameters.items() if k in self.declared[script]}
        if settings := selected.get("settings"):
            selected["settings"] = {
                k: v for k, v in settings.items() if k in _list_settings(script)
            }
        return selected

    def _compute_state(self, script: Path) -> str:
        """Everything that a notebook's output depends on."""
        files = list_record_files(Path(self.parameters["runs_dir"]).expanduser())
        records = [compute_file_digest(path) for path in files if "-demo-" not in path.name[-23:]]
        return compute_digest(
            compute_file_digest(script),
            self.select_parameters(script),
            self.publish,
            self._inputs_digest,
            records,
        )

    @cached_property
    def _inputs_digest(self) -> str:
        library = [
            p for p in find_files(PACKAGE_DIRECTORY) if p.suffix in (".py", ".toml", ".mplstyle")
        ]
        directories = [
            get_dataset_directory(name, self.parameters.get("data_dir")) for name in CATALOG
        ]
        directories += [
            Path(resolve_dataset_name(name)) for name in [self.parameters.get("dataset")] if name
        ]
        images = [
            p
            for directory in directories
            if directory.is_dir()
            for p in find_files(directory)
            if p.exists()
        ]
        return compute_digest(
            [compute_file_digest(path) for path in library + find_files(RESULTS_DIRECTORY)],
            [(path, path.stat().st_size, path.stat().st_ctime_ns) for path in images],
            collect_provenance()["versions"],
        )


def _remove_parameter_cells(notebook: nbformat.NotebookNode) -> None:
    """Hide the parameters cell, and delete the injected one.

    That one is deleted because in a download it would override the reader's own values.
    """
    notebook.metadata.pop("papermill", None)
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    for cell in notebook.cells:
        if "parameters" in cell.metadata.tags:
            cell.metadata.tags.append("remove-cell")

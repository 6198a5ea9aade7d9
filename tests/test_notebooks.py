import json
import re
import shutil
import subprocess
import sys

import jupytext
import papermill
import pytest
import yaml

from dnt_core import InputError
from dnt_core.base.files import PROJECT_DIRECTORY
from dnt_core.cli import book_notebooks
from dnt_core.cli.book_notebooks import NotebookRunner, list_declared_parameters, select_notebooks
from dnt_core.report.parameters import COMMON, check_parameters


def test_every_notebook_takes_the_common_parameters_and_is_in_the_book():
    contents = yaml.safe_load((PROJECT_DIRECTORY / "_toc.yml").read_text())
    pages = {contents["root"]} | {
        chapter["file"] for part in contents["parts"] for chapter in part["chapters"]
    }
    for script in select_notebooks([]):
        assert tuple(list_declared_parameters(script)[:6]) == COMMON
        assert f"notebooks/{script.stem}" in pages
    numbered = [f"dnt_fig{n}" for n in range(1, 7)] + [f"dnt_table{n}" for n in range(1, 5)]
    assert len(select_notebooks(numbered + [f"krb_fig{n}" for n in range(1, 12)])) == 21


def test_strings_from_papermill_become_values():
    given = {
        "dataset": "None",
        "seed": "3",
        "skip_unreadable": "false",
        "settings": "{learning_rate: 1e-3}",
    }
    expected = {
        "dataset": None,
        "seed": 3,
        "skip_unreadable": False,
        "settings": {"learning_rate": 0.001},
    }
    assert check_parameters(given) == expected
    for bad in (
        {"seed": "1.5"},
        {"profile": "quick"},
        {"runs_dir": None},
        {"image": -1},
        {"dataset": 7},
    ):
        with pytest.raises(InputError):
            check_parameters(bad)


def test_plain_papermill_refuses_a_misspelt_name(tmp_path):
    jupytext.write(jupytext.read(select_notebooks(["krb_fig6"])[0]), tmp_path / "in.ipynb")
    command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", "-p", "sead", "1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode
    assert "Did you mean 'seed'" in result.stderr


def test_failures_are_all_named_and_unchanged_notebooks_are_skipped(dnt, tmp_path, monkeypatch):
    (scripts := tmp_path / "scripts").mkdir()
    opening = select_notebooks(["krb_fig6"])[0].read_text().partition("# %%\n")[0]
    for name, code in {"a_bad": "1 / 0", "b_good": "print(seed)", "c_bad": "missing"}.items():
        (scripts / f"{name}.py").write_text(f"{opening}# %%\n{code}\n")
    monkeypatch.setattr(book_notebooks, "NOTEBOOK_DIRECTORY", scripts)
    result = dnt("book")
    assert result.code == 1
    assert "a_bad (cell In [3]: 1 / 0): ZeroDivisionError" in result.err
    assert "c_bad (cell In [3]: missing): NameError" in result.err
    assert not (tmp_path / "_build" / "html").exists()

    def list_current(publish=False, **changes):
        parameters = {"profile": "demo", "runs_dir": "runs", **changes}
        runner = NotebookRunner(
            select_notebooks([]), parameters, tmp_path / "_build/executed", publish
        )
        return [runner.is_current(script) for script in select_notebooks([])]

    assert list_current() == [False, True, False]
    stamp = tmp_path / "_build/executed/b_good.json"
    content = stamp.read_bytes()
    stamp.write_bytes(b"")
    assert not any(list_current())
    stamp.write_bytes(content)
    assert not any(list_current(seed=1) + list_current(publish=True))
    monkeypatch.setenv("DNT_DATA_DIR", str(tmp_path / "data"))
    (tmp_path / "data" / "isic").mkdir(parents=True)
    (tmp_path / "data" / "isic" / "new.jpg").touch()
    assert not any(list_current())


def test_one_notebook_renders_among_placeholders(dnt, tmp_path, monkeypatch):
    kernel_directory = tmp_path / "jupyter" / "kernels" / "python3"
    kernel_directory.mkdir(parents=True)
    kernel = {"argv": ["false"], "display_name": "Another environment", "language": "python"}
    (kernel_directory / "kernel.json").write_text(json.dumps(kernel))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    result = dnt("book", "krb_fig10", "-p", "seed", "2")
    assert result.code == 0, result.err
    html = tmp_path / "_build" / "html"
    page = (html / "notebooks/krb_fig10_voting_threshold.html").read_text(encoding="utf-8")
    assert "seed = 2" in page
    assert all(path.name in page for path in (tmp_path / "runs").glob("*.json"))
    download = jupytext.read(html / "_sources/notebooks/krb_fig10_voting_threshold.ipynb")
    sources = "".join(cell.source for cell in download.cells)
    assert re.findall(r"seed(?:: int)? = (\d)", sources) == ["0"]
    assert "did not execute" in (html / "notebooks/claims.html").read_text(encoding="utf-8")


def test_book_rejects_invalid_arguments_and_foreign_directories(dnt, tmp_path):
    assert "Did you mean 'seed'" in dnt("book", "-p", "sead", "1").err
    assert "Unknown notebook" in dnt("book", "dnt_table9").err
    assert "-p NAME VALUE" in dnt("book", "-p", "seed").err
    (tmp_path / "html").mkdir()
    assert "was not written by" in dnt("book", "--out", tmp_path).err


@pytest.mark.parametrize("publish", [False, True])
def test_class_names_are_escaped_and_publishing_omits_images(tiles, tmp_path, publish):
    for old, new in {"brick": "=1+1", "cat": "<b>&$x_1$"}.items():
        shutil.copytree(tiles.root / "train" / old, tmp_path / "photos" / new)
    scripts, parameters = (
        select_notebooks(["dnt_fig3"]),
        {"dataset": str(tmp_path / "photos"), "runs_dir": "runs"},
    )
    runner = NotebookRunner(scripts, parameters, tmp_path / "executed", publish)
    assert runner.execute(scripts[0]) is None
    page = runner.read_page(scripts[0])
    assert ("&lt;b&gt;&amp;$x_1$" in page) != publish
    assert ("are from demo-tiles" in page) == publish
    assert "<b>" not in page
    assert "stderr" not in page


def test_papermill_lists_each_parameter_with_its_type_and_help(tmp_path):
    jupytext.write(jupytext.read(select_notebooks(["dnt_table3"])[0]), tmp_path / "in.ipynb")
    parameters = papermill.inspect_notebook(tmp_path / "in.ipynb")
    assert len(parameters) == 8
    assert all(p["help"] and p["inferred_type_name"] != "None" for p in parameters.values())


def test_book_passes_each_notebook_only_the_settings_of_its_methods(tmp_path):
    scripts = select_notebooks(["dnt_table3", "krb_fig8"])
    parameters = {"runs_dir": "runs", "settings": "{epochs: 5}"}
    runner = NotebookRunner(scripts, parameters, tmp_path, publish=False)
    assert [runner.select_parameters(s)["settings"] for s in scripts] == [{"epochs": 5}, {}]
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        NotebookRunner(scripts, {"settings": "{epoch: 5}"}, tmp_path, publish=False)

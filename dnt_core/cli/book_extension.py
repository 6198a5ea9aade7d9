"""The book's Sphinx extension: searchable decimals, downloads from disk, and no unused scripts."""

import json
import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

WORD_PATTERN = r"\d+\.\d+|\w+"


class SearchWithDecimals(SearchEnglish):
    """Sphinx splits 95.43 at the point, and then ignores both integers."""

    js_splitter_code = f"splitQuery = (query) => query.match(/{WORD_PATTERN}/g) ?? [];"

    def split(self, input: str) -> list[str]:
        return re.findall(WORD_PATTERN, input)


def remove_thebe(_app: Sphinx, _page: str, _template: str, context: dict, _tree: Any) -> None:
    """Jupyter Book always loads sphinx-thebe, which declares its constants twice."""
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}"]


def write_download_scripts(app: Sphinx, _error: Exception | None) -> None:
    """For book.js, which saves a notebook through these when the book is opened from disk."""
    for path in Path(app.outdir).glob("_sources/**/*.ipynb"):
        arguments = json.dumps([path.name, path.read_text(encoding="utf-8")])
        path.with_suffix(".ipynb.js").write_text(f"saveNotebook(...{arguments});", "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_search_language(SearchWithDecimals)
    app.connect("html-page-context", remove_thebe, priority=900)
    app.connect("build-finished", write_download_scripts)
    return {"parallel_read_safe": True}

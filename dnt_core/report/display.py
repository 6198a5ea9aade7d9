"""HTML outputs for JupyterLab and the book. Every string is escaped, and every link is inline."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from ..base.files import format_csv
from ..study.labels import get_title
from ..study.metrics import format_number
from .thumbnails import encode_thumbnail, encode_url

NAME_COLUMNS = ("run", "dataset", "backbone")
DISPLAY_ONLY_COLUMNS = ["ours", "text", "record_path"]
# Inline styles, so that JupyterLab lays a gallery out as the book does.
_GRID = "display: grid; gap: 0.6rem; grid-template-columns: repeat(auto-fill, minmax(6.5rem, 1fr))"
_SQUARE = "aspect-ratio: 1; object-fit: contain; width: 100%"


def display_table(
    table: pd.DataFrame,
    name: str,
    data: pd.DataFrame | None = None,
    digits: int = 1,
    summary: Sequence[str] = (),
) -> None:
    """Display a table with a link to `name`.csv, which holds `data` or else the table itself.

    A cell's lines after the first are small print. Runs, datasets and backbones get their titles.
    With `summary`, the table is folded under one line that holds those strings.
    """
    if table.empty:
        return
    has_index = any(table.index.names)
    if data is None:
        data = table.reset_index() if has_index else table
    for axis in ("index", "columns"):
        for level in set(getattr(table, axis).names) & set(NAME_COLUMNS):
            table = table.rename(get_title, axis=axis, level=level)
    table = table.rename_axis(columns=[None] * table.columns.nlevels)
    table = table.reset_index() if has_index else table
    table = table.assign(**{c: table[c].map(get_title) for c in NAME_COLUMNS if c in table})
    styler = table.reset_index(drop=True).style.hide().set_uuid(name)
    styler.format(lambda value: _format_cell(value, digits))
    styler.format_index(lambda label: _format_cell(_capitalise(label), digits), axis=1)
    csv = format_csv(data.drop(columns=DISPLAY_ONLY_COLUMNS, errors="ignore"))
    link = _format_link(f"{name}.csv", "text/csv", csv.encode())
    markup = f'<div class="dnt-table">{styler.to_html(exclude_styles=True)}</div>{link}'
    if summary:
        spans = " ".join(f'<span data-text="{text}">{text}</span>' for text in map(escape, summary))
        markup = f"<details><summary>{spans}</summary>{markup}</details>"
    _display_html(markup)


def display_figure(figure: Figure, name: str, alt: str) -> None:
    """Display a figure with alternative text and a link to `name`.svg. The figure stays open."""
    png, svg = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=140)
    figure.savefig(svg, format="svg", dpi=100, metadata={"Date": None})
    image = f'<img src="{encode_url("image/png", png.getvalue())}" alt="{escape(alt)}">'
    link = _format_link(f"{name}.svg", "image/svg+xml", svg.getvalue())
    # The book takes alternative text only from HTML; the PNG is for viewers that render no HTML.
    _display_html(image + link, {"image/png": base64.b64encode(png.getvalue()).decode()})
    # The inline backend displays each open figure when the cell ends; skip that once.
    vars(figure)["_ipython_display_"] = lambda: vars(figure).pop("_ipython_display_")


def display_gallery(captions: Iterable[tuple[Path, str]]) -> None:
    """Display a thumbnail of each image file, above its caption."""
    figures = []
    for path, caption in captions:
        source = encode_thumbnail(path)
        alt = escape(f"The image {path.parent.name}/{path.name}")
        figures.append(
            f'<figure style="margin: 0"><img src="{source}" alt="{alt}" style="{_SQUARE}">'
            f"<figcaption>{_format_cell(caption)}</figcaption></figure>"
        )
    _display_html(f'<div style="{_GRID}">{"".join(figures)}</div>')


def display_note(text: str, commands: Iterable[str] = ()) -> None:
    """Display small print, and below it any shell commands."""
    code = "".join(f"<pre>{escape(command)}</pre>" for command in commands)
    _display_html(f'<p class="dnt-note">{escape(text)}</p>{code}')


def glue(**values: Any) -> None:
    """Make values available to the prose's ``{glue:text}`` roles. A float gets one decimal."""
    import myst_nb

    for name, value in values.items():
        text = format_number(value) if isinstance(value, float) else format(value)
        myst_nb.glue(name, text, display=False)


def _capitalise(label: Any) -> str:
    return str(label).replace("_", " ").capitalize() if str(label).islower() else str(label)


def _format_cell(value: Any, digits: int = 1) -> str:
    if pd.isna(value) is True:
        return ""
    text = format_number(value, digits=digits) if isinstance(value, float) else str(value)
    first, *others = map(escape, text.split("\n"))
    # The spaces keep the search index from joining adjacent words.
    return first + "".join(f" <br><small>{line}</small>" for line in others if line) + " "


def _format_link(filename: str, media_type: str, content: bytes) -> str:
    url, label = encode_url(media_type, content), filename.rpartition(".")[2].upper()
    return f'<p class="dnt-download"><a download="{escape(filename)}" href="{url}">{label}</a></p>'


def _display_html(markup: str, alternatives: dict[str, str] | None = None) -> None:
    html = f'<div class="dnt mathjax_ignore tex2jax_ignore">{markup}</div>'
    display({"text/html": html, **(alternatives or {})}, raw=True)

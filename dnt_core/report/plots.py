"""Plots that several pages draw. Each returns its axes, and none changes matplotlib's settings."""

from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from sklearn.metrics import ConfusionMatrixDisplay

from ..base.backbones import PAPER_BACKBONES
from ..study.labels import get_title
from ..study.record import Record, read_record

STYLE = Path(__file__).with_name("book.mplstyle")  # for plt.style.use
BACKBONE_COLOURS = {name: f"C{index}" for index, name in enumerate(PAPER_BACKBONES)}
MARKERS = "osD^vP"
MAX_LABELLED_CLASSES = 30


def plot_estimates(
    frame: pd.DataFrame, x: str, y: str, hue: str | None = None, axes: Axes | None = None
) -> Axes:
    """Plot column `x` with the interval from low to high, on one line for each value of `y`."""
    categories = list(frame[y].unique())
    axes = axes or plt.subplots(figsize=(7, 1.3 + 0.36 * len(categories)))[1]
    groups = frame.groupby(hue, sort=False) if hue else [("", frame)]
    for index, ((name, group), marker) in enumerate(zip(groups, cycle(MARKERS))):
        offset = 0.6 * ((index + 0.5) / len(groups) - 0.5)
        positions = group[y].map(categories.index) + offset
        errors = np.abs([group[x] - group.low, group.high - group[x]])
        style: dict[str, Any] = {"fmt": marker, "color": BACKBONE_COLOURS.get(str(name))}
        axes.errorbar(group[x], positions, xerr=errors, label=get_title(str(name)), **style)
    set_tick_labels(axes.yaxis, map(get_title, categories))
    axes.set(xlabel=x, ylim=(max(len(categories), 1) - 0.5, -0.5))
    if hue and len(frame):
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return axes


def plot_tradeoff(results: pd.DataFrame, axes: Axes | None = None) -> Axes:
    """Plot each run's score against its wall time."""
    axes = axes or plt.subplots(figsize=(7, 4))[1]
    for row, marker in zip(results.itertuples(), cycle(MARKERS)):
        errors = np.abs([[row.score - row.low], [row.high - row.score]])
        axes.errorbar(row.seconds, row.score, errors, fmt=marker, label=get_title(row.run))
    axes.set(xscale="log", xlabel="Time to train and test, s", ylim=(0, 104))
    axes.set_ylabel(f"Test {' or '.join(results.metric.unique())}, %")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return axes


def plot_confusion(record: Record, axes: Axes | None = None) -> Axes:
    """Plot a record's confusion matrix, in counts of test images."""
    axes = axes or plt.subplots(figsize=(7, 5.4))[1]
    is_small = len(record.classes) <= MAX_LABELLED_CLASSES
    matrix = ConfusionMatrixDisplay.from_predictions(
        record.labels,
        record.predictions,
        labels=range(len(record.classes)),
        include_values=is_small,
        cmap="Blues",
        text_kw={"fontsize": "small" if len(record.classes) < 15 else "xx-small"},
        ax=axes,
    )
    matrix.im_.colorbar.set_label("Test images")
    names = [name if len(name) <= 28 else f"{name[:27]}…" for name in record.classes]
    set_tick_labels(axes.yaxis, names if is_small else [])
    set_tick_labels(axes.xaxis, names if is_small else [], rotation=45, ha="right")
    axes.set(xlabel="Predicted class", ylabel="True class")
    return axes


def plot_class_sizes(results: pd.DataFrame) -> np.ndarray:
    """Plot the test images per class of each row's dataset. Returns an array of axes."""
    size = 7, 2.2 * len(results)
    panels = plt.subplots(len(results), figsize=size, squeeze=False)[1][:, 0]
    for axes, row in zip(panels, results.itertuples(), strict=True):
        counts = np.bincount(read_record(row.record_path).replace_duplicates([]).labels)
        axes.bar(range(1, len(counts) + 1), sorted(counts, reverse=True))
        axes.set(title=get_title(row.dataset), xlabel="Class, largest first", ylabel="Test images")
        axes.locator_params(integer=True)
    return panels


def plot_margins(axes: Axes, margins: np.ndarray, classes: list[str]) -> Axes:
    """Plot each class's SVM margin; a positive one means that the class is present."""
    axes.barh(range(len(classes)), margins, color=np.where(margins > 0, "C1", "C5"))
    set_tick_labels(axes.yaxis, classes, fontsize="small" if len(classes) < 12 else 5)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel="Margin", ylim=(len(classes) - 0.5, -0.5))
    return axes


def plot_image(axes: Axes, pixels: np.ndarray, title: str = "", **options: Any) -> Axes:
    """Draw an image without axis lines. A 2-D array is grey levels unless `cmap` is given."""
    if pixels.ndim == 2 and "cmap" not in options:
        options |= {"cmap": "gray", "vmin": 0, "vmax": 255}
    axes.imshow(pixels, **options)
    axes.set_title(title, fontsize="small")
    axes.set_axis_off()
    return axes


def set_tick_labels(axis: Axis, labels: Iterable[str], **options: Any) -> None:
    """Label ticks 0, 1, ... literally, in installed fonts that cover the labels' characters."""
    labels, families = list(labels), ["DejaVu Sans"]
    missing = {ord(character) for label in labels for character in label if not character.isascii()}
    for font in sorted(font_manager.fontManager.ttflist, key=lambda f: f.name != families[0]):
        if missing and font.weight == 400 and "Last Resort" not in font.name:
            covered = missing.intersection(font_manager.get_font(font.fname).get_charmap())
            families += [font.name] if covered else []
            missing -= covered
    options = {"fontsize": "small", "fontfamily": families, "parse_math": False, **options}
    axis.set_ticks(range(len(labels)), labels, **options)

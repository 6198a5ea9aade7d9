"""The papers' own numbers."""

import math
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.catalog import CATALOG
from ..fusion.settings import Settings
from .experiments import EXPERIMENTS, Cell, build_spec

_NUMBERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
DNT_PAPER: dict[str, Any] = _NUMBERS["dnt"]
KRB_PAPER: dict[str, Any] = _NUMBERS["krb"]
BACKBONES: list[str] = DNT_PAPER["backbones"]
MAX_CLASS_COUNT = CATALOG["rest"].classes


def get_reported_value(cell: Cell, in_table4: bool = False) -> float:
    """The DNT paper's value for a cell, or NaN. The dataset "parameters" gives millions of them.

    Tables 3 and 4 differ on the size of the model that they share; `in_table4` selects the latter.
    """
    if cell.backbone not in BACKBONES:
        return math.nan
    if not in_table4 and (row := DNT_PAPER.get(cell.run, {}).get(cell.dataset)):
        return row[BACKBONES.index(cell.backbone)]
    ablation = DNT_PAPER["table4"] if cell.backbone == "densenet121" else {}
    return ablation.get(cell.run, {}).get(cell.dataset, math.nan)


def count_parameters(experiment: str) -> pd.DataFrame:
    """Each model's millions of parameters: the ``paper``'s figure, and ours, ``counted``.

    Ours are counted as Keras does, with the largest number of classes, and without any weights.
    """
    import torch

    from ..fusion.network import DNT

    rows = []
    for cell in EXPERIMENTS[experiment].list_cells(("parameters",)):
        settings = Settings(**build_spec(cell, "paper").settings)
        shape = settings.grid, settings.hidden, False, settings.texture_size, settings.fusion
        with torch.device("meta"):
            ours = DNT(settings.backbone, MAX_CLASS_COUNT, *shape).count_parameters() / 1e6
        paper = get_reported_value(cell, in_table4=experiment == "dnt-table4")
        rows.append((cell.run, cell.backbone, paper, ours, ours - paper))
    return pd.DataFrame(rows, columns=["run", "backbone", "paper", "counted", "difference"])

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 10: the voting threshold
#
# **What happens when more of the SVMs must be correct?** Accuracy falls, as the paper says: KRB's
# goes from {glue:text}`at_half`% to {glue:text}`at_one`% as the threshold rises from a half to all
# of them.
#
# Our copy of the paper has this figure's caption only, so it is rebuilt from the text.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
settings: dict = None  # changed settings, such as {epochs: 5}

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from dnt_core import load_results, read_record, select_recorded
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE
from dnt_core.report.tables import display_caveats, display_missing
from dnt_core.study.labels import get_title
from dnt_core.study.metrics import compute_proportion
from dnt_core.study.results import require_multilabel

plt.style.use(STYLE)
page = open_page(globals(), "settings")

# %% tags=["remove-output"]
executed = page.run("krb-fig10")  # trains what runs_dir lacks
require_multilabel(executed)

# %% [markdown]
# ## Recorded on VOC 2007
#
# Under [our reading](../book/readings.md) an image counts as correct when the share of SVMs that
# are correct about it reaches the threshold. The fall is then true by definition: an image that
# passes a stricter vote passes every looser one.


# %%
def compute_curves(rows: pd.DataFrame) -> pd.DataFrame:
    records = {row.run: read_record(row.record_path) for row in rows.itertuples()}
    share_correct = {run: (r.predictions == r.labels).mean(axis=1) for run, r in records.items()}
    share_correct['Always "no"'] = (~records["krb"].labels).mean(axis=1)
    points = [
        (run, percent / 100, *compute_proportion(shares >= percent / 100))
        for run, shares in share_correct.items()
        for percent in range(50, 101, 5)
    ]
    return pd.DataFrame(points, columns=["run", "threshold", "score", "low", "high"])


recorded = select_recorded(load_results(page.runs_dir), "krb-fig10")
curves = compute_curves(recorded)

# %% [markdown]
# Look at the dashed line. Wherever a method lies below it, that method would have scored better by
# answering "no" to everything.


# %%
def display_curves(curves: pd.DataFrame, name: str) -> None:
    figure, axes = plt.subplots(figsize=(7, 3.8))
    for (run, line), style in zip(
        curves.groupby("run", sort=False), ["o-", "s-", "D-", "k--"], strict=True
    ):
        errors = np.abs([line.score - line.low, line.high - line.score])
        axes.errorbar(line.threshold, line.score, errors, fmt=style, label=get_title(run))
    axes.set(xlabel="Voting threshold", ylabel="Images counted as correct, %", ylim=(-2, 104))
    axes.legend()
    display_figure(figure, name, "Voting accuracy as the threshold rises from 0.5 to 1.")
    table = curves.pivot_table("score", "threshold", "run", sort=False)[::2]
    display_table(table, name, data=curves)


display_curves(curves, "krb-fig10")
display_caveats(recorded)
display_missing(recorded, "krb-fig10")

# %% tags=["remove-cell"]
krb = curves.query("run == 'krb'").set_index("threshold").score
glue(at_half=krb[0.5], at_one=krb[1.0])

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)
display_curves(compute_curves(executed), "executed")

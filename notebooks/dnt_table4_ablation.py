# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Table 4: what each part adds
#
# **Which parts of DNT raise its accuracy?** None clearly does in our runs. On Indian food the
# paper's five rows span {glue:text}`paper_span` points and ours, with near-duplicates, span
# {glue:text}`our_span`, but ours use the short `fast` schedule, which cannot refute the paper.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
backbone: str = None  # one backbone instead of the paper's
settings: dict = None  # changed settings, such as {epochs: 5}

# %%
import numpy as np
import pandas as pd

from dnt_core import compare_results, load_results, select_recorded
from dnt_core.report.display import display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.tables import (
    compare_with_paper,
    display_caveats,
    display_missing,
    format_estimates,
    format_scores,
)
from dnt_core.study.frames import load_tuning_trials
from dnt_core.study.papers import count_parameters

page = open_page(globals(), "backbone", "settings")

# %% tags=["remove-output"]
executed = page.run("dnt-table4")  # trains what runs_dir lacks

# %% [markdown]
# ## The five rows
#
# The paper starts from a plain DenseNet-121 and adds erasing, patches and textures. Each cell gives
# our accuracy with its 95% interval, or a dash if it has not been run, and then the paper's. A
# `paper` run follows the paper's 200 epochs of SGD. A `fast` run is [30 epochs of
# AdamW](recipe.py), so if it falls short that is no evidence against the paper.
#
# Both of our plain CNNs are above the paper's, while our last two rows are below. So the missing
# gain has two parts: a stronger baseline, and a weaker full model. Our split is not the paper's,
# and a `paper` run could change either part. Erasing guards against overfitting, so it may count
# for more over 200 epochs.

# %%
results = load_results(page.runs_dir)
recorded = select_recorded(results, "dnt-table4")
cells = compare_with_paper(recorded, "dnt-table4")
grid = cells.pivot_table("text", "run", "dataset", aggfunc="first", sort=False)
display_table(grid, "table4", data=cells)
display_caveats(recorded)
display_missing(recorded, "dnt-table4")

# %% tags=["remove-cell"]
food = cells.query("dataset == 'indian-food'")
glue(paper_span=np.ptp(food.paper_score), our_span=np.ptp(food.score))

# %% [markdown]
# ## Each step
#
# Two models scored on the same images share most of their mistakes, so the interval of their
# difference is narrower than their own intervals suggest. Each of our steps, in points, omits the
# [near-duplicates](near_duplicates.py), and is clear when its interval excludes zero. The two
# middle steps change several things at once; [the claims](claims.py) use controls that change one.

# %%
previous_run = dict(zip(grid.index[1:], grid.index[:-1], strict=True))


def compute_steps(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row of the table against the one above it."""
    steps = compare_results(rows, rows)
    steps = steps[steps.baseline_run == steps.run.map(previous_run)]
    return steps.assign(ours=format_estimates(steps, "difference", "+"))


cells["paper_step"] = cells.groupby("dataset").paper_score.diff()
steps = cells[["run", "dataset", "paper_step"]].dropna().merge(compute_steps(recorded), how="left")
display_table(steps[["dataset", "run", "paper_step", "ours"]], "table4-steps", steps, digits=2)

# %% [markdown]
# ## The same question on MobileNetV2
#
# The paper has no such rows. This backbone is cheap enough to train for all 200 epochs on a CPU, so
# it shows whether the LSTM and the textures help under the paper's own protocol. [Which reading
# matters?](dnt_readings.py) looks for the cause of the gap. On a test set as small as FG-Net's,
# three seeds give only a rough idea of the spread.

# %%
controls = pd.concat(
    [select_recorded(results, "dnt-controls", name) for name in ("fast", "paper")],
    ignore_index=True,
)
table = format_scores(controls).pivot_table(
    "ours", ["dataset", "run"], "profile", aggfunc="first", sort=False
)
display_table(table.add_suffix(" profile, %"), "table4-controls", data=controls)

# %% [markdown]
# On a fifth of Celebrity's training images, after 20 epochs with the paper's optimiser, removing
# the textures does not close the gap. That points to the LSTM and the layers after it, but each row
# is one seed and the intervals overlap.

# %%
trials = load_tuning_trials().query("optimizer == 'sgd'")
table = pd.DataFrame(
    {"LSTM": trials.grid > 0, "LBP of": trials.lbp_source.where(trials.lbp_blocks > 0)}
)
table["Validation accuracy, %"] = format_estimates(trials)
display_table(table, "table4-trials", data=trials)

# %% [markdown]
# ## Size
#
# In millions of parameters. The paper gives the last row's model two sizes, one here and one in
# Table 3. The last layer grows with the number of classes, which may be why.

# %%
display_table(count_parameters("dnt-table4").drop(columns="backbone"), "table4-size", digits=2)

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)

executed_steps = compute_steps(executed)
table = executed_steps[["dataset", "run"]].assign(step=executed_steps.ours)
display_table(table, "executed-steps", data=executed_steps)

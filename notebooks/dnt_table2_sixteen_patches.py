# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Table 2: sixteen patches
#
# **Do more patches help?** Not measurably: on Indian food with DenseNet-121, 16 patches in place of
# 9 change our accuracy by {glue:text}`effect` points. The model is otherwise Table 1's.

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
from dnt_core import compare_results, load_results, select_recorded
from dnt_core.report.display import display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.tables import (
    compare_with_paper,
    display_caveats,
    display_missing,
    format_estimates,
    format_in_prose,
)
from dnt_core.study.papers import count_parameters

page = open_page(globals(), "backbone", "settings")

# %% tags=["remove-output"]
executed = page.run("dnt-table2")  # trains what runs_dir lacks

# %% [markdown]
# ## Accuracy
#
# Each cell gives our accuracy with its 95% interval, or a dash if it has not been run, and then the
# paper's. A `paper` run follows the paper's 200 epochs of SGD. A `fast` run is [30 epochs of
# AdamW](recipe.py), so if it falls short that is no evidence against the paper.

# %%
recorded = select_recorded(load_results(page.runs_dir), "dnt-table2")
cells = compare_with_paper(recorded, "dnt-table2")
grid = cells.pivot_table("text", "dataset", "backbone", aggfunc="first", sort=False)
display_table(grid, "table2", data=cells)
display_caveats(recorded)
display_missing(recorded, "dnt-table2")

# %% [markdown]
# ## Against nine patches
#
# Each difference is paired with the same cell of [Table 1](dnt_table1_nine_patches.py). The paper's
# own values [move in both directions](dnt_checks.py).

# %%
effects = compare_results(recorded, select_recorded(load_results(page.runs_dir), "dnt-table1"))
effects = effects[effects.backbone == effects.baseline_backbone]
table = effects[["dataset", "backbone", "profile"]]
table["16 − 9 patches, points"] = format_estimates(effects, "difference", "+")
display_table(table, "table2-effect", data=effects)

# %% tags=["remove-cell"]
own = effects.query("dataset == 'indian-food' and backbone == 'densenet121'")
glue(effect=format_in_prose(own, "difference", "+"))

# %% [markdown]
# ## Size
#
# An LSTM has the same weights however long its input is, so our counts, in millions, equal Table
# 1's. The paper's differ slightly between the two tables.

# %%
display_table(count_parameters("dnt-table2").drop(columns="run"), "table2-size", digits=2)

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Table 1: nine patches
#
# **How accurate is the smallest DNT on each dataset?** In {glue:text}`reached` of the
# {glue:text}`cell_count` cells that we have run, our interval reaches the paper's figure. The model
# has 3 × 3 patches, an LSTM of 512 units and two LBP histograms.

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
import pandas as pd

from dnt_core import load_results, select_recorded
from dnt_core.data.catalog import CATALOG
from dnt_core.report.display import display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.tables import compare_with_paper, display_caveats, display_missing
from dnt_core.study.papers import count_parameters

page = open_page(globals(), "backbone", "settings")

# %% tags=["remove-output"]
executed = page.run("dnt-table1")  # trains what runs_dir lacks

# %% [markdown]
# ## Accuracy
#
# Each cell gives our accuracy with its 95% interval, or a dash if it has not been run, and then the
# paper's. A `paper` run follows the paper's 200 epochs of SGD. A `fast` run is [30 epochs of
# AdamW](recipe.py), so if it falls short that is no evidence against the paper.

# %%
recorded = select_recorded(load_results(page.runs_dir), "dnt-table1")
cells = compare_with_paper(recorded, "dnt-table1")
grid = cells.pivot_table("text", "dataset", "backbone", aggfunc="first", sort=False)
display_table(grid, "table1", data=cells)
display_caveats(recorded)
display_missing(recorded, "dnt-table1")

# %% tags=["remove-cell"]
ran = cells.dropna(subset="score")
glue(cell_count=len(ran), reached=int((ran.high >= ran.paper_score).sum()))

# %% [markdown]
# ## The datasets
#
# These are the paper's counts. Its splits are not published, so ours are drawn to the same sizes.

# %%
sizes = pd.DataFrame(
    [(name, CATALOG[name].classes, CATALOG[name].train, CATALOG[name].test) for name in grid.index],
    columns=["dataset", "classes", "train", "test"],
)
display_table(sizes, "table1-datasets")

# %% [markdown]
# ## Size
#
# Nearly all that DNT adds to the backbone is the LSTM. These are millions of parameters, [counted
# as Keras does](dnt_checks.py).

# %%
display_table(count_parameters("dnt-table1").drop(columns="run"), "table1-size", digits=2)

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)

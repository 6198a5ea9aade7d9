# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Table 3: the full model
#
# **Can the paper's headline accuracies be reached?** Mostly not in our runs: the interval reaches
# the paper's figure in {glue:text}`reached` of {glue:text}`cell_count` cells. With MobileNetV2 and
# the paper's own 200 epochs, we score {glue:text}`celebrity`% on Celebrity against 90.87%, and
# {glue:text}`fgnet`% on FG-Net against 53.57%. [Choices that the paper leaves
# open](dnt_readings.py) may explain much of that.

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
import matplotlib.pyplot as plt

from dnt_core import DNTClassifier, load_dataset, load_results, select_recorded
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_estimates
from dnt_core.report.tables import compare_with_paper, display_caveats, display_missing
from dnt_core.study.papers import count_parameters

plt.style.use(STYLE)
page = open_page(globals(), "backbone", "settings")

# %% tags=["remove-output"]
executed = page.run("dnt-table3")  # trains what runs_dir lacks

# %% [markdown]
# ## Accuracy
#
# Each cell gives our accuracy with its 95% interval, or a dash if it has not been run, and then the
# paper's. A `paper` run follows the paper's 200 epochs of SGD. A `fast` run is [30 epochs of
# AdamW](recipe.py), so if it falls short that is no evidence against the paper.

# %%
recorded = select_recorded(load_results(page.runs_dir), "dnt-table3")
cells = compare_with_paper(recorded, "dnt-table3")
grid = cells.pivot_table("text", "dataset", "backbone", aggfunc="first", sort=False)
display_table(grid, "table3", data=cells)
display_caveats(recorded)
display_missing(recorded, "dnt-table3")

# %% tags=["remove-cell"]
ran = cells.dropna(subset="score")
glue(cell_count=len(ran), reached=int((ran.high >= ran.paper_score).sum()))
mobilenet = ran.query("backbone == 'mobilenetv2'").set_index("dataset")
glue(celebrity=mobilenet.score["celebrity"], fgnet=mobilenet.score["fgnet"])

# %% [markdown]
# The same cells as distances from the paper, near-duplicates included. An interval that crosses the
# line agrees with it.

# %%
gaps = cells.dropna(subset="score")
gaps[["low", "high"]] = gaps[["low", "high"]].sub(gaps.paper_score, axis=0)
axes = plot_estimates(gaps, x="difference", y="dataset", hue="backbone")
axes.axvline(0, color="black", linewidth=0.8)
axes.set_xlabel("Our accuracy − the paper's, points")
display_figure(axes.figure, "table3", "Our accuracy minus the paper's, by dataset and backbone.")

# %% [markdown]
# ## Size
#
# These counts, in millions, are the best evidence that we built the same network: any extra layer,
# or a second LSTM direction, would show here.

# %%
display_table(count_parameters("dnt-table3").drop(columns="run"), "table3-size", digits=2)

# %% [markdown]
# ## One cell, step by step
#
# `page.run` does this for each cell, and writes a record. The model has 4 × 4 patches, an LSTM of
# 1,024 units and four LBP histograms. Here it trains for a few steps on the demo tiles; for a real
# cell, load `"celebrity"` and set `profile="paper"`.

# %%
data = load_dataset("demo-tiles")
model = DNTClassifier("mobilenetv2", profile="demo", grid=4, hidden=1024, lbp_blocks=4)
model.set_params(random_state=page.seed, device=page.device)
model.fit(data.train.paths, data.train.labels)
print(f"Accuracy on {len(data.test)} tiles: {model.score(data.test.paths, data.test.labels):.0%}")

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)

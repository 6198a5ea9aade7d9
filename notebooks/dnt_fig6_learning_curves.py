# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Figure 6: accuracy by epoch
#
# **How long does DNT need to train?** The paper finds little gain after 100 of its 200 epochs. In
# our 200-epoch runs, the second hundred change the accuracy by {glue:text}`min_gain` to
# {glue:text}`max_gain` points.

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
import pandas as pd

from dnt_core import load_histories, load_results, select_recorded
from dnt_core.report.display import display_figure, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import BACKBONE_COLOURS, STYLE
from dnt_core.report.tables import display_missing
from dnt_core.study.labels import get_title
from dnt_core.study.metrics import format_number

plt.style.use(STYLE)
page = open_page(globals(), "backbone", "settings")

# %% tags=["remove-output"]
executed = page.run("dnt-fig6")  # trains what runs_dir lacks

# %% [markdown]
# ## Table 1's model
#
# The paper follows this model on Indian food and Celebrity. A `fast` run has [its own
# schedule](recipe.py) of 30 epochs. The curves select nothing; every table reports the last epoch.

# %%
colours = BACKBONE_COLOURS | {"plain": "grey", "no-lbp": "C4", "table3": "black"}


def display_curves(rows: pd.DataFrame, hue: str, name: str) -> None:
    histories = load_histories(rows.drop_duplicates(["run", "dataset", "backbone"]))
    for dataset, curves in histories.groupby("dataset", sort=False):
        figure, axes = plt.subplots()
        for (line, profile), curve in curves.groupby([hue, "profile"], sort=False):
            label = f"{get_title(line)}, {profile} profile"
            axes.plot(curve.epoch, curve.accuracy, color=colours.get(line), label=label)
        axes.set(xlabel="Epoch", ylabel="Test accuracy, %", ylim=(0, 102))
        axes.set_title(get_title(dataset), parse_math=False)
        axes.locator_params(axis="x", integer=True)
        axes.legend(loc="lower right")
        alt = f"Test accuracy after each epoch on {get_title(dataset)}."
        display_figure(figure, f"{name}-{get_title(dataset)}", alt)


results = load_results(page.runs_dir)
recorded = select_recorded(results, "dnt-fig6")
display_curves(recorded, "backbone", "fig6")
display_missing(recorded, "dnt-fig6")

# %% [markdown]
# ## The full model over 200 epochs
#
# These are not in the paper's figure. They follow Table 3's model and [its
# controls](dnt_table4_ablation.py) on MobileNetV2 through the paper's whole schedule. The learning
# rate drops tenfold at epoch 100, so a flat curve after it may be the schedule's doing.

# %%
controls = select_recorded(results, "dnt-controls", "paper")
display_curves(controls, "run", "fig6-controls")

# %% tags=["remove-cell"]
accuracy = load_histories(controls).pivot_table("accuracy", "record_path", "epoch")
gain = accuracy[200] - accuracy[100]
glue(min_gain=format_number(gain.min(), "+"), max_gain=format_number(gain.max(), "+"))

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)
display_curves(executed, "backbone", "executed")

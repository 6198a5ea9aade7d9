# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Is (10, 8, 9) special?
#
# **Does the number of bins matter?** Hardly, once K has several: of {glue:text}`other_count` other
# settings, {glue:text}`better` are clearly better than the paper's and {glue:text}`worse` clearly
# worse. The paper chose K = 10, R = 8 and B = 9 after trying 1 to 20 for each.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import matplotlib.pyplot as plt
import pandas as pd

from dnt_core import load_results, read_record, select_recorded
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE
from dnt_core.report.tables import display_caveats, format_estimates
from dnt_core.study.metrics import Estimate

plt.style.use(STYLE)
page = open_page(globals())

# %% tags=["remove-output"]
executed = page.run("krb-bins")  # trains what runs_dir lacks

# %% [markdown]
# ## Recorded on VOC 2007
#
# We vary one count at a time and hold the other two at the paper's values. Choosing among settings
# is tuning, so this uses a fifth of the training images for validation and never the test images.
# One bin carries no information, so the left end of a panel shows the signature without that block.
# If the paper's choice were special, each curve would peak at the diamond.


# %%
def display_sweep(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    points = pd.DataFrame(read_record(rows.record_path[0]).summary["points"])
    points[["change", "low", "high"]] = points.pop("change").tolist()
    figure, panels = plt.subplots(1, 3, sharey=True)
    for axes, (block, paper_bins) in zip(panels, {"K": 10, "R": 8, "B": 9}.items(), strict=True):
        line = points[points.block == block]
        axes.fill_between(line.bins, line.low, line.high, alpha=0.2, label="Paired 95% interval")
        axes.plot(line.bins, line.change, marker=".", label="Change")
        axes.plot(paper_bins, 0, "D", label="The paper's choice")
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(xlabel=f"{block} bins", xticks=(1, 5, 10, 15, 20))
    panels[0].set_ylabel("Change in mAP, points")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    display_figure(figure, name, "The change in validation mAP as K, R or B runs from 1 to 20.")
    return points


recorded = select_recorded(load_results(page.runs_dir), "krb-bins")
points = display_sweep(recorded, "krb-bins")
display_caveats(recorded)

# %% [markdown]
# The paper's choice scores {glue:text}`paper_map` mAP on {glue:text}`image_count` validation
# images. These are the five highest settings; chance flatters the best of so many.

# %%
best = points.nlargest(5, "map")
table = best[["block", "bins"]].assign(change=format_estimates(best, "change", "+"))
display_table(table, "krb-bins", data=points)

# %% tags=["remove-cell"]
summary = read_record(recorded.record_path[0]).summary
glue(other_count=len(points) - 3, better=(points.low > 0).sum(), worse=(points.high < 0).sum())
glue(paper_map=Estimate(*summary["map"]), image_count=summary["validation_images"])

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)
_ = display_sweep(executed, "executed")

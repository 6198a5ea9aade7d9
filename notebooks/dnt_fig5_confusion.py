# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Figure 5: which lesions are confused
#
# **Where does DNT go wrong on the ISIC skin images?** Most often between melanoma and nevus. The
# class that it finds least often is {glue:text}`worst_class`, with a mean recall of
# {glue:text}`worst_recall`%. The paper shows Table 3's model on ResNet-50 and on DenseNet-201.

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

from dnt_core import load_class_metrics, load_results, read_record, select_recorded
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_confusion
from dnt_core.report.tables import display_caveats, display_missing
from dnt_core.study.labels import get_title

plt.style.use(STYLE)
page = open_page(globals(), "backbone", "settings")

# %% tags=["remove-output"]
executed = page.run("dnt-fig5")  # trains what runs_dir lacks

# %% [markdown]
# ## Recorded on ISIC
#
# Each row is a true class and each cell is a count of test images, so a perfect model would fill
# only the diagonal. *Recall* is the share of a class that is found; *precision* is how often that
# prediction is correct.
#
# Some errors cannot be avoided: about half of the actinic keratosis test images are also in the
# test set as nevus, byte for byte, so one copy of each must be wrong.


# %%
def display_confusions(rows: pd.DataFrame, name: str) -> None:
    for row in rows.itertuples():
        axes = plot_confusion(read_record(row.record_path))
        axes.set_title(f"{get_title(row.backbone)}, {row.profile} profile")
        alt = f"Confusion matrix of {get_title(row.backbone)}. Accuracy {row.score:.1f} percent."
        display_figure(axes.figure, f"{name}-{row.backbone}", alt)
    metrics = load_class_metrics(rows)
    table = metrics.pivot_table("score", ["label", "test_images"], ["backbone", "metric"])
    display_table(table, name, data=metrics)


recorded = select_recorded(load_results(page.runs_dir), "dnt-fig5").drop_duplicates("backbone")
display_confusions(recorded, "fig5")
display_caveats(recorded)
display_missing(recorded, "dnt-fig5")

# %% tags=["remove-cell"]
recall = load_class_metrics(recorded).query("metric == 'recall'").groupby("label").score.mean()
glue(worst_class=recall.idxmin(), worst_recall=recall.min())

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)
display_confusions(executed, "executed")

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 8: accuracy
#
# **Is KRB nearly as accurate as bag-of-words?** No: by VOC's own measure it scores {glue:text}`krb`
# mAP against {glue:text}`bow`. By the paper's measure the two are level, and so is a model that
# always says "no".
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

from dnt_core import load_class_metrics, load_results, read_record, select_recorded
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_estimates
from dnt_core.report.tables import (
    display_caveats,
    display_missing,
    format_estimates,
    format_in_prose,
)
from dnt_core.study.metrics import compute_chance_map, compute_proportion
from dnt_core.study.papers import KRB_PAPER
from dnt_core.study.results import require_multilabel

plt.style.use(STYLE)
page = open_page(globals(), "settings")

# %% tags=["remove-output"]
executed = page.run("krb-fig8")  # trains what runs_dir lacks
require_multilabel(executed)

# %% [markdown]
# ## Recorded on VOC 2007
#
# As we read it, the paper counts an image as correct when at least half of the 20 SVMs are correct
# about it. That rule is the first two lines here. An object marked difficult counts as absent.


# %%
def score_votes(labels: np.ndarray, predictions: np.ndarray | bool, threshold: float) -> tuple:
    share_correct = (predictions == labels).mean(axis=1)
    return compute_proportion(share_correct >= threshold)


def compute_measures(rows: pd.DataFrame) -> pd.DataFrame:
    """Both votes and mAP, for each run and for a model that always answers "no"."""
    measures = []
    for row in rows.itertuples():
        record = read_record(row.record_path)
        for threshold in (0.5, 1.0):
            estimate = score_votes(record.labels, record.predictions, threshold)
            measures.append((row.run, f"Vote ≥ {threshold}", *estimate))
        measures.append((row.run, "mAP", row.score, row.low, row.high))
    for threshold in (0.5, 1.0):
        estimate = score_votes(record.labels, False, threshold)
        measures.append(('Always "no"', f"Vote ≥ {threshold}", *estimate))
    measures.append(('Always "no"', "mAP", *3 * [compute_chance_map(record)]))
    return pd.DataFrame(measures, columns=["run", "measure", "score", "low", "high"])


# %% [markdown]
# The left panel uses that measure, and the middle one asks for all 20 to be correct. The right
# panel is mean average precision (mAP), which rewards ranking the images that hold a class above
# those that do not. Answering "no" is correct for {glue:text}`absent`% of single labels, so the
# paper's measure cannot tell a good model from a silent one, and we judge the claims on mAP.
#
# The probe is not in the paper. Its record puts frozen DINOv2 features into the same SVMs.


# %%
def display_measures(rows: pd.DataFrame, name: str) -> None:
    measures = compute_measures(rows.drop_duplicates("run"))
    figure, panels = plt.subplots(1, 3, figsize=(7, 2.8), sharey=True)
    for axes, (measure, group) in zip(panels, measures.groupby("measure", sort=False), strict=True):
        plot_estimates(group, "score", "run", axes=axes).set(xlabel=f"{measure}, %", xlim=(-5, 105))
        axes.grid(axis="y", alpha=0.3)
    display_figure(figure, name, "Voting accuracy and mAP of each method, as in the table below.")
    measures["text"] = format_estimates(measures)
    table = measures.pivot_table("text", "run", "measure", aggfunc="first", sort=False)
    display_table(table.add_suffix(", %"), name, data=measures)


recorded = select_recorded(load_results(page.runs_dir), "krb-fig8")
display_measures(recorded, "krb-fig8")
display_caveats(recorded)
display_missing(recorded, "krb-fig8")

# %% tags=["remove-cell"]
glue(krb=format_in_prose(recorded.query("run == 'krb'")))
glue(bow=format_in_prose(recorded.query("run == 'single'")))
glue(absent=100 * np.mean(~read_record(recorded.record_path[0]).labels))

# %% [markdown]
# ### Precision and recall
#
# Ours are means over the classes. The paper does not say how it averaged its own, so the two may
# not measure the same thing. Our SVMs weight the rare positive images up, which trades precision
# for recall.

# %%
means = load_class_metrics(recorded, average=True).query("metric != 'AP'")
means["text"] = format_estimates(means)
table = means.pivot_table("text", "run", "metric", aggfunc="first", sort=False)
pairs = {name: "{:.0%}, {:.0%}".format(*pair) for name, pair in KRB_PAPER.items()}
table["The paper's pair"] = table.index.map(
    {"krb": pairs["krb"], "single": pairs["dictionaries"], "multiple": pairs["dictionaries"]}
)
display_table(table, "krb-fig8-precision-recall", data=means)

# %% [markdown]
# ### By class
#
# Average precision in percent at 11 levels of recall, without the difficult images, with bootstrap
# intervals. A common class such as *person* scores well even by chance.

# %%
aps = load_class_metrics(recorded).query("metric == 'AP'")
aps["text"] = format_estimates(aps)
table = aps.pivot_table("text", "label", "run", aggfunc="first", sort=False)
display_table(table, "krb-fig8-classes", data=aps)

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)
display_measures(executed, "executed")

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 11: the size of the dictionary
#
# **Do more words help, and is a SOM better than k-means?** More words help: 200 in place of 50 add
# {glue:text}`gain` points of mAP. The two ways of learning them are about level. The paper prefers
# the SOM without comparing them.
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

from dnt_core import compare_results, load_results, load_settings, read_record, select_recorded
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE
from dnt_core.report.tables import display_caveats, display_missing, format_estimates
from dnt_core.study.metrics import compute_chance_map, pass_vote
from dnt_core.study.results import require_multilabel

plt.style.use(STYLE)
page = open_page(globals(), "settings")

# %% tags=["remove-output"]
executed = page.run("krb-fig11")  # trains what runs_dir lacks
require_multilabel(executed)

# %% [markdown]
# ## Recorded on VOC 2007
#
# The left panel is the paper's measure, which has little room to move. Look at mAP on the right,
# and at the paired gains in the table. The SOM sees every training descriptor once. k-means makes
# up to 50 passes over a random 200,000 of them.


# %%
def tabulate_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    sizes = rows.join(load_settings(rows)[["clustering", "n_words"]]).drop_duplicates("run")
    sizes["vote"] = [100 * pass_vote(read_record(path), 0.5).mean() for path in sizes.record_path]
    gains = pd.concat(
        compare_results(group, group.nsmallest(1, "n_words"))
        for _, group in sizes.groupby("clustering")
    )
    gains = gains.rename(columns={"low": "gain_low", "high": "gain_high", "difference": "gain"})
    return sizes.merge(gains[["run", "gain", "gain_low", "gain_high"]], how="left")


recorded = select_recorded(load_results(page.runs_dir), "krb-fig11")
sizes = tabulate_sizes(recorded)


# %%
def display_sizes(sizes: pd.DataFrame, name: str) -> None:
    names = {"som": "SOM", "kmeans": "k-means"}
    figure, (votes, maps) = plt.subplots(1, 2, figsize=(7, 3.4), sharex=True)
    for (clustering, line), style in zip(sizes.groupby("clustering"), ["o-", "s-"], strict=True):
        votes.plot(line.n_words, line.vote, style)
        errors = np.abs([line.score - line.low, line.high - line.score])
        maps.errorbar(
            line.n_words, line.score, errors, fmt=style, capsize=3, label=names[clustering]
        )
    record = read_record(sizes.record_path[0])
    votes.axhline(100 * pass_vote(record, 0.5, always_no=True).mean(), color="grey", ls="--")
    maps.axhline(compute_chance_map(record), color="grey", ls="--", label='Always "no"')
    votes.set(xlabel="Words", ylabel="Vote ≥ 0.5, %", ylim=(0, 104), xticks=sizes.n_words.unique())
    maps.set(xlabel="Words", ylabel="mAP, %", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=3)
    display_figure(figure, name, "Voting accuracy and mAP by dictionary size.")
    table = sizes[["clustering"]].replace(names).assign(words=sizes.n_words)
    table["mAP, %"] = format_estimates(sizes)
    table["Gain over the smallest"] = format_estimates(sizes, "gain", "+", prefix="gain_")
    display_table(table, name, data=sizes)


display_sizes(sizes, "krb-fig11")
display_caveats(recorded)
display_missing(recorded, "krb-fig11")

# %% tags=["remove-cell"]
glue(gain=sizes.query("clustering == 'som' and n_words == 200").gain.item())

# %% [markdown]
# ## This execution

# %%
page.display_runs(executed)
display_sizes(tabulate_sizes(executed), "executed")

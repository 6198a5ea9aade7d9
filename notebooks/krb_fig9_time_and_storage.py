# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 9: time and storage
#
# **Does KRB turn hours into seconds?** KRB does train in seconds, {glue:text}`krb_time` here. But
# our bag-of-words needs only {glue:text}`bow_time`, a factor of {glue:text}`speedup`, and spends
# most of it on SIFT. With the usual Python SOM the factor would be about
# {glue:text}`minisom_speedup`.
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
import pandas as pd

from dnt_core import load_results, load_stage_times, read_record, select_recorded
from dnt_core.report.display import display_figure, display_note, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE
from dnt_core.report.tables import display_caveats, display_missing, format_estimates
from dnt_core.study.frames import load_provenance
from dnt_core.study.labels import format_duration, get_title

plt.style.use(STYLE)
page = open_page(globals(), "settings")

# %% tags=["remove-output"]
executed = page.run("krb-fig9")  # trains what runs_dir lacks

# %% [markdown]
# ## Recorded on VOC 2007
#
# Each method starts from its image files, with an empty cache and the same cores. *Features* is the
# edge measurements for KRB, SIFT for bag-of-words and the network for the probe. *Test* is
# everything from the test files to their scores. Compare *features* with *dictionary*: the paper
# puts the cost down to clustering.


# %%
def display_stages(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    times = load_stage_times(rows[rows.run.str.endswith("-cold")])
    seconds = times.pivot_table("seconds", "stage", "run", sort=False)
    stages = ["decode", "export", "features", "dictionary", "signatures", "SVMs", "LDA", "test"]
    seconds = seconds.reindex([stage for stage in stages if stage in seconds.index])
    axes = seconds.rename(columns=get_title).T.plot.barh(stacked=True, figsize=(7, 3), width=0.7)
    axes.set(xlabel="Wall time, s", ylabel="")
    axes.invert_yaxis()
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    display_figure(axes.figure, name, "Each method's time by stage, as in the table below.")
    seconds.loc["all training"], seconds.loc["all"] = seconds.drop("test").sum(), seconds.sum()
    display_table(seconds.rename_axis("Time, s"), name, data=times, digits=2)
    return seconds


recorded = select_recorded(load_results(page.runs_dir), "krb-fig9").drop_duplicates("run")
seconds = display_stages(recorded, "krb-fig9")
display_note(f"Measured on {' and '.join(load_provenance(recorded).hardware.unique())}.")
display_caveats(recorded)
display_missing(recorded, "krb-fig9")

# %% [markdown]
# ### Storage and score

# %%
records = {row.run: read_record(row.record_path) for row in recorded.itertuples()}
megabytes = pd.DataFrame({run: records[run].storage for run in seconds}) / 1e6
table = megabytes.map("{:.3f} MB".format, na_action="ignore").rename_axis(
    index="stored", columns="run"
)
table.loc["mAP, %"] = format_estimates(recorded.set_index("run"))
display_table(table, "krb-fig9-storage", data=megabytes.rename_axis("megabytes").reset_index())

# %% [markdown]
# ### As the training set grows
#
# Both axes are logarithmic. Parallel lines mean that KRB saves a constant factor.

# %%
training = load_stage_times(recorded).query("stage != 'test'").groupby("run").seconds.sum()
growth = recorded.assign(seconds=recorded.run.map(training)).sort_values("train_images")

figure, axes = plt.subplots()
for prefix, marker in (("krb-", "o"), ("single-", "s")):
    line = growth[growth.run.str.startswith(prefix)]
    axes.loglog(line.train_images, line.seconds, marker=marker, label=get_title(f"{prefix}cold"))
axes.set_xticks(line.train_images, line.train_images)
axes.set_xticks([], minor=True)
axes.yaxis.set_major_formatter("{x:g}")
axes.set(xlabel="Training images", ylabel="Training time, s")
axes.legend()
display_figure(figure, "krb-fig9-growth", "Training time against the number of images.")

# %% [markdown]
# ### The method, or the implementation?
#
# A SOM takes its samples one at a time, so its speed depends on the language of its inner loop.
# MiniSom is the usual Python package for it. Both make one pass over the same {glue:text}`sample`
# descriptors to learn 200 words, and the last column scales that to all {glue:text}`descriptors`. A
# lower quantisation error, the mean distance to the nearest word, is better.

# %%
cost = records["som-cost"].summary
soms = pd.DataFrame({"Ours (numba)": cost["ours"], "MiniSom": cost["minisom"]}).T.rename_axis("SOM")
soms["scaled_seconds"] = soms.seconds * cost["descriptors"] / cost["sample"]
display_table(soms, "krb-fig9-som", digits=2)

krb_time, bow_time = seconds.loc["all training", ["krb-cold", "single-cold"]]
with_minisom = bow_time - seconds.loc["dictionary", "single-cold"] + soms.scaled_seconds["MiniSom"]

# %% tags=["remove-cell"]
glue(krb_time=format_duration(krb_time), bow_time=format_duration(bow_time))
glue(speedup=round(bow_time / krb_time), minisom_speedup=round(with_minisom / krb_time))
glue(sample=f"{cost['sample']:,}", descriptors=f"{cost['descriptors']:,}")
glue(passes=round(3600 / soms.scaled_seconds["MiniSom"]))

# %% [markdown]
# The paper gives neither its software nor its number of passes. An hour of MiniSom is
# {glue:text}`passes` passes, so hours are quite plausible with an interpreted SOM, but bag-of-words
# does not need them.
#
# ## This execution

# %%
page.display_runs(executed)
_ = display_stages(executed, "executed")

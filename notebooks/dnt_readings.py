# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which reading matters?
#
# **How much of DNT's accuracy depends on choices that the paper leaves open?** Probably several
# points. On validation images, building it as its first author's other code does gains
# {glue:text}`celebrity` points over our first reading on Celebrity, and {glue:text}`fgnet` on
# FG-Net. Only {glue:text}`done` of {glue:text}`total` trials are recorded, with one seed each, so
# the book's other records still use the first reading.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
backbone: str = None  # one backbone instead of the paper's

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from dnt_core import (
    DNT,
    DNTClassifier,
    compare_predictions,
    compare_results,
    load_dataset,
    load_results,
    load_settings,
    read_record,
    select_recorded,
)
from dnt_core.data.splits import split_for_validation
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_estimates, plot_image, set_tick_labels
from dnt_core.report.tables import display_missing, format_estimates, format_in_prose
from dnt_core.study.experiments import TRIALS
from dnt_core.study.frames import expand_records
from dnt_core.study.labels import get_title
from dnt_core.study.readings import BASELINE, TRIAL_EPOCHS

plt.style.use(STYLE)
page = open_page(globals(), "backbone")

# %% [markdown]
# Each trial trains MobileNetV2 with the paper's optimiser for {glue:text}`epochs` epochs on 60% of
# the training images, and scores the other 40%. No test image is scored. The *Keras baseline* makes
# the choices that [the first author's other code](../book/readings.md) makes, and every other trial
# changes one of them. No trial changes anything that the paper states.

# %%
recorded = select_recorded(load_results(page.runs_dir), "dnt-readings", "paper")
trials = recorded.dropna(subset="score").reset_index(drop=True)
display_missing(recorded, "dnt-readings")

# %% [markdown]
# ## The specification curve
#
# Each column is one trial, in order of its accuracy, with its 95% interval. The marks below it show
# how it differs from the baseline, which has none.


# %%
def plot_specification_curve(rows: pd.DataFrame) -> plt.Axes:
    rows = rows.sort_values("score")
    baseline = pd.Series(BASELINE | {"grid": 4, "lbp_blocks": 4}).map(str)
    choices = load_settings(rows)[baseline.index].map(str)
    marks = pd.get_dummies(choices.where(choices != baseline), prefix_sep=" = ")
    heights = 2.4, 0.4 + 0.2 * marks.shape[1]
    _, (top, bottom) = plt.subplots(
        2, figsize=(7, sum(heights)), height_ratios=heights, sharex=True
    )
    errors = [rows.score - rows.low, rows.high - rows.score]
    top.errorbar(range(len(rows)), rows.score, errors, fmt="o")
    top.set(ylabel="Validation accuracy, %", xticks=range(len(rows)), xticklabels=[])
    bottom.scatter(*marks.to_numpy().nonzero(), marker="s", color="black", zorder=2)
    set_tick_labels(bottom.yaxis, marks.columns)
    bottom.set(xlabel="Trial", ylim=(marks.shape[1] - 0.5, -0.5))
    bottom.grid(alpha=0.3)
    return top


for name, rows in trials.groupby("dataset"):
    axes = plot_specification_curve(rows)
    axes.set_title(get_title(name))
    display_figure(axes.figure, f"readings-{name}", "Each trial's accuracy above its choices.")

# %% tags=["remove-cell"]
gains = compare_results(*(trials[trials.run == run] for run in ("trial-baseline", "trial-first")))
glue(**{name: format_in_prose(rows, "difference", "+") for name, rows in gains.groupby("dataset")})
glue(epochs=TRIAL_EPOCHS)
glue(done=len(trials.drop_duplicates(["run", "dataset"])), total=2 * len(TRIALS))

# %% [markdown]
# ## Each choice's effect
#
# A difference is paired: both trials have the same seeds and are scored on the same images. `grid =
# 0` above is the plain CNN, which gets the same optimiser choices as DNT. So short a schedule
# favours whatever learns fastest, and leaves FG-Net's 82 classes far from converged. The trials
# compare readings; they do not say whether DNT beats the plain CNN.

# %%
effects = compare_results(trials, trials.query("run == 'trial-baseline'"))
axes = plot_estimates(effects, x="difference", y="run", hue="dataset")
axes.axvline(0, color="black", linewidth=0.8)
axes.set_xlabel("Change from the Keras baseline, points")
display_figure(axes.figure, "readings-effects", "Each choice's paired effect on both datasets.")

effects["text"] = format_estimates(effects, "difference", "+")
table = effects.pivot_table("text", "run", "dataset", aggfunc="first", sort=False)
display_table(table, "readings-effects", data=effects)

# %% [markdown]
# ## Why: the LSTM favours its last inputs
#
# After training, we replace one of the LSTM's inputs by its mean over the validation images, and
# measure how much of the predicted probability moves, averaged over the two datasets. The LSTM
# reads the patches row by row, so in the first reading the bottom-right corner comes last, far from
# a face. Appending the whole image gives that position to an input that covers everything.

# %%
shown = trials.query("run in ['trial-first', 'trial-baseline']")
by_step = [dict(enumerate(read_record(p).summary["step_influence"])) for p in shown.record_path]
influence = pd.DataFrame(by_step, shown.run).groupby("run").mean()

figure, panels = plt.subplots(1, len(influence), figsize=(7, 3.4), squeeze=False)
for axes, (run, steps) in zip(panels[0], influence.iterrows(), strict=True):
    patches, whole = steps[:16].to_numpy().reshape(4, 4), steps.get(16)
    plot_image(
        axes, patches, cmap="Blues", vmin=0, vmax=1.4 * influence.iloc[:, :16].max(axis=None)
    )
    for (row, column), value in np.ndenumerate(patches):
        axes.text(column, row, f"{value:.1f}", ha="center", va="center")
    axes.set_title(get_title(run) + ("" if pd.isna(whole) else f"; whole image: {whole:.1f}"))
figure.colorbar(axes.images[0], label="Probability moved, %")
display_figure(figure, "readings-patches", "How much each of the 16 patches moves the output.")

# %% [markdown]
# ## Why: the histograms can memorise the training set
#
# An image's histograms are the same in every epoch, and erasing does not touch them. Here a
# logistic regression sees them alone, scaled as the head's batch normalisation would scale them.
# Standardised, they fit the training images far better than the validation images, so a network can
# lower its loss with them and learn little. As raw frequencies under Keras's ε of 0.001 they stay
# small, and fit much less.

# %%
fits = expand_records(
    recorded.query("run == 'lbp-fit'"),
    lambda record: record.summary["fits"],
    "scale split accuracy",
)
table = fits.pivot_table("accuracy", ["dataset", "scale"], "split")
display_table(table.add_suffix(" accuracy, %"), "readings-lbp", data=fits)

# %% [markdown]
# ## Try a setting
#
# Run the baseline, run it again with [any settings](../book/python.md) changed, and compare. Both
# are recorded in `runs_dir`. At the `demo` profile this only shows the steps; `--profile paper -p
# dataset fgnet` gives a real trial.

# %% tags=["remove-output"]
baseline = page.run("dnt-readings", ["trial-baseline"])
changed = page.run("dnt-readings", ["trial-baseline"], readout="mean", dropout=0.5)

# %%
effect = compare_results(changed, baseline)
table = effect[["dataset", "changed_settings"]].assign(
    points=format_estimates(effect, "difference", "+")
)
display_table(table, "your-setting", data=effect)

# %% [markdown]
# ## Swap a stage
#
# `DNT.forward` calls four methods in turn: `extract_features`, `pool_patches`, `encode_sequence`
# and `fuse_textures`. Override one, and name your network in a classifier. This one takes the
# maximum of the LSTM's states.


# %%
class MaxReadoutDNT(DNT):
    def encode_sequence(self, sequence: torch.Tensor) -> torch.Tensor:
        states, _ = self.lstm(sequence)
        return states.amax(dim=1)


class MaxReadoutClassifier(DNTClassifier):
    network_class = MaxReadoutDNT


data = split_for_validation(load_dataset("demo-tiles"), fraction=0.4)
options = {"profile": "demo", "random_state": page.seed, "device": page.device}
predictions = []
for classifier in (MaxReadoutClassifier, DNTClassifier):
    model = classifier("mobilenetv2", **options).fit(data.train.paths, data.train.labels)
    predictions.append(model.predict(data.test.paths))
difference = compare_predictions(data.test.labels, *predictions)
print(f"Swapped − stock, on the demo tiles: {difference:+} points")

# %% [markdown]
# ## This execution

# %%
page.display_runs(pd.concat([baseline, changed], ignore_index=True))

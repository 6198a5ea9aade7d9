# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What should you use?
#
# **Which method gives the most accuracy for the time?** For dishes, animals and everyday objects it
# is the probe, a classifier on frozen DINOv2 features. On Indian food it scores
# {glue:text}`probe_score`% in {glue:text}`probe_time`, where DNT scores {glue:text}`dnt_score`% in
# {glue:text}`dnt_time`. For faces and skin lesions, fine-tune a network. `dnt train` tells the two
# cases apart for you.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import matplotlib.pyplot as plt

from dnt_core import load_results, select_recorded
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_tradeoff
from dnt_core.report.tables import (
    display_caveats,
    display_missing,
    format_estimates,
    format_scores,
    format_scores_with_duplicates,
)
from dnt_core.study.frames import load_auto_results, load_probe_trials, load_tuning_trials
from dnt_core.study.labels import format_duration, get_title
from dnt_core.study.metrics import format_number
from dnt_core.study.results import list_cells

plt.style.use(STYLE)
page = open_page(globals())

# %% [markdown]
# ## On Indian food
#
# Up and to the left is better. The scores omit [test images that have a copy in
# training](near_duplicates.py). Our plain CNN and DNT use DenseNet-121 and the 30-epoch `fast`
# schedule. Each time is from one run on two CPU cores, so read nothing into the small gap between
# those two. The probes here are SVMs on a centre crop. A model pretrained on web images may have
# seen some of these.

# %%
results = load_results(page.runs_dir)
recorded = select_recorded(results, "what-to-use")
rows = format_scores(recorded)
axes = plot_tradeoff(rows)
display_figure(axes.figure, "tradeoff", "Accuracy against time for each method on Indian food.")

table = rows[["run"]].assign(**{"Accuracy, %": rows.ours, "Time, s": rows.seconds})
display_table(table, "tradeoff", data=recorded)
display_missing(recorded, "what-to-use")

# %% tags=["remove-cell"]
probe, dnt, large = (
    rows.set_index("run").loc[run] for run in ("probe-cold", "table3", "probe-chosen")
)
glue(probe_score=probe.score, probe_time=format_duration(probe.seconds))
glue(dnt_score=dnt.score, dnt_time=format_duration(dnt.seconds))
glue(large_score=large.score)

# %% [markdown]
# ### How the larger probe was chosen
#
# Six probes with SVMs were compared on a fifth of the training images, near-duplicates included.
# The best, DINOv2-base, was then trained on all of them and scored once; its time above excludes
# these trials. DINOv2-small is the library's default, and its test score was known beforehand.

# %%
trials = load_tuning_trials().query("method == 'probe'").dropna(axis=1)
table = trials[["backbone", "C"]].assign(**{"Validation accuracy, %": format_estimates(trials)})
display_table(table, "probe-trials", data=trials)

# %% [markdown]
# ## When are frozen features enough?
#
# A probe trains no network. Each one here ran once, as SVMs on the backbone's own output for a
# centre crop. The paper's figures come from 200 epochs and its own random splits, so beside them
# ours include [the near-duplicates](near_duplicates.py).

# %%
probes = select_recorded(results, "probes")
table = format_scores_with_duplicates(probes).pivot_table(
    "ours", "dataset", "run", aggfunc="first", sort=False
)
best = list_cells("dnt-table3").groupby("dataset").paper_score.max()
display_table(
    table.reindex(best.index).assign(**{"Best in Table 3": best}), "probes", data=probes, digits=2
)
display_caveats(probes)
display_missing(probes, "probes")

# %% [markdown]
# ### How the default probe was chosen
#
# Each cell is DINOv2-small's accuracy in five-fold cross-validation on the training images, with
# copies in one fold. With `blocks` 0 the features are the model's own output; otherwise they are
# the class tokens of that many last blocks, and the mean of the patch tokens.

# %%
trials = load_probe_trials()
template = "{0.classifier}, blocks {0.blocks}\n{0.view}, {0.precision}"
trials["settings"] = [template.format(row) for row in trials.itertuples()]
table = trials.pivot_table("score", "settings", "dataset", sort=False)
display_table(table.assign(mean=table.mean(axis=1)), "probe-choices", data=trials)

# %% [markdown]
# The default is linear discriminant analysis (`lda`) on four blocks of the whole image. Earlier
# blocks keep detail that tells faces apart, and LDA can use it where the SVMs cannot. Dishes gain
# nothing from them. We keep the whole image, although a crop scores a little more on these centred
# subjects, because a crop can cut yours off. On a CPU the default runs in 8-bit integers, which is
# faster and costs under a point; `--settings '{precision: float32}'` turns that off.
#
# ## Letting `dnt train` choose
#
# Its default, [`auto`](../book/own-images.md), keeps the probe or fine-tunes MobileNetV2. Here it
# ran once on each dataset, on two CPU cores without bfloat16. Beside it are the default probe and
# each method's best record on the same test images. Those were picked by their test scores, which
# flatters them. Compare times only within a row, since the machines differed. ISIC's images were
# shrunk to 180 pixels.

# %%
auto = load_auto_results()
auto["text"] = format_estimates(auto) + "\n" + auto.seconds.map(format_duration)
scored = results[results.fingerprint.isin(auto.fingerprint) & (results.split == "test")]
best = scored.dropna(subset="score").sort_values("score").groupby(["dataset", "method"]).tail(1)
leaders = best.groupby("dataset").tail(1).set_index("dataset")
chosen = auto[auto.method == "auto"].set_index("dataset")
gaps = chosen.score - leaders.score

table = auto.pivot_table("text", "dataset", "method", aggfunc="first", sort=False)
table["best record"] = leaders.score.map("{:.1f}\n".format) + leaders.backbone.map(get_title)
table["auto minus best"] = gaps.map(lambda gap: format_number(gap, "+"))
display_table(table, "auto", data=auto)

names = {"probe": "Probe, SVMs", "cnn": "Plain CNN", "dnt": "DNT", "bow": "SIFT", "krb": "KRB"}
table = best.pivot_table("score", "method", "dataset").reindex(names).rename(names)
display_table(table.rename_axis("Best record")[chosen.index], "auto-records", data=best)

choices = chosen.assign(choice=chosen.epochs.gt(0).map({True: "fine-tuning", False: "the probe"}))
display_table(choices[["choice", "reason"]], "auto-choices")

# %% tags=["remove-cell"]
probe_seconds = auto[auto.method == "probe"].set_index("dataset").seconds
glue(food_gap=-gaps["indian-food"], celebrity_gap=-gaps["celebrity"])
glue(overhead=f"{(chosen.seconds / probe_seconds)[chosen.epochs == 0].max():.2f}")

# %% [markdown]
# It keeps the probe on the two datasets where fine-tuning is far behind in our records, and there
# takes at most {glue:text}`overhead` times the probe's time. On the other three it beats the probe.
# Two larger backbones stay ahead of it: DINOv2-base by {glue:text}`food_gap` points on Indian food,
# and DenseNet-121 by {glue:text}`celebrity_gap` on Celebrity. Its thresholds were set on the
# training images of four of these datasets, so only sea life is an independent test of its choice.
#
# ## Our advice
#
# - **Start with `dnt train photos --out model`,** and read the reason that it prints.
#
# - **Dishes, animals, everyday objects: use the probe.** It has no schedule to tune and takes
#   minutes on a CPU. On Indian food it is well ahead of the chart's fine-tuned networks, in under a
#   tenth of their time. The SVMs on a centre crop did slightly better there, and on sea life, than
#   the default; for them, add `--settings '{view: crop, blocks: 0, classifier: svm}'`. With those
#   settings and `--backbone vit_base_patch14_dinov2.lvd142m`, DINOv2-base takes over twice as long
#   and scores {glue:text}`large_score`% on Indian food.
#
# - **Faces and skin lesions: fine-tune a network.** Frozen features are poor at telling people
#   apart. With time to spare, try `--method cnn`, which
#   fine-tunes all of DenseNet-121. The plain CNN [beats our DNT](claims.py) on Celebrity under the
#   paper's protocol and matches it on Indian food at `fast`. Keep DNT only if it does better on
#   your images.
#
# - **KRB is for when you cannot run a network at all.** Both it and bag-of-words are far behind the
#   probe, here and [on VOC](krb_fig8_accuracy.py).
#
# [Your images](your_images.py) runs all five on your own directory.

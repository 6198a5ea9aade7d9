# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT and KRB, reproduced
#
# Two papers make appealing promises about classifying images, and we found no code for either. This
# book builds both methods from the text, runs them, and sets our numbers beside the authors'.
#
# **DNT** ([Bera, Bhattacharjee and Nasipuri, 2023](https://arxiv.org/abs/2308.01813)) adds an LSTM
# over patches and texture histograms to a pretrained CNN, and reports a gain of 10.93 points. **We
# find no gain.** In the paper's own comparison, on our shorter schedule, the difference is
# {glue:text}`dnt_food` points; after the full 200 epochs on a smaller backbone it is
# {glue:text}`dnt_faces`. The paper's comparison is untested under its own protocol, and [choices
# that its text leaves open](dnt_readings.py) may explain much of the gap.
#
# **KRB** (*Cost Effective Image Classification Using Distributions of Multiple Features*) describes
# an image by 27 numbers about its edges, and reports nearly the accuracy of SIFT bag-of-words in
# seconds instead of hours. **It is much faster, and clearly less accurate:** it trains
# {glue:text}`krb_speedup` times faster and reaches {glue:text}`krb_ratio`% of bag-of-words' mAP on
# VOC 2007's validation set.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %% tags=["remove-cell"]
import matplotlib.pyplot as plt

from dnt_core import load_claims
from dnt_core.report.display import display_figure, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_estimates
from dnt_core.report.tables import format_in_prose

plt.style.use(STYLE)
page = open_page(globals())

# %% tags=["remove-input"]
claims = load_claims(page.runs_dir).query("verdict != 'not tested'")
parts = claims.query("paper == 'DNT' and dataset == 'indian-food' and reported_effect.notna()")
ratio = claims[claims.claim == "KRB is close to bag-of-words"]

figure, (dnt, krb) = plt.subplots(2, figsize=(7, 4.8), height_ratios=(len(parts), 1))
plot_estimates(parts, "effect", "claim", axes=dnt)
dnt.plot(parts.reported_effect, range(len(parts)), "D", color="C1", label="Claimed")
dnt.axvline(0, color="black", linewidth=0.8)
dnt.set(title="DNT on Indian food, DenseNet-121, 30 epochs", xlabel="Gain in accuracy, points")
plot_estimates(ratio, "effect", "claim", axes=krb)
krb.axvspan(ratio.threshold.item(), 100, color="C1", alpha=0.4)
krb.set(title="KRB on VOC 2007", xlabel="Share of bag-of-words' mAP, %", xlim=(50, 100))
labels = ["Measured, with 95% interval", "Claimed"]
figure.legend([dnt.containers[0], dnt.lines[1]], labels, loc="outside upper right", ncols=2)
display_figure(
    figure, "claimed-and-measured", "Each claimed effect beside the one that we measure."
)

# %% tags=["remove-cell"]
main = claims.query("claim == 'DNT beats its plain backbone'")
glue(dnt_food=format_in_prose(main.query("dataset == 'indian-food'"), "effect", "+"))
glue(dnt_faces=format_in_prose(main.query("dataset == 'celebrity'"), "effect", "+"))
glue(krb_ratio=round(ratio.effect.item()))
glue(krb_speedup=round(claims.query("unit == 'times faster'").effect.item()))

# %% [markdown]
# | You want to know | Go to |
# |---|---|
# | Does each claim hold? | [The claims](claims.py), each with a verdict |
# | What should I use? | [Our advice](what_to_use.py), then [your images](your_images.py) |
# | How do the methods work? | [DNT](dnt_fig1_architecture.py) and [KRB](krb_fig2_krb_pipeline.py) |
# | Where is a figure or table from a paper? | Under its own number in the menu |
# | What did you have to guess? | [Our readings](../book/readings.md) |
# | How do I run it? | [Getting started](../book/getting-started.md) |
#
# A *recorded* number comes from a run on a paper's own dataset, and has a 95% interval. Under *This
# execution*, a page shows what ran when the book was built. That is usually a small demo, and it is
# never set beside a paper's number.
#
# ## Cite
#
# Our copy of the KRB paper names no authors; the identifier is KoreaScience's.
#
# ```bibtex
# @misc{bera2023dnt,
#   title = {Deep Neural Networks Fused with Textures for Image Classification},
#   author = {Bera, Asish and Bhattacharjee, Debotosh and Nasipuri, Mita},
#   year = {2023},
#   eprint = {2308.01813},
#   archiveprefix = {arXiv},
# }
# @misc{krb2022,
#   title = {Cost Effective Image Classification Using Distributions of Multiple Features},
#   year = {2022},
#   note = {KoreaScience JAKO202223158707209},
# }
# @software{dnt_core,
#   title = {DNT and KRB, reproduced},
#   author = {{The dnt\_core maintainers}},
#   year = {2027},
# }
# ```

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Near-duplicates in the test sets
#
# **Does a random split put copies of one photograph on both sides?** In Indian food it does:
# {glue:text}`food_copies` of the 1,600 test images are resized or cropped copies of a training
# image, and counting them adds {glue:text}`min_gain` to {glue:text}`max_gain` points to each
# method's accuracy. The other datasets have few.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import matplotlib.pyplot as plt

from dnt_core import find_duplicates, load_results, select_recorded
from dnt_core.data.demo import load_photograph
from dnt_core.report.display import display_figure, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_estimates

plt.style.use(STYLE)
page = open_page(globals())

# %% [markdown]
# The DNT paper split its images at random, so its figures probably include such copies. We
# therefore keep them in a score only where it stands beside one of the paper's, and say so there.
# Every other number in this book omits them.
#
# ## How many
#
# The counts are those that `find_duplicates` makes on our splits, so they are model-labelled lower
# bounds. Byte-identical files are not among them, because the splits keep those together.

# %%
results = load_results(page.runs_dir).query(
    "split == 'test' and profile != 'demo' and score.notna()"
)
counts = results.sort_values("test_images").drop_duplicates("dataset", keep="last")
counts = counts.assign(scored=counts.test_images, copies=counts.duplicate_images)
counts["Copies, %"] = 100 * counts.copies / (counts.scored + counts.copies)
table = counts[["dataset", "scored", "copies", "Copies, %"]].sort_values("copies", ascending=False)
display_table(table, "near-duplicates")

# %% [markdown]
# ## What they add
#
# A network recognises a photograph that it was trained on, so the copies raise every score. They
# raise the weakest methods most, in proportion.

# %%
food = select_recorded(results, "what-to-use").drop_duplicates("run").sort_values("score")
axes = plot_estimates(food, x="score", y="run")
axes.containers[0].set_label("Without the copies, with 95% interval")
axes.plot(food.score_with_duplicates, range(len(food)), "D", label="With them")
axes.set_xlabel("Accuracy on Indian food, %")
axes.legend(loc="upper right")
display_figure(
    axes.figure, "near-duplicates", "Each method's accuracy with and without the copies."
)
display_table(food[["run", "score", "score_with_duplicates"]], "near-duplicate-scores")

# %% tags=["remove-cell"]
gain = food.score_with_duplicates - food.score
glue(food_copies=food.duplicate_images.iloc[0], min_gain=gain.min(), max_gain=gain.max())

# %% [markdown]
# ## How they are found
#
# Each image's eight nearest neighbours by coarse colour are aligned with it, mirrored if need be. A
# pair counts if its fine detail then agrees across the whole overlap. Here the first photograph has
# three edited copies.

# %%
cat, coffee = load_photograph("cat"), load_photograph("coffee")
images = [cat, cat[:, ::-1], cat[20:270, 40:430], cat[::2, ::2] // 2 + 100, coffee]
find_duplicates(images)

# %% [markdown]
# ## What is not found
#
# **A second photograph of the same subject is not a copy.** ISIC often holds several shots of one
# lesion. Those that differ only in framing are found, but others are not, and they can still cross
# the split. So ISIC's scores, ours and probably the paper's, are optimistic for a new patient.
# Heavy crops and large rotations are missed too. If your images come in groups, such as patients or
# videos, [supply your own split](../book/own-images.md).

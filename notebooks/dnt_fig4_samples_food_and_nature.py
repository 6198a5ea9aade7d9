# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Figure 4: food, flowers and sea life
#
# **What do the other four datasets look like?** They are photographs of Indian dishes, Thai dishes,
# flowers and sea animals. Classes that differ in little but surface and colour are where a texture
# stream has most to offer.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import matplotlib.pyplot as plt

from dnt_core import load_results
from dnt_core.data.splits import sample_classes
from dnt_core.report.display import display_figure, display_gallery, display_note
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_class_sizes
from dnt_core.study.labels import get_title

plt.style.use(STYLE)
page = open_page(globals())

# %%
names = ["indian-food", "thai-food", "flower", "sea-life"]

# %% [markdown]
# ## Class sizes
#
# These are the test images in the records' splits, which are stratified, so the training images are
# in the same proportions. Some files occur under two labels, which no classifier can predict
# correctly; `dnt data NAME` counts them.

# %%
recorded = load_results().query("dataset in @names and split == 'test'").drop_duplicates("dataset")
axes = plot_class_sizes(recorded)
display_figure(axes[0].figure, "class-sizes", "Test images in each class of each recorded dataset.")

# %% [markdown]
# ## Samples
#
# One training image from each of up to twelve classes, for each of the datasets that is on this
# machine. Where none is, and in a published book, the demo tiles are shown instead, because the
# datasets' images are not ours to publish. [The data](../book/data.md) links to each source.

# %%
for data in page.load_datasets(*names):
    display_note(f"{get_title(data.name)}: {len(data.classes)} classes. {' '.join(data.caveats)}")
    display_gallery(sample_classes(data, count=12, seed=page.seed))

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Figure 3: faces, hands and skin
#
# **What do the first four datasets look like?** FG-Net follows people from childhood, Celebrity
# holds portraits, REST holds hands, and ISIC holds close-ups of skin lesions. In the first three a
# class is one person.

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
names = ["fgnet", "celebrity", "rest", "isic"]

# %% [markdown]
# ## Class sizes
#
# These are the test images in the records' splits, which are stratified, so the training images are
# in the same proportions. Where a few classes hold most of the images, as in ISIC, accuracy mostly
# measures those classes; [Figure 5](dnt_fig5_confusion.py) looks at each in turn.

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

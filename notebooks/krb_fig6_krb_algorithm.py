# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 6: building a KRB model
#
# **What are the steps of training KRB?** Measure the edges, bin them, and train the SVMs. We run
# them one at a time on a small sample.
#
# Our copy of the paper has this figure's caption only, so it is rebuilt from the text.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import numpy as np

from dnt_core import KRBClassifier
from dnt_core.data.images import read_gray
from dnt_core.report.page import open_page
from dnt_core.signatures.krb import compute_edge_histograms, find_edges
from dnt_core.signatures.svm import train_bank

page = open_page(globals())

# %% [markdown]
# **Input:** the same images and labels as in [Figure 5](krb_fig5_bow_algorithm.py).

# %%
data = page.load_sample()
labels = data.train.to_indicator_matrix(len(data.classes))
print(f"{len(labels)} images, {len(data.classes)} classes")

# %% [markdown]
# **1. Find and measure the edges:** two angles and a radius for each edge pixel.

# %%
edges = [find_edges(read_gray(path, 1024), threshold=0.25) for path in data.train.paths]
print(f"{np.mean([len(each.x) for each in edges]):,.0f} edge pixels an image, on average")

# %% [markdown]
# **2. Bin them.** An image's signature depends on no other image, so adding images to the training
# set changes none of the earlier signatures. A dictionary would have to be learnt again.

# %%
signatures = np.array([compute_edge_histograms(each, bins=(10, 8, 9)) for each in edges])
print("images × numbers:", signatures.shape)

# %% [markdown]
# **3. Train one SVM per class.**

# %%
bank = train_bank(signatures, labels)
print("support vectors × classes:", bank.weights.shape)

# %% [markdown]
# `KRBClassifier` does just this, on all cores.

# %%
model = KRBClassifier().fit(data.train.paths, labels)
error = np.abs(model.decision_function(data.train.paths) - bank.compute_margins(signatures)).max()
print(f"Largest difference between its margins and ours: {error:.1e}")

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 5: building a dictionary model
#
# **What are the steps of training bag-of-words?** Describe every keypoint, learn a dictionary,
# count each image's words, and train the SVMs. We run them one at a time on a small sample.
#
# Our copy of the paper has this figure's caption only, so it is rebuilt from the text.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
words: int = 49  # the size of the dictionary

# %%
import numpy as np

from dnt_core import SOM, BoWClassifier
from dnt_core.data.images import read_gray
from dnt_core.report.page import open_page
from dnt_core.signatures.sift import detect_keypoints
from dnt_core.signatures.svm import train_bank

page = open_page(globals(), "words")

# %% [markdown]
# **Input:** training images, and for each class whether an image holds it.

# %%
data = page.load_sample()
labels = data.train.to_indicator_matrix(len(data.classes))
print(f"{len(labels)} images, {len(data.classes)} classes")

# %% [markdown]
# **1. Describe every keypoint.** Images differ widely in how many they have.

# %%
described = [detect_keypoints(read_gray(path, 1024))[1] for path in data.train.paths]
counts = [len(descriptors) for descriptors in described]
print(f"{sum(counts):,} descriptors; {min(counts)} to {max(counts)} an image")

# %% [markdown]
# **2. Learn the dictionary** from all of them. For one dictionary per class, repeat this step on
# each class's images.

# %%
som = SOM(page.words, random_state=page.seed).fit(np.vstack(described))
print("words × components:", som.cluster_centers_.shape)

# %% [markdown]
# **3. Count each image's words,** and take the square root of the frequencies. Every image now has
# a signature of the same length.

# %%
word_counts = np.array([np.bincount(som.predict(each), minlength=page.words) for each in described])
signatures = np.sqrt(word_counts / np.maximum(counts, 1)[:, None])
print("images × words:", signatures.shape)

# %% [markdown]
# **4. Train one SVM per class**, on the images with it against those without.

# %%
bank = train_bank(signatures, labels)
print("support vectors × classes:", bank.weights.shape)

# %% [markdown]
# `BoWClassifier` does just this, with a cache and on all cores.

# %%
model = BoWClassifier(page.words, random_state=page.seed).fit(data.train.paths, labels)
error = np.abs(model.decision_function(data.train.paths) - bank.compute_margins(signatures)).max()
print(f"Largest difference between its margins and ours: {error:.1e}")

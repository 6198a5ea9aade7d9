# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 1: the bag-of-words pipeline
#
# **What is the method that KRB sets out to replace?** Bag-of-words describes an image by the small
# patterns that occur in it, wherever they are.
#
# Our copy of the paper has this figure's caption only, so it is rebuilt from the text.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
image: int = 0  # the index of the image to show

# %%
import matplotlib.pyplot as plt
import numpy as np

from dnt_core import BoWClassifier
from dnt_core.data.images import read_gray
from dnt_core.report.display import display_figure
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_image, plot_margins, set_tick_labels
from dnt_core.signatures.sift import detect_keypoints

plt.style.use(STYLE)
page = open_page(globals(), "image")

# %% [markdown]
# We train on a small sample of images and follow one that was held out.

# %%
data = page.load_sample()
labels = data.train.to_indicator_matrix(len(data.classes))
single = BoWClassifier(n_words=50, random_state=page.seed).fit(data.train.paths, labels)

gray = read_gray(page.select_image(data.test), 1024)
keypoints, descriptors = detect_keypoints(gray)
signature = single.compute_signatures([gray])[0, 0]
margins = single.decision_function([gray])[0]

# %%
figure, axes = plt.subplots(2, 3, figsize=(7, 5.4))
original, detected, described, dictionary, histogram, svms = axes.flat
plot_image(original, gray, "1. Grey image")
plot_image(detected, gray, f"2. {len(keypoints):,} keypoints", alpha=0.5)
x, y, size = np.reshape([(*point.pt, point.size) for point in keypoints], (-1, 3)).T
detected.scatter(x, y, 4 + size**1.5, facecolors="none", edgecolors="C4", linewidths=0.8)
described.imshow(descriptors if len(keypoints) else [[0]], aspect="auto", vmin=0, vmax=160)
described.set(title="3. Descriptors", xlabel="SIFT component", ylabel="Keypoint")
dictionary.imshow(single.words_[0], aspect="auto", vmin=0, vmax=160)
figure.colorbar(described.images[0], label="Value, in 3 and 4")
dictionary.set(title="4. Dictionary", xlabel="SIFT component", ylabel="Word")
histogram.stairs(signature, fill=True)
histogram.set(title="5. Signature", xlabel="Word", ylabel="√ frequency")
plot_margins(svms, margins, data.classes).set_title("6. SVMs")
display_figure(figure, "krb-fig1", "Bag-of-words in six steps, from an image to SVM margins.")

# %% [markdown]
# SIFT finds keypoints (2; a circle's size is its scale) and describes each with 128 numbers (3).
# The dictionary (4) is a set of typical descriptors, learnt from all the training images. Each
# keypoint counts towards its nearest word, and the counts are the signature (5). A positive margin
# (6) means that the class is present. Steps 2 to 4 are the costly ones.
#
# ## One dictionary per class
#
# The paper's other variant learns a dictionary from each class's images. An image then has one
# signature per class, and each SVM reads only its own row.

# %%
multiple = BoWClassifier(50, "multiple", random_state=page.seed).fit(data.train.paths, labels)
signatures = multiple.compute_signatures([gray])[0]

figure, axes = plt.subplots(figsize=(7, 1.4 + 0.2 * len(data.classes)))
figure.colorbar(axes.imshow(signatures, aspect="auto"), label="√ frequency")
set_tick_labels(axes.yaxis, data.classes)
axes.set(xlabel="Word of that class's dictionary", ylabel="Dictionary")
display_figure(figure, "krb-fig1-per-class", "One image's signature over each class's dictionary.")

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 4: from keypoints to a signature
#
# **What is a visual word?** It is the centre of a group of image patches that look alike to SIFT.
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
words: int = 49  # the size of the dictionary

# %%
import cv2
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from skimage.util import montage

from dnt_core import SOM
from dnt_core.data.images import read_gray
from dnt_core.report.display import display_figure
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_image
from dnt_core.signatures.sift import detect_keypoints

plt.style.use(STYLE)
page = open_page(globals(), "image", "words")

# %% [markdown]
# We describe every keypoint of a sample of training images, keep the patch that each descriptor
# covers, and learn a small dictionary.


# %%
def cut_patch(gray: np.ndarray, keypoint: cv2.KeyPoint, side: int = 24) -> np.ndarray:
    """Upright, and six times the keypoint's size, as SIFT sees it."""
    matrix = cv2.getRotationMatrix2D(keypoint.pt, keypoint.angle, side / (6 * keypoint.size))
    matrix[:, 2] += side / 2 - np.array(keypoint.pt)
    return cv2.warpAffine(gray, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)


data = page.load_sample()
descriptors, patches = [], []
for path in data.train.paths:
    gray = read_gray(path, 500)
    keypoints, described = detect_keypoints(gray)
    descriptors.extend(described)
    patches.extend(cut_patch(gray, keypoint) for keypoint in keypoints)
descriptors, patches = np.array(descriptors), np.array(patches)

som = SOM(page.words, random_state=page.seed).fit(descriptors)

# %% [markdown]
# Each keypoint of a held-out image goes to its nearest word, and the counts are the signature.

# %%
gray = read_gray(page.select_image(data.test), 500)
keypoints, described = detect_keypoints(gray)
assigned = som.predict(described)
counts = np.bincount(assigned, minlength=som.n_words)
commonest = np.argsort(-counts)[:4]

figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3.2))
plot_image(left, gray, "Keypoints of its four commonest words", alpha=0.5)
right.bar(range(som.n_words), counts, 1, color="silver")
x, y, size = np.reshape([(*point.pt, point.size) for point in keypoints], (-1, 3)).T
for index, word in enumerate(commonest):
    rows = assigned == word
    left.scatter(x[rows], y[rows], 4 + size[rows] ** 1.5, fc="none", ec=f"C{index}")
    right.bar(word, counts[word], 1, color=f"C{index}", label=f"Word {word}")
right.set(title="Signature", xlabel="Word", ylabel="Keypoints")
figure.legend(loc="outside upper center", ncols=4)
display_figure(figure, "krb-fig4", "An image's keypoints by word, and the count of each word.")

# %% [markdown]
# These are the training patches nearest to each of the four. A word is a simple thing, such as a
# bar, a corner or a spot.

# %%
figure, axes = plt.subplots(4, figsize=(7, 3.6))
for panel, word in zip(axes, commonest, strict=True):
    distances = np.linalg.norm(descriptors - som.cluster_centers_[word], axis=1)
    nearest = patches[np.argsort(distances)[:12]]
    plot_image(panel, montage(nearest, 255, grid_shape=(1, 12), padding_width=2), f"Word {word}")
display_figure(figure, "krb-fig4-words", "The twelve training patches nearest to each word.")

# %% [markdown]
# ## The map
#
# A self-organising map (SOM) keeps its words on a grid. Each sample $x$ moves the nearest word
# towards itself, and that word's neighbours on the grid a little too:
#
# $$w \leftarrow w + \alpha(t)\, e^{-d^2 / 2\sigma^2(t)}\,(x - w).$$
#
# Here $d$ is the distance on the grid, and both $\alpha$ and $\sigma$ shrink as training goes on.
# So neighbouring words tend to resemble each other, which those of k-means have no reason to do.
# The SVMs make no use of that order. Below, each word is the mean of its patches.

# %%
means = pd.DataFrame(patches.reshape(len(patches), -1)).groupby(som.predict(descriptors)).mean()
means = means.reindex(range(som.n_words), fill_value=0).to_numpy().reshape(-1, 24, 24)
grid_shape = -(-som.n_words // som.columns_), som.columns_
mosaic = montage(means.copy(), 1, rescale_intensity=True, grid_shape=grid_shape, padding_width=2)

figure, axes = plt.subplots(figsize=(7, 5))
plot_image(axes, mosaic, cmap="gray")
display_figure(figure, "krb-fig4-map", "The self-organising map as a grid of mean patches.")

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 2: the KRB pipeline
#
# **What does KRB do instead?** It summarises an image's edges in 27 numbers, with nothing to learn
# before the classifier.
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
import cv2
import matplotlib.pyplot as plt
import numpy as np

from dnt_core import KRBClassifier, krb_signature
from dnt_core.data.images import read_gray
from dnt_core.report.display import display_figure
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_image, plot_margins

plt.style.use(STYLE)
page = open_page(globals(), "image")

# %% [markdown]
# The sample and the held-out image are those of [Figure 1](krb_fig1_bow_pipeline.py).

# %%
data = page.load_sample()
model = KRBClassifier().fit(data.train.paths, data.train.to_indicator_matrix(len(data.classes)))

gray = read_gray(page.select_image(data.test), 1024)
magnitude = np.hypot(*np.array(cv2.spatialGradient(gray), float))
y, x = np.nonzero(magnitude > 0.25 * magnitude.max())
signature = krb_signature(gray)

# %%
figure, axes = plt.subplots(2, 3, figsize=(7, 5))
original, gradients, edges, radii, histogram, svms = axes.flat
plot_image(original, gray, "1. Grey image")
plot_image(gradients, magnitude, "2. Gradient magnitude", cmap="gray_r")
figure.colorbar(gradients.images[0], shrink=0.7)
for panel, title in ((edges, f"3. {len(x):,} edge pixels"), (radii, "4. Centroid and radii")):
    plot_image(panel, gray, title, alpha=0.2).scatter(x, y, 1, linewidths=0, rasterized=True)
for index in np.random.default_rng(0).permutation(len(x))[:7]:
    radii.plot([x.mean(), x[index]], [y.mean(), y[index]], "ko-", linewidth=0.5, markevery=[0])
histogram.bar(range(27), 100 * signature, color=np.repeat(["C0", "C1", "C2"], (10, 8, 9)))
histogram.set_xticks([4.5, 13.5, 22], ["K", "R", "B"])
histogram.set(title="5. Signature", ylabel="Edge pixels, %")
plot_margins(svms, model.decision_function([gray])[0], data.classes).set_title("6. SVMs")
display_figure(figure, "krb-fig2", "KRB in six steps, from an image to SVM margins.")

# %% [markdown]
# The strongest gradients (2) become edge pixels (3). Each is measured against the centroid of them
# all (4), and three histograms of those measurements are the signature (5). The SVMs (6) are the
# same as for bag-of-words. There is no SIFT and no dictionary, which is the saving. There is also
# no step that separates an object from its background: every edge in the picture counts.

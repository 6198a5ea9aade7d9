# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Figure 2: LBP and erasing
#
# **What does the texture stream see, and what does training do to an image?** LBP keeps each
# pixel's local structure and discards its brightness. Training warps the image, and half of the
# time erases a rectangle.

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

from dnt_core import DNTClassifier, lbp_codes, lbp_histograms
from dnt_core.data.images import read_square, to_gray
from dnt_core.fusion.augment import augment_image, erase_rectangle, make_test_view
from dnt_core.report.display import display_figure
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_image

plt.style.use(STYLE)
page = open_page(globals(), "image")

# %% [markdown]
# ## Four LBP neighbourhoods
#
# A local binary pattern (LBP) compares a pixel $p_c$ with $P$ samples $p_i$ on a circle of radius
# $R$ and keeps one bit for each:
#
# $$\mathrm{LBP}_{P,R} = \sum_{i=0}^{P-1} [\,p_i \ge p_c\,] \, 2^i .$$
#
# With four samples at radius 1 they are the pixel's direct neighbours, so the equation is two
# lines.

# %%
square = read_square(page.load_example(), 256)
gray = to_gray(square)
centre = gray[1:-1, 1:-1]
right, up, left, down = gray[1:-1, 2:], gray[:-2, 1:-1], gray[1:-1, :-2], gray[2:, 1:-1]
codes = sum((sample >= centre) << i for i, sample in enumerate([right, up, left, down]))

np.testing.assert_array_equal(codes, lbp_codes(gray, points=4, radius=1)[1:-1, 1:-1])

# %% [markdown]
# DNT uses 8 and 16 samples, interpolated between pixels. A pattern is *uniform* if its ones form a
# single arc, as they do at an edge, a corner or a spot. Each uniform pattern gets its own label and
# all the others share the last one.

# %%
neighbourhoods = [(8, 1), (8, 2), (16, 1), (16, 2)]
histograms = lbp_histograms(gray, "nri_uniform", neighbourhoods).reshape(-1, 256)

figure, axes = plt.subplots(3, 4, figsize=(7, 6.2), sharey="row")
for (circle, labels, bars), (points, radius), histogram in zip(
    axes.T, neighbourhoods, histograms, strict=True
):
    samples = radius * np.exp(2j * np.pi * np.arange(points) / points)
    circle.plot(samples.real, samples.imag, "o", markersize=3, label="Sample")
    circle.plot(0, 0, "s", label="Centre pixel")
    circle.set(title=f"P = {points}, R = {radius}", aspect=1, xlim=(-2.5, 2.5), ylim=(-2.5, 2.5))
    plot_image(labels, lbp_codes(gray, points, radius, "nri_uniform"), cmap="gray")
    figure.colorbar(labels.images[0], location="bottom")
    bars.stairs(100 * histogram, fill=True)
    bars.set(xlabel="Label", yscale="log", ylim=(0.005, 100))
axes[2, 0].set_ylabel("Pixels, %")
figure.legend(handles=circle.lines, loc="outside upper center", ncols=2)
display_figure(figure, "fig2-lbp", "Four neighbourhoods: their samples, LBP maps and histograms.")

# %% [markdown]
# From top to bottom: the samples, each pixel's label, and how often each label occurs. With $P = 8$
# there are 59 labels and with $P = 16$ there are 243, so part of each 256-bin block is always
# empty. The four blocks, end to end, are the 1,024 texture features.
#
# ## Augmentation
#
# A training image is rotated by up to 25°, zoomed by up to a quarter and cropped to 224 pixels.
# Erasing a rectangle then keeps the network from relying on any one part.

# %%
rng = np.random.default_rng(page.seed)
figure, axes = plt.subplots(2, 4, figsize=(7, 4))
plot_image(axes[0, 0], square, "Resized")
plot_image(axes[1, 0], make_test_view(square, DNTClassifier().test_view), "Test view")
for (top, bottom), fill in zip(axes.T[1:], ["gray", "gray", "noise"], strict=True):
    view = augment_image(square, rng, erasing=0)
    plot_image(top, view.copy(), "A random warp")
    erase_rectangle(view, rng, fill)
    plot_image(bottom, view, f"Erased with {fill}")
display_figure(figure, "fig2-erasing", "An image, three random warps, and the same after erasing.")

# %% [markdown]
# The paper describes the erased pixels both as random and as 127. We use 127; noise is a setting.
# [Our readings](../book/readings.md) list this choice with the others.

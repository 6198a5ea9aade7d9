# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 3: three measurements of a shape
#
# **What do K, R and B measure, and what changes them?** They are histograms of each edge pixel's
# direction, its distance from the centroid and its bearing. Moving or shrinking a shape hardly
# changes them; rotating it does.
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
import pandas as pd

from dnt_core import krb_signature
from dnt_core.data.images import read_gray
from dnt_core.report.display import display_figure, display_table
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_image

plt.style.use(STYLE)
page = open_page(globals(), "image")

# %% [markdown]
# An edge pixel $(x_e, y_e)$ has a gradient $(G_x, G_y)$, and all the edge pixels have a centroid
# $(x_c, y_c)$. Each gives three numbers:
#
# $$\theta = \arctan\frac{G_y}{G_x}, \qquad \beta = \arctan\frac{y_c - y_e}{x_c - x_e},$$
#
# $$r = \pm\sqrt{(x_e - x_c)^2 + (y_e - y_c)^2}.$$
#
# ## The 27 numbers in NumPy
#
# The gradient is Sobel's, and an edge is a pixel whose gradient exceeds a quarter of the largest.
# The radius is positive on or below the centroid's row, and we divide it by the largest.


# %%
def measure_edges(gray: np.ndarray) -> pd.DataFrame:
    padded = np.pad(gray.astype(float), 1, mode="reflect")
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    magnitude = np.hypot(gx, gy)
    y, x = np.nonzero(magnitude > 0.25 * magnitude.max())
    edges = pd.DataFrame({"x": x, "y": y, "gx": gx[y, x], "gy": gy[y, x]})
    dx, dy = edges.x - edges.x.mean(), edges.y - edges.y.mean()
    edges["K"] = np.degrees(np.arctan(edges.gy / edges.gx))
    edges["R"] = np.hypot(dx, dy) * np.where(dy >= 0, 1, -1) / np.hypot(dx, dy).max()
    edges["B"] = np.degrees(np.arctan((dy / dx).fillna(0)))
    return edges


# %% [markdown]
# Their histograms have K = 10, R = 8 and B = 9 bins. The last line checks the result against the
# library's.

# %%
bins = {"K": np.linspace(-90, 90, 11), "R": np.linspace(-1, 1, 9), "B": np.linspace(-90, 90, 10)}


def compute_histograms(edges: pd.DataFrame) -> dict:
    return {name: np.histogram(edges[name], bins[name])[0] / max(len(edges), 1) for name in bins}


photograph = read_gray(page.load_example("coffee"), 1024)
signature = np.concatenate(list(compute_histograms(measure_edges(photograph)).values()))
np.testing.assert_allclose(signature, krb_signature(photograph), atol=1e-6)

# %% [markdown]
# ## On a shape
#
# Each bar has the colour of the edge pixels that it counts, and the cross is the centroid. The
# middle of R is empty because an outline keeps its distance from its centre.


# %%
def draw_shape(scale: float = 1.0, degrees: float = 0.0, shift: complex = 0j) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, 720)
    radius = scale * (105 + 35 * np.cos(2 * angle) + 22 * np.sin(3 * angle + 1))
    outline = radius * np.exp(1j * (angle + np.radians(degrees))) + shift + 200 + 200j
    points = np.rint(16 * np.column_stack([outline.real, outline.imag])).astype(np.int32)
    shape = cv2.fillPoly(np.full((400, 400), 255, np.uint8), [points], 70, cv2.LINE_AA, shift=4)
    return cv2.GaussianBlur(shape, (0, 0), 1.5)


# %%
def plot_measurements(gray: np.ndarray) -> plt.Figure:
    edges = measure_edges(gray)
    labels = {"K": "K: gradient angle θ, °", "R": "R: signed radius", "B": "B: radial angle β, °"}
    figure, axes = plt.subplots(2, 3, figsize=(7, 5))
    for (top, bottom), (name, shares) in zip(
        axes.T, compute_histograms(edges).items(), strict=True
    ):
        limit, width = bins[name][-1], np.diff(bins[name])
        colours = {"cmap": "managua" if name == "R" else "twilight", "vmin": -limit, "vmax": limit}
        plot_image(top, gray, alpha=0.25).plot(edges.x.mean(), edges.y.mean(), "k+")
        dots = top.scatter(edges.x, edges.y, 1, edges[name], lw=0, rasterized=True, **colours)
        centres = bins[name][1:] - width / 2
        bottom.bar(centres, 100 * shares, 0.9 * width, color=dots.to_rgba(centres), ec="k", lw=0.4)
        bottom.set(xlabel=labels[name], xticks=(-limit, 0, limit))
    axes[1, 0].set_ylabel("Edge pixels, %")
    return figure


figure = plot_measurements(draw_shape())
display_figure(figure, "krb-fig3-shape", "A shape's edges coloured by K, R and B, and histograms.")

# %% [markdown]
# ## On a photograph
#
# Here the edges come from everything in the frame, so R and B describe how the edges are spread
# over the picture more than the shape of any one thing.

# %%
figure = plot_measurements(photograph)
display_figure(figure, "krb-fig3-photograph", "A photograph's edges and their three histograms.")

# %% [markdown]
# ## Moved, shrunk and rotated
#
# Moving changes nothing, as all is measured from the centroid. Shrinking changes little, as the
# radii are relative. Rotating shifts both angle histograms and moves edges across the centroid's
# row. The table gives the percentage of each histogram that changes bin.

# %%
shapes = {
    "Original": draw_shape(),
    "Moved": draw_shape(shift=30 - 40j),
    "Shrunk": draw_shape(scale=0.6),
    "Rotated 60°": draw_shape(degrees=60),
}
blocks = pd.Index(np.repeat(["K", "R", "B"], (10, 8, 9)))
signatures = pd.DataFrame(
    {name: 100 * krb_signature(gray) for name, gray in shapes.items()}, blocks
)

figure, axes = plt.subplots(2, 4, figsize=(7, 3.8), sharey="row")
for (top, bottom), (name, gray) in zip(axes.T, shapes.items(), strict=True):
    plot_image(top, gray, name)
    bottom.bar(range(27), signatures[name], color=blocks.map({"K": "C0", "R": "C1", "B": "C2"}))
    bottom.set_xticks([4.5, 13.5, 22], ["K", "R", "B"])
axes[1, 0].set_ylabel("Edge pixels, %")
display_figure(figure, "krb-fig3-invariance", "A shape moved, shrunk and rotated, with signatures.")

changes = signatures.sub(signatures.Original, axis=0).abs().groupby(level=0, sort=False).sum() / 2
display_table(changes.T[1:].astype(float).rename_axis("shape"), "krb-fig3-invariance")

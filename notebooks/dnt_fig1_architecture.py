# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # DNT Figure 1: the architecture
#
# **What does DNT add to an ordinary CNN?** Two things: an LSTM that reads the feature map patch by
# patch, and a second stream of texture histograms that has no weights at all.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
backbone: str = None  # one backbone instead of the paper's
image: int = 0  # the index of the image to show

# %%
import matplotlib.pyplot as plt
import torch
from torch.nn import functional

from dnt_core import DNT, lbp_histograms
from dnt_core.data.images import read_square, to_gray
from dnt_core.report.display import display_figure
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_image

plt.style.use(STYLE)
page = open_page(globals(), "backbone", "image")

# %% [markdown]
# We build Table 3's model and prepare one image for its two streams.

# %%
torch.manual_seed(page.seed)
network = DNT(page.backbone or "densenet121", num_classes=80).eval().requires_grad_(False)
square = read_square(page.load_example(), 256)
view = torch.tensor(square[16:240, 16:240]).permute(2, 0, 1)[None]
textures = torch.tensor(lbp_histograms(to_gray(square)))[None]

# %% [markdown]
# ## The forward pass
#
# This is the whole of the paper's Section 3, in its own steps, with the library's layers. The last
# line checks it against the library's faster version.

# %%
feature_map = network.backbone.forward_features(network.normalise(view))  # F
upsampled = functional.interpolate(feature_map, 48, mode="bilinear")
patches = functional.avg_pool2d(upsampled, 12).flatten(2).transpose(1, 2)  # F1, in row order
if network.append_global:
    patches = torch.cat([patches, upsampled.mean(dim=(2, 3))[:, None]], dim=1)
states, _ = network.lstm(patches)
encoding = states[:, -1] if network.readout == "last" else states.mean(dim=1)  # F2
fused = torch.cat([encoding, textures], dim=1)  # with F3
logits = network.head(fused)

torch.testing.assert_close(logits, network(view, textures), atol=1e-4, rtol=0)

# %% [markdown]
# Each box gives the shape of one of those tensors.

# %% tags=["hide-input"]
boxes = {  # name: label, shape, x, y, inputs
    "view": ("CNN input", view.shape[1:], 0, 0, []),
    "F": ("Backbone: F", feature_map.shape[1:], 0, 1, ["view"]),
    "F1": ("Patch pooling: F1", patches.shape[1:], 0, 2, ["F"]),
    "F2": ("LSTM: F2", encoding.shape[1:], 0, 3, ["F1"]),
    "gray": ("Grey image", square.shape[:2], 1, 0, []),
    "F3": ("Four LBP histograms: F3", textures.shape[1:], 1, 3, ["gray"]),
    "fused": ("Concatenate", fused.shape[1:], 0.5, 4, ["F2", "F3"]),
    "logits": ("Batch norm, dropout, linear", logits.shape[1:], 0.5, 5, ["fused"]),
}
figure, axes = plt.subplots(figsize=(7, 5.6))
for label, shape, x, y, inputs in boxes.values():
    box = {"boxstyle": "round,pad=0.4", "facecolor": ({0: "C5", 1: "C4"}.get(x, "silver"), 0.4)}
    axes.text(x, y, f"{label}\n{' × '.join(map(str, shape))}", ha="center", va="center", bbox=box)
    for *_, input_x, input_y, _ in map(boxes.get, inputs):
        arrow = {"arrowstyle": "-|>", "color": "grey"}
        axes.annotate("", (x, y - 0.32), (input_x, input_y + 0.32), arrowprops=arrow)
axes.set(xlim=(-0.6, 1.6), ylim=(5.5, -0.5))
axes.set_axis_off()
display_figure(
    figure, "fig1", "DNT's two streams, CNN with LSTM and LBP, with each tensor's shape."
)

# %% [markdown]
# ## One image, stage by stage
#
# The backbone is pretrained, so $F$ and $F_1$ already respond to the subject. The LSTM and the last
# layer have not been trained here: look at the size of $F_2$ and of the logits, not at their
# values. The raw frequencies in $F_3$ are small beside $F_2$, which is why [their
# scale](dnt_readings.py) is a setting.

# %%
figure, axes = plt.subplots(2, 3, figsize=(7, 4.6))
plot_image(axes[0, 0], view[0].permute(1, 2, 0).numpy(), "Input")
norms = {"F": feature_map[0].norm(dim=0), "F1": patches[0, :16].norm(dim=1).view(4, 4)}
for panel, (name, values) in zip(axes[0, 1:], norms.items(), strict=True):
    plot_image(panel, values.numpy(), name, cmap="cividis")
    figure.colorbar(panel.images[0], label="Vector norm", shrink=0.7)
vectors = {"F2, by unit": encoding, "F3, by bin": textures, "Logits, by class": logits}
for panel, (name, vector) in zip(axes[1], vectors.items(), strict=True):
    panel.stairs(vector[0], fill=True)
    panel.set_title(name, fontsize="small")
display_figure(figure, "fig1-stages", "One image as a feature map, as patches and as vectors.")

# %% [markdown]
# ## Why the pooling is one matrix
#
# Enlarging the feature map, cutting it into patches and averaging each are all linear, and treat
# all channels alike. Together they are a weighted sum of the original cells:
#
# $$F_1 = M F, \qquad M \in \mathbb{R}^{\text{patches} \times \text{cells}}.$$
#
# Passing the identity through the three steps gives $M$, so the library never builds the large map.
# Each panel is one row of $M$: a patch draws on the cells under it and a little on their
# neighbours.

# %%
side = feature_map.shape[-1]
identity = torch.eye(side * side).view(1, -1, side, side)
matrix = functional.avg_pool2d(functional.interpolate(identity, 48, mode="bilinear"), 12)
matrix = matrix[0].flatten(1).T
torch.testing.assert_close(matrix @ feature_map[0].flatten(1).T, patches[0, :16], atol=1e-4, rtol=0)

figure, axes = plt.subplots(4, 4, figsize=(7, 5.4), subplot_kw={"xticks": [], "yticks": []})
for number, (panel, row) in enumerate(zip(axes.flat, matrix, strict=True), 1):
    weights = panel.imshow(row.view(side, side), cmap="Blues", vmin=0, vmax=matrix.max())
    panel.set_title(f"Patch {number}", fontsize="small")
    panel.spines[:].set_visible(True)
figure.colorbar(weights, ax=axes, label="Weight of the cell", shrink=0.6)
display_figure(figure, "fig1-pooling", "The weight that each patch gives to each cell of the map.")

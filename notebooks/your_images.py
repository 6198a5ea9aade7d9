# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your images
#
# **Would any of this help on your data?** This notebook audits a directory, trains five methods on
# one split of it, shows what each scores and costs, and keeps a model.
#
# ```bash
# dnt book your_images --profile fast -p dataset path/to/folder
# ```
#
# Without `--profile fast` the two networks train for only a few steps. Without a directory the
# notebook uses the demo tiles. [Training and predicting](../book/own-images.md) describes the
# layouts that it reads.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
backbone: str = None  # one backbone instead of the paper's
settings: dict = None  # changed settings, such as {epochs: 5}
skip_unreadable: bool = False  # continue without unreadable files

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from dnt_core import ProbeClassifier, read_record
from dnt_core.data.audit import audit_dataset
from dnt_core.report.display import display_figure, display_gallery, display_note, display_table
from dnt_core.report.page import open_page
from dnt_core.report.plots import STYLE, plot_confusion, plot_tradeoff
from dnt_core.study.labels import get_title
from dnt_core.workflows.auto import make_candidates
from dnt_core.workflows.label_check import find_label_errors
from dnt_core.workflows.training import train_into

plt.style.use(STYLE)
page = open_page(globals(), "backbone", "settings", "skip_unreadable")

# %% [markdown]
# ## The data
#
# Copies of one image are kept in the same split. Those with conflicting labels are worth fixing
# before you trust any score.

# %%
audit = audit_dataset(page.dataset or "demo-tiles", page.data_dir)
display_table(pd.DataFrame(audit.list_findings(), columns=["check", "finding"]), "audit")
copies = [(kind, "\n".join(files)) for kind, files in audit.list_duplicate_files()]
copies = pd.DataFrame(copies, columns=["kind", "files"])
display_table(copies, "copies", summary=[f"The {len(copies)} groups of copies"])

# %% [markdown]
# A label is likely wrong if a probe that has not seen the image is confident of another.

# %%
suspects = find_label_errors(audit, ProbeClassifier(device=page.device))
display_note(f"{len(suspects)} of {len(audit.images)} labels are likely wrong.")
if page.may_display(audit.dataset.name) and len(suspects):
    display_gallery(
        (row.path, f"{row.label}\n{row.probability:.0%} {row.suggestion}\n{row.path.name}")
        for row in suspects[:12].itertuples()
    )

# %% [markdown]
# ## Five methods
#
# KRB and bag-of-words see only grey levels and learn from your images alone. The probe trains a
# linear classifier on frozen DINOv2 features. The plain CNN and DNT fine-tune a pretrained
# backbone, and are omitted if images have several labels. Where two intervals overlap widely,
# prefer the cheaper method.

# %% tags=["remove-output"]
data = audit.dataset
runs = ["krb-cold", "single-cold", "probe-cold"] + ([] if data.multilabel else ["plain", "table3"])
executed = page.run("five-methods", runs, dataset=data.name)  # trains what runs_dir lacks

# %%
page.display_runs(executed)

axes = plot_tradeoff(executed)
display_figure(axes.figure, "your-tradeoff", "Each method's score against its time.")

# %% [markdown]
# ## What is confused with what
#
# One matrix per method, in counts of test images: rows are the true classes. A pair of classes that
# every method confuses points to the data more than to the methods. Images with several labels get
# no matrix.

# %%
records = {row.run: read_record(row.record_path) for row in executed.itertuples()}
for run, record in records.items():
    if not data.multilabel:
        axes = plot_confusion(record)
        axes.set_title(get_title(run))
        display_figure(axes.figure, f"confusion-{run}", f"Confusion matrix of {get_title(run)}.")

# %% [markdown]
# ## The worst mistakes
#
# These are the test images that the most methods get wrong, each with its label and the wrong
# predictions. Check the labels first. A published book omits your pictures.


# %%
def format_labels(indices_or_mask: np.ndarray) -> str:
    return " + ".join(np.atleast_1d(np.array(data.classes)[indices_or_mask])) or "nothing"


mistakes = pd.DataFrame(
    [
        (record.ids[row], format_labels(record.labels[row]), format_labels(record.predictions[row]))
        for record in records.values()
        for row in np.flatnonzero(~record.correct)
    ],
    columns=["file", "label", "predicted"],
)
worst = mistakes.groupby(["file", "label"]).predicted.agg(["size", "unique"]).nlargest(12, "size")
if page.may_display(data.name):
    display_gallery(
        (data.root / file, f"{label}\n{count} wrong: {', '.join(predicted)}\n{file}")
        for (file, label), count, predicted in worst.itertuples()
    )

# %% [markdown]
# ## The model to keep
#
# This is `dnt train` with its default, `auto`. It chooses on the training images, not from the test
# scores above, so its own score is unbiased. At the `demo` profile any fine-tuning is only a few
# steps. Give the directory to `dnt predict` or `load_model`, and open `held-out.html` in it.

# %%
name = f"{data.root.name}-{data.fingerprint[:8]}-{page.profile}-{page.seed}"
model_directory = Path(page.runs_dir, "models", name).expanduser()
schedule = {} if page.profile == "fast" else {"profile": page.profile}
candidates = make_candidates(random_state=page.seed, device=page.device, **schedule)
print(train_into(model_directory, candidates, data))
print(f"The model is in models/{name}, in the runs directory.")

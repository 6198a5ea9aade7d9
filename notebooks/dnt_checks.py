# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Checks on the DNT paper's own numbers
#
# **What can the tables tell us before anything is trained?** They confirm the architecture. They
# suggest that the last partial test batch was dropped: {glue:text}`batched` of {glue:text}`total`
# accuracies fit that, and {glue:text}`stated` fits the stated test size. And more patches help in
# only {glue:text}`rises` of {glue:text}`cell_count` cells.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import numpy as np
import pandas as pd

from dnt_core.data.catalog import CATALOG
from dnt_core.report.display import display_table, glue
from dnt_core.report.page import open_page
from dnt_core.study.papers import DNT_PAPER, count_parameters
from dnt_core.study.results import list_cells

page = open_page(globals())

# %% [markdown]
# ## The parameter counts fix the architecture
#
# These are millions of weights and batch-norm statistics, as Keras counts them. The paper does not
# say how many classes its counts assume. With REST's 179, the most of any dataset, Table 3's row
# comes out as printed and the other rows come close.

# %%
counts = pd.concat({n: count_parameters(f"dnt-table{n}") for n in (3, 1, 2, 4)}, names=["table"])
display_table(counts.droplevel(1), "parameter-counts", digits=2)

# %% [markdown]
# ## The last partial batch was probably not scored
#
# An accuracy is a whole number of images divided by the size of the test set. For four datasets
# that size is not a multiple of the batch size, 8. We ask which size can produce the values in
# Tables 1 and 3, whether they were rounded or truncated to two decimals.


# %%
def is_attainable(percent: float, image_count: int) -> bool:
    hundredths = 10_000 * np.arange(image_count + 1) / image_count
    return round(100 * percent) in {*np.floor(hundredths + 1e-9), *np.round(hundredths)}


rows = []
for name in ("fgnet", "celebrity", "rest", "isic"):
    values, size = DNT_PAPER["table1"][name] + DNT_PAPER["table3"][name], CATALOG[name].test
    fits = [sum(is_attainable(value, n) for value in values) for n in (size, size - size % 8)]
    rows.append((name, len(values), size, fits[0], size - size % 8, fits[1]))
columns = ["dataset", "values", "stated_size", "fit_stated", "batched_size", "fit_batched"]
attainable = pd.DataFrame(rows, columns=columns)
display_table(attainable, "attainable-accuracies")

# %% [markdown]
# Dropping the last few images is a common default in evaluation loops, and it moves an accuracy
# only a little. We score every image.
#
# ## More patches do not always help
#
# Tables 1 and 2 differ only in the number of patches. The gains are mostly on Indian food, and the
# losses on flowers.

# %%
nine, sixteen = (list_cells(f"dnt-table{n}").set_index(["dataset", "backbone"]) for n in (1, 2))
patches = pd.DataFrame({"9 patches": nine.paper_score, "16 patches": sixteen.paper_score}).dropna()
patches["change"] = patches["16 patches"] - patches["9 patches"]
display_table(patches, "more-patches", digits=2)

# %% tags=["remove-cell"]
total, stated, batched = attainable[["values", "fit_stated", "fit_batched"]].sum()
glue(total=total, stated=stated, batched=batched)
glue(rises=(patches.change > 0).sum(), cell_count=len(patches))

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Speed
#
# **How fast is this beside what you would use instead?** We meet {glue:text}`met` of
# {glue:text}`target_count` speed targets. The LBP and SOM kernels are tens of times faster than
# their peers. The networks' lead comes mostly from bfloat16, which their peers here do not use.
#
# Each row times our code and its peer in one process, taking turns, on real images and idle cores.
# Where there were several rounds it shows the fastest. The tables come from machines that differ in
# speed despite one processor name, so compare times only between rows of the same work. `make
# bench` repeats it all.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import pandas as pd

from dnt_core import load_benchmarks
from dnt_core.report.display import display_note, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.study.labels import format_duration

page = open_page(globals())

# %%
benchmarks = load_benchmarks()


# %% tags=["hide-input"]
def format_case(case: pd.Series) -> dict:
    has_peer, verdict = case.peer_name != "", ""
    if pd.notna(case.target):
        target = f"{case.target:.3g}×" if has_peer else format_duration(case.target)
        verdict = f"target {target}: {'met' if case.is_target_met else 'missed'}"
    cells = {"Work": f"{case.input or case.work}\n{case.work if case.input else ''}"}
    cells["Ours"] = f"{format_duration(case.seconds)}\n{case.note}\n{'' if has_peer else verdict}"
    if has_peer:
        cells["Peer"] = f"{format_duration(case.peer_seconds)}\n{case.peer_name}"
        cells["Ours is faster by"] = f"{case.speedup:.3g}×\n{verdict}"
    return cells


def display_section(section: str) -> None:
    cases = benchmarks[benchmarks.section == section]
    display_table(pd.DataFrame(cases.apply(format_case, axis=1).tolist()), section, data=cases)
    display_note(f"Measured on {'; '.join(cases.machine.unique())}.")


# %% tags=["remove-cell"]
glue(met=benchmarks.is_target_met.sum(), target_count=benchmarks.target.count())

# %% [markdown]
# ## Kernels
#
# The inputs come from VOC's photographs; the large one is a mosaic of 64. The numba kernels are
# compiled once and cached on disk, and that is not timed. faiss and OpenCV use all the cores and
# the SOM uses one. For the dictionary, the SOM takes at most 51,200 of the descriptors, as faiss
# does by default. The errors are mean distances to the nearest word over all of them.

# %%
display_section("kernels")

# %% [markdown]
# ## From image files
#
# These start from an empty cache and use all the cores; the plain script uses one. SIFT alone is
# the lower bound for bag-of-words, so there the aim is to stay within 15% of it. The duplicate
# search aims to take under twice the time of decoding.

# %%
display_section("pipelines")

# %% [markdown]
# ## Networks
#
# The gains come from bfloat16, the channels-last layout, pooling by one matrix, batch norm fused
# with its ReLU, and an LSTM whose weight gradient is one product. The peers are ordinary float32
# PyTorch with torchvision's transforms, and they get the same memory-allocator setting as we do. So
# these ratios do not hold at equal precision, nor on a CPU without bfloat16.

# %%
display_section("networks")

# %% [markdown]
# ## Commands
#
# These include starting Python and importing the libraries, which is most of the time for a small
# directory. Each starts from an empty cache. The `train` and `predict` rows come from a processor
# without bfloat16. `train` includes the duplicate search, the calibration and the report, and for
# the probe the export of its 8-bit graph, which is then cached.

# %%
display_section("commands")

# %% [markdown]
# ## Sharing the cores
#
# torch's threads spin while they wait for each other, and with a second training on the same cores
# they do little else. We [shorten that wait](../book/commands.md). The peer is our own command
# without the change, and both times include starting Python.

# %%
display_section("batches")

# %% [markdown]
# ## Ten times the usual size
#
# Peak memory counts the pages of memory-mapped files. The rows that split a directory do not
# include the search for near-duplicates. The SOM and the network's training loop grow in proportion
# to their input; the SVMs grow faster.

# %%
display_section("scale")

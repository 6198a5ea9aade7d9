# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where the numbers come from
#
# **When, on what and with which code was each result recorded?** Every figure in the book that is
# not marked as a demo comes from one of these {glue:text}`record_count`
# [records](../book/records.md).

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import pandas as pd

from dnt_core import load_results, read_record
from dnt_core.report.display import display_note, display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.tables import display_caveats
from dnt_core.study.frames import load_provenance
from dnt_core.study.labels import format_duration, get_title
from dnt_core.study.record import RESULTS_DIRECTORY, list_record_files
from dnt_core.study.results import tabulate_records

page = open_page(globals())

# %%
results = load_results(page.runs_dir).query("profile != 'demo'")

# %% [markdown]
# ## Do they repeat?
#
# Two records have a second run from a clean clone, with newer timm and Pillow, on the same kind of
# machine. KRB has no random step. DNT has the same seed in both, but its batch normalisation rounds
# differently in the two commits, and training can magnify so small a change. The rest of the book
# shows the first run.

# %%
rows = []
for path in list_record_files(RESULTS_DIRECTORY / "repeats"):
    pair = tabulate_records([RESULTS_DIRECTORY / path.name, path])
    first, second = (read_record(p).predictions for p in pair.record_path)
    is_same = (first == second).reshape(len(first), -1).all(axis=1)
    rows.append(pair.assign(commit=load_provenance(pair).commit, same=is_same.sum()))
repeats = pd.concat(rows)
table = repeats[["run", "dataset", "commit", "score"]].assign(
    time=repeats.seconds.map(format_duration)
)
table["Same predictions"] = repeats.same.astype(str) + " of " + repeats.test_images.astype(str)
display_table(table, "repeats", data=repeats, digits=2)

# %% [markdown]
# ## Every record
#
# Times are wall times for training and testing. Runs whose names end in *cold*, and the fractions
# of VOC, start from an empty cache, and only they are meant for comparing speed; some of the others
# shared their cores. The machines were virtual, and not equally fast even with the same processor
# name. Those without bfloat16 trained in float32, which takes several times as long.

# %%
rows = results.drop(columns="date").merge(load_provenance(results))
rows = rows.sort_values(["dataset", "run", "backbone", "profile", "seed"])
details = (
    rows.backbone.map(get_title) + "\n" + rows.profile + " profile, seed " + rows.seed.map(str)
)
table = pd.DataFrame(
    {
        "Run": rows.run + "\n" + rows.dataset.map(get_title) + "\n" + details,
        "Time": rows.seconds.map(format_duration),
        "Hardware": rows.hardware + "\n" + rows.precision,
        "Commit": rows.commit.fillna("unknown") + "\n" + rows.date.str[:10],
    }
)
display_table(table, "records", data=rows)
display_caveats(results)
for versions in sorted(rows.versions.unique()):
    display_note(f"Recorded with {versions}.")

# %% tags=["remove-cell"]
glue(record_count=len(results))

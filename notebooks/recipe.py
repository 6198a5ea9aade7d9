# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Training profiles
#
# **How are the networks trained, and how was the short schedule chosen?** `paper` is the DNT
# paper's protocol. `fast` trains the same network with AdamW for 30 epochs, a schedule chosen in
# {glue:text}`trial_count` trials on validation images. `demo` runs `fast`'s code for a few steps on
# small images.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import pandas as pd

from dnt_core import load_results, select_recorded
from dnt_core.fusion.settings import PROFILES
from dnt_core.report.display import display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.tables import format_estimates, format_in_prose
from dnt_core.study.frames import load_provenance, load_tuning_trials
from dnt_core.study.labels import format_duration, get_title
from dnt_core.study.methods import make_classifier

page = open_page(globals())

# %%
display_table(pd.DataFrame(PROFILES).astype(str).rename_axis("setting"), "profiles")

# %% [markdown]
# The [reference](../book/python.md) explains each setting.
#
# ## How `fast` was chosen
#
# The trials use a fifth of Celebrity's training images for validation, and took
# {glue:text}`cpu_hours` CPU-hours. DNT and the plain CNN were tried on the same learning rates,
# batch sizes, input sizes and lengths; DNT had further trials for its LSTM and textures. Each trial
# is one seed on {glue:text}`image_count` images, so only gaps of several points mean anything.
#
# - Slow learning in the new layers helps both models. Small inputs save time but cost more accuracy
#   than fewer epochs do.
#
# - The one float32 trial is within the noise of its bfloat16 equivalent, the 10-epoch row with no
#   differences.
#
# `python benchmarks/tune.py` runs a trial and, with `fast`'s optimiser, adds it to this table.


# %%
def list_differences(trial: pd.Series) -> str:
    defaults = make_classifier("dnt" if trial.grid else "cnn").get_settings()
    ignored = ["backbone", "epochs"] + (
        [] if trial.grid else ["lstm_rate", "forget_bias", "input_bias"]
    )
    settings = trial.drop(ignored).dropna().filter(defaults)
    return ", ".join(f"{k} {v}" for k, v in settings.items() if v != defaults[k]) or "none"


trials = load_tuning_trials().query("optimizer == 'adamw'").convert_dtypes()
trials = trials.sort_values(["backbone", "grid", "epochs"], kind="stable")
model = trials.grid.map(lambda grid: "DNT" if grid else "Plain CNN")
table = pd.DataFrame(
    {
        "Model": model + "\n" + trials.backbone.map(get_title),
        "Epochs": trials.epochs,
        "Differences from fast": trials.apply(list_differences, axis=1),
        "Validation accuracy, %": format_estimates(trials),
        "CPU, s": trials.cpu_seconds,
    }
)
display_table(table, "fast-trials", data=trials)

# %% tags=["remove-cell"]
glue(trial_count=len(trials), cpu_hours=trials.cpu_seconds.sum() / 3600)
glue(image_count=trials.images.iloc[0])

# %% [markdown]
# ## On the test images
#
# With the schedule fixed, MobileNetV2 scores {glue:text}`score`% on Celebrity's test split in
# {glue:text}`time` on {glue:text}`hardware`. That is {glue:text}`gap` points from the paper's
# figure; the aim is to be within 3 points in 10 minutes. The schedule was tuned on faces and on one
# backbone, so it may suit other cells less well.

# %% tags=["remove-cell"]
fast = select_recorded(load_results(page.runs_dir), "dnt-table3", "fast")
cell = fast.query("dataset == 'celebrity' and backbone == 'mobilenetv2'").head(1)
glue(score=format_in_prose(cell), time=format_duration(cell.seconds.item()))
glue(hardware=load_provenance(cell).hardware.item(), gap=(cell.score - cell.paper_score).item())

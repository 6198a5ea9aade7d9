# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do the claims hold?
#
# **Of the two papers' {glue:text}`claim_count` claims, {glue:text}`supported` are supported and
# {glue:text}`not_supported` are not.** The rest are inconclusive, mixed or not tested. Each verdict
# is computed from the records; open a claim to see its evidence.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps

# %%
import pandas as pd

from dnt_core import load_claims, load_results, select_recorded
from dnt_core.fusion.settings import PROFILES
from dnt_core.report.display import display_table, glue
from dnt_core.report.page import open_page
from dnt_core.report.tables import display_caveats, format_estimates
from dnt_core.study.labels import get_title

page = open_page(globals())

# %%
claims = load_claims(page.runs_dir)


# %% tags=["hide-input"]
def format_evidence(row: pd.Series) -> pd.Series:
    """One test of a claim: what ran, the paper's figure, ours, and its verdict."""
    runs = [f"{get_title(row.run)} {get_title(row.backbone)}"]
    if row.baseline_run:
        runs.append(f"against {get_title(row.baseline_run)} {get_title(row.baseline_backbone)}")
    ours = f"not run\n{row.command}"
    if row.verdict != "not tested":
        sign = "+" if row.unit == "points" else ""
        value, interval = format_estimates(row.to_frame().T, "effect", sign).item().split("\n")
        rule = f"needs {'under' if row.is_upper_bound else 'over'} {row.threshold:g}"
        seeds = f"mean of seeds {row.seed_effects}" if row.seed_count > 1 else ""
        profile = (
            f"{PROFILES[row.profile]['epochs']} epochs ({row.profile})" if row.backbone else ""
        )
        profile += "\nwith any near-duplicates" if row.unit == "%" else ""
        ours = "\n".join([f"{value} {row.unit}".replace(" %", "%"), interval, rule, profile, seeds])
    runs = "\n".join([get_title(row.dataset), *runs])
    return pd.Series({"Runs": runs, "Paper": row.reported, "Ours": ours, "Verdict": row.verdict})


def display_claims(paper: str) -> None:
    by_claim = claims[claims.paper == paper].groupby("claim", sort=False)
    for index, (claim, tests) in enumerate(by_claim):
        summary = claim, tests.claim_verdict.iloc[0]
        evidence = tests.apply(format_evidence, axis=1)
        display_table(evidence, f"{paper.lower()}-claim-{index + 1}", data=tests, summary=summary)


# %% [markdown]
# ## DNT

# %% tags=["remove-input"]
display_claims("DNT")

# %% [markdown]
# A verdict is about our reproduction. The paper does not give its splits, its pretrained weights,
# its SGD momentum or its LSTM's initial values, so [we chose them](../book/readings.md), and [any
# of these may explain a gap](dnt_readings.py). The paper tests DNT's parts on DenseNet-121, where
# we have only `fast` runs. A verdict on MobileNetV2 says how far a claim carries, and is no verdict
# on the paper's own figure.
#
# ## KRB

# %% tags=["remove-input"]
display_claims("KRB")
display_caveats(select_recorded(load_results(page.runs_dir), "krb-fig8"))

# %% tags=["remove-cell"]
verdicts = claims.drop_duplicates("claim").claim_verdict
glue(claim_count=len(verdicts), supported=(verdicts == "supported").sum())
glue(not_supported=(verdicts == "not supported").sum())

# %% [markdown]
# ## How a verdict is reached
#
# Every claim sets a threshold that an effect must pass. A test is **supported** if our whole 95%
# interval passes it, **not supported** if the whole interval falls on the other side, and otherwise
# **inconclusive**. A `fast` run is 30 epochs of AdamW where the DNT paper ran 200 of SGD, so it can
# support a claim but never count against one.
#
# A claim takes the verdict of its tests at the `paper` profile, or of all its tests if it has none
# there. It is **mixed** if some support it and some refute it, and **partly supported** if some
# support it and the rest are inconclusive.
#
# A figure that the paper reports is compared with ours on all the test images,
# [near-duplicates](near_duplicates.py) included; a comparison between our own runs omits them.
# Differences are paired: both runs are scored on the same resampled test images, and several seeds
# are averaged. An interval covers the choice of test images. It does not cover the choice of seeds,
# and none is widened for the number of comparisons.
#
# A claim that something helps must pass zero. A reported figure counts as reached within 3 points,
# and "little is gained" means under 2. "Close" means nine tenths of bag-of-words' mAP, a slightly
# wider gap than that between the paper's own pairs of precision and recall. "Hours into seconds"
# needs a factor of 60, from over an hour to under a minute; it is one timing, and it judges [our
# implementations](krb_fig9_time_and_storage.py), not the authors'. The thresholds were fixed before
# the recorded runs. Earlier work used other splits and sometimes other classes, as the DNT paper
# notes. The KRB paper does not say how it averaged precision and recall, so those four verdicts
# apply to [our reading](../book/readings.md) and our smaller training set.

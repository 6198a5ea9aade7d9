"""The README's table of findings. `make readme` rewrites it from the shipped records."""

import re

import pandas as pd

from ..base.files import PROJECT_DIRECTORY
from ..study.claims import load_claims
from ..study.labels import get_title
from ..study.metrics import Estimate

README_PATH = PROJECT_DIRECTORY / "README.md"
CLAIMS = ("DNT beats its plain backbone", "KRB is close to bag-of-words", "KRB turns hours")


def format_findings() -> str:
    rows = []
    for test in load_claims().query("verdict != 'not tested'").itertuples():
        if test.claim.startswith(CLAIMS):
            estimate = Estimate(test.effect, test.low, test.high)
            ours = format(estimate, "+" if test.unit == "points" else "")
            ours = ours if test.low < test.high else f"{test.effect:.0f}"
            setting = [get_title(test.dataset)]
            setting += [get_title(test.backbone), f"`{test.profile}`"] if test.backbone else []
            row = test.claim, ", ".join(setting), test.reported, f"{ours} {test.unit}", test.verdict
            rows.append(row)
    table = pd.DataFrame(rows, columns=["Claim", "Tested on", "Paper", "Ours", "Verdict"])
    return re.sub(r"  +", " ", table.to_markdown(index=False))


def update_findings(text: str) -> str:
    return re.sub(r"^\| Claim .*\n(\|.*\n)+", lambda _: format_findings() + "\n", text, flags=re.M)


if __name__ == "__main__":
    README_PATH.write_text(update_findings(README_PATH.read_text("utf-8")), "utf-8")

"""Run `dnt train`'s probe and then its auto on catalog datasets, scoring each test split once.

    python benchmarks/auto.py indian-food celebrity

The probe starts from an empty cache, and auto then finds its features there. So the sum of the two
times is an upper bound on auto's. Each dataset's row is appended to results/auto.jsonl.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from dnt_core import ProbeClassifier, load_dataset
from dnt_core.base.cache import use_empty_cache
from dnt_core.study.provenance import collect_provenance
from dnt_core.study.record import RESULTS_DIRECTORY
from dnt_core.workflows.auto import make_candidates
from dnt_core.workflows.training import REPORT_STEM, read_training_state, train_into


def measure_dataset(name: str, directory: Path) -> dict:
    data = load_dataset(name)
    row = {"dataset": name, "fingerprint": data.fingerprint, "images": len(data.test)}
    with use_empty_cache():
        for method, model in (("probe", ProbeClassifier()), ("auto", make_candidates())):
            start = time.perf_counter()
            train_into(directory / method, model, data)
            row[f"{method}_seconds"] = round(time.perf_counter() - start)
            predictions = pd.read_csv(directory / method / f"{REPORT_STEM}.csv")
            row[f"{method}_correct"] = int(predictions.correct.sum())
    choice = read_training_state(directory / "auto")["choice"]
    return row | choice | {"provenance": collect_provenance()}


if __name__ == "__main__":
    for dataset_name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary_directory:
            line = json.dumps(measure_dataset(dataset_name, Path(temporary_directory)))
        with (RESULTS_DIRECTORY / "auto.jsonl").open("a", encoding="utf-8") as log:
            print(line, file=log)
        print(line, flush=True)

"""Try settings on a validation split of the training images. The test split is never read.

    python benchmarks/tune.py celebrity '{"epochs": 10}' '{"epochs": 10, "grid": 0}'
    python benchmarks/tune.py indian-food '{"method": "probe", "backbone": "dinov2-small"}'

Each trial is appended to results/tuning.jsonl, which the book shows.
"""

import json
import sys
import time
from pathlib import Path

from dnt_core import load_dataset
from dnt_core.data.splits import split_for_validation
from dnt_core.study.methods import make_classifier

LOG = Path(__file__).resolve().parent.parent / "results" / "tuning.jsonl"


def main(name: str, *trials: str) -> None:
    data = split_for_validation(load_dataset(name))
    for trial in trials:
        settings = {"method": "dnt", "backbone": "mobilenetv2", **json.loads(trial)}
        model, start = make_classifier(**settings), time.process_time()
        model.fit(data.train.paths, data.train.labels)
        correct_count = int((model.predict(data.test.paths) == data.test.labels).sum())
        row = {
            "dataset": name,
            "method": settings["method"],
            "cpu_seconds": round(time.process_time() - start),
            "right": correct_count,
            "images": len(data.test),
            "settings": model.settings_,
        }
        with LOG.open("a", encoding="utf-8") as log:
            print(json.dumps(row), file=log)
        print(f"{correct_count / row['images']:.3f} ({row['cpu_seconds']} s) {trial}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

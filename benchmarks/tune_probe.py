"""Cross-validate the probe's choices on training images, with copies kept in one fold.

    python benchmarks/tune_probe.py indian-food celebrity isic

It replaces those rows of results/probe-tuning.csv, which the book shows. No test image is scored.
"""

import sys
from collections.abc import Iterator
from itertools import product

import pandas as pd

from dnt_core import ProbeClassifier, load_dataset
from dnt_core.study.record import RESULTS_DIRECTORY


def iter_trials(name: str) -> Iterator[dict]:
    train = load_dataset(name).train
    candidates = [
        *product(("whole", "crop"), ("svm", "lda"), ["auto"]),
        ("whole", "lda", "float32"),
    ]
    for view, classifier, precision in candidates:
        model = ProbeClassifier(view=view, classifier=classifier, precision=precision)
        model.fit(train.paths, train.labels)
        # The features of fewer blocks are among those of four.
        output = model.extractor_.output_columns
        for blocks, columns in ((0, output), (1, slice(output.start, None)), (4, slice(None))):
            predicted = model.cross_validate_margins(train.groups, columns).argmax(axis=1)
            settings = {"view": view, "classifier": classifier, "blocks": blocks}
            settings["precision"] = model.extractor_.precision
            counts = {"correct": (predicted == train.labels).sum(), "images": len(train)}
            yield {"dataset": name, **settings, **counts}


if __name__ == "__main__":
    path = RESULTS_DIRECTORY / "probe-tuning.csv"
    for dataset_name in sys.argv[1:]:
        kept = [pd.read_csv(path).query("dataset != @dataset_name")] if path.exists() else []
        pd.concat([*kept, pd.DataFrame(iter_trials(dataset_name))]).to_csv(path, index=False)

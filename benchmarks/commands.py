"""The commands as a user runs them, from the start of the process to its end."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from dnt_core import load_dataset

from .timing import Case, benchmark, make_case, measure_best_times, measure_seconds


def run_dnt(*arguments: object, **variables: str) -> None:
    command = [Path(sys.executable).with_name("dnt"), *map(str, arguments)]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


@benchmark("commands", "dnt --help")
def measure_help_text() -> Iterator[Case]:
    yield make_case("", *measure_best_times(partial(run_dnt, "--help"), rounds=5), target=0.3)


@benchmark("commands", "The demo book, once installed and with the weights downloaded")
def measure_book() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        options = (
            "--out",
            directory / "book",
            "--runs-dir",
            directory / "runs",
            "--data-dir",
            directory / "none",
        )
        build = partial(run_dnt, "book", *options, DNT_CACHE_DIR=str(directory / "cache"))
        yield make_case("From nothing", measure_seconds(build), target=300)
        yield make_case("With nothing changed", measure_seconds(build), target=45)


@benchmark("commands", "dnt train, then dnt predict on the same portraits")
def measure_train_and_predict() -> Iterator[Case]:
    data = load_dataset("celebrity")
    paths = data.train.paths + data.test.paths
    small = [
        data.train.paths[row] for c in (0, 1) for row in np.flatnonzero(data.train.labels == c)[:10]
    ]
    for selected in (small, paths):
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            for path in selected:
                (directory / "images" / path.parent.name).mkdir(parents=True, exist_ok=True)
                (directory / "images" / path.parent.name / path.name).symlink_to(path)
            for method in ("krb", "bow", "probe", "cnn", "dnt"):
                short = (
                    ["--backbone", "mobilenetv2", "--epochs", 1] if method in ("cnn", "dnt") else []
                )
                train = (
                    "train",
                    directory / "images",
                    "--out",
                    directory / method,
                    "--method",
                    method,
                )
                predict = "predict", directory / method, directory / "images"
                for arguments, note in (
                    ((*train, *short), "MobileNetV2, one epoch" * bool(short)),
                    (predict, ""),
                ):
                    cache = directory / f"cache-{method}-{arguments[0]}"
                    time = measure_seconds(partial(run_dnt, *arguments, DNT_CACHE_DIR=str(cache)))
                    yield make_case(
                        f"{arguments[0]}, {method}, {len(selected):,} images", time, note=note
                    )


@benchmark("batches", "dnt run on the demo tiles: MobileNetV2, 10 epochs, a seed for each process")
def measure_shared_cores() -> Iterator[Case]:
    def run(processes: int, **variables: str) -> None:
        with tempfile.TemporaryDirectory() as runs, ThreadPoolExecutor(processes) as pool:
            arguments = (
                "run",
                "dnt-table3",
                "--backbone",
                "mobilenetv2",
                "--settings",
                "{epochs: 10}",
            )
            start = partial(run_dnt, *arguments, "--runs-dir", runs, "--seed", **variables)
            list(pool.map(start, range(processes)))

    for name, processes in (("One process", 1), ("Two at once", 2)):
        own = partial(run, processes)
        times = measure_best_times(own, partial(own, GOMP_SPINCOUNT="300000"), rounds=1)
        yield make_case(name, *times, "OpenMP's default wait")

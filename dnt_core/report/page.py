"""A notebook's validated parameters, and the runs and images that they select."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..base.errors import check_choice, check_integer
from ..data.catalog import is_present
from ..data.dataset import Dataset, Split
from ..data.demo import DEMO_SETS, MOSAICS, TILES, load_photograph
from ..data.images import ImageLike
from ..data.loading import load_dataset, resolve_dataset_name
from ..data.splits import subsample_dataset
from ..study.experiments import EXPERIMENTS, build_specs
from ..study.labels import get_title
from ..study.results import tabulate_records
from ..study.runner import plan_jobs, run_locally
from .display import display_note, display_table
from .parameters import COMMON, PUBLISH_VARIABLE, check_parameters, list_assigned_names
from .tables import display_caveats, format_scores

SAMPLE_SIZE = 80


@dataclass(frozen=True)
class Page:
    profile: str
    dataset: str | None
    data_dir: str | None
    runs_dir: str
    seed: int
    device: str
    backbone: str | None = None
    settings: dict[str, Any] | None = None
    image: int | None = None
    words: int | None = None
    skip_unreadable: bool | None = None

    def run(
        self, experiment: str, runs: Sequence[str] = (), dataset: str | None = None, **settings: Any
    ) -> pd.DataFrame:
        """Train and score what `runs_dir` lacks. Returns rows of `load_results`, with `status`."""
        definition, requested = EXPERIMENTS[experiment], dataset or self.dataset
        datasets = definition.select_datasets(
            self.profile, [requested] if requested else [], self.data_dir
        )
        cells = definition.list_cells(datasets, [self.backbone] if self.backbone else [], runs)
        specs = build_specs(cells, self.profile, self.seed, 0, (self.settings or {}) | settings)
        options = self.data_dir, self.runs_dir, self.device, bool(self.skip_unreadable)
        jobs = plan_jobs(specs.values(), *options)
        statuses = [job.get_status() for job in jobs]
        with _print_training_log():
            for _ in run_locally(jobs, lambda job: print(f"Running {job.spec}", flush=True)):
                pass
        return tabulate_records(job.path for job in jobs).assign(status=statuses)

    def display_runs(self, executed: pd.DataFrame) -> None:
        """State the parameters, and list the records that `run` made or reused."""
        values = (f"{name} = {value}" for name, value in vars(self).items() if value is not None)
        display_note(f"Executed with {', '.join(values)}.")
        rows = format_scores(executed)
        table = pd.DataFrame(
            {
                "Run": rows.run.map(get_title)
                + "\n"
                + rows.run
                + "\n"
                + rows.backbone.map(get_title),
                "Score, %": rows.ours + "\n" + rows.metric + " on " + rows.dataset.map(get_title),
                "Time, s": rows.seconds,
                "Record": rows.status + "\n" + rows.record_path.map(lambda path: Path(path).name),
            }
        )
        display_table(table, "this-execution", executed)
        display_caveats(executed)

    def may_display(self, dataset: str) -> bool:
        """A published book shows no image of a real dataset."""
        return dataset in DEMO_SETS or os.environ.get(PUBLISH_VARIABLE) != "1"

    def load_datasets(self, *names: str) -> list[Dataset]:
        """To illustrate with: the `dataset` parameter, those of `names` on disk, or a demo set."""
        selected = [resolve_dataset_name(self.dataset)] if self.dataset else []
        selected = selected or [name for name in names if is_present(name, self.data_dir)]
        demo_set = MOSAICS if "voc2007" in names else TILES
        selected = [name for name in selected if self.may_display(name)] or [demo_set]
        if selected == [demo_set]:
            display_note(
                f"The images here are from {demo_set}, cut from scikit-image's photographs."
            )
        return [load_dataset(name, data_dir=self.data_dir) for name in selected]

    def load_sample(self) -> Dataset:
        """About 80 training images of VOC or its substitute: enough to step through a method."""
        dataset = self.load_datasets("voc2007")[0]
        fraction = SAMPLE_SIZE / len(dataset.train)
        return subsample_dataset(dataset, fraction, self.seed) if fraction < 1 else dataset

    def load_example(self, photograph: str = "astronaut") -> ImageLike:
        """Training image number `image` of the `dataset` parameter, or else a demo photograph."""
        if not self.dataset or not self.may_display(resolve_dataset_name(self.dataset)):
            return load_photograph(photograph)
        return self.select_image(self.load_datasets()[0].train)

    def select_image(self, images: Split) -> Path:
        check_integer("image", self.image, 0, len(images) - 1)
        return images.paths[self.image or 0]


@contextmanager
def _print_training_log() -> Iterator[None]:
    """Print each epoch and resumption, which `papermill --log-output` then shows."""
    logger, handler = logging.getLogger("dnt_core"), logging.StreamHandler(sys.stdout)
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def open_page(namespace: dict[str, Any], *extra_names: str) -> Page:
    """Validate a notebook's parameters: the six common ones, and `extra_names`."""
    names = (*COMMON, *extra_names)
    # papermill only warns about an unknown name, so read the cell that it injected.
    for cell in namespace.get("In", ()):
        if cell.startswith("# Parameters\n"):
            for name in list_assigned_names(cell):
                check_choice("parameter", name, names)
    return Page(**check_parameters({name: namespace[name] for name in names}))

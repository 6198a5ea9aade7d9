"""Running specs: check everything first, reuse what is recorded, and record the rest."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from ..base.backbones import get_weights_tag
from ..base.cache import use_empty_cache
from ..base.files import PathLike, remove_with_temporary_files
from ..base.timing import get_timer, record_stages, time_stage
from ..data.dataset import Dataset
from ..data.intensity import apply_intensity_range
from ..data.loading import load_dataset
from ..data.splits import split_for_validation, subsample_dataset
from ..fusion.classifier import DNTClassifier
from ..fusion.settings import Settings
from ..signatures.krb import krb_signature
from ..signatures.som import SOM
from .measurements import MEASUREMENTS
from .methods import METHODS, check_ready
from .provenance import collect_provenance, has_code_changed
from .record import Record, encode_predictions, get_record_path, read_record
from .spec import Spec

# torch's random state and the CPU clock belong to the whole process.
_process_lock = threading.Lock()


@dataclass(frozen=True)
class Job:
    spec: Spec
    dataset: Dataset
    path: Path  # of its record
    device: str
    force: bool = False  # replace an existing record

    @property
    def is_pending(self) -> bool:
        return self.force or not self.path.exists()

    @property
    def checkpoint(self) -> Path:
        return self.path.parent / "checkpoints" / f"{self.path.stem}.pt"

    def get_status(self) -> str:
        """What running the job will do with its record."""
        if self.is_pending:
            return "made"
        is_stale = has_code_changed(read_record(self.path).provenance)
        return "reused, from other code" if is_stale else "reused"


def plan_jobs(
    specs: Iterable[Spec],
    data_dir: PathLike | None,
    runs_dir: PathLike,
    device: str = "auto",
    skip_unreadable: bool = False,
    force: bool = False,
) -> list[Job]:
    """One job per distinct spec, with its dataset loaded and checked."""
    loaded: dict[tuple[str, int], Dataset] = {}
    jobs, directory = [], Path(runs_dir).expanduser().resolve()
    for spec in dict.fromkeys(specs):
        key = spec.dataset, spec.split_seed
        if key not in loaded:
            loaded[key] = load_dataset(
                spec.dataset,
                data_dir=data_dir,
                seed=spec.split_seed,
                skip_unreadable=skip_unreadable,
            )
        dataset = loaded[key] if spec.share == 1 else subsample_dataset(loaded[key], spec.share)
        if spec.validation:
            dataset = split_for_validation(dataset, spec.split_seed, spec.validation)
        jobs.append(
            Job(spec, dataset, get_record_path(directory, spec, dataset.fingerprint), device, force)
        )
    return jobs


def run_locally(jobs: list[Job], on_start: Callable[[Job], None] | None = None) -> Iterator[Job]:
    """Yield each job once it is recorded. Those that another process has locked come last."""
    for job in jobs:
        if job.spec.method in METHODS and job.is_pending:
            check_ready(job.spec.make_classifier(job.device), job.dataset.multilabel)
    locked_jobs = []
    for job in jobs:
        try:
            yield ensure_record(job, wait=False, on_start=on_start)
        except Timeout:
            locked_jobs.append(job)
    for job in locked_jobs:
        yield ensure_record(job, on_start=on_start)


def ensure_record(
    job: Job, wait: bool = True, on_start: Callable[[Job], None] | None = None
) -> Job:
    """Run the job unless it is recorded. The operating system releases a dead process's lock."""
    job.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with (
        _process_lock,
        FileLock(job.checkpoint.with_suffix(".lock"), timeout=-1 if wait else 0),
    ):
        if job.is_pending:
            if on_start:
                on_start(job)
            _execute_job(job).write(job.path)
        remove_with_temporary_files(job.checkpoint)
    return job


def _execute_job(job: Job) -> Record:
    spec, data = job.spec, job.dataset
    if spec.method in MEASUREMENTS:
        provenance_fields = collect_provenance()
        with record_stages() as timer, time_stage("measure"), record_stages():
            outcome: dict[str, Any] = {"summary": MEASUREMENTS[spec.method](data)}
    else:
        provenance_fields = collect_provenance(spec.make_classifier(job.device).get_params())
        with use_empty_cache() if spec.cold else nullcontext(), record_stages() as timer:
            outcome = _train_and_test(job)
        provenance_fields["precision"] = outcome.pop("precision") or provenance_fields["precision"]
    return Record(
        spec,
        spec.revision,
        data.fingerprint,
        data.classes,
        len(data.train),
        list(data.caveats),
        data.left_out,
        provenance_fields,
        timer.stages,
        **outcome,
    )


def _train_and_test(job: Job) -> dict[str, Any]:
    spec, train, test = job.spec, job.dataset.train, job.dataset.test_with_duplicates
    model: Any = spec.make_classifier(job.device)
    options: dict[str, Any] = {}
    if isinstance(model, DNTClassifier):
        watch = (test.paths, test.labels) if spec.curve else None
        options = {"checkpoint": job.checkpoint, "watch": watch}
    else:  # compiling a kernel is not part of a method's cost
        krb_signature(np.eye(4, dtype=np.uint8))
        SOM(1).fit(np.eye(2))
    model.fit(train.paths, train.labels, **options)
    with time_stage("test"), record_stages() as scoring:
        scores = model.compute_class_scores(test.paths)
    get_timer().add("test", cached=any(stage["cached"] for stage in scoring.stages.values()))
    pretrained = "backbone" in spec.settings and spec.settings.get("pretrained", True)
    summary = {}
    if spec.validation and spec.settings.get("grid"):
        from ..fusion.inference import measure_step_influence
        from ..fusion.inputs import iter_inference_batches

        scaled = apply_intensity_range(test.paths, model.intensity_range_)
        batches = iter_inference_batches(scaled, Settings(**model.settings_), batch_size=32)
        summary["step_influence"] = np.round(measure_step_influence(model.network_, batches), 3)
    return {
        "summary": summary,
        "precision": model.extractor_.precision if spec.method == "probe" else None,
        "weights": get_weights_tag(spec.settings["backbone"]) if pretrained else None,
        "storage": getattr(model, "storage_bytes_", {}),
        "history": getattr(model, "history_", []),
        "test": encode_predictions(job.dataset, scores, model.classes_),
    }

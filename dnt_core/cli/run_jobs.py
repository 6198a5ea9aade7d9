"""Running or estimating the jobs of `dnt run`, and printing their progress."""

from pathlib import Path

from ..data.catalog import CATALOG, format_download_instructions, is_present
from ..study.cluster import run_on_cluster
from ..study.experiments import identify_run
from ..study.forecast import estimate_seconds
from ..study.labels import format_duration
from ..study.metrics import compute_primary_metric
from ..study.record import read_record
from ..study.runner import Job, plan_jobs, run_locally
from ..study.spec import Spec
from .options import print_to_stderr

STATUS_NOTES = {
    "reused": ", already recorded",
    "reused, from other code": ", already recorded, but by other code; --force runs it again",
}


def record_runs(
    specs: list[Spec],
    data_dir: Path | None,
    runs_dir: Path,
    device: str,
    force: bool,
    scheduler: str | None,
) -> None:
    def print_start(job: Job) -> None:
        verb = "Resuming" if job.checkpoint.exists() else "Running"
        print_to_stderr(f"{verb} {_format_spec(job.spec)}")

    jobs = plan_jobs(specs, data_dir, runs_dir, device, force=force)
    notes = {job.spec: STATUS_NOTES.get(job.get_status(), "") for job in jobs}
    finished = run_on_cluster(jobs, scheduler) if scheduler else run_locally(jobs, print_start)
    for count, job in enumerate(finished, 1):
        record = read_record(job.path)
        score = f"{record.metric} {compute_primary_metric(record)}, " if record.test else ""
        outcome = f"{score}{format_duration(record.sum_seconds())}{notes[job.spec]}"
        print(f"[{count}/{len(jobs)}] {_format_spec(job.spec)}: {outcome}", flush=True)


def print_estimates(
    specs: list[Spec], data_dir: Path | None, runs_dir: Path, device: str, force: bool
) -> None:
    names = dict.fromkeys(spec.dataset for spec in specs)
    absent = [name for name in names if name in CATALOG and not is_present(name, data_dir)]
    loadable = [spec for spec in specs if spec.dataset not in absent]
    jobs = {job.spec: job for job in plan_jobs(loadable, data_dir, runs_dir, device, force=force)}
    times = []
    for spec in specs:
        job = jobs.get(spec)
        if job and not job.is_pending:
            print(f"recorded  {_format_spec(spec)}")
            continue
        times.append(seconds := estimate_seconds(spec, job.dataset if job else None, device))
        estimate = "no estimate" if seconds is None else f"about {format_duration(seconds)}"
        note = ", less what its checkpoint holds" if job and job.checkpoint.exists() else ""
        print(f"missing   {_format_spec(spec)}: {estimate}{note}", flush=True)
    unknown = f", and {times.count(None)} with no estimate" if None in times else ""
    total = format_duration(sum(filter(None, times)))
    print(f"{len(times)} of {len(specs)} runs are missing: about {total} on this machine{unknown}.")
    for name in absent:
        print(f"The dataset {name} is missing. {format_download_instructions(name, data_dir)}")


def _format_spec(spec: Spec) -> str:
    run, backbone = identify_run(spec)[0], spec.settings.get("backbone")
    parts = [run, Path(spec.dataset).name, backbone, spec.profile, f"seed {spec.seed}"]
    return ", ".join(filter(None, parts))

"""Running jobs on a Dask cluster, one task each. The workers must share the data and runs paths."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..base.errors import InputError
from .runner import Job, ensure_record

# Dask pauses a worker at 80% of its limit, and DenseNet-121 at `fast` takes a little over 4 GB.
MIN_WORKER_MEMORY = 6e9
POLL_SECONDS = 2

logger = logging.getLogger(__name__)


def run_on_cluster(jobs: list[Job], address: str) -> Iterator[Job]:
    """Yield each job once it is recorded. One failure does not cancel the others."""
    try:
        from distributed import Client, wait
    except ImportError:
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]".') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}.") from None
    with client:
        yield from (job for job in jobs if not job.is_pending)
        pending = [job for job in jobs if job.is_pending]
        needs_memory = any("backbone" in job.spec.settings for job in pending)
        _count_workers(client, needs_memory)
        tasks = {client.submit(ensure_record, job, pure=False): job for job in pending}
        failures, had_workers = [], True
        while tasks:
            has_workers = _count_workers(client, needs_memory) > 0
            if had_workers and not has_workers:
                logger.warning("No Dask worker is connected; the runs resume when one joins.")
            had_workers = has_workers
            with suppress(TimeoutError):
                wait(list(tasks), POLL_SECONDS, return_when="FIRST_COMPLETED")
            for task in [task for task in tasks if task.done()]:
                job = tasks.pop(task)
                if error := task.exception():
                    failures.append(f"{job.spec}: {error}")
                elif not job.path.exists():
                    failures.append(f"{job.spec}: its worker does not share the runs directory.")
                else:
                    yield job
        if failures:
            raise InputError("\n".join(failures))


def _count_workers(client: Any, needs_memory: bool) -> int:
    """Raises InputError if a worker's memory limit would kill or pause a network's run."""
    workers = client.scheduler_info(n_workers=-1)["workers"]
    for address, worker in workers.items():
        if needs_memory and 0 < (limit := worker["memory_limit"] or 0) < MIN_WORKER_MEMORY:
            raise InputError(
                f"The Dask worker {address} has a memory limit of {limit / 1e9:.1f} GB, and a "
                f"network needs {MIN_WORKER_MEMORY / 1e9:.0f}. Start it with --memory-limit 0."
            )
    return len(workers)

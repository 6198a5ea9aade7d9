"""Run the benchmarks, each in its own process, and write results/benchmarks.json."""

import json
import subprocess
import sys

from dnt_core.base.cache import use_empty_cache
from dnt_core.base.errors import InputError, check_choice
from dnt_core.base.files import write_json
from dnt_core.base.threads import get_cpu_count
from dnt_core.study.provenance import get_processor_name
from dnt_core.study.record import RESULTS_DIRECTORY

from . import commands, gpu, kernels, networks, pipelines, scale  # noqa: F401 (they register)
from .timing import BENCHMARKS

OUTPUT_PATH = RESULTS_DIRECTORY / "benchmarks.json"


def run_benchmark(name: str) -> None:
    section, work, measure = BENCHMARKS[name]
    print(work, flush=True)
    machine, cases = f"{get_processor_name()}, {get_cpu_count()} cores", []
    if section == "gpu":
        if not (gpu_name := gpu.get_gpu_name()):
            return print("  needs a CUDA device; the stored timings stay")
        machine = f"{gpu_name} with {machine}"
    with use_empty_cache():
        for case in measure():
            cases.append(case)
            peer = (
                f"{case['peer'] / case['ours']:.2f}x {case['peer_name']}" if "peer" in case else ""
            )
            print(
                f"  {case['input']}: {case['ours']:.4g} s  {peer}  {case.get('note', '')}",
                flush=True,
            )
    timings = json.loads(OUTPUT_PATH.read_bytes()) if OUTPUT_PATH.exists() else {}
    timings[name] = {"section": section, "work": work, "machine": machine, "cases": cases}
    write_json(OUTPUT_PATH, {key: timings[key] for key in BENCHMARKS if key in timings})


def main(names: list[str]) -> None:
    for name in names:
        check_choice("benchmark", name, BENCHMARKS)
    if len(names) == 1:
        return run_benchmark(names[0])
    command = [sys.executable, "-m", "benchmarks"]
    if failed := [n for n in names or BENCHMARKS if subprocess.call([*command, n])]:
        sys.exit(f"Not measured: {', '.join(failed)}")


try:
    main(sys.argv[1:])
except InputError as error:
    sys.exit(f"Error: {error}")

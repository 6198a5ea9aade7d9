import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from dnt_core import KRBClassifier, load_results, read_record, select_recorded
from dnt_core.base.files import PROJECT_DIRECTORY
from dnt_core.fusion.settings import FIRST_READING
from dnt_core.study import provenance
from dnt_core.study.cluster import POLL_SECONDS
from dnt_core.study.experiments import EXPERIMENTS, Cell, build_spec, format_command
from dnt_core.study.frames import load_tuning_trials
from dnt_core.study.record import RESULTS_DIRECTORY, get_record_path, list_record_files
from dnt_core.study.runner import plan_jobs

TINY = ["--backbone", "test_resnet", "--settings", "{pretrained: false, hidden: 32, epochs: 12}"]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


@pytest.fixture
def start_process():
    """Starts `python -m ...` and kills what is left of it afterwards."""
    with ExitStack() as stack:

        def start(*arguments):
            command, pipe = [sys.executable, "-m", *map(str, arguments)], subprocess.PIPE
            process = subprocess.Popen(
                command, env=os.environ | ONE_THREAD, stdout=pipe, stderr=pipe, text=True
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def read_outcomes(directory):
    records = map(read_record, list_record_files(directory))
    return {record.spec: (record.test, record.history) for record in records}


def make_table3_command(directory, *more):
    return "dnt_core", "run", "dnt-table3", *TINY, "--device", "cpu", "--runs-dir", directory, *more


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    """Seeds 0 and 1, run locally without interruption."""
    directory = tmp_path_factory.mktemp("unbroken")
    command = [
        sys.executable,
        "-m",
        *map(str, make_table3_command(directory, "--seed", 0, "--seed", 1)),
    ]
    subprocess.run(command, env=os.environ | ONE_THREAD, check=True, capture_output=True)
    return read_outcomes(directory)


def test_killed_run_resumes_and_two_processes_share_the_jobs(
    start_process, tmp_path, uninterrupted
):
    arguments = make_table3_command(tmp_path, "--seed", 0, "--seed", 1)
    killed_process = start_process(*arguments)
    wait_until(lambda: list(tmp_path.glob("checkpoints/*.pt")))
    killed_process.kill()
    killed_process.wait()
    logs = "".join(
        p.communicate()[1] for p in [start_process(*arguments), start_process(*arguments)]
    )
    assert (logs.count("Resuming"), logs.count("Running")) == (1, 1)
    assert read_outcomes(tmp_path) == uninterrupted
    assert {path.suffix for path in (tmp_path / "checkpoints").iterdir()} <= {".lock"}


@pytest.fixture
def cluster(start_process):
    """A loopback scheduler's address, and a function that starts the manual's worker command."""
    pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    start_process("dask", "scheduler", "--port", port, *local)
    manual = (PROJECT_DIRECTORY / "book/batch.md").read_text(encoding="utf-8")
    options = re.search(r"dask worker \S+ ([^#\n]+)", manual)[1].split()
    return address, lambda *extra: start_process(
        "dask", "worker", address, *options, *local, *extra
    )


def test_dask_cluster_survives_the_loss_of_every_worker(
    cluster, start_process, tmp_path, uninterrupted
):
    address, start_worker = cluster
    worker = start_worker()
    runner = start_process(
        *make_table3_command(tmp_path, "--seed", 0, "--seed", 1, "--scheduler", address)
    )
    wait_until(lambda: list(tmp_path.glob("checkpoints/*.pt")))
    worker.kill()
    worker.wait()
    time.sleep(2 * POLL_SECONDS)
    start_worker()
    output, errors = runner.communicate(timeout=240)
    assert output.count("accuracy") == 2
    assert "No Dask worker is connected" in errors
    assert read_outcomes(tmp_path) == uninterrupted


def test_worker_with_too_little_memory_is_refused(cluster, dnt):
    address, start_worker = cluster
    start_worker("--memory-limit", "2GB")
    assert "--memory-limit 0" in dnt("run", "dnt-table3", *TINY, "--scheduler", address).err


def test_jobs_hold_absolute_paths(write_images, monkeypatch):
    monkeypatch.chdir(write_images(*(f"data/flower/{c}/{i}.png" for c in "ab" for i in range(4))))
    (job,) = plan_jobs([build_spec(Cell("krb", "flower"), "paper")], "data", "runs")
    assert all(path.is_absolute() for path in (job.path, *job.dataset.train.paths))


def test_reuse_needs_the_same_bytes_and_revision(dnt, write_images, monkeypatch, tmp_path):
    root = write_images(*(f"{label}/{i}.png" for label in "ab" for i in range(5)))
    command = "run", "krb-fig8", "--only", "krb", "--dataset", root, "--profile", "fast"
    assert "already" not in dnt(*command).out
    assert "already recorded" in dnt(*command).out
    assert "0 of 1 runs are missing" in dnt(*command, "--dry-run").out
    write_images("a/0.png")
    assert "already" not in dnt(*command).out
    monkeypatch.setattr(KRBClassifier, "revision", KRBClassifier.revision + 1)
    assert load_results("runs").query(f"dataset == {str(root)!r}").is_current.sum() == 0
    assert "already" not in dnt(*command).out
    assert load_results("runs").query(f"dataset == {str(root)!r}").is_current.sum() == 1
    assert len(list_record_files(tmp_path / "runs")) == 3


def test_run_reports_changed_code_and_force_replaces_the_record(dnt, monkeypatch, tmp_path):
    command = "run", "krb-fig8", "--only", "krb"
    dnt(*command)
    assert "other code" not in dnt(*command).out
    monkeypatch.setattr(provenance, "compute_code_digest", lambda: "edited")
    assert "by other code; --force" in dnt(*command).out
    assert "already" not in dnt(*command, "--force").out
    (path,) = list_record_files(tmp_path / "runs")
    assert read_record(path).provenance["code"] == "edited"


def test_repeated_options_add_runs(dnt):
    options = "--backbone", "test_resnet", "--backbone", "test_efficientnet"
    options += "--dataset", "demo-tiles", "--dataset", "fgnet"
    assert "4 of 4 runs are missing" in dnt("run", "dnt-table3", *options, "--dry-run").out


def test_trial_scores_only_training_images(dnt, tiles):
    assert dnt("run", "dnt-readings", "--only", "trial-baseline", *TINY).code == 0
    (path,) = list_record_files(Path("runs"))
    record = read_record(path)
    assert {tiles.root / name for name in record.test["ids"]} < set(tiles.train.paths)
    assert (record.train_images, len(record.test["ids"])) == (29, 19)  # 40% of 48
    assert len(record.summary["step_influence"]) == 17


def test_timing_run_never_uses_the_cache(dnt, tmp_path):
    for experiment, run in (("fig8", "single"), ("fig11", "som-50"), ("fig9", "single-cold")):
        assert dnt("run", f"krb-{experiment}", "--only", run).code == 0
    records = [read_record(path) for path in list_record_files(tmp_path / "runs")]
    cached = {
        (r.spec.cold, r.spec.settings["n_words"]): [s for s, v in r.stages.items() if v["cached"]]
        for r in records
    }
    assert cached[True, 200] == []
    assert cached[False, 50] == ["decode", "features", "test"]


def test_diverged_run_leaves_no_record(dnt, tmp_path):
    settings = "{pretrained: false, optimizer: sgd, learning_rate: 1e12}"
    result = dnt("run", "dnt-table3", "--backbone", "test_resnet", "--settings", settings)
    assert (result.code, list_record_files(tmp_path / "runs")) == (1, [])
    assert "loss became" in result.err


def test_dry_run_estimates_without_data_and_writes_nothing(dnt, tmp_path):
    result = dnt("run", "dnt-fig5", "--profile", "paper", *TINY, "--dry-run")
    assert "1 of 1 runs are missing: about" in result.out
    assert "dnt data isic" in result.out
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dnt-tabel3"], "Did you mean 'dnt-table3'"),
        (["dnt-table3", "--profile", "quick"], "Unknown profile"),
        (["dnt-table3", "--profile", "fast"], "is not on this machine"),
        (["dnt-table3", "--backbone", "nothing"], "Unknown backbone"),
        (["dnt-table3", "--settings", "{epoch: 2}"], "Did you mean 'epochs'"),
        (["dnt-table3", "--settings", "epochs=2"], "Write settings as"),
        (["dnt-table3", "--dataset", "demo-mosaics"], "several labels"),
        (["dnt-table4", "--settings", "{grid: 2}"], "defines the run 'no-erasing'"),
        (["krb-fig11", "--settings", "{n_words: 100}"], "defines the run 'som-50'"),
        (["dnt-table3", "--settings", "{backbone: resnet50}"], "cannot override 'backbone'"),
        (["krb-fig8", "--seed", "x"], "--seed"),
    ],
)
def test_invalid_arguments_give_one_line_before_training(dnt, tmp_path, arguments, message):
    result = dnt("run", *arguments)
    assert result.code
    assert message in result.err
    assert result.err.count("\n") == 1
    assert not (tmp_path / "runs").exists()


def test_equivalent_runs_have_equal_specs():
    assert build_spec(Cell("som-200", "voc2007"), "fast") == build_spec(
        Cell("single", "voc2007"), "paper"
    )
    assert build_spec(Cell("krb", "voc2007"), "fast", seed=3) == build_spec(
        Cell("krb", "voc2007"), "fast"
    )


def test_each_cells_command_names_that_cell():
    for cell in (cell for experiment in EXPERIMENTS.values() for cell in experiment.list_cells()):
        _, _, name, *words = format_command(cell).split()
        options = dict(zip(words[::2], words[1::2], strict=True))
        selected = [options.get(name, "").split() for name in ("--dataset", "--backbone", "--only")]
        assert EXPERIMENTS[name].list_cells(*selected) == [cell]


def test_every_shipped_record_keeps_its_file_name_and_is_on_a_page():
    results, shown = load_results(), set()
    scripts = (PROJECT_DIRECTORY / "notebooks").glob("*.py")
    sources = "".join(path.read_text(encoding="utf-8") for path in scripts)
    for name in set(re.findall(r'select_recorded\(.*?, "([\w-]+)"', sources)):
        for profile in ("paper", "fast") if name == "dnt-controls" else (None,):
            shown |= set(select_recorded(results, name, profile).record_path)
    assert shown == set(results.record_path)
    for path in map(Path, shown):
        record = read_record(path)
        assert get_record_path(path.parent, record.spec, record.fingerprint) == path
        assert not record.is_outdated
    assert sum(path.stat().st_size for path in RESULTS_DIRECTORY.rglob("*")) < 15e6


def test_released_record_takes_the_first_reading_for_settings_that_it_lacks():
    path = RESULTS_DIRECTORY / "fgnet-dnt-mobilenetv2-paper-e25f0a75928c.json"
    assert "readout" not in json.loads(path.read_bytes())["spec"]["settings"]
    assert read_record(path).spec.settings.items() >= FIRST_READING.items()


def test_shipped_repeats_agree_with_their_first_runs():
    agreement = {}
    for path in list_record_files(RESULTS_DIRECTORY / "repeats"):
        first, second = read_record(RESULTS_DIRECTORY / path.name), read_record(path)
        assert (first.spec, first.test["ids"]) == (second.spec, second.test["ids"])
        assert first.provenance["date"] < second.provenance["date"]
        agreement[first.spec.method] = (first.predictions == second.predictions).mean()
        assert abs(first.correct.mean() - second.correct.mean()) < 0.02
    assert agreement["krb"] == 1
    assert agreement["dnt"] > 0.85


@pytest.mark.skipif(sys.platform != "linux", reason="only torch's Linux builds use libgomp")
@pytest.mark.parametrize(
    ("selected", "spin_count"),
    [({}, 3000), ({"GOMP_SPINCOUNT": "7"}, 7), ({"OMP_WAIT_POLICY": "PASSIVE"}, 0)],
)
def test_openmp_spin_count_respects_user_settings(selected, spin_count):
    inherited = {k: v for k, v in os.environ.items() if "OMP_" not in k}
    report = subprocess.run(
        [sys.executable, "-c", "import dnt_core, torch"],
        env={**inherited, **selected, "OMP_DISPLAY_ENV": "VERBOSE"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", report.stderr)) == {str(spin_count)}


def test_chosen_probe_is_the_best_on_validation():
    best = load_tuning_trials().query("method == 'probe'").nlargest(1, "score").iloc[0]
    settings = build_spec(Cell("probe-chosen", best.dataset), "paper").settings
    assert (settings["backbone"], settings["C"]) == (best.backbone, best.C)


def test_spec_key_depends_on_split_seed_and_validation():
    spec = build_spec(Cell("krb", "voc2007"), "paper")
    assert (
        len({s.key for s in (spec, replace(spec, split_seed=1), replace(spec, validation=0.4))})
        == 3
    )


def test_integer_and_float_settings_give_one_spec():
    specs = [build_spec(Cell("krb", "voc2007"), "paper", overrides={"C": c}) for c in (1, 1.0)]
    assert specs[0].key == specs[1].key

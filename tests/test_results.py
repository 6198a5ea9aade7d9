import io
import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from records import make_record, make_scored_record, write_records

import dnt_core
from dnt_core import InputError, compare_results, load_results, read_record, select_recorded
from dnt_core.report.parameters import parse_settings
from dnt_core.study.experiments import RUN_ALIASES, RUNS, Cell, build_spec, identify_run

DNT = Cell("table3", "celebrity", "mobilenetv2")
PLAIN = DNT._replace(run="plain")
STAGES = {
    "train": {"wall": 10.0, "cpu": 19.0, "cached": False},
    "watch": {"wall": 5.0, "cpu": 9.0, "cached": False},
    "test": {"wall": 2.0, "cpu": 3.0, "cached": True},
}


def test_row_worked_by_hand(tmp_path):
    write_records(
        tmp_path, make_scored_record(80, DNT, seed=7, stages=STAGES, duplicates=[0, 1, 2, 99])
    )
    (row,) = load_results(tmp_path).query("seed == 7").itertuples()
    assert (row.run, row.dataset, row.backbone, row.profile) == (*DNT, "paper")
    assert (row.score, row.score_with_duplicates) == pytest.approx((100 * 77 / 96, 80))
    assert (row.low, row.high) == pytest.approx((71.14, 86.95), abs=0.01)  # Wilson, 77 of 96
    assert (row.paper_score, row.seconds, row.cpu_seconds) == (90.87, 12, 22)
    assert (row.metric, row.changed_settings, row.is_current) == ("accuracy", "", True)


def test_sweep_keeps_each_setting_and_seed_and_has_no_paper_score(tmp_path):
    sweep = [
        make_scored_record(50, DNT, seed=seed, settings={"learning_rate": rate})
        for rate in (1e-5, 0.01)
        for seed in (0, 1)
    ]
    rows = write_records(tmp_path, *sweep)
    rates = [parse_settings(text)["learning_rate"] for text in rows.changed_settings]
    assert sorted(zip(rates, rows.seed, strict=True)) == [
        (1e-5, 0),
        (1e-5, 1),
        (0.01, 0),
        (0.01, 1),
    ]
    assert dnt_core.load_settings(rows).learning_rate.tolist() == rates
    assert rows.paper_score.isna().all()
    assert not rows.is_current.any()
    assert select_recorded(rows, "dnt-table3").empty


@pytest.mark.parametrize("run", RUNS)
def test_run_name_follows_from_the_spec(run):
    spec = build_spec(Cell(run, "fgnet"), "paper")
    assert identify_run(spec) == (RUN_ALIASES.get(run, run), {})


def test_selection_prefers_paper_profile_and_keeps_every_seed(tmp_path):
    rows = write_records(
        tmp_path,
        make_scored_record(10, DNT, "fast"),
        make_scored_record(30, DNT, seed=1),
        make_scored_record(20, DNT),
        make_scored_record(40, PLAIN, "fast"),
        make_scored_record(50, PLAIN, "demo"),
    )
    assert select_recorded(rows, "dnt-controls").score.tolist() == [40, 20, 30]
    assert select_recorded(rows, "dnt-controls", "fast").score.tolist() == [40, 10]


def test_record_of_another_copy_does_not_hide_a_complete_experiment(tmp_path):
    answers = {"scores": [[1, -1, -1, -1]], "difficult": [[]]}
    write_records(tmp_path, make_record([[0]], Cell("single", "voc2007"), date="2099", **answers))
    selected = select_recorded(load_results(tmp_path), "krb-fig11")
    pd.testing.assert_frame_equal(selected, select_recorded(load_results(), "krb-fig11"))
    assert len(selected) == 6


def test_comparison_pairs_by_seed_and_fingerprint(tmp_path):
    rows = write_records(
        tmp_path,
        *(make_scored_record(n, DNT, seed=seed) for seed, n in {0: 51, 1: 90, 2: 80}.items()),
        *(make_scored_record(n, PLAIN, seed=seed) for seed, n in {0: 50, 2: 40, 3: 10}.items()),
        make_scored_record(0, PLAIN, seed=1, fingerprint="other"),
    )
    (effect,) = compare_results(rows.query("run == 'table3'"), rows.query("run == 'plain'")).iloc
    assert (effect.difference, effect.seed_differences) == (pytest.approx(20.5), [1, 40])
    assert effect.low < 20.5 < effect.high


def test_history_stage_and_class_frames_worked_by_hand(tmp_path):
    history = [{"epoch": 1, "loss": 2.0, "right": "80"}, {"epoch": 2, "loss": 1.0, "right": "d0"}]
    record = make_record(
        [0, 0, 1, 1], DNT, predictions=[0, 0, 0, 1], history=history, stages=STAGES
    )
    rows = write_records(tmp_path, record)
    curve = dnt_core.load_histories(rows)[["epoch", "loss", "accuracy"]]
    assert curve.to_numpy().tolist() == [[1, 2, 25], [2, 1, 75]]
    stages = dnt_core.load_stage_times(rows).set_index("stage")
    assert stages.loc["test", ["seconds", "cpu_seconds", "is_cached"]].tolist() == [2, 3, True]
    metrics = dnt_core.load_class_metrics(rows).pivot_table("score", "label", "metric")
    np.testing.assert_allclose(metrics, [[200 / 3, 100], [100, 50]])
    means = dnt_core.load_class_metrics(rows, average=True)
    assert means.score.tolist() == pytest.approx([250 / 3, 75])


def test_benchmark_frame_applies_both_kinds_of_target(tmp_path, monkeypatch):
    cases = [
        {"input": "a", "ours": 2, "peer": 6, "peer_name": "p", "target": 4, "note": "n"},
        {"input": "b", "ours": 2, "target": 4},
        {"input": "c", "ours": 2},
    ]
    content = {"name": {"section": "s", "work": "w", "machine": "m", "cases": cases}}
    (tmp_path / "benchmarks.json").write_text(json.dumps(content))
    monkeypatch.setattr("dnt_core.study.frames.RESULTS_DIRECTORY", tmp_path)
    frame = dnt_core.load_benchmarks()
    assert frame.speedup[0] == 3
    assert frame.is_target_met.tolist() == [False, True, pd.NA]


def test_results_command_writes_each_format(dnt, tmp_path):
    cell = DNT._replace(dataset="=a|b_c")
    write_records(tmp_path / "runs", make_scored_record(75, cell))
    table = pd.read_csv(io.StringIO(dnt("results", "dnt-table4", "--format", "csv").out))
    assert set(table.run) == {"no-erasing", "plain", "added", "no-lbp", "table3"}
    assert table[table.dataset == "'=a|b_c"].score.item() == 75
    assert r"=a\|b_c" in dnt("results").out
    assert r"=a|b\_c" in dnt("results", "--format", "latex").out
    assert "Did you mean 'csv'" in dnt("results", "--format", "cvs").err


@given(
    pairs=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1),
    classes=st.lists(st.text(), min_size=4, max_size=4),
    rate=st.floats(1e-6, 1),
    seed=st.integers(0, 2**32 - 1),
)
def test_record_round_trip(tmp_path_factory, pairs, classes, rate, seed):
    labels, predictions = map(list, zip(*pairs, strict=True))
    settings = {"learning_rate": rate}
    record = make_record(
        labels, DNT, "paper", seed, settings, predictions=predictions, classes=classes
    )
    (path,) = write_records(tmp_path_factory.mktemp("runs"), record).record_path
    assert asdict(read_record(path)) == asdict(record)
    assert read_record(path).spec.key == record.spec.key


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has record format 2. Upgrade"),
        ({"spec": None}, "not a valid run record"),
        ({"provenance": {}}, "missing key 'date'"),
        ({"test": {"ids": ["a", "b"], "labels": [0, 1], "predictions": [0]}}, "have lengths"),
        ({"test": {"ids": ["a"], "labels": [0], "predictions": [9]}}, "class index"),
        ({"stages": {"train": {}}}, "missing key 'wall'"),
    ],
)
def test_invalid_record_error_names_the_file(tmp_path, change, message):
    make_scored_record(50, DNT).write(path := tmp_path / "record.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(InputError, match=rf"record\.json.*{message}"):
        read_record(path)
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(InputError, match="not a valid run record"):
        read_record(path)

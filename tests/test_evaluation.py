"""The report, `dnt evaluate`, the options of `dnt predict`, and `dnt data`."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics

from dnt_core import KRBClassifier, ProbeClassifier, load_dataset, load_model
from dnt_core.data.audit import audit_dataset
from dnt_core.data.dataset import Split
from dnt_core.workflows.evaluation import Evaluation
from dnt_core.workflows.evaluation_page import write_report
from dnt_core.workflows.label_check import find_label_errors

STORED = Path(__file__).with_name("stored") / "krb-format-1"
PROBE = "--method", "probe", "--backbone", "mobilenetv2"


@pytest.fixture
def photos(tiles, tmp_path):
    for split in ("train", "test"):
        for path in (tiles.root / split).glob("*/*"):
            (tmp_path / "photos" / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, tmp_path / "photos" / path.parent.name / f"{split}-{path.name}")
    return tmp_path / "photos"


def read_rows(result):
    return pd.read_csv(io.StringIO(result.out))


def test_metrics_agree_with_scikit_learn_and_names_stay_text(tiles, tmp_path):
    names = ["=1+1", "<script>", "a & b", "d", "e", "f"]
    model = KRBClassifier().fit(tiles.train.paths, tiles.train.labels, class_names=names)
    images = tiles.test.take(np.arange(3, len(tiles.test)))
    scores = np.random.default_rng(0).normal(size=(len(images), 6))
    evaluation, pair = Evaluation(model, images, scores), (images.labels, scores.argmax(axis=1))
    assert [float(value.split()[0]) for _, value in evaluation.list_metrics()] == pytest.approx(
        [
            100 * metrics.accuracy_score(*pair),
            100 * metrics.balanced_accuracy_score(*pair),
            500 / 27,
        ],
        abs=0.051,
    )
    expected = metrics.precision_recall_fscore_support(*pair, average=None, zero_division=0)[:2]
    table = evaluation.tabulate_classes()
    np.testing.assert_allclose([table.precision / 100, table.recall / 100], expected, atol=1e-6)
    assert (evaluation.compute_confusion_matrix() == metrics.confusion_matrix(*pair)).all()
    mistakes = evaluation.select_mistakes(5)
    assert mistakes.probability.is_monotonic_decreasing
    assert (mistakes.label != mistakes.predicted).all()
    page = write_report(evaluation, tmp_path, "report", "<i>").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search(r'<script|<i>|(src|href)="(?!data:)', page)
    assert "'=1+1" in set(pd.read_csv(tmp_path / "report.csv").label)


def test_report_exposes_a_model_that_always_answers_the_largest_class(tiles):
    model = KRBClassifier().fit(tiles.train.paths[:16], ["good"] * 8 + ["bad"] * 8)
    images = Split([Path()] * 62, np.repeat([1, 0], [60, 2]), np.arange(62))
    summary = Evaluation(model, images, np.tile([-1.0, 1], (62, 1))).format_summary("Test")
    # Wilson's limits are 94.0 for 60 of 60, and 65.8 for 0 of 2.
    for text in (
        "accuracy, %: 96.8 (",
        "Balanced accuracy, %: 50.0 (47.0 to 82.9)",
        "answering good, %: 96.8",
    ):
        assert text in summary


def test_evaluate_leaves_out_training_images_and_their_copies(dnt, photos):
    trained = dnt("train", photos, "--out", "model", "--method", "krb")
    held_out, data = pd.read_csv("model/held-out.csv"), load_dataset(photos)
    assert held_out.path.tolist() == list(map(str, data.test.paths))
    assert load_model("model").score(data.test.paths, data.test.labels) == held_out.correct.mean()
    Image.open(data.train.paths[0]).save(data.train.paths[0].with_name("copy.jpg"), quality=95)
    evaluated = dnt("evaluate", "model", photos)
    assert f"{len(data.train) + 1} training images, or copies" in evaluated.err
    assert (
        evaluated.out.splitlines()[:10] == trained.out.replace("Held-out", "Test").split("\n")[:10]
    )
    (report,) = Path("model").glob("evaluation-photos-*.csv")
    pd.testing.assert_frame_equal(pd.read_csv(report), held_out)
    (photos / "cat").rename(photos / "cats")
    assert "does not know: cats" in dnt("evaluate", "model", photos).err


def test_refit_keeps_the_score_and_trains_on_every_image(dnt, photos):
    command = "train", photos, "--method", "krb", "--out"
    scored, refitted = dnt(*command, "scored"), dnt(*command, "refitted", "--refit")
    assert scored.out.splitlines()[:10] == refitted.out.splitlines()[:10]
    paths = sorted(photos.glob("*/*"))
    expected = KRBClassifier().fit(paths, [path.parent.name for path in paths])
    np.testing.assert_allclose(
        *(m.decision_function(paths) for m in (load_model("refitted"), expected)), atol=0.01
    )
    assert "not trained on" in dnt("evaluate", "refitted", photos).err


def test_format_1_model_is_evaluated_and_names_what_it_lacks(dnt, tiles):
    evaluated = dnt("evaluate", STORED, tiles.root, "--out", "reports")
    assert f"on {len(tiles.test)} images" in evaluated.out
    assert "does not list its training images" in evaluated.err
    for option, message in (("--top-k=2", "not calibrated"), ("--reject-unknown", "no threshold")):
        refused = dnt("predict", STORED, tiles.root, option)
        assert (refused.code, refused.out) == (1, "")
        assert message in refused.err


def test_top_k_and_reject_unknown(dnt, tiles, write_images):
    assert "False rejections" in dnt("train", tiles.root, "--out", "model", *PROBE).out
    plain = read_rows(dnt("predict", "model", tiles.root / "test"))
    top = read_rows(dnt("predict", "model", tiles.root / "test", "--top-k", 9))
    assert list(top.columns) == [*plain.columns, "probability"]
    pd.testing.assert_frame_equal(top.iloc[::6, :3].reset_index(drop=True), plain)
    np.testing.assert_allclose(top.groupby("path").probability.sum(), 1, atol=1e-3)
    noise = write_images("1.png", "2.png")
    result = dnt("predict", "model", tiles.root / "test", noise, "--reject-unknown")
    assert "0 of 30 held-out images" in result.err
    assert read_rows(result).label.isna().tolist() == [False] * 30 + [True] * 2


def test_several_labels_are_evaluated_and_ranked(dnt, mosaics):
    trained = dnt("train", mosaics.root, "--out", "model", *PROBE).out
    evaluated = dnt("evaluate", "model", mosaics.root).out
    assert evaluated.splitlines()[:10] == trained.replace("Held-out", "Test").splitlines()[:10]
    top = read_rows(dnt("predict", "model", mosaics.test.paths[0], "--top-k", 2))
    assert top.probability.is_monotonic_decreasing
    assert mosaics.test.labels[0, mosaics.classes.index(top.label[0])]


def test_data_names_duplicates_conflicts_and_wrong_labels(dnt, photos):
    cats, bricks = (sorted((photos / name).iterdir()) for name in ("cat", "brick"))
    shutil.copy(bricks[1], photos / "brick" / "same.png")
    shutil.copy(cats[1], photos / "gravel" / "conflict.png")
    bricks[0].rename(photos / "coffee" / "planted.png")
    output = dnt("data", photos, "--check-labels").out
    assert re.search(rf"Identical: +brick/same.png\s+brick/{bricks[1].name}\n", output)
    assert re.search(r"Conflict: +(cat/\S+ \(cat\)\s+)+gravel/conflict.png \(gravel\)", output)
    assert set(re.findall(r"Likely wrong: +(\S+) \(\w+\): (\w+)", output)) == {
        ("coffee/planted.png", "brick"),
        ("gravel/conflict.png", "cat"),
    }


def test_correcting_a_label_keeps_the_held_out_set(write_images):
    root = write_images(*(f"{'abc'[index % 3]}/{index}.png" for index in range(150)))
    before = {path.name for path in load_dataset(root).test.paths}
    for index in range(0, 15, 3):
        moved = (root / f"a/{index}.png").rename(root / f"c/{index}.png")
        assert len(before - {path.name for path in load_dataset(root).test.paths}) <= 2
        moved.rename(root / f"a/{index}.png")


def test_report_inside_the_image_directory_is_not_read_as_labels(dnt, write_images):
    root = write_images(*(f"{index}.png" for index in range(20)))
    rows = "".join(f"{index}.png,{'ab'[index % 2]}\n" for index in range(20))
    (root / "table.csv").write_text(f"file,label\n{rows}")
    assert dnt("train", root, "--out", root / "model", "--method", "krb").code == 0
    (root / "table.csv").write_text(f"file,label\n{rows.replace(',a', ',c')}")
    assert load_dataset(root).classes == ["b", "c"]


def test_label_check_finds_a_missing_label_among_several(mosaics):
    audit = audit_dataset(mosaics.root)
    row, column = np.argwhere(audit.images.labels)[0]
    audit.images.labels[row, column] = 0
    suspects = find_label_errors(audit, ProbeClassifier())
    assert len(suspects) < len(audit.images) / 10
    (suggestion,) = suspects.suggestion[suspects.path == audit.images.paths[row]]
    assert mosaics.classes[column] in suggestion

import csv
import io
import re
import shutil
from pathlib import Path

import pytest

from dnt_core import KRBClassifier, load_model
from dnt_core.fusion.training import Trainer
from dnt_core.models.estimator import WEIGHTS_FILENAME
from dnt_core.workflows.training import read_training_state

CLASSES = {"brick": "=1+1", "cat": "<b>&$x_1$", "coffee": "แมว"}
QUICK = {
    "dnt": ["--backbone", "mobilenetv2", "--profile", "demo"],
    "cnn": ["--backbone", "mobilenetv2", "--profile", "demo"],
    "probe": ["--backbone", "mobilenetv2"],
    "krb": [],
    "bow": [],
}


@pytest.fixture
def directory(tiles, tmp_path):
    for old, new in CLASSES.items():
        shutil.copytree(tiles.root / "train" / old, tmp_path / "photos" / new)
    return tmp_path / "photos"


def parse_rows(result):
    return list(csv.DictReader(io.StringIO(result.out)))


@pytest.mark.parametrize("method", QUICK)
def test_train_then_predict(dnt, directory, tiles, method):
    options = QUICK[method] + (["--epochs", 10] if method in ("dnt", "cnn") else [])
    trained = dnt("train", directory, "--out", "model", "--method", method, *options)
    assert "Held-out accuracy" in trained.out
    assert f"Classes: {', '.join(sorted(CLASSES.values()))}." in trained.err
    unseen = parse_rows(dnt("predict", "model", *(tiles.root / "test" / name for name in CLASSES)))
    correct = [row["label"].endswith(CLASSES[Path(row["path"]).parent.name]) for row in unseen]
    assert sum(correct) >= 8  # of 15; a constant prediction gets 5
    labelled = parse_rows(dnt("predict", "model", directory))
    expected = load_model("model").predict([row["path"] for row in labelled])
    assert [row["label"].removeprefix("'") for row in labelled] == expected.tolist()
    assert {row["label"] for row in labelled} == {"'=1+1", "<b>&$x_1$", "แมว"}
    assert sum(label in row["path"] for row, label in zip(labelled, expected, strict=True)) >= 18


def test_train_resumes_and_never_overwrites(dnt, directory, monkeypatch, tmp_path):
    command, steps, started = (
        ["train", directory, "--out", "model", *QUICK["dnt"]],
        Trainer.iter_steps,
        [],
    )

    def interrupt_steps(trainer, epoch):
        started.append(epoch)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return steps(trainer, epoch)

    monkeypatch.setattr(Trainer, "iter_steps", interrupt_steps)
    assert dnt(*command).code == 130
    assert "no finished model" in dnt("predict", "model", directory).err
    assert "other images or settings" in dnt(*command, "--seed", 1).err
    finished = dnt(*command).out
    saved = {path.name: path.read_bytes() for path in (tmp_path / "model").iterdir()}
    assert dnt(*command).out == finished
    assert (
        "other images or settings"
        in dnt("train", directory, "--out", "model", "--method", "krb").err
    )
    assert started == [0, 1, 1, 2]
    assert saved == {path.name: path.read_bytes() for path in (tmp_path / "model").iterdir()}
    assert "checkpoint.pt" not in saved
    assert "was not written by" in dnt("train", directory, "--out", directory).err


def test_predict_reproduces_the_score_of_a_format_1_model(dnt, tiles):
    stored = Path(__file__).with_name("stored") / "krb-format-1"
    labelled = parse_rows(dnt("predict", stored, tiles.root / "test"))
    accuracy = (
        100 * sum(Path(r["path"]).parent.name == r["label"] for r in labelled) / len(labelled)
    )
    assert f"%: {accuracy:.1f} (" in read_training_state(stored)["held_out"]


def test_train_rejects_output_of_another_revision(dnt, directory, monkeypatch):
    command, state = ("train", directory, "--out", "m", "--method", "krb"), Path("m/training.json")
    monkeypatch.setattr(KRBClassifier, "revision", 1)
    first = dnt(*command).out
    assert (Path("m") / WEIGHTS_FILENAME).stat().st_mode == state.stat().st_mode
    state.write_text(state.read_text().replace('"revision": 1,', ""))
    assert dnt(*command).out == first
    monkeypatch.setattr(KRBClassifier, "revision", 2)
    assert "another revision" in dnt(*command).err


def test_unreadable_files(dnt, directory, tmp_path):
    (directory / "แมว" / "empty.jpg").touch()
    (directory / "=1+1" / "page.png").write_text("<html>")
    command = "train", directory, "--out", "model", "--method", "krb"
    refused = dnt(*command)
    assert refused.code == 1
    assert all(word in refused.err for word in ("empty.jpg", "page.png", "--skip-unreadable"))
    assert not (tmp_path / "model").exists()
    assert dnt(*command, "--skip-unreadable").code == 0
    result = dnt("predict", "model", directory, "gone.jpg")
    assert (result.code, len(parse_rows(result))) == (1, 24)
    assert all(name in result.err for name in ("empty.jpg", "page.png", "gone.jpg"))


def test_several_labels_give_several_rows(dnt, mosaics):
    assert "several labels" in dnt("train", mosaics.root, "--out", "model", "--epochs", 1).err
    assert "Held-out mAP" in dnt("train", mosaics.root, "--out", "model", "--method", "krb").out
    labelled = parse_rows(dnt("predict", "model", mosaics.root / "test"))
    assert len(labelled) > len({row["path"] for row in labelled}) == 48
    assert {row["label"] for row in labelled} - {""} <= set(mosaics.classes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "nowhere", "--out", "m"], "neither a directory"),
        (["train", "photos"], "--out"),
        (["train", "photos", "--out", "m", "--method", "svm"], "Choose: auto, dnt, cnn"),
        (["train", "photos", "--out", "m", "--epochs", "0"], "epochs must be"),
        (["train", "photos", "--out", "m", "--method", "krb", "--epochs", "2"], "krb"),
        (["train", "photos", "--out", "m", "--time-limit", "0"], "--time-limit must be"),
        (["train", "photos", "--out", "m", "--time-limit", "9", "--epochs", "1"], "here is dnt"),
        (["train", "photos", "--out", "m", "--backbone", "resnet5"], "Did you mean"),
        (["train", "photos", "--out", "m", "--settings", "{blokcs: 1}"], "'blocks'"),
        (["evaluate", "photos", "photos"], "no finished model"),
        (["data", "--check-labels"], "needs a directory"),
        (["predict", "photos", "photos"], "no finished model"),
        (["trian"], "train"),
    ],
)
def test_invalid_arguments_give_one_line(dnt, directory, arguments, message):
    result = dnt(*arguments)
    assert result.code
    assert message in result.err
    assert result.err.count("\n") == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("suffix", [".npy", ".pt", ".safetensors"])
def test_full_disk_gives_one_line_with_the_path_and_the_command_can_be_repeated(
    dnt, directory, monkeypatch, tmp_path, suffix
):
    def write_to_full_disk(path, content):
        with (Path("/dev/full") if suffix in path.name else path).open("wb") as file:
            file.write(content)

    monkeypatch.setenv("DNT_CACHE_DIR", str(tmp_path / "cache"))
    command = "train", directory, "--out", "model", *QUICK["cnn"], "--epochs", 1
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_to_full_disk)
        failed = dnt(*command)
    assert failed.code == 1
    assert re.fullmatch(
        rf"Error: .*No space left on device: '.*\{suffix}'", failed.err.splitlines()[-1]
    )
    assert not list(tmp_path.rglob("*.partial"))
    assert dnt(*command).code == 0


def test_train_passes_settings_to_the_classifier(dnt, directory):
    dnt("train", directory, "--out", "model", "--method", "krb", "--settings", "{threshold: 0.5}")
    assert load_model("model").threshold == 0.5

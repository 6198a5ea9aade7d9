import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from dnt_core import DNTClassifier, ProbeClassifier, load_model
from dnt_core.fusion.training import Trainer
from dnt_core.workflows import auto, training

SMALL = {"backbone": "mobilenetv2", "epochs": 4, "image_size": 64, "batch_size": 8}


@pytest.fixture
def candidates(monkeypatch):
    """Small models, and no lower limit that the tiles would miss."""
    monkeypatch.setattr(auto, "MIN_IMAGE_COUNT", 10)
    monkeypatch.setitem(auto.TRIAL, "epochs", 2)
    return replace(auto.make_candidates(**SMALL), probe=ProbeClassifier("mobilenetv2"))


@pytest.fixture
def set_errors(monkeypatch, candidates):
    """Makes the probe's cross-validation, and the frozen CNN's, fail on given fractions."""

    def set_fractions(probe_error, frozen_error):
        def cross_validate_margins(model, groups, columns=None):
            labels, error = model.training_set_[1], frozen_error
            if model is candidates.probe:
                error = probe_error
            is_wrong = np.arange(len(labels)) < error * len(labels)
            return np.eye(6)[(labels + is_wrong) % 6]

        monkeypatch.setattr(ProbeClassifier, "cross_validate_margins", cross_validate_margins)

    return set_fractions


@pytest.mark.parametrize(
    ("probe_error", "frozen_error", "seconds", "epochs", "reason"),
    [
        (0, 0, 999, 0, "100.0% in cross-validation"),
        (0.25, 0.5, 999, 0, "75.0% and that of mobilenetv2 50.0%"),
        (1, 1, 999, 4, "the probe 0.0%"),
        (1, 1, 0, 0, "--time-limit"),
    ],
)
def test_choice_follows_the_validation_errors(
    candidates, set_errors, tiles, tmp_path, probe_error, frozen_error, seconds, epochs, reason
):
    set_errors(probe_error, frozen_error)
    unreadable = replace(tiles.test, paths=[Path("held-out.png")] * len(tiles.test))
    dataset = tiles.with_splits(tiles.train, unreadable)
    choice = auto.choose_method(candidates, dataset, tmp_path / "pt", time.monotonic() + seconds)
    assert choice.epochs == epochs
    assert reason in choice.reason


def test_probe_is_kept_where_the_trial_trails_it(candidates, set_errors, tiles, tmp_path):
    set_errors(0.1, 0.1)
    candidates.network.set_params(learning_rate=1e-9)
    choice = auto.choose_method(candidates, tiles, tmp_path / "trial.pt")
    assert (choice.epochs, "2 epochs of fine-tuning score" in choice.reason) == (0, True)


def test_interrupted_fine_tuning_resumes_without_a_second_trial(
    candidates, set_errors, tiles, tmp_path, monkeypatch
):
    set_errors(1, 1)
    started, iter_steps = [], Trainer.iter_steps

    def interrupt_steps(trainer, epoch):
        started.append(epoch)
        if len(started) in (2, 6):
            raise KeyboardInterrupt
        return iter_steps(trainer, epoch)

    monkeypatch.setattr(Trainer, "iter_steps", interrupt_steps)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            training.train_into(tmp_path, candidates, tiles)
    assert "Chose 4 epochs of fine-tuning" in training.train_into(tmp_path, candidates, tiles)
    assert started == [0, 1, 1, 0, 1, 2, 2, 3]
    assert isinstance(load_model(tmp_path), DNTClassifier)
    assert not list(tmp_path.glob("*.pt"))


def test_deadline_during_fine_tuning_saves_the_probe(candidates, tiles, tmp_path, monkeypatch):
    def choose_fine_tuning(*arguments):
        candidates.probe.fit(tiles.train.paths, tiles.train.labels, class_names=tiles.classes)
        return auto.Choice(4, "test")

    monkeypatch.setattr(training, "choose_method", choose_fine_tuning)
    summary = training.train_into(tmp_path, candidates, tiles, deadline=time.monotonic())
    assert "Chose the probe: --time-limit stopped fine-tuning." in summary
    assert isinstance(load_model(tmp_path), ProbeClassifier)


def test_auto_is_the_default(dnt, tiles, mosaics):
    assert "Chose the probe: a trial" in dnt("train", tiles.root, "--out", "tiles").out
    assert "several labels" in dnt("train", mosaics.root, "--out", "mosaics").out
    assert json.loads(Path("tiles/model.json").read_text())["estimator"] == "ProbeClassifier"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--epochs", 2], ("densenet121", 4)),
        (["--profile", "fast"], ("densenet121", 4)),
        (["--backbone", "resnet18"], ("resnet18", 4)),
        (["--backbone", "test_vit"], ("test_vit", "mobilenetv2")),
        (["--method", "auto", "--backbone", "resnet18"], ("dinov2-small", "resnet18")),
    ],
)
def test_options_select_the_method(dnt, tiles, monkeypatch, arguments, expected):
    models = []
    monkeypatch.setattr(training, "train_into", lambda out, model, *_: models.append(model))
    dnt("train", tiles.root, "--out", "model", *arguments)
    if isinstance(model := models[0], auto.Candidates):
        assert (model.probe.backbone, model.network.backbone) == expected
    else:
        assert (model.backbone, model.grid) == expected


@pytest.mark.parametrize(
    ("backbone", "first_trained"), [("mobilenetv2", "blocks.3."), ("resnet18", "layer3.")]
)
def test_frozen_stages_keep_their_weights_and_statistics(tiles, backbone, first_trained):
    model = DNTClassifier(backbone, "demo", 1, pretrained=False, grid=0, frozen_stages=3)
    before = model.build_network(2, pretrained=False).backbone.state_dict()
    after = model.fit(
        tiles.train.paths[:16], tiles.train.labels[:16]
    ).network_.backbone.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed[0].startswith(first_trained)

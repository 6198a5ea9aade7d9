import numpy as np
import pytest
import torch

from dnt_core import DNT, DNTClassifier, InputError
from dnt_core.base.device import select_device, select_precision
from dnt_core.fusion.settings import FIRST_READING
from dnt_core.fusion.training import Trainer, compute_lr_multiplier, split_into_batches


def fit(tiles, rows=slice(None), checkpoint=None, **settings):
    model = DNTClassifier(**{"profile": "demo", **settings})
    return model.fit(tiles.train.paths[rows], tiles.train.labels[rows], checkpoint=checkpoint)


def test_pretrained_network_learns_the_tiles(tiles):
    model = fit(tiles, backbone="mobilenetv2", epochs=6)
    assert model.history_[-1]["loss"] < model.history_[0]["loss"] * 0.7
    assert model.score(tiles.test.paths, tiles.test.labels) > 0.5  # chance is a sixth


@pytest.mark.parametrize("profile", ["paper", "fast"])
def test_resumed_run_equals_uninterrupted_run(tiles, tiny, tmp_path, monkeypatch, profile):
    settings = {**tiny, "profile": profile, "epochs": 3}
    uninterrupted, steps, started = fit(tiles, **settings), Trainer.iter_steps, []

    def interrupt_steps(trainer, epoch):
        started.append(epoch)
        for loss in steps(trainer, epoch):
            yield loss
            if started == [0, 1]:
                raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "iter_steps", interrupt_steps)
    with pytest.raises(KeyboardInterrupt):
        fit(tiles, checkpoint=tmp_path / "state.pt", **settings)
    resumed = fit(tiles, checkpoint=tmp_path / "state.pt", **settings)
    assert started == [0, 1, 1, 2]
    np.testing.assert_array_equal(
        *(m.predict_proba(tiles.test.paths) for m in (resumed, uninterrupted))
    )
    with pytest.raises(InputError, match="other images or settings"):
        fit(tiles, checkpoint=tmp_path / "state.pt", **settings, random_state=1)


def test_epoch_evaluation_does_not_affect_training(tiles, tiny):
    watched = DNTClassifier(profile="demo", **tiny)
    watched.fit(tiles.train.paths, tiles.train.labels, watch=(tiles.test.paths, tiles.test.labels))
    np.testing.assert_array_equal(
        *(m.predict_proba(tiles.test.paths) for m in (watched, fit(tiles, **tiny)))
    )
    assert watched.history_[-1]["accuracy"] == watched.score(tiles.test.paths, tiles.test.labels)


@pytest.mark.parametrize("batch_size", [2, 8])
def test_batches_hold_every_image_and_never_just_one(batch_size):
    for count in range(2, 40):
        batches = split_into_batches(np.arange(count), batch_size)
        assert np.concatenate(batches).tolist() == list(range(count))
        assert all(2 <= len(rows) <= max(batch_size, 3) for rows in batches)


def test_fit_accepts_nine_images_with_a_singleton_class(tiles, tiny):
    model = fit(tiles, slice(9), profile="paper", epochs=1, **tiny)
    assert np.isfinite(model.predict_proba(tiles.test.paths)).all()
    assert model.classes_.tolist() == [0, 1]


def test_diverging_loss_is_refused(tiles, tiny):
    with pytest.raises(InputError, match="loss became"):
        fit(tiles, profile="paper", epochs=3, learning_rate=1e12, **tiny)


def test_sgd_learning_rate_drops_tenfold_after_100_epochs():
    assert [compute_lr_multiplier("sgd", epochs / 200) for epochs in (0, 99.9, 100.1, 199)] == [
        1,
        1,
        0.1,
        0.1,
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"lbp_method": "uniform"},
        {"lbp_method": "default"},
        {"lbp_source": "view"},
        {"erase_fill": "noise"},
        {"append_global": True},
        {"readout": "mean"},
        {"lbp_scale": "frequency"},
        {"lbp_neighbourhoods": [(8, 1), (24, 3), (16, 1), (16, 2)]},
        {"initialisation": "keras"},
        {"head_order": "dropout-norm"},
        {"norm_epsilon": 1e-3},
        {"norm_momentum": 0.01},
        {"dropout": 0.5},
        {"momentum": 0.5},
        {"nesterov": True},
        {"mirror": True},
        {"test_view": "whole"},
    ],
)
def test_each_alternative_reading_is_a_working_setting(tiles, tiny, change):
    usual, changed = (
        fit(tiles, profile="paper", epochs=1, **tiny, **FIRST_READING | c).predict_proba(
            tiles.test.paths
        )
        for c in ({}, change)
    )
    np.testing.assert_allclose(changed.sum(axis=1), 1)
    assert not np.allclose(usual, changed)


def test_layers_that_a_subclass_adds_are_trained(tiles, tiny):
    class GatedDNT(DNT):
        def __init__(self, **arguments):
            super().__init__(**arguments)
            self.gate = torch.nn.Parameter(torch.ones(17))

        def encode_sequence(self, sequence):
            return super().encode_sequence(sequence * self.gate[: sequence.shape[1], None])

    class GatedClassifier(DNTClassifier):
        network_class = GatedDNT

    model = GatedClassifier(profile="paper", epochs=1, **tiny)
    assert (model.fit(tiles.train.paths, tiles.train.labels).network_.gate != 1).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lbp_neighbourhoods": [(8, 1)]}, "lbp_blocks=4 exceeds the 1 pairs"),
        ({"lbp_neighbourhoods": [8, 1]}, r"list of \(points, radius\)"),
        ({"fusion": "add", "lbp_blocks": 2}, "hidden=1024, lbp_blocks=2"),
        ({"nesterov": True, "momentum": 0}, "requires momentum"),
        ({"profile": "quick"}, "Unknown profile"),
    ],
)
def test_invalid_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        DNTClassifier(**settings).get_settings()


def test_training_preserves_global_random_state(tiles, tiny):
    before = torch.get_rng_state()
    fit(tiles, epochs=1, **tiny)
    assert torch.equal(before, torch.get_rng_state())


def test_reduced_precision_only_where_it_is_native(monkeypatch):
    for native, expected in ((True, torch.bfloat16), (False, torch.float32)):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda native=native: native)
        assert select_precision(torch.device("cpu")) == expected
    with pytest.raises(InputError, match="No device"):
        select_device("cuda:99")

"""Choosing between the probe and fine-tuning, from the training images alone."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..base.errors import InputError
from ..base.timing import record_stages
from ..data.dataset import Dataset
from ..data.splits import assign_folds
from ..fusion.classifier import DNTClassifier
from ..signatures.probe import ProbeClassifier
from ..study.methods import make_classifier

RECIPE: dict[str, Any] = {
    "backbone": "mobilenetv2",
    "epochs": 20,
    "frozen_stages": 3,
    "batch_size": 16,
    "head_rate": 0.3,
}
TRIAL: dict[str, Any] = {"epochs": 4, "head_rate": 1.0, "erasing": 0.0}
MIN_IMAGE_COUNT = 250  # a fifth of fewer cannot rank two methods
MIN_ERROR = 0.05
# Ratios of error rates, the CNN's over the probe's, above which the probe is kept.
MAX_FROZEN_RATIO, MAX_TRIAL_RATIO = 1.6, 1.25
TRAINING_FRACTION = 0.8  # of the time that is left; the rest is for the report


class Choice(NamedTuple):
    epochs: int  # of fine-tuning; 0 keeps the probe
    reason: str


@dataclass(frozen=True)
class Candidates:
    probe: ProbeClassifier
    network: DNTClassifier


def make_candidates(**settings: Any) -> Candidates:
    """Each setting goes to the candidates that have it, and a backbone to the one that it suits."""
    given = {name: value for name, value in settings.items() if value is not None}
    probe_names, network_names = ProbeClassifier().get_params(), DNTClassifier().get_params()
    for_probe = {k: v for k, v in given.items() if k in probe_names or k not in network_names}
    for_network = {k: v for k, v in given.items() if k in network_names}
    if "backbone" in given:
        del (for_probe if is_cnn(given["backbone"]) else for_network)["backbone"]
    recipe = {"backbone": RECIPE["backbone"]} if "profile" in given else RECIPE
    classifiers: tuple[Any, Any] = (
        make_classifier("probe", **for_probe),
        make_classifier("cnn", **recipe | for_network),
    )
    return Candidates(*classifiers)


def is_cnn(backbone: str) -> bool:
    model = DNTClassifier(backbone, grid=0, device="cpu")
    settings = model.get_settings()  # an unknown name is an error
    try:
        model.build_network(2, False, settings)
    except InputError:
        return False
    return True


def choose_method(
    candidates: Candidates,
    dataset: Dataset,
    checkpoint: Path,
    deadline: float = math.inf,
    fit_count: int = 1,
) -> Choice:
    """Fit the probe, and run the cheapest tests that tell whether fine-tuning will beat it.

    `fit_count` fine-tuning runs must end by `deadline`, a value of ``time.monotonic()``.
    """
    train, probe, network = dataset.train, candidates.probe, candidates.network
    probe.fit(train.paths, train.labels, class_names=dataset.classes)
    if dataset.multilabel:
        return Choice(0, "images have several labels, which fine-tuning does not support")
    if len(train) < MIN_IMAGE_COUNT:
        return Choice(0, f"a trial of fine-tuning needs {MIN_IMAGE_COUNT} training images")
    out_of_time = Choice(0, "--time-limit leaves too little time to fine-tune")

    def find_errors(model: ProbeClassifier, columns: slice = slice(None)) -> np.ndarray:
        return model.cross_validate_margins(train.groups, columns).argmax(axis=1) != train.labels

    is_wrong = find_errors(probe)
    if is_wrong.mean() < MIN_ERROR:
        return Choice(0, f"it scores {1 - is_wrong.mean():.1%} in cross-validation")
    if time.monotonic() > deadline:
        return out_of_time

    # Where a large model's own output is far better than a CNN's, pretraining has solved the task.
    frozen = ProbeClassifier(network.backbone, precision=network.precision, device=network.device)
    frozen_error = find_errors(frozen.fit(train.paths, train.labels)).mean()
    output_error = find_errors(probe, probe.extractor_.output_columns).mean()
    if frozen_error > MAX_FROZEN_RATIO * output_error:
        return Choice(
            0,
            f"in cross-validation the output of {probe.backbone} scores {1 - output_error:.1%} and "
            f"that of {network.backbone} {1 - frozen_error:.1%}, too wide a gap for fine-tuning",
        )

    is_validation = assign_folds(train.labels, train.groups) == 0
    fitting, validation = (train.take(np.flatnonzero(m)) for m in (~is_validation, is_validation))
    if len(set(fitting.labels)) < 2:
        return Choice(0, "too few images are distinct for a trial of fine-tuning")
    epochs = network.get_settings()["epochs"]
    trial = clone(network).set_params(**TRIAL | {"epochs": min(TRIAL["epochs"], epochs)})
    try:
        with record_stages() as timer:  # a checkpoint restores the times of its epochs
            trial.fit(fitting.paths, fitting.labels, checkpoint=checkpoint, deadline=deadline)
    except TimeoutError:
        return out_of_time
    trial_error = 1 - trial.score(validation.paths, validation.labels)
    probe_error = is_wrong[is_validation].mean()
    baseline_error = 1 - np.bincount(validation.labels).max() / len(validation)
    evidence = (
        f"on {len(validation)} validation images {trial.epochs} epochs of fine-tuning score "
        f"{1 - trial_error:.1%}, the probe {1 - probe_error:.1%} and the largest class "
        f"{1 - baseline_error:.1%}"
    )
    if trial_error > MAX_TRIAL_RATIO * probe_error or trial_error >= baseline_error:
        return Choice(0, evidence)
    seconds_per_image = timer.stages["train"]["wall"] / (trial.epochs * len(fitting))
    image_count = len(train) + (fit_count - 1) * (len(train) + len(dataset.test))
    affordable = TRAINING_FRACTION * (deadline - time.monotonic()) / seconds_per_image / image_count
    if affordable >= epochs:
        return Choice(epochs, f"{evidence}; a full run usually ends well above its trial")
    if affordable >= 2 * trial.epochs:
        return Choice(int(affordable), f"{evidence}; --time-limit sets the number of epochs")
    return out_of_time

"""The five methods by name."""

import os
from typing import Any

from ..base.errors import InputError, check_choice
from ..fusion.classifier import DNTClassifier
from ..fusion.settings import PROFILES, VARIANTS
from ..models.estimator import ImageClassifier, read_description
from ..signatures.classifiers import BoWClassifier, KRBClassifier
from ..signatures.probe import ProbeClassifier

METHODS: dict[str, type[ImageClassifier]] = {
    "dnt": DNTClassifier,
    "cnn": DNTClassifier,
    "krb": KRBClassifier,
    "bow": BoWClassifier,
    "probe": ProbeClassifier,
}
# Arguments of a whole run. A method that has no use for one ignores it.
COMMON = ("profile", "random_state", "device")


def make_classifier(method: str, **settings: Any) -> ImageClassifier:
    """A checked estimator. Settings that are None keep their defaults."""
    check_choice("method", method, METHODS)
    check_choice("profile", settings.get("profile", "fast"), PROFILES)
    known = METHODS[method]().get_params()
    given = dict(VARIANTS["plain"]) if method == "cnn" else {}
    for name, value in settings.items():
        if value is not None and (name in known or name not in COMMON):
            check_choice(f"{method} setting", name, known)
            given[name] = value
    classifier = METHODS[method](**given)
    classifier.get_settings()
    return classifier


def check_ready(classifier: ImageClassifier, multilabel: bool) -> None:
    """Raise now what would stop this classifier later: labels, device or weights."""
    settings = classifier.get_params()
    if multilabel and isinstance(classifier, DNTClassifier):
        raise InputError("These images have several labels each. Use the method probe, bow or krb.")
    if "backbone" in settings:
        from ..base.backbones import fetch_weights
        from ..base.device import select_device

        select_device(settings["device"])
        if settings.get("pretrained", True):
            fetch_weights(settings["backbone"])


def load_model(folder: str | os.PathLike[str]) -> ImageClassifier:
    """Read a saved classifier of any kind.

    Parameters
    ----------
    folder : path
        A directory that a classifier's ``save`` or ``dnt train`` wrote.

    Returns
    -------
    The fitted classifier.
    """
    estimators = {estimator.__name__: estimator for estimator in METHODS.values()}
    name = read_description(folder)["estimator"]
    check_choice("estimator", name, estimators)
    return estimators[name].load(folder)

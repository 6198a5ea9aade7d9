"""The scikit-learn interface of the four classifiers, and saving as JSON and safetensors."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ..base.errors import InputError
from ..base.files import write_atomically, write_json
from ..base.timing import time_stage
from ..data.batches import map_images, to_image_list
from ..data.images import ImageLike, compute_image_digest
from ..data.intensity import apply_intensity_range, fit_intensity_range
from .calibration import Calibration, fit_calibration
from .novelty import NoveltyDetector
from .targets import check_labels, encode_labels, learn_classes

MODEL_FORMAT = 1
DESCRIPTION_FILENAME, WEIGHTS_FILENAME = "model.json", "weights.safetensors"
type Arrays = dict[str, np.ndarray]


class Outputs(NamedTuple):
    features: np.ndarray  # (N, length)
    scores: np.ndarray  # (N, classes): log probabilities or margins, before calibration


class ImageClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    # Raise it when a change alters the method's results; older records are then not reused.
    revision: ClassVar[int]
    # The values of settings that stored records and models may omit.
    implicit_settings: ClassVar[dict[str, Any]] = {}
    classes_: np.ndarray
    multilabel_: bool
    # The levels of a file with more than 8 bits that become black and white.
    intensity_range_: Sequence[int] | None
    settings_: dict[str, Any]
    calibration_: Calibration | None
    novelty_: NoveltyDetector | None
    training_digests_: list[str]  # empty in a model that was saved without them

    def get_settings(self) -> dict[str, Any]:
        """The checked parameters that decide the result, with every default filled in."""
        raise NotImplementedError

    def compute_outputs(self, X: Iterable[ImageLike]) -> Outputs:
        raise NotImplementedError

    def compute_class_scores(self, X: Iterable[ImageLike]) -> np.ndarray:
        """(N, classes): probabilities from a network, margins from the others."""
        return self.to_class_scores(self.compute_outputs(X).scores)

    def to_class_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def to_predictions(self, scores: np.ndarray) -> np.ndarray:
        """Class indices, or a boolean matrix."""
        return scores > 0 if self.multilabel_ else scores.argmax(axis=1)

    def to_probabilities(self, scores: np.ndarray) -> np.ndarray:
        if (calibration := self.get_calibration()) is None:
            raise InputError(
                "This model is not calibrated. Call calibrate(X, y) with images that it has not "
                "trained on, or train it again."
            )
        return calibration.compute_probabilities(scores)

    def predict(self, X: Iterable[ImageLike]) -> np.ndarray:
        """Predict the labels of images.

        Parameters
        ----------
        X : iterable of path or uint8 array

        Returns
        -------
        ndarray
            One label per image, or an (N, classes) matrix of 0 and 1 if `fit` was given one.
        """
        predictions = self.to_predictions(self.compute_outputs(X).scores)
        return predictions.astype(int) if self.multilabel_ else self.classes_[predictions]

    def predict_proba(self, X: Iterable[ImageLike]) -> np.ndarray:
        """Compute class probabilities, with the calibration that is saved with the model.

        Parameters
        ----------
        X : iterable of path or uint8 array

        Returns
        -------
        ndarray of shape (N, classes)
            The columns follow `classes_`. Each row sums to 1, unless images have several labels.
        """
        return self.to_probabilities(self.compute_outputs(X).scores)

    def transform(self, X: Iterable[ImageLike]) -> np.ndarray:
        """Compute the features that the last stage of the classifier sees.

        Parameters
        ----------
        X : iterable of path or uint8 array

        Returns
        -------
        ndarray of shape (N, features)
        """
        return self.compute_outputs(X).features

    def score(self, X: Iterable[ImageLike], y: Any, sample_weight: Any = None) -> float:
        """Compute the fraction of the images for which every label is correct.

        Parameters
        ----------
        X : iterable of path or uint8 array
        y : array-like
            As in `fit`. Where the classes are strings, indices into `classes_` work too.
        sample_weight : array-like of shape (N,), optional

        Returns
        -------
        float
        """
        scores, targets = self._compute_scores_and_targets(X, y)
        is_correct = (self.to_predictions(scores) == targets).reshape(len(scores), -1).all(axis=1)
        return float(np.average(is_correct, weights=sample_weight))

    def calibrate(self, X: Iterable[ImageLike], y: Any) -> Self:
        """Fit `predict_proba` to images that the model has not trained on. `predict` is unchanged.

        Parameters
        ----------
        X : iterable of path or uint8 array
            Training images among them are ignored.
        y : array-like
            As in `score`.

        Returns
        -------
        self
        """
        scores, targets = self._compute_scores_and_targets(images := to_image_list(X), y)
        if (targets < 0).any():
            raise InputError(f"y[{targets.argmin()}] is not one of the model's classes.")
        digests = map_images(compute_image_digest, images, "hashing")
        if not (is_new := ~np.isin(digests, self.training_digests_)).any():
            raise InputError("X holds only training images. Calibrate on held-out ones.")
        self.calibration_ = fit_calibration(scores[is_new], targets[is_new])
        return self

    def _compute_scores_and_targets(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        images = to_image_list(X)
        targets = encode_labels(check_labels(y, len(images)), self.classes_, self.multilabel_)
        return self.compute_outputs(images).scores, targets

    def get_calibration(self) -> Calibration | None:
        return self.calibration_

    def _export_arrays(self) -> Arrays:
        raise NotImplementedError

    def _import_arrays(self, arrays: Arrays) -> None:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "fitted_", False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.input_tags.two_d_array, tags.transformer_tags.preserves_dtype = False, []
        tags.non_deterministic = getattr(self, "random_state", 0) is None
        return tags

    def _start_fit(
        self, X: Iterable[ImageLike], y: Any, class_names: Sequence[str] | None
    ) -> tuple[list[ImageLike], np.ndarray]:
        """The scaled images, and class indices (N,) or a boolean matrix (N, classes)."""
        settings, images = self.get_settings(), to_image_list(X)
        self.fitted_ = False  # a fit that fails must not leave a half-old model
        self.classes_, targets = learn_classes(check_labels(y, len(images)), class_names)
        self.settings_, self.multilabel_ = settings, targets.ndim == 2
        self.calibration_ = self.novelty_ = None
        with time_stage("decode"):
            self.training_digests_ = map_images(compute_image_digest, images, "hashing")
        self.intensity_range_ = fit_intensity_range(images)
        return self._scale_images(images), targets

    def _scale_images(self, X: Iterable[ImageLike]) -> list[ImageLike]:
        return apply_intensity_range(to_image_list(X), self.intensity_range_)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model as ``model.json`` and ``weights.safetensors``.

        Parameters
        ----------
        folder : path
            A new or empty directory.
        """
        directory = Path(folder)
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise InputError(f"{directory} already holds something. Save to a new directory.")
        self.write_files(directory)

    def write_files(self, directory: Path) -> None:
        """Write the model's two files. The description goes last, and marks it complete."""
        check_is_fitted(self)
        arrays = self._export_arrays()
        arrays |= flatten_arrays("calibration", self.get_calibration())
        arrays |= flatten_arrays("novelty", self.novelty_)
        digests = bytes.fromhex("".join(self.training_digests_))
        arrays["training_digests"] = np.frombuffer(digests, np.uint8).reshape(-1, 16)
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        with write_atomically(directory / WEIGHTS_FILENAME) as temporary_path:
            temporary_path.write_bytes(save(arrays))  # save_file would let only the owner read it
        description = {
            "format": MODEL_FORMAT,
            "estimator": type(self).__name__,
            "revision": self.revision,
            "settings": self.settings_,
            "classes": self.classes_,
            "multilabel": self.multilabel_,
            "intensity_range": self.intensity_range_,
        }
        write_json(directory / DESCRIPTION_FILENAME, description)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a saved model of this class, without pickle or network access.

        Parameters
        ----------
        folder : path
            A directory that `save` or ``dnt train`` wrote.

        Returns
        -------
        The fitted classifier.
        """
        directory = Path(folder)
        description = read_description(directory)
        if description["estimator"] != cls.__name__:
            raise InputError(
                f"{directory} holds a {description['estimator']}, not a {cls.__name__}."
            )
        if (revision := description.get("revision")) not in range(1, cls.revision + 1):
            raise InputError(
                f"{directory} holds revision {revision!r} of {cls.__name__}, and this release "
                f"knows only up to {cls.revision}. Upgrade dnt_core to read it."
            )
        try:
            model = cls(**cls.implicit_settings | description["settings"])
            model.classes_ = np.array(description["classes"])
            model.multilabel_ = description["multilabel"]
            model.intensity_range_ = description.get("intensity_range", (0, 65535))
            model.settings_ = model.get_settings()
            arrays = load_file(directory / WEIGHTS_FILENAME)
            model.training_digests_ = [bytes(d).hex() for d in arrays.pop("training_digests", ())]
            calibration, novelty = (pop_arrays(name, arrays) for name in ("calibration", "novelty"))
            model.calibration_ = Calibration(**calibration) if calibration else None
            model.novelty_ = NoveltyDetector(**novelty) if novelty else None
            model._import_arrays(arrays)
        except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"The model in {directory} is corrupt ({cause}). Copy it again."
            ) from None
        model.fitted_ = True
        return model


def flatten_arrays(prefix: str, owner: Any) -> Arrays:
    """The fields of a dataclass of arrays, by "prefix.field". None has no fields."""
    return {f"{prefix}.{name}": array for name, array in vars(owner).items()} if owner else {}


def pop_arrays(prefix: str, arrays: Arrays) -> Arrays:
    names = [name for name in arrays if name.startswith(f"{prefix}.")]
    return {name.removeprefix(f"{prefix}."): arrays.pop(name) for name in names}


def draw_seed(random_state: Any) -> Any:
    """A seed from None or a RandomState, as scikit-learn reads them. Other values pass through."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    return random_state


def drop_implicit(settings: dict[str, Any], implicit: dict[str, Any]) -> dict[str, Any]:
    """The settings to hash, so that adding a setting renames no record and voids no checkpoint."""
    return {k: v for k, v in settings.items() if k not in implicit or v != implicit[k]}


def read_description(directory: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        description = json.loads((Path(directory) / DESCRIPTION_FILENAME).read_bytes())
        number, _ = description["format"], description["estimator"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{directory} holds no finished model. Give a completed `dnt train`'s --out."
        ) from None
    if number != MODEL_FORMAT:
        raise InputError(f"{directory} has model format {number}. Upgrade dnt_core to read it.")
    return description

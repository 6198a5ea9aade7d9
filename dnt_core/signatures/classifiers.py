"""Signatures into a bank of classifiers, as scikit-learn estimators: KRB and bag-of-words."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..base.cache import ArrayCache
from ..base.errors import InputError, check_choice, check_integer, check_number, check_seed
from ..base.threads import limit_library_threads, map_in_threads
from ..base.timing import time_stage
from ..data.batches import extract_features
from ..data.images import ImageLike, read_gray
from ..data.splits import assign_folds
from ..models.calibration import Calibration, fit_calibration
from ..models.estimator import (
    Arrays,
    ImageClassifier,
    Outputs,
    draw_seed,
    flatten_arrays,
    pop_arrays,
)
from .codebook import compute_word_histograms, learn_dictionary
from .krb import BINS, THRESHOLD, check_bins, krb_signature
from .lda import Discriminants
from .sift import cache_descriptors, concatenate_on_disk
from .svm import SVMBank, train_bank

MAX_SIDE = 1024  # SIFT needs about 240 bytes a pixel; VOC's images are at most 500 wide
type Bank = SVMBank | Discriminants


class SignatureClassifier(ImageClassifier):
    """Subclasses give each image one signature for all classes, or one for each class."""

    C: float
    balanced: bool
    # The signatures and targets of the last fit. A loaded model has none.
    training_set_: tuple[np.ndarray, np.ndarray] | None = None

    def _compute_signatures(
        self, images: list[ImageLike], targets: np.ndarray | None = None
    ) -> np.ndarray:
        """(N, 1 or classes, length), by `settings_`. With `targets`, first learn what it needs."""
        raise NotImplementedError

    def get_settings(self) -> dict[str, Any]:
        check_number("C", self.C, 1e-9, 1e9)
        check_choice("balanced", self.balanced, (True, False))
        return {name: value for name, value in self.get_params().items() if name != "device"}

    def fit(
        self, X: Iterable[ImageLike], y: Any, *, class_names: Sequence[str] | None = None
    ) -> Self:
        """Compute each image's signature, and train the classifier on them.

        Parameters
        ----------
        X : iterable of path or uint8 array
        y : array-like
            One string or integer per image, or an (N, classes) matrix of 0 and 1.
        class_names : sequence of str, optional
            The names of the indices or columns in `y`, such as a dataset's ``classes``.

        Returns
        -------
        self
        """
        images, targets = self._start_fit(X, y, class_names)
        self.storage_bytes_: dict[str, int] = {}
        signatures = self._compute_signatures(images, self._to_indicator_matrix(targets))
        self.banks_ = self._train_banks(signatures, targets)
        self.storage_bytes_["signatures"] = signatures.nbytes
        self.storage_bytes_["SVMs"] = sum(
            a.nbytes for bank in self.banks_ for a in vars(bank).values()
        )
        self.training_set_, self.fitted_ = (signatures, targets), True
        return self

    def compute_signatures(self, X: Iterable[ImageLike]) -> np.ndarray:
        """What the banks see: (N, 1, length), or (N, classes, length) with class dictionaries."""
        check_is_fitted(self)
        return self._compute_signatures(self._scale_images(X))

    def compute_outputs(self, X: Iterable[ImageLike]) -> Outputs:
        signatures = self.compute_signatures(X)
        margins = _compute_margins(self.banks_, signatures)
        return Outputs(signatures.reshape(len(signatures), -1), margins)

    def decision_function(self, X: Iterable[ImageLike]) -> np.ndarray:
        """Compute each class's margin, which is positive for yes.

        Parameters
        ----------
        X : iterable of path or uint8 array

        Returns
        -------
        ndarray of shape (N, classes)
            For two exclusive classes, of shape (N,): the margin of the second.
        """
        scores = self.compute_class_scores(X)
        binary = not self.multilabel_ and len(self.classes_) == 2
        return (scores[:, 1] - scores[:, 0]) / 2 if binary else scores

    def cross_validate_margins(
        self, groups: np.ndarray, columns: slice = slice(None)
    ) -> np.ndarray:
        """Each training image's margins, from banks that trained on no image of its group."""
        assert self.training_set_ is not None
        signatures, targets = self.training_set_[0][..., columns], self.training_set_[1]
        folds, margins = assign_folds(targets, groups), np.zeros((len(targets), len(self.classes_)))
        for is_held_out in (folds == fold for fold in np.unique(folds)):
            if not is_held_out.all():
                banks = self._train_banks(signatures[~is_held_out], targets[~is_held_out])
                scores = _compute_margins(banks, signatures[is_held_out])
                if not self.multilabel_:  # a class that the fold lacks ranks last
                    is_learnt = np.isin(range(len(self.classes_)), targets[~is_held_out])
                    scores[:, ~is_learnt] = scores[:, is_learnt].min(axis=1, keepdims=True) - 1
                margins[is_held_out] = scores
        return margins

    def get_calibration(self) -> Calibration | None:
        """Cross-validation costs several fits, so it waits until probabilities are needed."""
        if self.calibration_ is None and self.training_set_ is not None:
            groups = np.unique(self.training_digests_, return_inverse=True)[1]
            margins = self.cross_validate_margins(groups)
            self.calibration_ = fit_calibration(margins, self.training_set_[1])
        return self.calibration_

    def _to_indicator_matrix(self, targets: np.ndarray) -> np.ndarray:
        return targets if self.multilabel_ else targets[:, None] == np.arange(len(self.classes_))

    def _train_banks(self, signatures: np.ndarray, targets: np.ndarray) -> list[Bank]:
        columns = np.split(self._to_indicator_matrix(targets), signatures.shape[1], axis=1)
        return [self._train_bank(signatures[:, i], column) for i, column in enumerate(columns)]

    def _train_bank(self, signatures: np.ndarray, targets: np.ndarray) -> Bank:
        return train_bank(signatures, targets, self.settings_["C"], self.settings_["balanced"])

    def _export_arrays(self) -> Arrays:
        banks = (flatten_arrays(f"bank{index}", bank) for index, bank in enumerate(self.banks_))
        return {name: array for bank in banks for name, array in bank.items()}

    def _import_arrays(self, arrays: Arrays) -> None:
        bank_class = SVMBank if "bank0.vectors" in arrays else Discriminants
        count = len(self.classes_) if "bank1.weights" in arrays else 1
        self.banks_ = [bank_class(**pop_arrays(f"bank{index}", arrays)) for index in range(count)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _compute_margins(banks: list[Bank], signatures: np.ndarray) -> np.ndarray:
    return np.hstack([bank.compute_margins(signatures[:, i]) for i, bank in enumerate(banks)])


class KRBClassifier(SignatureClassifier):
    """The KRB paper's proposal: SVMs on K + R + B shape numbers per image.

    Its methods are those of `ProbeClassifier`.

    Parameters
    ----------
    bins, threshold
        As in `krb_signature`.
    max_side : int
        An image with a longer side is shrunk to this many pixels.
    C, balanced
        As in `ProbeClassifier`.

    References
    ----------
    "Cost Effective Image Classification Using Distributions of Multiple Features", 2022.
    """

    revision = 1

    def __init__(
        self,
        bins: tuple[int, int, int] = BINS,
        threshold: float = THRESHOLD,
        *,
        max_side: int = MAX_SIDE,
        C: float = 1.0,
        balanced: bool = True,
    ) -> None:
        self.bins, self.threshold, self.max_side = bins, threshold, max_side
        self.C, self.balanced = C, balanced

    def get_settings(self) -> dict[str, Any]:
        check_number("threshold", self.threshold, 0, 1)
        check_integer("max_side", self.max_side, 16)
        return {**super().get_settings(), "bins": check_bins(self.bins)}

    def _compute_signatures(
        self, images: list[ImageLike], targets: np.ndarray | None = None
    ) -> np.ndarray:
        def compute_features(_: ImageLike, gray: np.ndarray) -> np.ndarray:
            return krb_signature(gray, self.settings_["bins"], self.settings_["threshold"])

        decode = partial(read_gray, max_side=self.settings_["max_side"])
        return np.array(extract_features(images, decode, compute_features))[:, None]


class BoWClassifier(SignatureClassifier):
    """The KRB paper's baseline: SVMs on histograms of SIFT words.

    Its methods are those of `ProbeClassifier`.

    Parameters
    ----------
    n_words : int
        The size of a dictionary.
    dictionaries : {"single", "multiple"}
        One dictionary for all classes, or one for each.
    clustering : {"som", "kmeans"}
        How the words are learnt.
    max_side : int
        An image with a longer side is shrunk to this many pixels.
    C, balanced
        As in `ProbeClassifier`.
    random_state : int or None
        Seeds the clustering. None draws a seed at each fit.
    """

    revision = 1

    def __init__(
        self,
        n_words: int = 200,
        dictionaries: str = "single",
        *,
        clustering: str = "som",
        max_side: int = MAX_SIDE,
        C: float = 1.0,
        balanced: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.n_words, self.dictionaries, self.clustering = n_words, dictionaries, clustering
        self.max_side, self.C, self.balanced, self.random_state = (
            max_side,
            C,
            balanced,
            random_state,
        )

    def get_settings(self) -> dict[str, Any]:
        check_integer("n_words", self.n_words, 1)
        check_integer("max_side", self.max_side, 16)
        check_choice("dictionaries", self.dictionaries, ("single", "multiple"))
        check_choice("clustering", self.clustering, ("som", "kmeans"))
        check_seed("random_state", seed := draw_seed(self.random_state))
        return super().get_settings() | {"random_state": seed}

    def _compute_signatures(
        self, images: list[ImageLike], targets: np.ndarray | None = None
    ) -> np.ndarray:
        cache, keys = cache_descriptors(images, self.settings_["max_side"])
        if targets is not None:
            with time_stage("dictionary"):
                self.words_ = self._learn_words(cache, np.array(keys), targets)
            self.storage_bytes_ |= {
                "descriptors": cache.count_bytes(keys),
                "dictionary": self.words_.nbytes,
            }
        with time_stage("signatures"), limit_library_threads():
            return np.array(
                map_in_threads(
                    lambda k: compute_word_histograms(cache[k], self.words_), keys, "words"
                )
            )

    def _learn_words(self, cache: ArrayCache, keys: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(dictionaries, words, 128)."""
        if not any(len(cache[key]) for key in keys):
            raise InputError("SIFT finds no keypoint in any of these images. Use another method.")

        seed = self.settings_["random_state"]

        def learn_words(members: np.ndarray) -> np.ndarray:
            descriptors = concatenate_on_disk(cache[key] for key in members)
            return learn_dictionary(descriptors, self.n_words, self.clustering, seed)

        groups = [keys] if self.dictionaries == "single" else [keys[rows] for rows in targets.T]
        return np.array(map_in_threads(learn_words, groups, "dictionaries"))

    def _export_arrays(self) -> Arrays:
        return {**super()._export_arrays(), "words": self.words_}

    def _import_arrays(self, arrays: Arrays) -> None:
        super()._import_arrays(arrays)
        self.words_ = arrays["words"]

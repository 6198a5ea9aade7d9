"""The probe: a classifier on the frozen features of a pretrained model."""

from typing import Any, ClassVar

import numpy as np

from ..base.backbones import get_weights_tag
from ..base.errors import check_choice, check_integer
from ..data.images import ImageLike
from ..models.estimator import Arrays
from .classifiers import Bank, SignatureClassifier
from .extractors import create_extractor, load_extractor
from .lda import train_discriminants


class ProbeClassifier(SignatureClassifier):
    """A linear classifier, or SVMs, on the frozen features of a pretrained model.

    Parameters
    ----------
    backbone : str
        "dinov2-small", one of DNT's four backbones, or the name of any timm model.
    blocks : int
        A vision transformer gives the class tokens of this many last blocks, and the mean of the
        last block's patch tokens. With 0, or another architecture, the model's own output is used.
    view : {"whole", "crop"}
        The whole image, stretched to the model's input size, or the model's usual centre crop.
    interpolation : {"auto", "bicubic", "bilinear"}
        "auto" is the one that timm lists for the weights.
    classifier : {"lda", "svm"}
        Linear discriminant analysis with a ridge, or one RBF SVM for each class.
    C : float
        The classifier's inverse regularisation strength.
    balanced : bool
        Whether classes count equally, whatever their number of images.
    precision : {"auto", "float32", "bfloat16"}
        On a CPU, "auto" runs DINOv2-small in 8-bit integers unless `blocks` is 0. Otherwise it is
        as in `DNTClassifier`.
    device : str
        As in `DNTClassifier`.
    """

    revision = 1
    implicit_settings: ClassVar[dict[str, Any]] = {
        "view": "crop",
        "blocks": 0,
        "interpolation": "bicubic",
        "classifier": "svm",
    }

    def __init__(
        self,
        backbone: str = "dinov2-small",
        *,
        blocks: int = 4,
        view: str = "whole",
        interpolation: str = "auto",
        classifier: str = "lda",
        C: float = 1.0,
        balanced: bool = True,
        precision: str = "auto",
        device: str = "auto",
    ) -> None:
        self.backbone, self.blocks = backbone, blocks
        self.view, self.interpolation = view, interpolation
        self.classifier, self.C, self.balanced = classifier, C, balanced
        self.precision, self.device = precision, device

    def get_settings(self) -> dict[str, Any]:
        get_weights_tag(self.backbone)
        check_integer("blocks", self.blocks, 0)
        check_choice("view", self.view, ("whole", "crop"))
        check_choice("interpolation", self.interpolation, ("auto", "bicubic", "bilinear"))
        check_choice("classifier", self.classifier, ("lda", "svm"))
        return super().get_settings()

    def _compute_signatures(
        self, images: list[ImageLike], targets: np.ndarray | None = None
    ) -> np.ndarray:
        if targets is not None:
            self.extractor_ = create_extractor(self.settings_, self.device)
        return self.extractor_.compute_features(images)[:, None]

    def _train_bank(self, signatures: np.ndarray, targets: np.ndarray) -> Bank:
        if self.settings_["classifier"] == "svm":
            return super()._train_bank(signatures, targets)
        options = self.settings_["C"], self.settings_["balanced"], not self.multilabel_
        return train_discriminants(signatures, targets, *options)

    def _export_arrays(self) -> Arrays:
        return super()._export_arrays() | self.extractor_.export_arrays()

    def _import_arrays(self, arrays: Arrays) -> None:
        super()._import_arrays(arrays)
        self.extractor_ = load_extractor(self.settings_, self.device, arrays)

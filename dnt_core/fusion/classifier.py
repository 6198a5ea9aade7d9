"""DNT as a scikit-learn estimator. torch is imported on first use."""

import inspect
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..base.errors import InputError
from ..data.images import ImageLike
from ..models.calibration import Calibration
from ..models.estimator import Arrays, ImageClassifier, Outputs
from ..models.targets import check_labels, encode_labels
from .settings import FIRST_READING, Settings, resolve_settings

if TYPE_CHECKING:
    from .network import DNT


@dataclass(eq=False, repr=False)
class DNTClassifier(Settings, ImageClassifier):
    """Fine-tune DNT on images with one label each.

    The defaults give the model of the paper's Table 3, and ``grid=0, lbp_blocks=0`` gives the
    plain CNN. A parameter that is None takes the value of `profile`.

    Parameters
    ----------
    backbone : str
        "densenet121", "densenet201", "resnet50", "mobilenetv2", or the name of any timm CNN.
    profile : {"fast", "paper", "demo"}
        The training schedule.
    epochs : int, optional
        The number of passes over the training images.
    pretrained : bool
        False starts the backbone from random weights.
    frozen_stages : int
        How many of the backbone's first stages keep their weights and batch-norm statistics. A
        stage ends where the resolution halves; the paper's backbones have five.
    grid : int
        Patches per side. 0 averages the feature map and omits the LSTM.
    hidden : int
        The number of LSTM units.
    append_global : bool
        Whether the mean of the whole feature map follows the patches as the LSTM's last input.
    readout : {"last", "mean"}
        The LSTM's output: its last hidden state, or the mean of all of them.
    fusion : {"concatenate", "add"}
        How the histograms join the LSTM's output. "add" requires ``hidden == 256 * lbp_blocks``.
    head_order : {"dropout-norm", "norm-dropout"}
        The order of dropout and batch normalisation before the linear layer.
    norm_epsilon, norm_momentum : float
        The constants of the head's batch normalisation. `norm_momentum` is the weight of the new
        batch, as in torch, so Keras's 0.99 is 0.01.
    dropout : float
        The head's dropout rate. The plain CNN has neither dropout nor batch normalisation there.
    initialisation : {"keras", "torch"}
        Whose default initialisation the LSTM and the linear layer get.
    forget_bias, input_bias : float, optional
        Added to the initial biases of those two LSTM gates.
    lbp_blocks : int
        How many of `lbp_neighbourhoods` to use, counted from the first. Each gives 256 bins.
    lbp_neighbourhoods : sequence of (points, radius)
        The sampling circles.
    lbp_method : {"nri_uniform", "uniform", "default"}
        The mapping from codes to labels, as in `lbp_codes`.
    lbp_source : {"image", "view"}
        Whether LBP reads the unaugmented image or the CNN's input.
    lbp_scale : {"frequency", "standardised"}
        Histograms that sum to 1, or each bin standardised on the training images.
    erasing : float
        The probability that a training view has a rectangle erased.
    erase_fill : {"gray", "noise"}
        What replaces the rectangle: the value 127, or random values.
    mirror : bool
        Whether half of the training views are flipped left to right.
    test_view : {"whole", "crop"}
        The CNN's input at test time: the whole image, or the central 224 of 256 pixels.
    image_size : int, optional
        The side of the CNN's input.
    small_share : float, optional
        The fraction of the epochs, at the start, that use 128-pixel inputs.
    optimizer : {"sgd", "adamw"}, optional
        "sgd" divides the learning rate by 10 halfway. "adamw" has weight decay 0.05, a warm-up
        over 15% of the steps and a cosine decay, and finally recomputes the batch-norm statistics
        on up to 512 unaugmented training images.
    momentum : float
        SGD's momentum.
    nesterov : bool
        Whether SGD uses Nesterov's momentum.
    batch_size : int, optional
        The largest number of images in a training step.
    learning_rate : float, optional
        The backbone's peak learning rate.
    head_rate, lstm_rate : float, optional
        The learning rates of the head and of the LSTM, as multiples of `learning_rate`.
    label_smoothing : float, optional
        As in torch's cross-entropy.
    precision : {"auto", "float32", "bfloat16"}
        "auto" is bfloat16 where the hardware supports it natively.
    random_state : int or None
        Seeds the new weights, the order of the images and the augmentation. None draws a seed at
        each fit.
    device : str
        "auto" (CUDA, then MPS, then the CPU), "cpu", "cuda", "cuda:N" or "mps".

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.
    history_ : list of dict
        The ``epoch`` number and the mean training ``loss`` of each epoch.
    network_ : DNT
        The trained torch module.

    References
    ----------
    Bera, Bhattacharjee and Nasipuri, "Deep Neural Networks Fused with Textures for Image
    Classification", arXiv:2308.01813.
    """

    _: KW_ONLY
    device: str = "auto"

    revision: ClassVar[int] = 1
    implicit_settings: ClassVar[dict[str, Any]] = FIRST_READING
    # A subclass sets this to train its own subclass of DNT.
    network_class: ClassVar["type[DNT] | None"] = None

    def get_settings(self) -> dict[str, Any]:
        return resolve_settings(self)

    def fit(
        self,
        X: Iterable[ImageLike],
        y: ArrayLike,
        *,
        class_names: Sequence[str] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        watch: tuple[Iterable[ImageLike], ArrayLike] | None = None,
        deadline: float = math.inf,
    ) -> Self:
        """Train the network. Its probabilities are the plain softmax until `calibrate` is called.

        Parameters
        ----------
        X : iterable of path or uint8 array
            The training images.
        y : array-like of str or int
            One label per image.
        class_names : sequence of str, optional
            The names of the indices in `y`, such as a dataset's ``classes``.
        checkpoint : path, optional
            A file that is written after each epoch, and from which training resumes.
        watch : (images, labels), optional
            Images whose accuracy is added to `history_` after each epoch. They affect nothing.
        deadline : float, optional
            A value of ``time.monotonic()``. A training step that ends later raises TimeoutError.

        Returns
        -------
        self
        """
        from .training import Trainer

        (images, indices), evaluation_set = self._start_fit(X, y, class_names), None
        if self.multilabel_:
            raise InputError("DNT takes one label per image. For several, use probe, bow or krb.")
        if watch:
            scaled = self._scale_images(watch[0])
            expected = encode_labels(check_labels(watch[1], len(scaled)), self.classes_, False)
            evaluation_set = scaled, expected
        network = self.build_network(len(self.classes_), self.pretrained, self.settings_)
        trainer = Trainer(network, Settings(**self.settings_), images, indices)
        trainer.train(Path(checkpoint) if checkpoint else None, evaluation_set, deadline)
        self.network_, self.history_, self.fitted_ = network, trainer.history, True
        return self

    def compute_outputs(self, X: Iterable[ImageLike]) -> Outputs:
        from ..base.device import get_inference_batch_size, select_precision
        from .inference import compute_outputs
        from .inputs import iter_inference_batches

        check_is_fitted(self)
        settings, device = Settings(**self.settings_), self.network_.texture_mean.device
        batch_size = get_inference_batch_size(device)
        batches = iter_inference_batches(self._scale_images(X), settings, batch_size)
        return compute_outputs(self.network_, batches, select_precision(device, self.precision))

    def to_class_scores(self, scores: np.ndarray) -> np.ndarray:
        return self.to_probabilities(scores)

    def build_network(
        self, class_count: int, pretrained: bool, settings: dict[str, Any] | None = None
    ) -> "DNT":
        """Create the untrained network of `settings`, or of these parameters, on `device`."""
        import torch

        from ..base.device import seed_deterministically, select_device
        from .network import DNT

        settings, device = settings or self.get_settings(), select_device(self.device)
        arguments = {k: v for k, v in settings.items() if k in inspect.signature(DNT).parameters}
        arguments |= {"pretrained": pretrained, "texture_size": self.texture_size}
        with seed_deterministically(settings["random_state"], device):
            network = (self.network_class or DNT)(num_classes=class_count, **arguments)
        return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def get_calibration(self) -> Calibration:
        return self.calibration_ or Calibration(np.array(1.0), np.array(0.0))

    def _export_arrays(self) -> Arrays:
        from ..base.tensors import to_arrays

        return to_arrays(self.network_)

    def _import_arrays(self, arrays: Arrays) -> None:
        from ..base.tensors import load_arrays

        self.network_ = self.build_network(len(self.classes_), pretrained=False)
        load_arrays(self.network_, arrays)

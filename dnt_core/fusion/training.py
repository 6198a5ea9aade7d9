"""The training loop. Each epoch is seeded separately, so resuming does not change the result."""

import io
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..base.backbones import PAPER_BACKBONES
from ..base.device import (
    autocast,
    get_inference_batch_size,
    seed_deterministically,
    select_precision,
)
from ..base.errors import InputError
from ..base.files import compute_digest, write_atomically
from ..base.tensors import to_device
from ..base.threads import create_progress_bar
from ..base.timing import get_timer, record_stages, time_stage
from ..data.images import ImageLike
from ..models.estimator import drop_implicit
from . import accelerators
from .accelerators.cuda_graphs import CudaGraphStep
from .inference import compute_logits, compute_outputs, to_tensors
from .inputs import CachedImages
from .network import DNT
from .settings import FIRST_READING, Settings

type LabelledImages = tuple[Sequence[ImageLike], np.ndarray]
logger = logging.getLogger(__name__)
WARM_UP_FRACTION = 0.15
RECALIBRATION_IMAGE_COUNT = 512


def compute_gradients(
    network: DNT,
    precision: torch.dtype,
    label_smoothing: float,
    images: Tensor,
    textures: Tensor,
    labels: Tensor,
) -> Tensor:
    """Accumulate the network's gradients, and return the loss."""
    with autocast(images.device, precision):
        logits = network(images, textures)
    loss = nn.functional.cross_entropy(logits, labels, label_smoothing=label_smoothing)
    loss.backward()
    return loss.detach()


def compute_lr_multiplier(optimizer: str, fraction_done: float) -> float:
    """The learning rate as a fraction of its peak."""
    if optimizer == "sgd":  # the paper divides by 10 after 100 of its 200 epochs
        return 1.0 if fraction_done < 0.5 else 0.1
    if fraction_done < WARM_UP_FRACTION:
        return fraction_done / WARM_UP_FRACTION
    return (1 + math.cos(math.pi * (fraction_done - WARM_UP_FRACTION) / (1 - WARM_UP_FRACTION))) / 2


def split_into_batches(order: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """Near-equal batches of every image. None has size 1, which batch norm rejects."""
    return np.array_split(order, min(math.ceil(len(order) / batch_size), len(order) // 2))


def freeze_stages(backbone: Any, stage_count: int) -> list[nn.Module]:
    """Stop the gradients of the first `stage_count` stages, and return their modules."""
    if not stage_count:
        return []
    ends = {stage["reduction"]: stage["module"] for stage in backbone.feature_info}
    if stage_count > len(ends):
        raise InputError(f"frozen_stages={stage_count} exceeds the backbone's {len(ends)} stages.")
    modules = list(backbone.modules())
    *_, last = backbone.get_submodule(list(ends.values())[stage_count - 1]).modules()
    frozen = modules[1 : modules.index(last) + 1]
    for module in frozen:
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad = False
    return frozen


def create_optimizer(network: DNT, settings: Settings) -> torch.optim.Optimizer:
    """Layers that a subclass of DNT adds are trained at the head's rate."""
    rates = {"backbone": 1.0, "lstm": settings.lstm_rate}
    groups: dict[str, dict[str, Any]] = {}
    for name, parameter in network.named_parameters():
        owner = name.partition(".")[0]
        peak = settings.learning_rate * rates.get(owner, settings.head_rate)
        groups.setdefault(owner, {"params": [], "peak": peak})["params"].append(parameter)
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(groups.values(), weight_decay=0.05, fused=True)
    return torch.optim.SGD(
        groups.values(), momentum=settings.momentum, nesterov=settings.nesterov, fused=True
    )


class Trainer:
    def __init__(
        self, network: DNT, settings: Settings, images: Sequence[ImageLike], labels: np.ndarray
    ) -> None:
        self.network, self.settings, self.labels = network, settings, labels
        self.history: list[dict[str, Any]] = []
        self.images = CachedImages(images, settings)
        self.device = network.texture_mean.device
        self.precision = select_precision(self.device, settings.precision)
        if settings.lbp_scale == "standardised":
            rng = np.random.default_rng(settings.random_state)
            textures = self.images.sample_training_textures(rng)
            network.standardise_textures(torch.from_numpy(textures))
        self.frozen_modules = freeze_stages(network.backbone, settings.frozen_stages)
        self.optimizer = create_optimizer(network, settings)
        self.step_function: Callable[..., Tensor] = partial(
            compute_gradients, network, self.precision, settings.label_smoothing
        )
        # Any other network may compute on the host, which a graph would silently freeze.
        is_capturable = type(network) is DNT and settings.backbone in PAPER_BACKBONES
        if self.device.type == "cuda" and is_capturable and accelerators.is_enabled():
            self.step_function = CudaGraphStep(self.step_function, network)

    def train(
        self,
        checkpoint: Path | None = None,
        evaluation_set: LabelledImages | None = None,
        deadline: float = math.inf,
    ) -> None:
        """Train to the last epoch. The accuracy on `evaluation_set` is logged and has no effect."""
        epochs, hashed = self.settings.epochs, drop_implicit(asdict(self.settings), FIRST_READING)
        identity = compute_digest(hashed, self.images.keys, self.labels.tolist())
        if checkpoint and checkpoint.exists():
            self._load_checkpoint(checkpoint, identity)
        if evaluation_set:
            with record_stages():  # not part of the method's cost
                evaluation_images = CachedImages(evaluation_set[0], self.settings)
        first_epoch, steps = len(self.history), len(self._split(np.arange(len(self.images))))
        with create_progress_bar(
            None, "training", total=epochs * steps, initial=first_epoch * steps
        ) as bar:

            def on_step() -> None:
                bar.update()
                if time.monotonic() > deadline:
                    raise TimeoutError(f"The deadline passed in epoch {len(self.history) + 1}.")

            for epoch in range(first_epoch, epochs):
                bar.set_description(f"epoch {epoch + 1}/{epochs}", refresh=False)
                with time_stage("train"):
                    entry = {"epoch": epoch + 1, "loss": self._train_epoch(epoch, on_step)}
                if evaluation_set:
                    with time_stage("watch"):
                        entry |= self._evaluate_epoch(evaluation_images, evaluation_set[1], epoch)
                self.history.append(entry)
                logger.info("epoch %d/%d: loss %.4f", epoch + 1, epochs, entry["loss"])
                if checkpoint:
                    self._save_checkpoint(checkpoint, identity)
        self.network.zero_grad()
        self.network.eval()

    def iter_steps(self, epoch: int) -> Iterator[Tensor]:
        """Run one epoch, yielding each step's loss without synchronising with the device."""
        settings = self.settings
        rng = np.random.default_rng([settings.random_state, epoch])
        batches = self._split(rng.permutation(len(self.images)))
        self.network.train()
        for module in self.frozen_modules:
            module.training = False
        with seed_deterministically(int(rng.integers(2**31)), self.device):
            for step, rows in enumerate(batches):
                fraction_done = (epoch + (step + 0.5) / len(batches)) / settings.epochs
                multiplier = compute_lr_multiplier(settings.optimizer, fraction_done)
                for group in self.optimizer.param_groups:
                    group["lr"] = group["peak"] * multiplier
                batch = self.images.get_training_batch(rows, rng, settings.get_input_size(epoch))
                labels = to_device(self.labels[rows], self.device)
                self.optimizer.zero_grad()
                loss = self.step_function(*to_tensors(batch, self.device), labels)
                self.optimizer.step()
                yield loss

    def _train_epoch(self, epoch: int, on_step: Callable[[], object]) -> float:
        losses = []
        for loss in self.iter_steps(epoch):
            losses.append(loss)
            on_step()
        mean_loss = torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise InputError(
                f"The loss became {mean_loss} in epoch {epoch + 1}, so training stopped without "
                "a result. Lower learning_rate."
            )
        if epoch == self.settings.epochs - 1 and self.settings.optimizer == "adamw":
            self._recalibrate_batch_norm()
        return mean_loss

    def _split(self, order: np.ndarray) -> list[np.ndarray]:
        return split_into_batches(order, self.settings.batch_size)

    @torch.no_grad()
    def _recalibrate_batch_norm(self) -> None:
        """After a short run the running statistics lag the weights, so recompute them."""
        modules = (m for m in self.network.modules() if m not in self.frozen_modules)
        layers = [m for m in modules if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]
        order = np.random.default_rng(self.settings.random_state).permutation(len(self.images))
        self.network.eval()
        for index, rows in enumerate(self._split(order[:RECALIBRATION_IMAGE_COUNT])):
            for layer in layers:
                layer.train()
                layer.momentum = 1 / (index + 1)  # a plain mean over the batches
            batch = self.images.get_test_batch(rows, self.settings.image_size)
            compute_logits(self.network, batch, self.precision)
        self.network.eval()

    def _evaluate_epoch(
        self, images: CachedImages, labels: np.ndarray, epoch: int
    ) -> dict[str, Any]:
        batch_size, size = (
            get_inference_batch_size(self.device),
            self.settings.get_input_size(epoch),
        )
        groups = np.split(np.arange(len(images)), range(batch_size, len(images), batch_size))
        batches = (images.get_test_batch(rows, size) for rows in groups)
        correct = compute_outputs(self.network, batches, self.precision).scores.argmax(1) == labels
        return {"accuracy": float(correct.mean()), "right": np.packbits(correct).tobytes().hex()}

    def _save_checkpoint(self, checkpoint: Path, identity: str) -> None:
        state = {
            "identity": identity,
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "history": self.history,
            "stages": get_timer().stages,
        }
        # torch's writer reports a full disk as a RuntimeError that names no cause and no path.
        torch.save(state, buffer := io.BytesIO())
        with write_atomically(checkpoint) as temporary_path:
            temporary_path.write_bytes(buffer.getvalue())

    def _load_checkpoint(self, checkpoint: Path, identity: str) -> None:
        try:
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        except Exception as error:  # zip, pickle and OS errors alike
            raise InputError(f"{checkpoint} is corrupt. Delete it to restart training.") from error
        if state.get("identity") != identity:
            raise InputError(f"{checkpoint} belongs to other images or settings. Use another path.")
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.history, get_timer().stages = state["history"], state["stages"]
        logger.info("resuming after epoch %d", len(self.history))

"""Running a trained network: its outputs, and its sensitivity to each LSTM input."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ..base.device import autocast
from ..base.errors import InputError
from ..base.tensors import to_device, to_image_tensor
from ..models.estimator import Outputs
from .inputs import Batch
from .network import DNT


def to_tensors(batch: Batch, device: torch.device) -> tuple[Tensor, Tensor]:
    return to_image_tensor(batch[0], device), to_device(batch[1], device)


def compute_logits(network: DNT, batch: Batch, precision: torch.dtype) -> Tensor:
    device = network.texture_mean.device
    with autocast(device, precision):
        return network(*to_tensors(batch, device))


@torch.no_grad()
def compute_outputs(network: DNT, batches: Iterable[Batch], precision: torch.dtype) -> Outputs:
    """The head's inputs, and the log probabilities."""
    if network.training:
        network.eval()
    features: list[Tensor] = []
    # A hook sees them even in a subclass that replaces `forward`.
    with network.head.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0])):
        logits = torch.cat([compute_logits(network, batch, precision) for batch in batches]).cpu()
    if not logits.isfinite().all():
        raise InputError("The network's output is not finite. Train with a lower learning_rate.")
    return Outputs(torch.cat(features).cpu().numpy(), logits.double().log_softmax(dim=1).numpy())


@torch.no_grad()
def measure_step_influence(network: DNT, batches: Iterable[Batch]) -> list[float]:
    """For each LSTM input, the percentage of probability that moves when it carries no information.

    One input at a time is replaced by its mean over the images. The result is the mean total
    variation distance between the class probabilities before and after.
    """
    network.eval()
    tensors = (to_tensors(batch, network.texture_mean.device) for batch in batches)
    pooled = [(network.pool_patches(network.extract_features(x)), lbp) for x, lbp in tensors]
    sequences, textures = (torch.cat(parts) for parts in zip(*pooled, strict=True))

    def classify(inputs: Tensor) -> Tensor:
        fused = network.fuse_textures(network.encode_sequence(inputs), textures)
        return network.head(fused).softmax(dim=1)

    original, influences = classify(sequences), []
    for step in range(sequences.shape[1]):
        ablated = sequences.clone()
        ablated[:, step] = sequences[:, step].mean(dim=0)
        influences.append(50 * (classify(ablated) - original).abs().sum(dim=1).mean().item())
    return influences

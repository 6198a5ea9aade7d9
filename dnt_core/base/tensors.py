"""Between NumPy and torch: image batches, input normalisation and saved weights."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class Normalise(nn.Module):
    """RGB in 0-255 to what a timm backbone was trained on. Floats pass through unchanged."""

    mean: Tensor
    std: Tensor

    def __init__(self, config: Any) -> None:
        super().__init__()
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(config[name]).view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return images if images.is_floating_point() else (images - self.mean) / self.std


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    if device.type == "cuda":  # from pinned memory, the copy does not make the host wait
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def to_image_tensor(images: np.ndarray, device: torch.device) -> Tensor:
    """uint8 (B, H, W, 3) as a channels-last (B, 3, H, W) tensor."""
    return to_device(images, device).permute(0, 3, 1, 2)


def to_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def load_arrays(module: nn.Module, arrays: dict[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})

"""Choosing the device, and how to compute on it: precision, batch size and randomness."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import InputError, check_choice
from .threads import reuse_freed_memory


def select_device(name: str = "auto") -> torch.device:
    available = ["cpu"]
    if torch.backends.mps.is_available():
        available += ["mps"]
    if torch.cuda.is_available():
        available += [*(f"cuda:{i}" for i in range(torch.cuda.device_count())), "cuda"]
    if name != "auto" and name not in available:
        raise InputError(f"No device {name!r} here. Choose: auto, {', '.join(available)}.")
    device = torch.device(available[-1] if name == "auto" else name)
    if device.type == "cpu":
        reuse_freed_memory()
    return device


def select_precision(device: torch.device, name: str = "auto") -> torch.dtype:
    """bfloat16 where the hardware has instructions for it; emulated, it is slower than float32."""
    check_choice("precision", name, ("auto", "float32", "bfloat16"))
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16)


def get_inference_batch_size(device: torch.device) -> int:
    return 64 if device.type == "cuda" else 16


@contextmanager
def seed_deterministically(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and keep cuDNN to kernels that add in a fixed order, inside the block only."""
    cudnn = torch.backends.cudnn
    before, cudnn.deterministic = cudnn.deterministic, True
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(seed)
            yield
    finally:
        cudnn.deterministic = before

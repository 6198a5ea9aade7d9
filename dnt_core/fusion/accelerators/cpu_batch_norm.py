"""Training-mode batch norm and ReLU as one kernel, for channels-last bfloat16 on a CPU.

Stock torch makes separate passes over the activations for the ReLU, forward and back.
"""

import math
from typing import Any

import numba
import numpy as np
import torch
from numba import njit, prange
from timm.layers import BatchNormAct2d
from torch import Tensor, nn

CLAMPS = {nn.ReLU: (0, math.inf), nn.ReLU6: (0, 6), nn.Identity: (-math.inf, math.inf)}
CHUNK_COUNT = 16  # fixed, so that the sums do not depend on the number of threads


def can_fuse(layer: nn.Module) -> bool:
    is_standard = type(layer) is BatchNormAct2d and layer.affine and layer.track_running_stats
    return is_standard and type(layer.act) in CLAMPS and type(layer.drop) is nn.Identity


def fused_forward(layer: Any, images: Tensor) -> Tensor:
    mixed = (images.dtype, layer.weight.dtype) == (torch.bfloat16, torch.float32)
    if mixed and images.device.type == "cpu" and layer.training and layer.momentum is not None:
        return _FusedBatchNorm.apply(images, layer.weight, layer.bias, layer)
    return BatchNormAct2d.forward(layer, images)


class _FusedBatchNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor, bias: Tensor, layer: Any) -> Tensor:
        _match_torch_threads()
        images = images.contiguous(memory_format=torch.channels_last)
        output = torch.empty_like(images)
        context.save_for_backward(images)
        context.clamp = np.array(CLAMPS[type(layer.act)], np.float32)
        state = weight, bias, layer.running_mean, layer.running_var
        arguments: list[Any] = [tensor.detach().numpy() for tensor in state]
        arguments += layer.momentum, layer.eps
        context.terms = _forward(
            _view_as_rows(images), _view_as_rows(output), context.clamp, *arguments
        )
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple:  # type: ignore[override]
        (images,), gradient = (
            context.saved_tensors,
            gradient.contiguous(memory_format=torch.channels_last),
        )
        output = torch.empty_like(images)
        rows = _view_as_rows(images), _view_as_rows(gradient), _view_as_rows(output)
        sums = _backward(*rows, context.clamp, context.terms, images.shape[1])
        return output, *map(torch.from_numpy, sums), None


def _match_torch_threads() -> None:
    threads = torch.get_num_threads()
    if numba.get_num_threads() != (expected := min(threads, numba.config.NUMBA_NUM_THREADS)):  # type: ignore[attr-defined]
        numba.set_num_threads(expected)
    if torch.get_num_threads() != threads:  # starting numba's pool resets OpenMP's count
        torch.set_num_threads(threads)


def _view_as_rows(images: Tensor) -> np.ndarray:
    """The raw bits, several pixels to a row so that the inner loops are long."""
    channels = images.shape[1]
    pixels = math.gcd(images.numel() // channels, 2 ** (512 // channels).bit_length())
    bits = images.detach().view(torch.uint16).numpy()
    return bits.transpose(0, 2, 3, 1).reshape(-1, pixels * channels)


@njit(inline="always")
def _to_float32(bits: Any) -> Any:
    return np.uint32(np.uint32(bits) << 16).view(np.float32)


@njit(inline="always")
def _to_bfloat16(value: Any) -> Any:
    bits = np.float32(value).view(np.uint32)
    return np.uint16(np.uint32(bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)  # to nearest even


@njit(cache=True)
def _sum_by_channel(partial: np.ndarray, channels: int) -> np.ndarray:
    sums = np.zeros((2, channels))
    for which in range(2):
        for part in partial[which].reshape(-1, channels):
            for channel in range(channels):
                sums[which, channel] += part[channel]
    return sums


@njit(cache=True)
def _tile_channel_terms(terms: tuple, width: int) -> np.ndarray:
    """Per-channel terms, repeated along a row."""
    table = np.empty((len(terms), width), np.float32)
    for index, term in enumerate(terms):
        for part in table[index].reshape(-1, len(term)):
            for channel in range(len(term)):
                part[channel] = term[channel]
    return table


@njit(cache=True)
def _forward(
    x: np.ndarray,
    y: np.ndarray,
    clamp: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    running_mean: np.ndarray,
    running_variance: np.ndarray,
    momentum: float,
    epsilon: float,
) -> np.ndarray:
    """Fills `y`, and returns the rows of scale, shift, mean and inverse deviation."""
    width, channels, count = x.shape[1], len(weight), x.size // len(weight)
    origin = np.array(
        [np.float64(_to_float32(bits)) for bits in x[0, :channels]]
    )  # keeps sums small
    partial = np.zeros((2, CHUNK_COUNT, width), np.float32)
    _sum_moments(x, _tile_channel_terms((origin,), width)[0], partial)
    moments = _sum_by_channel(partial, channels) / count
    mean, variance = origin + moments[0], np.maximum(moments[1] - moments[0] ** 2, 0)
    running_mean += momentum * (mean - running_mean)
    running_variance += momentum * (variance * count / (count - 1) - running_variance)
    inverse = 1 / np.sqrt(variance + epsilon)
    terms = _tile_channel_terms(
        (weight * inverse, bias - mean * weight * inverse, mean, inverse), width
    )
    _normalise(x, y, terms[0], terms[1], clamp[0], clamp[1])
    return terms


@njit(cache=True)
def _backward(
    x: np.ndarray,
    dy: np.ndarray,
    dx: np.ndarray,
    clamp: np.ndarray,
    terms: np.ndarray,
    channels: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Fills `dx`, and returns the gradients of the weight and the bias."""
    width, count = x.shape[1], x.size // channels
    partial = np.zeros((2, CHUNK_COUNT, width), np.float32)
    _sum_gradients(x, dy, terms, clamp[0], clamp[1], partial)
    sums, inverse = _sum_by_channel(partial, channels), terms[3, :channels]
    corrections = _tile_channel_terms((sums[0] / count, sums[1] * inverse**2 / count), width)
    _compute_input_gradient(x, dy, dx, terms, corrections, clamp[0], clamp[1])
    return (sums[1] * inverse).astype(np.float32), sums[0].astype(np.float32)


@njit(cache=True, parallel=True)
def _sum_moments(x: np.ndarray, origin: np.ndarray, partial: np.ndarray) -> None:
    for chunk in prange(CHUNK_COUNT):
        first, second = partial[0, chunk], partial[1, chunk]
        for r in range(len(x) * chunk // CHUNK_COUNT, len(x) * (chunk + 1) // CHUNK_COUNT):
            source = x[r]
            for i in range(len(source)):
                value = _to_float32(source[i]) - origin[i]
                first[i] += value
                second[i] += value * value


@njit(cache=True, parallel=True)
def _normalise(
    x: np.ndarray, y: np.ndarray, scale: np.ndarray, shift: np.ndarray, low: float, high: float
) -> None:
    for r in prange(len(x)):
        source, target = x[r], y[r]
        for i in range(len(source)):
            value = _to_float32(source[i]) * scale[i] + shift[i]
            target[i] = _to_bfloat16(low if value < low else high if value > high else value)


@njit(cache=True, parallel=True)
def _sum_gradients(
    x: np.ndarray, dy: np.ndarray, terms: np.ndarray, low: float, high: float, partial: np.ndarray
) -> None:
    scale, shift, mean = terms[0], terms[1], terms[2]
    for chunk in prange(CHUNK_COUNT):
        first, second = partial[0, chunk], partial[1, chunk]
        for r in range(len(x) * chunk // CHUNK_COUNT, len(x) * (chunk + 1) // CHUNK_COUNT):
            source, output_gradient = x[r], dy[r]
            for i in range(len(source)):
                value = _to_float32(source[i])
                masked = _mask_gradient(
                    _to_float32(output_gradient[i]), value * scale[i] + shift[i], low, high
                )
                first[i] += masked
                second[i] += masked * (value - mean[i])


@njit(cache=True, parallel=True)
def _compute_input_gradient(
    x: np.ndarray,
    dy: np.ndarray,
    dx: np.ndarray,
    terms: np.ndarray,
    corrections: np.ndarray,
    low: float,
    high: float,
) -> None:
    scale, shift, mean, offset, slope = terms[0], terms[1], terms[2], corrections[0], corrections[1]
    for r in prange(len(x)):
        source, output_gradient, target = x[r], dy[r], dx[r]
        for i in range(len(source)):
            value = _to_float32(source[i])
            masked = _mask_gradient(
                _to_float32(output_gradient[i]), value * scale[i] + shift[i], low, high
            )
            target[i] = _to_bfloat16(scale[i] * (masked - offset[i] - (value - mean[i]) * slope[i]))


@njit(inline="always")
def _mask_gradient(gradient: Any, value: Any, low: Any, high: Any) -> Any:
    return gradient if (value > low) & (value < high) else np.float32(0)

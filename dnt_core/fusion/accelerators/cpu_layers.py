"""Faster implementations of the layers whose stock backward pass is slow on a CPU.

Each computes what the stock layer does, from the same parameters.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import is_enabled
from .cpu_batch_norm import can_fuse, fused_forward


def run_lstm(lstm: nn.LSTM, sequence: Tensor) -> Tensor:
    """The hidden states (B, steps, hidden) of a one-layer, batch-first LSTM."""
    if sequence.device.type != "cpu" or not is_enabled():
        # Autocast would give cuDNN float16, in which small gradients vanish.
        with torch.autocast(sequence.device.type, enabled=False):
            return lstm(sequence.float())[0]
    input_weight, hidden_weight, input_bias, hidden_bias = lstm.parameters()
    inputs = functional.linear(sequence.transpose(0, 1), input_weight, input_bias + hidden_bias)
    previous_hidden = inputs.new_zeros(*inputs.shape[:2], lstm.hidden_size)
    inputs = _RecurrentGradient.apply(inputs, hidden_weight, previous_hidden)
    recurrent = hidden_weight.detach().to(inputs.dtype)
    hidden = cell = torch.zeros(len(sequence), lstm.hidden_size)
    states = []
    for step, gates in enumerate(inputs.unbind()):
        if step:
            previous_hidden[step] = hidden.detach()
            gates = gates + (recurrent @ hidden.T).T
        input_gate, forget_gate, candidate, output_gate = gates.float().contiguous().chunk(4, dim=1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
        states.append(hidden)
    return torch.stack(states, dim=1)


class _RecurrentGradient(torch.autograd.Function):
    """Passes the gates on, and gives the recurrent weight its gradient in one product.

    The stock layer adds a weight-sized product at every step. `previous_hidden` is filled in later.
    """

    @staticmethod
    def forward(context: Any, gates: Tensor, weight: Tensor, previous_hidden: Tensor) -> Tensor:
        context.previous_hidden = previous_hidden
        return gates.view_as(gates)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        return gradient, gradient.flatten(0, 1).T @ context.previous_hidden.flatten(0, 1), None


class _StridedDepthwise(torch.autograd.Function):
    """A 3 × 3 depthwise convolution of stride 2, whose input gradient is one of stride 1."""

    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(images, weight)
        return functional.conv2d(images, weight, None, 2, 1, 1, len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        images, weight = context.saved_tensors
        dilated = torch.zeros_like(images)
        dilated[:, :, ::2, ::2] = gradient
        return (
            functional.conv2d(dilated, weight.flip(2, 3), None, 1, 1, 1, len(weight)),
            torch.ops.aten.convolution_backward(
                gradient, images, weight, None, [2, 2], [1, 1], [1, 1], False, [0, 0],
                len(weight), [False, True, False],
            )[1],
        )  # fmt: skip


def _run_strided_depthwise(layer: nn.Conv2d, images: Tensor) -> Tensor:
    if images.device.type != "cpu":
        return nn.Conv2d.forward(layer, images)
    return _StridedDepthwise.apply(images, layer.weight.to(images.dtype))


def install_cpu_kernels(backbone: nn.Module) -> None:
    if not is_enabled():
        return
    for layer in backbone.modules():
        if type(layer) is nn.ReLU6:
            layer.inplace = False  # in place, it copies its input for the backward pass
        elif can_fuse(layer):
            layer.forward = partial(fused_forward, layer)  # type: ignore[method-assign]
        elif type(layer) is nn.Conv2d and layer.in_channels == layer.groups == layer.out_channels:
            geometry = layer.kernel_size, layer.stride, layer.padding, layer.dilation
            if geometry == ((3, 3), (2, 2), (1, 1), (1, 1)) and layer.bias is None:
                layer.forward = partial(_run_strided_depthwise, layer)  # type: ignore[method-assign]

"""A training step's forward and backward passes, replayed as a CUDA graph.

In batches of 8, Python takes longer to launch a network's kernels than a GPU takes to run them.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn


class CapturedGraph(NamedTuple):
    """A graph, and the tensors that it reads and writes."""

    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    loss: Tensor
    gradients: list[Tensor | None]


class CudaGraphStep:
    """Replaces `step_function`, which fills the cleared gradients and returns the loss."""

    def __init__(self, step_function: Callable[..., Tensor], network: nn.Module) -> None:
        self.step_function, self.parameters = step_function, list(network.parameters())
        self.stream = torch.cuda.Stream(self.parameters[0].device)
        self.warmed_up: set[torch.Size] = set()
        self.captured: dict[torch.Size, CapturedGraph] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shape = inputs[0].shape
        with torch.cuda.device(self.stream.device):
            if shape not in self.warmed_up:
                self.warmed_up.add(shape)
                return self._warm_up(inputs)
            if shape not in self.captured:
                self.captured[shape] = self._capture(inputs)
            step = self.captured[shape]
            for slot, tensor in zip(step.inputs, inputs, strict=True):
                slot.copy_(tensor)
            step.graph.replay()
        for parameter, gradient in zip(self.parameters, step.gradients, strict=True):
            parameter.grad = gradient
        return step.loss.clone()

    def _warm_up(self, inputs: tuple[Tensor, ...]) -> Tensor:
        """A real step, during which CUDA's libraries do the set-up that a graph cannot hold."""
        self.captured.clear()  # or the GPU would hold two steps' activations
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            loss = self.step_function(*inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        return loss

    def _capture(self, inputs: tuple[Tensor, ...]) -> CapturedGraph:
        graph, slots = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
        # Graphs can share memory, since one's gradients are consumed before the next one runs.
        pool = next((step.graph.pool() for step in self.captured.values()), None)
        with torch.cuda.graph(graph, pool, self.stream, capture_error_mode="thread_local"):
            loss = self.step_function(*slots)
        return CapturedGraph(graph, slots, loss, [parameter.grad for parameter in self.parameters])

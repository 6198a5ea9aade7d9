"""A torch module as an ONNX graph, which ONNX Runtime runs on a CPU without importing torch."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .errors import InputError
from .threads import get_cpu_count

if TYPE_CHECKING:
    from torch import nn

INPUT_NAME = "views"
_session_lock = Lock()


def has_runtime() -> bool:
    """False on Python 3.15, for which ONNX Runtime has no build."""
    return find_spec("onnxruntime") is not None


class Graph:
    """The serialised graph of a module that takes one image, with a batch axis of length 1."""

    def __init__(self, content: bytes) -> None:
        if not has_runtime():
            raise InputError("This model needs onnxruntime. Install dnt_core with Python 3.14.")
        self.content = content
        self._sessions: dict[int, Any] = {}

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return type(self), (self.content,)

    def run(self, view: np.ndarray, is_concurrent: bool = False) -> np.ndarray:
        """The output for one image. A caller with an image on each core sets `is_concurrent`."""
        session = self._get_session(1 if is_concurrent else get_cpu_count())
        return session.run(None, {INPUT_NAME: view[None]})[0][0]

    def _get_session(self, thread_count: int) -> Any:
        import onnxruntime

        with _session_lock:
            if thread_count not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = thread_count, 3
                providers = ["CPUExecutionProvider"]
                session = onnxruntime.InferenceSession(self.content, options, providers)
                self._sessions[thread_count] = session
            return self._sessions[thread_count]


def export_graph(module: "nn.Module", example: np.ndarray) -> Graph:
    """Trace a module that is on the CPU. `example` is one image, without a batch axis."""
    import torch

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    inputs = (torch.from_numpy(example[None]),)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(module.eval(), inputs, input_names=[INPUT_NAME], verbose=False)
    model = program.model_proto  # type: ignore[union-attr]
    for node in model.graph.node:  # they hold stack traces, with the paths of this machine
        del node.metadata_props[:]
    return Graph(model.SerializeToString())


def quantise_graph(graph: Graph) -> Graph:
    """Run each matrix product with a weight in 8-bit integers, scaling its input by image."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load_from_string(graph.content)
    del model.graph.value_info[:]  # the quantiser transposes weights, and then rejects their shapes
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "graph.onnx")
        logging.disable(logging.WARNING)  # it advises on the root logger
        try:
            # Without VNNI, full-range weights would overflow the 16-bit partial sums.
            quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        return Graph(path.read_bytes())

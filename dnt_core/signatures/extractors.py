"""The probe's cached features, from a torch network or from an 8-bit graph that needs no torch."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ..base.backbones import ALIASES, get_weights_tag
from ..base.cache import ArrayCache
from ..base.graphs import Graph, export_graph, has_runtime, quantise_graph
from ..base.threads import iter_batches_with_progress
from ..base.timing import time_stage
from ..data.batches import extract_features, find_cache_misses, map_images
from ..data.images import ImageLike, open_image
from ..models.estimator import Arrays

if TYPE_CHECKING:
    from .deep import FrozenNetwork

# Other transformers have outliers in their activations that 8 bits may not hold.
QUANTISED_BACKBONE = ALIASES["dinov2-small"]


class View(NamedTuple):
    """The input size, and the size that the image covers before its centre is cropped, or 0."""

    width: int
    height: int
    outer_width: int
    outer_height: int
    resampling: int

    def render(self, image: ImageLike) -> np.ndarray:
        width, height, outer_width, outer_height, resampling = self
        picture = open_image(image, at_least=2 * max(height, width))
        if not outer_width:
            return np.asarray(picture.resize((width, height), resampling))
        pixels = np.asarray(ImageOps.fit(picture, (outer_width, outer_height), resampling))
        left, top = (outer_width - width) // 2, (outer_height - height) // 2
        return pixels[top : top + height, left : left + width]


class Extractor:
    def __init__(self, model: "FrozenNetwork | Graph", view: View, settings: dict) -> None:
        self.model, self.view = model, view
        if isinstance(model, Graph):
            self.precision, name = "int8", hashlib.sha256(model.content).hexdigest()[:16]
        else:
            self.precision = str(model.precision).removeprefix("torch.")
            name = f"{get_weights_tag(settings['backbone'])}-{model.blocks}"
        self.output_columns = slice(None)  # of the features: those that the model itself returns
        self.kind = "-".join(map(str, ("features", name, self.precision, *view)))

    def compute_features(self, images: Sequence[ImageLike]) -> np.ndarray:
        """float32 (N, features), from the cache where it has them."""
        cache, model = ArrayCache(self.kind), self.model
        keys, missing = find_cache_misses(images, cache)
        batch_size = 64 if isinstance(model, Graph) else model.batch_size
        for batch in iter_batches_with_progress(missing, batch_size, "deep features"):
            features = self._compute_batch([missing[key] for key in batch], len(missing) > 1)
            for key, row in zip(batch, features, strict=True):
                cache[key] = row
        return np.array([cache[key] for key in keys])

    def export_arrays(self) -> Arrays:
        if isinstance(self.model, Graph):
            graph = np.frombuffer(self.model.content, np.uint8)
            return {"graph": graph, "view": np.array(self.view)}
        from ..base.tensors import to_arrays

        return to_arrays(self.model)

    def _compute_batch(self, images: list[ImageLike], is_concurrent: bool) -> Any:
        if isinstance(self.model, Graph):
            run = partial(self.model.run, is_concurrent=is_concurrent)
            return extract_features(images, self.view.render, lambda _, view: run(view))
        with time_stage("decode"):
            views = map_images(self.view.render, images, "reading")
        with time_stage("features"):
            return self.model.compute_features(np.stack(views))


def create_extractor(settings: dict[str, Any], device: str) -> Extractor:
    """The pretrained model that the probe's `settings` describe."""
    network, view = _build_network(settings, device, pretrained=True)
    tag, is_on_cpu = get_weights_tag(settings["backbone"]), network.device.type == "cpu"
    can_quantise = tag == QUANTISED_BACKBONE and network.blocks and is_on_cpu
    is_quantised = can_quantise and settings["precision"] == "auto" and has_runtime()
    extractor = Extractor(_load_graph(network, view) if is_quantised else network, view, settings)
    if network.blocks:
        width = network.backbone.num_features
        extractor.output_columns = slice(-2 * width, -width)  # type: ignore[operator]
    return extractor


def _load_graph(network: "FrozenNetwork", view: View) -> Graph:
    @time_stage("export")
    def build_graph() -> np.ndarray:
        example = np.zeros((view.height, view.width, 3), np.uint8)
        graph = quantise_graph(export_graph(network, example))
        return np.frombuffer(graph.content, np.uint8)

    content = ArrayCache("graphs-1").get(f"{QUANTISED_BACKBONE}-{network.blocks}", build_graph)
    return Graph(content.tobytes())


def load_extractor(settings: dict[str, Any], device: str, arrays: Arrays) -> Extractor:
    if "graph" in arrays:
        return Extractor(Graph(arrays["graph"].tobytes()), View(*arrays["view"].tolist()), settings)
    from ..base.tensors import load_arrays

    network, view = _build_network(settings, device, pretrained=False)
    load_arrays(network, arrays)
    return Extractor(network, view, settings)


def _build_network(
    settings: dict[str, Any], device: str, pretrained: bool
) -> "tuple[FrozenNetwork, View]":
    from .deep import FrozenNetwork

    network = FrozenNetwork(
        settings["backbone"], settings["blocks"], device, settings["precision"], pretrained
    )
    config, interpolation = network.config, settings["interpolation"]
    _, height, width = config["input_size"]
    fraction = min(config.get("crop_pct", 1), 1)
    outer = (
        (int(width / fraction), int(height / fraction)) if settings["view"] == "crop" else (0, 0)
    )
    name = config["interpolation"] if interpolation == "auto" else interpolation
    return network, View(width, height, *outer, Image.Resampling[name.upper()].value)

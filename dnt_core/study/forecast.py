"""How long a run would take on this machine, from a few seconds of the real work."""

import time
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from ..base.cache import use_empty_cache
from ..base.errors import InputError
from ..base.timing import record_stages
from ..data.catalog import CATALOG
from ..data.dataset import Dataset
from ..data.demo import TILES
from ..data.loading import load_dataset
from ..fusion.settings import Settings
from .methods import METHODS
from .spec import Spec

SAMPLE_SIZE = 48
TIMED_IMAGE_COUNT = 96  # the first few steps are slow
INFERENCE_COST = 0.3  # of a training step, per image


def estimate_seconds(spec: Spec, dataset: Dataset | None, device: str) -> float | None:
    """Seconds from a cold start, or None. Without the dataset, the paper's counts stand in."""
    if spec.method not in METHODS:
        return None
    model = spec.make_classifier(device)
    if spec.fine_tunes:
        counts = (dataset or CATALOG[spec.dataset]).train, (dataset or CATALOG[spec.dataset]).test
        train, test = (count if isinstance(count, int) else len(count) for count in counts)
        settings = Settings(**model.get_settings())
        sizes = Counter(map(settings.get_input_size, range(settings.epochs)))
        images = train + (INFERENCE_COST * test if spec.curve else 0)
        return sum(
            epochs * images * _measure_step_seconds(spec, size, device)
            for size, epochs in sizes.items()
        )
    if dataset is None:
        return None
    sample = dataset.train.take(
        np.random.default_rng(0).permutation(len(dataset.train))[:SAMPLE_SIZE]
    )
    try:
        with use_empty_cache(), record_stages() as timer:
            model.fit(sample.paths, sample.labels)  # type: ignore[attr-defined]
    except InputError:  # too few descriptors in so small a sample
        return None
    export_seconds = timer.stages.pop("export", {"wall": 0.0})["wall"]
    per_image = sum(stage["wall"] for stage in timer.stages.values()) / len(sample)
    return export_seconds + per_image * (len(dataset.train) + len(dataset.test))


@cache
def _measure_step_seconds(spec: Spec, image_size: int, device: str) -> float:
    """Per image, on demo tiles and untrained weights, which cost the same as any others."""
    from ..fusion.training import Trainer

    model: Any = spec.make_classifier(device).set_params(image_size=image_size, small_share=0.0)
    tiles, settings = load_dataset(TILES), Settings(**model.get_settings())
    count = max(TIMED_IMAGE_COUNT, 3 * settings.batch_size)
    sample = tiles.train.take(np.arange(count) % len(tiles.train))
    network = model.build_network(len(tiles.classes), pretrained=False)
    finished = []
    for loss in Trainer(network, settings, sample.paths, sample.labels).iter_steps(0):
        loss.item()
        finished.append(time.perf_counter())
    return float(np.diff(finished).min()) / settings.batch_size

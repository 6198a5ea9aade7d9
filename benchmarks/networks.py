"""DNT's training, prediction and input pipeline on the CPU, on the Indian food photographs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dnt_core import DNTClassifier, load_dataset
from dnt_core.base.threads import limit_library_threads
from dnt_core.data.dataset import Split
from dnt_core.fusion.inputs import CachedImages
from dnt_core.fusion.settings import Settings

from .timing import Case, benchmark, make_case, measure_best_times


def sample_food(count: int) -> Split:
    train = load_dataset("indian-food").train
    return train.take(np.random.default_rng(0).permutation(len(train))[:count])


def has_bfloat16() -> bool:
    import torch

    from dnt_core.base.device import select_precision

    return select_precision(torch.device("cpu")) == torch.bfloat16


def continue_training(
    model: DNTClassifier, paths: list, labels: np.ndarray, epochs: int = 1
) -> None:
    """`fit` without building the network, which the peers are spared too."""
    from dnt_core.fusion.training import Trainer

    settings = Settings(**{**model.settings_, "epochs": epochs})
    Trainer(model.network_, settings, paths, labels).train()


@benchmark("networks", "One DenseNet-121 training epoch in batches of 8, from the image files")
def measure_epoch() -> Iterator[Case]:
    from . import torch_peers

    model = DNTClassifier(profile="paper", epochs=1, device="cpu").fit(
        sample_food(16).paths, np.arange(16) * 5
    )
    peers = torch_peers.LiteralDNT(16), torch_peers.create_bare_backbone(16)
    for count, rounds in ((32, 2), (128, 1)):
        inputs = sample_food(count).paths, sample_food(count).labels % 16
        peer_calls = (partial(torch_peers.train, peer, *inputs) for peer in peers)
        own = partial(continue_training, model, *inputs)
        own_seconds, literal, stock = measure_best_times(own, *peer_calls, rounds=rounds)
        yield make_case(f"{count} images", own_seconds, literal, "the paper, literally", target=4)
        yield make_case(
            f"{count} images",
            own_seconds,
            stock,
            "bare backbone, float32",
            target=2 if has_bfloat16() else 1.2,
        )


@benchmark("networks", "Prediction from files with a warm DenseNet-121 model")
def measure_prediction() -> Iterator[Case]:
    from . import torch_peers

    model = DNTClassifier(profile="paper", epochs=1, device="cpu").fit(
        sample_food(8).paths, np.arange(8)
    )
    peer = torch_peers.create_bare_backbone(8).eval()
    for count, rounds, target in ((1, 15, 1 / 1.3), (1000, 1, 2 if has_bfloat16() else None)):
        paths = sample_food(count).paths
        times = measure_best_times(
            partial(model.predict, paths), partial(torch_peers.predict, peer, paths), rounds=rounds
        )
        yield make_case(
            f"{count:,} image{'s' * (count > 1)}", *times, "bare backbone, float32", target=target
        )


@benchmark("networks", "Augmented training images from the cache, one core")
def measure_input_pipeline() -> Iterator[Case]:
    images = CachedImages(sample_food(1500).paths, Settings(**DNTClassifier().get_settings()))
    rng, batches = np.random.default_rng(0), np.array_split(np.arange(1500), 188)
    with limit_library_threads():
        (time,) = measure_best_times(
            lambda: [images.get_training_batch(r, rng, 224)[1] for r in batches]
        )
    yield make_case("1,500 images", time, target=1, note=f"{1500 / time:,.0f} a second")

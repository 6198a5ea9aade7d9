"""DNT's training and prediction on a CUDA device, on the FG-Net portraits."""

from collections.abc import Iterator
from functools import partial

from dnt_core import DNTClassifier, load_dataset
from dnt_core.data.splits import split_stratified

from .networks import continue_training
from .timing import Case, benchmark, make_case, measure_best_times

BARE = "bare backbone, bfloat16"


def get_gpu_name() -> str | None:
    import torch

    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def train_warm_model() -> DNTClassifier:
    examples = split_stratified(load_dataset("fgnet").train, 82, seed=0)[1]  # one of each class
    return DNTClassifier(profile="paper", epochs=1, device="cuda").fit(
        examples.paths, examples.labels
    )


@benchmark("gpu", "DenseNet-121 training in batches of 8, from the image files")
def measure_gpu_training() -> Iterator[Case]:
    from . import torch_peers

    train, model = load_dataset("fgnet").train, train_warm_model()
    peers = torch_peers.LiteralDNT(82).cuda(), torch_peers.create_bare_backbone(82).cuda()
    for count, epochs, rounds in ((32, 1, 2), (824, 3, 1)):
        inputs = train.paths[:count], train.labels[:count], epochs
        peer_calls = (partial(torch_peers.train, peer, *inputs) for peer in peers)
        own = partial(continue_training, model, *inputs)
        own_seconds, literal, stock = measure_best_times(own, *peer_calls, rounds=rounds)
        description = f"{count} images, {epochs} epoch{'s' * (epochs > 1)}"
        yield make_case(description, own_seconds, literal, "the paper, literally", target=2)
        yield make_case(description, own_seconds, stock, BARE, target=2)


@benchmark("gpu", "Prediction from files with a warm DenseNet-121 model")
def measure_gpu_prediction() -> Iterator[Case]:
    from . import torch_peers

    data, model = load_dataset("fgnet"), train_warm_model()
    peer = torch_peers.create_bare_backbone(82).cuda().eval()
    for count, rounds in ((1, 15), (1000, 3)):
        paths = (data.train.paths + data.test.paths)[:count]
        times = measure_best_times(
            partial(model.predict, paths), partial(torch_peers.predict, peer, paths), rounds=rounds
        )
        yield make_case(f"{count:,} image{'s' * (count > 1)}", *times, BARE, target=2)

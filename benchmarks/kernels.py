"""LBP, KRB and the SOM, on VOC's photographs."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dnt_core import SOM, krb_signature, lbp_histograms, load_dataset
from dnt_core.base.threads import limit_library_threads
from dnt_core.data.images import read_gray, read_square, to_gray
from dnt_core.signatures.sift import cache_descriptors, concatenate_on_disk
from dnt_core.signatures.som import compute_quantisation_error
from dnt_core.study.measurements import train_minisom

from . import peers
from .timing import Case, benchmark, make_case, measure_best_times


def list_photographs(count: int) -> list:
    return load_dataset("voc2007").train.paths[-count:]


def make_mosaic() -> np.ndarray:
    """A 2048 × 2048 image with the detail of real photographs."""
    tiles = [to_gray(read_square(path, 256)) for path in list_photographs(64)]
    return np.block([tiles[row : row + 8] for row in range(0, 64, 8)])


def measure_per_image(grays: list[np.ndarray], *functions: Callable, rounds: int) -> list[float]:
    with limit_library_threads():
        for function in functions:
            function(grays[0][:64, :64])
        loops = [lambda f=f: [f(gray) for gray in grays] for f in functions]
        return [time / len(grays) for time in measure_best_times(*loops, rounds=rounds)]


@benchmark("kernels", "Four LBP histograms, one core")
def measure_lbp() -> Iterator[Case]:
    squares = [to_gray(read_square(path, 256)) for path in list_photographs(20)]
    functions = lbp_histograms, peers.compute_skimage_histograms, peers.compute_mahotas_histograms
    for name, grays in (("256 × 256", squares), ("2048 × 2048", [make_mosaic()])):
        own, skimage, mahotas = measure_per_image(
            grays, *functions, rounds=2 if len(grays) == 1 else 5
        )
        yield make_case(name, own, skimage, "scikit-image", target=60)
        yield make_case(name, own, mahotas, "mahotas")


@benchmark("kernels", "The KRB signature, one core")
def measure_krb() -> Iterator[Case]:
    photos = [read_gray(path, 1024) for path in list_photographs(200)]
    for name, grays in (("About 500 × 375", photos), ("2048 × 2048", [make_mosaic()])):
        times = measure_per_image(grays, krb_signature, peers.compute_numpy_krb, rounds=7)
        yield make_case(name, *times, "OpenCV and NumPy", target=5)


def load_descriptors(count: int) -> np.ndarray:
    cache, keys = cache_descriptors(list_photographs(count // 600), 1024)
    return np.random.default_rng(0).permutation(concatenate_on_disk(cache[key] for key in keys))[
        :count
    ]


def train_som(samples: np.ndarray) -> np.ndarray:
    return SOM(200).fit(samples).cluster_centers_


def compare_codebook_learners(
    samples: np.ndarray, own: Callable, others: dict[str, Callable], target: float, rounds: int
) -> Iterator[Case]:
    dictionaries: dict[Callable, np.ndarray] = {}

    def run_learner(learner: Callable) -> None:
        dictionaries[learner] = learner(samples)

    own(samples[:200])
    own_seconds, *peer_calls = measure_best_times(
        *(partial(run_learner, f) for f in (own, *others.values())), rounds=rounds
    )
    for (name, learner), time in zip(others.items(), peer_calls, strict=True):
        errors = [compute_quantisation_error(samples, dictionaries[f]) for f in (own, learner)]
        note = "error {:.1f} against {:.1f}".format(*errors)
        yield make_case(
            f"{len(samples):,} descriptors", own_seconds, time, name, target=target, note=note
        )


@benchmark("kernels", "The SOM, one pass, 200 words")
def measure_som() -> Iterator[Case]:
    samples, peer = (
        load_descriptors(200_000).astype(np.float32),
        partial(train_minisom, n_words=200),
    )
    for count, rounds in ((10_000, 3), (200_000, 1)):
        yield from compare_codebook_learners(
            samples[:count], train_som, {"MiniSom": peer}, 30, rounds
        )


@benchmark("kernels", "A 200-word dictionary within 2% of the error of ten k-means iterations")
def measure_dictionary() -> Iterator[Case]:
    def own(samples: np.ndarray) -> np.ndarray:
        return train_som(samples[: 256 * 200])  # as many as faiss keeps; they are shuffled

    samples = load_descriptors(200_000).astype(np.float32)
    for count in (20_000, 200_000):
        others = {"faiss": peers.train_faiss_kmeans, "OpenCV": peers.train_opencv_kmeans}
        yield from compare_codebook_learners(samples[:count], own, others, 2, 2)

"""Time and peak memory at the usual size and at ten times it, each in a process of its own."""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from dnt_core import SOM, BoWClassifier, DNTClassifier, KRBClassifier, load_dataset
from dnt_core.base.cache import use_empty_cache
from dnt_core.base.threads import map_in_threads
from dnt_core.data.images import open_image
from dnt_core.signatures.sift import concatenate_on_disk

from .kernels import list_photographs, load_descriptors
from .timing import Case, benchmark, make_case


def measure_in_subprocess(inputs: str, function: Callable, *arguments: object) -> Case:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        elapsed, gigabytes = process.submit(_measure_time_and_memory, function, *arguments).result()
    return make_case(inputs, elapsed, note=f"peak memory {gigabytes:.1f} GB")


def _measure_time_and_memory(function: Callable, *arguments: object) -> tuple[float, float]:
    with use_empty_cache():
        start = time.perf_counter()
        function(*arguments)
        elapsed = time.perf_counter() - start
    # Linux only. getrusage would report the parent's peak, which a child inherits.
    return elapsed, int(
        re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    ) / 1e6


def _train_som_on_repeats(block: np.ndarray, repeats: int) -> None:
    SOM().fit(concatenate_on_disk(block for _ in range(repeats)))


@benchmark("scale", "The SOM on a memory map of repeated descriptors")
def measure_many_descriptors() -> Iterator[Case]:
    block = load_descriptors(50_000)
    for repeats in (40, 400):
        yield measure_in_subprocess(
            f"{len(block) * repeats:,} descriptors", _train_som_on_repeats, block, repeats
        )


def _fit(model: object, directory: Path) -> None:
    train = load_dataset(directory).train
    model.fit(train.paths, train.labels)


@benchmark("scale", "Checking, splitting and training on small crops of VOC, in two classes")
def measure_many_images() -> Iterator[Case]:
    voc = load_dataset("voc2007")
    people = voc.train.labels[:, voc.classes.index("person")]
    network = DNTClassifier(
        "test_resnet", "demo", 1, pretrained=False, hidden=32, image_size=64, batch_size=64
    )
    with tempfile.TemporaryDirectory() as name:
        for count in (4000, 40_000):
            directory = Path(name) / str(count)
            for label in "01":
                (directory / label).mkdir(parents=True)

            def crop(
                row: int, directory: Path = directory, crop_count: int = count // 2000
            ) -> None:
                image = open_image(voc.train.paths[row]).resize((160, 160))
                for n in range(crop_count):
                    image.crop((3 * n, 3 * n, 3 * n + 96, 3 * n + 96)).save(
                        directory / str(people[row]) / f"{row}-{n}.jpg"
                    )

            map_in_threads(crop, range(2000), "cropping")
            yield measure_in_subprocess(f"KRB, {count:,} images", _fit, KRBClassifier(), directory)
            yield measure_in_subprocess(
                f"DNT on a toy backbone, one epoch, {count:,} images", _fit, network, directory
            )


@benchmark("scale", "One epoch of the default model: DNT on DenseNet-121, at the fast profile")
def measure_default_model() -> Iterator[Case]:
    train = load_dataset("celebrity").train.take(np.arange(128))
    yield measure_in_subprocess(
        "128 images", DNTClassifier(epochs=1).fit, train.paths, train.labels
    )


def _fit_pair(model: object, path: Path, other: Path) -> None:
    model.fit([path, other], [0, 1]).predict([path])


@benchmark("scale", "Training on one enlarged photograph and one small, then predicting the large")
def measure_large_photograph() -> Iterator[Case]:
    source, other = list_photographs(2)
    with tempfile.TemporaryDirectory() as name:
        for size in ((2530, 1897), (8000, 6000)):
            path = Path(name) / "large.jpg"
            open_image(source).resize(size, Image.Resampling.BICUBIC).save(path, quality=92)
            for model in (KRBClassifier(), BoWClassifier(), DNTClassifier("mobilenetv2", epochs=1)):
                method = type(model).__name__.removesuffix("Classifier")
                inputs = f"{method}, {size[0] * size[1] / 1e6:.1f} megapixels"
                yield measure_in_subprocess(inputs, _fit_pair, model, path, other)

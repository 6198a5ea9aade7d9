"""Work that starts from image files: the KRB paper's two methods, and the duplicate search."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dnt_core import BoWClassifier, KRBClassifier, find_duplicates, load_dataset, read_image
from dnt_core.base.threads import get_cpu_count, limit_library_threads, map_in_threads

from . import peers
from .timing import Case, benchmark, make_case, measure_best_times


@benchmark("pipelines", "KRB, from JPEG files to 20 trained SVMs")
def measure_krb_end_to_end() -> Iterator[Case]:
    train = load_dataset("voc2007").train
    for count in (300, len(train)):
        inputs = train.paths[:count], train.labels[:count]
        times = measure_best_times(
            partial(KRBClassifier().fit, *inputs),
            partial(peers.train_krb_script, *inputs),
            rounds=2,
        )
        yield make_case(f"{count:,} images", *times, "OpenCV and scikit-learn", target=2)


def run_sift(paths: list[Path]) -> None:
    def describe(path: Path) -> None:
        cv2.SIFT.create().detectAndCompute(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), None)

    with limit_library_threads(), ThreadPoolExecutor(get_cpu_count()) as pool:
        list(pool.map(describe, paths))


@benchmark("pipelines", "Single-dictionary bag-of-words, from JPEG files to 20 trained SVMs")
def measure_bow_end_to_end() -> Iterator[Case]:
    train = load_dataset("voc2007").train
    BoWClassifier().fit(train.paths[:4], train.labels[:4])
    for count, rounds in ((100, 2), (1000, 1)):
        own = partial(BoWClassifier().fit, train.paths[:count], train.labels[:count])
        times = measure_best_times(own, partial(run_sift, train.paths[:count]), rounds=rounds)
        yield make_case(f"{count:,} images", *times, "SIFT alone, all cores", target=1 / 1.15)


@benchmark("pipelines", "find_duplicates, from the image files")
def measure_duplicates() -> Iterator[Case]:
    def compare_with_decoding(description: str, paths: list[Path]) -> Case:
        def decode(path: Path) -> None:
            read_image(path)

        calls = partial(find_duplicates, paths), partial(map_in_threads, decode, paths, "decoding")
        times = measure_best_times(*calls, rounds=2)
        return make_case(description, *times, "decoding alone, all cores", target=0.5)

    food, voc = load_dataset("indian-food"), load_dataset("voc2007")
    find_duplicates(food.train.paths[:300])  # compiles or loads the kernels
    yield compare_with_decoding("100 photographs", food.train.paths[:100])
    yield compare_with_decoding(
        "4,000 photographs", food.train.paths + food.test_with_duplicates.paths
    )
    with tempfile.TemporaryDirectory() as directory:

        def write_quarters(path: Path) -> None:
            halves = np.array_split(read_image(path), 2)
            for index, quarter in enumerate(
                q for half in halves for q in np.array_split(half, 2, 1)
            ):
                Image.fromarray(quarter).save(
                    Path(directory, f"{path.stem}-{index}.jpg"), quality=90
                )

        map_in_threads(write_quarters, voc.train.paths + voc.test.paths, "cropping")
        paths = sorted(Path(directory).iterdir())
        yield compare_with_decoding(f"{len(paths):,} quarters of VOC's photographs", paths)

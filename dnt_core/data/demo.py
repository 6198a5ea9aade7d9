"""Two small datasets cut from scikit-image's photographs, so that nothing needs downloading."""

import csv
import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image

from ..base.cache import get_cache_directory

TILES, MOSAICS = DEMO_SETS = ("demo-tiles", "demo-mosaics")
PHOTOGRAPHS = {
    "astronaut": "astronaut",
    "brick": "brick",
    "cat": "chelsea",
    "coffee": "coffee",
    "gravel": "gravel",
    "tissue": "immunohistochemistry",
}
# Shares of the photograph's width. The two do not overlap, so no test pixel is trained on.
REGIONS = {"train": (0.0, 0.6), "test": (0.6, 1.0)}
SIDE = 128


def load_photograph(name: str) -> np.ndarray:
    from skimage import data

    return np.asarray(Image.fromarray(getattr(data, PHOTOGRAPHS[name])()).convert("RGB"))


def prepare_demo_directory(name: str) -> Path:
    """The set's directory in the cache, written on first use."""
    directory = get_cache_directory() / f"{name}-1"
    with FileLock(directory.with_suffix(".lock")):
        if not directory.exists():
            partial = directory.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            photos = {label: load_photograph(label) for label in PHOTOGRAPHS}
            write = _write_tiles if name == TILES else _write_mosaics
            write(partial, photos, np.random.default_rng(0))
            partial.rename(directory)
    return directory


def cut_tile(photo: np.ndarray, split_name: str, rng: np.random.Generator) -> np.ndarray:
    first, last = (round(fraction * photo.shape[1]) for fraction in REGIONS[split_name])
    top, left = rng.integers(photo.shape[0] - SIDE + 1), rng.integers(first, last - SIDE + 1)
    return photo[top : top + SIDE, left : left + SIDE]


def _write_tiles(directory: Path, photos: dict[str, np.ndarray], rng: np.random.Generator) -> None:
    for split_name, count in (("train", 8), ("test", 5)):
        for label, photo in photos.items():
            (directory / split_name / label).mkdir(parents=True)
            for index in range(count):
                tile = Image.fromarray(cut_tile(photo, split_name, rng))
                tile.save(directory / split_name / label / f"{index}.png", compress_level=1)


def _write_mosaics(
    directory: Path, photos: dict[str, np.ndarray], rng: np.random.Generator
) -> None:
    rows = [("file", "label")]
    for split_name, count in (("train", 72), ("test", 48)):
        (directory / split_name).mkdir()
        for index in range(count):
            sources = rng.choice(list(photos), rng.integers(1, 3), replace=False)
            labels = rng.permutation(np.resize(sources, 4))
            tiles = [cut_tile(photos[label], split_name, rng) for label in labels]
            mosaic = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
            name = f"{split_name}/{index:02}.png"
            Image.fromarray(mosaic).save(directory / name, compress_level=1)
            rows += [(name, label) for label in sources]
    with (directory / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)

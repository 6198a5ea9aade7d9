"""The network's two inputs, views and LBP histograms, in batches."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched

import cv2
import numpy as np

from ..base.backbones import CROP
from ..base.cache import ArrayCache
from ..base.threads import iter_batches_with_progress, map_in_threads
from ..base.timing import time_stage
from ..data.batches import cache_features, map_images
from ..data.images import ImageLike, read_square, to_gray
from .augment import SIDE, augment_image, make_test_view
from .lbp import lbp_histograms
from .settings import Settings

# uint8 views (B, size, size, 3), float32 histograms (B, texture_size)
type Batch = tuple[np.ndarray, np.ndarray]
READ_CHUNK_SIZE = 256


def compute_histograms(pixels: np.ndarray, settings: Settings) -> np.ndarray:
    if not settings.lbp_blocks:
        return np.empty(0, np.float32)
    neighbourhoods = settings.lbp_neighbourhoods[: settings.lbp_blocks]
    return lbp_histograms(to_gray(pixels), settings.lbp_method, neighbourhoods)


def compute_unaugmented_histograms(square: np.ndarray, settings: Settings) -> np.ndarray:
    source = (
        square if settings.lbp_source == "image" else make_test_view(square, settings.test_view)
    )
    return compute_histograms(source, settings)


def iter_inference_batches(
    images: Sequence[ImageLike], settings: Settings, batch_size: int
) -> Iterator[Batch]:
    """Test-time batches of images that are read once, and so are not cached."""

    def prepare_example(image: ImageLike) -> Batch:
        square = read_square(image, SIDE)
        view = make_test_view(square, settings.test_view, settings.image_size)
        return view, compute_unaugmented_histograms(square, settings)

    for chunk in iter_batches_with_progress(images, READ_CHUNK_SIZE, "predicting"):
        yield from map(_stack, batched(map_images(prepare_example, chunk, "reading"), batch_size))


class CachedImages:
    """Images resized once and read back from disk, so memory does not grow with their number."""

    def __init__(self, images: Sequence[ImageLike], settings: Settings) -> None:
        self.settings = settings
        self.cache = ArrayCache(f"square-{SIDE}-2")
        self.keys = cache_features(images, self.cache, partial(read_square, side=SIDE), np.asarray)
        with time_stage("features"):
            self.textures = np.array(map_in_threads(self._compute_textures, self.keys, "textures"))

    def __len__(self) -> int:
        return len(self.keys)

    def sample_training_textures(self, rng: np.random.Generator) -> np.ndarray:
        """One histogram vector per image, distributed as in training."""
        if self.settings.lbp_source == "image":
            return self.textures
        return np.array([self._augment_example(row, rng, SIDE)[1] for row in range(len(self))])

    def get_training_batch(self, rows: np.ndarray, rng: np.random.Generator, size: int) -> Batch:
        return _stack([self._augment_example(row, rng, size) for row in rows])

    def get_test_batch(self, rows: np.ndarray, size: int) -> Batch:
        squares = (self.cache[self.keys[row]] for row in rows)
        views = [make_test_view(square, self.settings.test_view, size) for square in squares]
        return np.stack(views), self.textures[rows]

    def _compute_textures(self, key: str) -> np.ndarray:
        return compute_unaugmented_histograms(self.cache[key], self.settings)

    def _augment_example(self, row: int, rng: np.random.Generator, size: int) -> Batch:
        settings, square = self.settings, self.cache[self.keys[row]]
        options = settings.erasing, settings.erase_fill, settings.mirror
        if settings.lbp_source == "image":
            return augment_image(square, rng, *options, size), self.textures[row]
        view = augment_image(square, rng, *options, CROP)
        return cv2.resize(view, (size, size)), compute_histograms(view, settings)


def _stack(examples: Sequence[Batch]) -> Batch:
    views, textures = zip(*examples, strict=True)
    return np.stack(views), np.stack(textures)

"""OpenCV's SIFT, one image per core, cached as bytes."""

import tempfile
from collections.abc import Iterable, Sequence
from functools import partial

import cv2
import numpy as np

from ..base.cache import ArrayCache, get_cache_directory
from ..base.threads import reuse_freed_memory
from ..data.batches import cache_features
from ..data.images import ImageLike, read_gray

LENGTH = 128


def detect_keypoints(gray: np.ndarray) -> tuple[Sequence[cv2.KeyPoint], np.ndarray]:
    """Keypoints and their uint8 (N, 128) descriptors. OpenCV's floats are all byte values."""
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(gray, None)
    if descriptors is None:
        return (), np.empty((0, LENGTH), np.uint8)
    return keypoints, descriptors.astype(np.uint8)


def cache_descriptors(images: Sequence[ImageLike], max_side: int) -> tuple[ArrayCache, list[str]]:
    """The cache that now holds every image's descriptors, and the images' keys."""
    reuse_freed_memory()
    cache = ArrayCache(f"sift-{max_side}-opencv{cv2.__version__}-2")
    decode = partial(read_gray, max_side=max_side)
    return cache, cache_features(images, cache, decode, lambda gray: detect_keypoints(gray)[1])


def concatenate_on_disk(descriptors: Iterable[np.ndarray]) -> np.ndarray:
    """Many images' descriptors as one (N, 128) memory map of a temporary file."""
    with tempfile.TemporaryFile(dir=get_cache_directory()) as file:
        count = sum(file.write(block.tobytes()) for block in descriptors) // LENGTH
        file.flush()
        if not count:
            return np.empty((0, LENGTH), np.uint8)
        return np.memmap(file, np.uint8, "r", shape=(count, LENGTH))

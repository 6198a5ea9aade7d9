"""Processing many images on all cores, with every unreadable file in one error."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext

import numpy as np
from PIL import Image

from ..base.cache import ArrayCache
from ..base.errors import InputError
from ..base.threads import limit_library_threads, map_in_threads
from ..base.timing import get_timer, record_stages, time_stage
from .images import ImageLike, UnreadableImages, compute_image_digest


def to_image_list(images: Iterable[ImageLike]) -> list[ImageLike]:
    shape: tuple[int, ...] = images.shape if isinstance(images, np.ndarray) else ()
    if len(shape) == 3 and (shape[2] <= 4 or shape[0] in (3, 4)):
        raise InputError(
            f"An array of shape {shape} could be one image. Write [image] with its channels last, "
            "or list(array) for several grey images."
        )
    if isinstance(images, str | os.PathLike | Image.Image):
        raise InputError("Expected a list of images but got one; write [image].")
    image_list = list(images)
    if not image_list:
        raise InputError("The list of images is empty.")
    for image in image_list:
        if not isinstance(image, str | os.PathLike | np.ndarray | Image.Image):
            raise InputError(f"An image is a path or an array, not {type(image).__name__}.")
    return image_list


def map_images[Result](
    function: Callable[[ImageLike], Result], images: Sequence[ImageLike], label: str
) -> list[Result]:
    reasons: dict[str, str] = {}

    def call_function(image: ImageLike) -> Result | None:
        try:
            return function(image)
        except UnreadableImages as error:
            reasons.update(error.reasons)
            return None

    with limit_library_threads() if len(images) > 1 else nullcontext():
        results = map_in_threads(call_function, images, label)
    if reasons:
        raise UnreadableImages(dict(sorted(reasons.items())))
    return results  # type: ignore[return-value]


def extract_features[Result](
    images: Sequence[ImageLike],
    decode: Callable[[ImageLike], np.ndarray],
    compute_features: Callable[[ImageLike, np.ndarray], Result],
) -> list[Result]:
    """`describe(image, decode(image))` for each image, timed as "decode" and "features".

    The two interleave, so the elapsed time is divided as the threads' time was.
    """
    thread_seconds = [(1e-9, 0.0)]

    def function(image: ImageLike) -> Result:
        start = time.perf_counter()
        pixels = decode(image)
        decoded = time.perf_counter()
        result = compute_features(image, pixels)
        thread_seconds.append((decoded - start, time.perf_counter() - decoded))
        return result

    with record_stages() as timer, time_stage("both"):
        results = map_images(function, images, "features")
    total = timer.stages["both"]
    shares = np.sum(thread_seconds, axis=0) / np.sum(thread_seconds)
    for stage, share in zip(("decode", "features"), shares.tolist(), strict=True):
        get_timer().add(stage, share * total["wall"], share * total["cpu"])
    return results


def find_cache_misses(
    images: Sequence[ImageLike], cache: ArrayCache
) -> tuple[list[str], dict[str, ImageLike]]:
    """Each image's key, and the images that `cache` lacks, by key."""
    with time_stage("decode"):
        keys = map_images(compute_image_digest, images, "hashing")
    missing = {key: image for key, image in zip(keys, images, strict=True) if key not in cache}
    for stage in ("decode", "features"):
        get_timer().add(stage, cached=len(missing) < len(set(keys)))
    return keys, missing


def cache_features(
    images: Sequence[ImageLike],
    cache: ArrayCache,
    decode: Callable[[ImageLike], np.ndarray],
    compute_features: Callable[[np.ndarray], np.ndarray],
) -> list[str]:
    """Ensure that `cache` holds every image's features, and return the keys."""

    def store_features(image: ImageLike, pixels: np.ndarray) -> None:
        cache[compute_image_digest(image)] = compute_features(pixels)

    keys, missing = find_cache_misses(images, cache)
    extract_features(list(missing.values()), decode, store_features)
    return keys

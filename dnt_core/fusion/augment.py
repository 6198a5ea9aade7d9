"""The paper's augmentation (Section 3.4): one warp, then random erasing."""

import cv2
import numpy as np

from ..base.backbones import CROP

SIDE = 256
MAX_DEGREES = 25
MAX_ZOOM = 0.25
ERASED_SIDES = (0.2, 0.8)
ERASED_VALUE = 127


def warp_image(
    image: np.ndarray, degrees: float, zoom: float, corner: tuple[int, int], size: int = CROP
) -> np.ndarray:
    """Rotate and zoom a (256, 256, 3) image about its centre, and crop 224 pixels at `corner`.

    The crop is resized to `size` pixels. The border is replicated.
    """
    middle = (SIDE - 1) / 2
    matrix = np.asarray(cv2.getRotationMatrix2D((middle, middle), degrees, zoom), float)
    matrix[:, 2] -= np.array(corner) - 0.5
    matrix *= size / CROP
    matrix[:, 2] -= 0.5
    return cv2.warpAffine(image, matrix, (size, size), borderMode=cv2.BORDER_REPLICATE)


def make_test_view(image: np.ndarray, view: str, size: int = CROP) -> np.ndarray:
    """The "whole" (256, 256, 3) image or its central 224-pixel "crop", resized to `size`."""
    if view == "whole":
        return cv2.resize(image, (size, size))
    margin = (SIDE - CROP) // 2
    if size == CROP:
        return image[margin:-margin, margin:-margin]
    return warp_image(image, 0, 1, (margin, margin), size)


def erase_rectangle(view: np.ndarray, rng: np.random.Generator, fill: str = "gray") -> None:
    """Overwrite a random rectangle, in place, with 127 or with noise."""
    height, width = np.rint(rng.uniform(*ERASED_SIDES, 2) * view.shape[:2]).astype(int)
    top, left = rng.integers(view.shape[0] - height + 1), rng.integers(view.shape[1] - width + 1)
    patch = view[top : top + height, left : left + width]
    patch[:] = ERASED_VALUE if fill == "gray" else rng.integers(256, size=patch.shape, dtype="u1")


def augment_image(
    image: np.ndarray,
    rng: np.random.Generator,
    erasing: float = 0.5,
    fill: str = "gray",
    mirror: bool = False,
    size: int = CROP,
) -> np.ndarray:
    """A random (size, size, 3) training view, erased with probability `erasing`."""
    left, top = rng.integers(SIDE - CROP + 1, size=2)
    degrees, zoom = rng.uniform(-MAX_DEGREES, MAX_DEGREES), rng.uniform(1 - MAX_ZOOM, 1 + MAX_ZOOM)
    view = warp_image(image, degrees, zoom, (left, top), size)
    if rng.random() < erasing:
        erase_rectangle(view, rng, fill)
    return cv2.flip(view, 1) if mirror and rng.random() < 0.5 else view

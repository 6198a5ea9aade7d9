"""Deciding whether two thumbnails show one photograph: align them, then compare fine detail.

A warp is a (2, 3) affine matrix on pixel coordinates measured from the centre. Its translation is
in units of the image's side, so that it applies to every level of the pyramid.
"""

import cv2
import numpy as np
from numba import njit

THUMBNAIL_SIDE = 64
# The side of each pyramid level, its Lucas-Kanade iterations, and the correlation needed to go on.
LEVELS = ((16, 6, 0.88), (32, 4, 0.85))
MIN_OVERLAP = 0.5  # of the first image
BLOCK_SIDE = 8
NOISE_ENERGY = 4.0 * BLOCK_SIDE**2  # a block with less detail has little weight


def shrink_thumbnails(thumbnails: np.ndarray, side: int) -> np.ndarray:
    """(N, 64, 64) to (N, side, side), by averaging."""
    stacked, size = thumbnails.reshape(-1, THUMBNAIL_SIDE), (side, side * len(thumbnails))
    return cv2.resize(stacked, size, interpolation=cv2.INTER_AREA).reshape(-1, side, side)


def align_pairs(
    images: np.ndarray, pairs: np.ndarray, warps: np.ndarray, level: tuple[int, int, float]
) -> np.ndarray:
    """Refine each pair's warp in place. Returns whether the two then correlate well enough."""
    side, iteration_count, min_correlation = level
    firsts, template_indices = np.unique(pairs[:, 0], return_inverse=True)
    margin, templates = side // 8, images[firsts].astype(np.float32)
    inner = np.s_[:, margin:-margin, margin:-margin]
    dy, dx = (side * gradient[inner] for gradient in np.gradient(templates, axis=(1, 2)))
    pixels = templates[inner] - templates[inner].mean(axis=(1, 2), keepdims=True)
    v, u = ((np.indices((side, side), np.float32) + 0.5) / side - 0.5)[inner]
    # Samples are fitted as gain * (template + gradient * affine motion) + bias.
    terms = np.stack([dx * u, dx * v, dx, dy * u, dy * v, dy, pixels, np.ones_like(dx)], axis=1)
    terms = terms.reshape(len(firsts), 8, u.size)
    solvers = np.linalg.inv(terms @ terms.mT + np.eye(8, dtype=np.float32) / 10) @ terms
    correlations = np.zeros(len(pairs))
    arguments = template_indices, images[pairs[:, 1]], warps, margin, iteration_count
    _run_lucas_kanade(terms, solvers, *arguments, correlations)
    return correlations >= min_correlation


def compare_detail(thumbnails: np.ndarray, pairs: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Each pair's agreement, up to 1. Blocks count equally, so one outline cannot decide it."""
    block_count = THUMBNAIL_SIDE // BLOCK_SIDE
    sums = np.zeros((len(pairs), 4, block_count, block_count))
    _sum_detail_products(thumbnails[pairs[:, 0]], thumbnails[pairs[:, 1]], warps, sums)
    product, first, second, pixel_count = sums.reshape(len(pairs), 4, block_count**2).swapaxes(0, 1)
    gain = np.sqrt((first.sum(axis=1) + 1e-6) / (second.sum(axis=1) + 1e-6))[:, None]
    energy = first + gain**2 * second
    agreement = (2 * gain * product / (energy + NOISE_ENERGY)).sum(axis=1)
    agreement /= (energy / (energy + NOISE_ENERGY)).sum(axis=1) + 1e-6
    return agreement * (pixel_count.sum(axis=1) >= MIN_OVERLAP * THUMBNAIL_SIDE**2)


@njit(cache=True, fastmath=True, inline="always")
def _sample(image: np.ndarray, warp: np.ndarray, row: int, column: int) -> tuple[float, bool]:
    """The bilinear sample for one output pixel, and whether it lies inside the image."""
    side, centre = len(image), (len(image) - 1) / 2
    x = warp[0, 0] * (column - centre) + warp[0, 1] * (row - centre) + warp[0, 2] * side
    y = warp[1, 0] * (column - centre) + warp[1, 1] * (row - centre) + warp[1, 2] * side
    is_inside = max(abs(x), abs(y)) <= side / 2
    x, y = min(max(x + centre, 0.0), side - 1.001), min(max(y + centre, 0.0), side - 1.001)
    left, top = np.uint16(x), np.uint16(y)
    x, y = x - left, y - top
    upper = (1 - x) * image[top, left] + x * image[top, left + 1]
    lower = (1 - x) * image[top + 1, left] + x * image[top + 1, left + 1]
    return upper + y * (lower - upper), is_inside


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _run_lucas_kanade(
    terms: np.ndarray,
    solvers: np.ndarray,
    template_indices: np.ndarray,
    images: np.ndarray,
    warps: np.ndarray,
    margin: int,
    iteration_count: int,
    correlations: np.ndarray,
) -> None:
    """Inverse-compositional, so each template's solver is fixed. A pair that diverges keeps 0."""
    width, count = images.shape[1] - 2 * margin, terms.shape[2]
    samples, fit = np.empty(count, np.float32), np.empty(7, np.float32)
    for pair in range(len(images)):
        image, warp, solver = images[pair], warps[pair], solvers[template_indices[pair]]
        for _ in range(iteration_count):
            for row in range(width):
                for column in range(width):
                    value, _is_inside = _sample(image, warp, row + margin, column + margin)
                    samples[row * width + column] = value
            for term in range(7):
                coefficient = np.float32(0)
                for i in range(count):
                    coefficient += solver[term, i] * samples[i]
                fit[term] = coefficient
            if fit[6] < 0.1:  # the gain
                break
            for row in range(2):  # warp @ inverse(identity + step), to first order
                a, b = warp[row, 0] / fit[6], warp[row, 1] / fit[6]
                for column in range(3):
                    warp[row, column] -= a * fit[column] + b * fit[3 + column]
            if not 0.4 < abs(warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0]) < 2.5:
                break
        else:
            pixels = terms[template_indices[pair], 6]
            product, total, first, second = 0.0, 0.0, 0.0, 0.0
            for i in range(count):
                product, total = product + pixels[i] * samples[i], total + samples[i]
                first, second = first + pixels[i] * pixels[i], second + samples[i] * samples[i]
            correlations[pair] = product / np.sqrt(max(first * (second - total**2 / count), 1e-6))


@njit(cache=True, fastmath=True, inline="always")
def _compute_laplacian(image: np.ndarray, y: int, x: int) -> float:
    """Over two pixels, so that it ignores shading and survives resampling."""
    return (
        image[y, x]
        - (0.0 + image[y - 2, x] + image[y + 2, x] + image[y, x - 2] + image[y, x + 2]) / 4
    )


@njit(cache=True, nogil=True, fastmath=True)
def _sum_detail_products(
    firsts: np.ndarray, seconds: np.ndarray, warps: np.ndarray, sums: np.ndarray
) -> None:
    """By pair and block, over the overlap: the sums of a * b, a * a and b * b, and their count."""
    side = THUMBNAIL_SIDE
    warped, is_inside = np.empty((side, side), np.float32), np.empty((side, side), np.bool_)
    for pair in range(len(firsts)):
        first, second, warp, total = firsts[pair], seconds[pair], warps[pair], sums[pair]
        for y in range(side):
            for x in range(side):
                warped[y, x], is_inside[y, x] = _sample(second, warp, y, x)
        for y in range(2, side - 2):
            for x in range(2, side - 2):
                above, below = is_inside[y - 2], is_inside[y + 2]
                if above[x - 2] and above[x + 2] and below[x - 2] and below[x + 2]:
                    a, b = _compute_laplacian(first, y, x), _compute_laplacian(warped, y, x)
                    row, column = y // BLOCK_SIDE, x // BLOCK_SIDE
                    total[0, row, column] += a * b
                    total[1, row, column] += a * a
                    total[2, row, column] += b * b
                    total[3, row, column] += 1

"""The KRB signature (Eqs. 1-4): three histograms over an image's edge pixels."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from ..base.errors import InputError, check_integer, check_number
from ..data.images import check_gray

BINS = (10, 8, 9)
THRESHOLD = 0.25


class Edges(NamedTuple):
    """One entry per edge pixel. Angles are kept as their tangents, which bin just as well."""

    x: np.ndarray
    y: np.ndarray
    gradient_slope: np.ndarray  # tan θ, Eq. 1
    signed_radius: np.ndarray  # Eqs. 2-3, as a share of the largest radius
    radial_slope: np.ndarray  # tan β, Eq. 4


def krb_signature(
    gray: np.ndarray, bins: Sequence[int] = BINS, threshold: float = THRESHOLD
) -> np.ndarray:
    """Compute the KRB signature: three histograms over an image's edge pixels.

    Parameters
    ----------
    gray : uint8 array of shape (H, W)
    bins : (K, R, B)
        The bins for the gradient angle, the signed radius and the radial angle.
    threshold : float
        A pixel is an edge if its Sobel magnitude exceeds this fraction of the image's largest.

    Returns
    -------
    float32 array of shape (K + R + B,)
        Each histogram sums to 1. An image without edges gives zeros.
    """
    return compute_edge_histograms(find_edges(gray, threshold), bins)


def find_edges(gray: np.ndarray, threshold: float = THRESHOLD) -> Edges:
    """The pixels whose Sobel magnitude exceeds `threshold` times the image's largest."""
    check_number("threshold", threshold, 0, 1)
    gray = check_gray(gray)
    gx, gy = cv2.spatialGradient(gray)
    return Edges(*_measure_edges(gx.ravel(), gy.ravel(), gray.shape[1], float(threshold)))


def compute_edge_histograms(edges: Edges, bins: Sequence[int] = BINS) -> np.ndarray:
    blocks = zip(edges[2:], _compute_boundaries(*check_bins(bins)), strict=True)
    return np.concatenate([_compute_histogram(values, boundaries) for values, boundaries in blocks])


def check_bins(bins: Sequence[int]) -> tuple[int, ...]:
    if np.shape(bins) != (3,):
        raise InputError(f"bins must be three counts, (K, R, B), not {bins!r}.")
    for count in bins:
        check_integer("Each of bins", count, 1, 1000)
    return tuple(map(int, bins))


@cache
def _compute_boundaries(k: int, r: int, b: int) -> list[np.ndarray]:
    """The inner bin boundaries. Rounding puts those at 0° and 45° on exactly 0 and 1."""
    inner = [np.linspace(-1, 1, count + 1)[1:-1] for count in (k, r, b)]
    exact = np.tan(inner[0] * np.pi / 2), inner[1], np.tan(inner[2] * np.pi / 2)
    return [np.round(boundaries, 14) + 0.0 for boundaries in exact]


@njit(cache=True, nogil=True, error_model="numpy")
def _measure_edges(gx: np.ndarray, gy: np.ndarray, width: int, threshold: float) -> tuple:
    size = len(gx)
    largest = np.int32(0)
    for i in range(size):
        largest = max(largest, np.int32(gx[i] * gx[i] + gy[i] * gy[i]))
    squared_threshold = np.int32(largest * threshold * threshold)
    is_edge = np.zeros(size + -size % 8, np.uint8)
    for i in range(size):
        is_edge[i] = np.int32(gx[i] * gx[i] + gy[i] * gy[i]) > squared_threshold
    # Most pixels are not edges: skip eight at a time, and gather the rest without branching.
    edge_indices, count = np.empty(len(is_edge) + 1, np.uint32), 0
    for group, any_edge in enumerate(is_edge.view(np.uint64)):
        if any_edge:
            for step in range(8):
                pixel = np.uint32(8 * group + step)
                edge_indices[np.uint32(count)] = pixel
                count += is_edge[pixel]

    x, y, slope, radius, radial = np.empty((5, count))
    for i in range(count):
        slope[i], radial[i] = gy[edge_indices[i]], gx[edge_indices[i]]
    sum_x = sum_y = 0
    for i in range(count):
        slope[i] /= radial[i]
        row = np.floor((edge_indices[i] + 0.5) / width)
        x[i], y[i] = edge_indices[i] - row * width, row
        sum_x += int(x[i])
        sum_y += int(row)
    centre_x, centre_y = sum_x / max(count, 1), sum_y / max(count, 1)
    for i in range(count):
        dx, dy = x[i] - centre_x, y[i] - centre_y
        radius[i] = np.sqrt(dx * dx + dy * dy)
        radial[i] = dy / dx if dy else 0.0
    max_radius = 1e-300
    for i in range(count):
        max_radius = max(max_radius, radius[i])
    for i in range(count):
        radius[i] /= max_radius if y[i] >= centre_y else -max_radius
    return x, y, slope, radius, radial


@njit(cache=True, nogil=True)
def _compute_histogram(values: np.ndarray, boundaries: np.ndarray) -> np.ndarray:
    """A histogram that sums to 1, from counts of the values at or above each boundary."""
    above = np.zeros(len(boundaries) + 2, np.int64)
    above[0] = len(values)
    for index, boundary in enumerate(boundaries):
        count = 0
        for i in range(len(values)):
            count += values[i] >= boundary
        above[index + 1] = count
    return ((above[:-1] - above[1:]) / max(len(values), 1)).astype(np.float32)

"""Local binary patterns (Eqs. 2-3), in exact arithmetic."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import njit

from ..base.errors import check_choice, check_integer, check_number
from ..data.images import check_gray
from .settings import HISTOGRAM_BINS, NEIGHBOURHOODS, check_neighbourhoods

METHODS = ("default", "ror", "uniform", "nri_uniform")
# scikit-image rounds the sampling offsets to five decimals. In these units they are integers, so
# every product below is an integer under 2**53, which float64 holds exactly.
UNIT = 100_000


def lbp_codes(gray: np.ndarray, points: int, radius: float, method: str = "default") -> np.ndarray:
    """Compute the local binary pattern of every pixel.

    The method names, bit order, labels and zero border are scikit-image's. A sample that equals
    its centre gives 1, as in the paper's Eq. 2; scikit-image can round such a tie either way.

    Parameters
    ----------
    gray : uint8 array of shape (H, W)
    points : int
        The number of samples on the circle, from 1 to 32.
    radius : float
        The circle's radius in pixels.
    method : {"default", "ror", "uniform", "nri_uniform"}
        Plain codes, their smallest rotation, or uniform patterns with or without rotations merged.

    Returns
    -------
    int64 array of shape (H, W)

    References
    ----------
    Ojala, Pietikäinen and Mäenpää, "Multiresolution gray-scale and rotation invariant texture
    classification with local binary patterns", IEEE TPAMI 24(7), 2002.
    """
    check_integer("points", points, 1, 32)
    check_number("radius", radius, 1e-3, 1000)
    check_choice("LBP method", method, METHODS)
    codes = np.empty((gray := check_gray(gray)).shape, np.uint32)
    _fill_codes(gray, *_compute_sample_weights(int(points), float(radius)), codes)
    return _relabel_codes(codes.ravel(), int(points), METHODS.index(method)).reshape(codes.shape)


def lbp_histograms(
    gray: np.ndarray,
    method: str = "nri_uniform",
    neighbourhoods: Sequence[Sequence[Any]] = NEIGHBOURHOODS,
) -> np.ndarray:
    """Compute DNT's texture vector: a 256-bin LBP histogram for each neighbourhood.

    Up to 256 labels fill the first bins. More labels share the bins in equal ranges, so a plain
    16-bit code falls in the bin of its high byte.

    Parameters
    ----------
    gray : uint8 array of shape (H, W)
    method : str
        As in `lbp_codes`.
    neighbourhoods : sequence of (points, radius)
        By default the paper's four: (8, 1), (8, 2), (16, 1) and (16, 2).

    Returns
    -------
    float32 array of shape (256 * len(neighbourhoods),)
        Each block of 256 sums to 1.
    """
    check_choice("LBP method", method, METHODS)
    check_neighbourhoods("neighbourhoods", neighbourhoods)
    gray = check_gray(gray)
    pair_of_code, bins_of_pair = _build_bin_tables(method)
    histograms, pair_counts = np.empty((len(neighbourhoods), HISTOGRAM_BINS), np.float32), {}
    for histogram, (points, radius) in zip(histograms, neighbourhoods, strict=True):
        if points in (8, 16):  # one pass serves both at a given radius
            if radius not in pair_counts:
                codes = np.empty(gray.shape, np.uint16)
                _fill_codes(gray, *_compute_sample_weights(16, float(radius)), codes)
                pair_counts[radius] = _count_codes(
                    codes.ravel(), pair_of_code, bins_of_pair.shape[1]
                )
            bins, weights = bins_of_pair[int(points == 16)], pair_counts[radius]
        else:
            labels = lbp_codes(gray, points, radius, method).ravel()
            bins, weights = _assign_bins(labels, points, method), None
        histogram[:] = np.bincount(bins, weights, HISTOGRAM_BINS) / gray.size
    return histograms.ravel()


def _assign_bins(labels: np.ndarray, points: int, method: str) -> np.ndarray:
    uniform_label_counts = {"uniform": points + 2, "nri_uniform": points * (points - 1) + 3}
    label_count = uniform_label_counts.get(method, 2**points)
    return labels * HISTOGRAM_BINS // max(label_count, HISTOGRAM_BINS)


def compute_sampling_offsets(points: int, radius: float) -> np.ndarray:
    """(P, 2) row and column offsets, anticlockwise from the right."""
    angles = 2 * np.pi * np.arange(points) / points
    return np.round(radius * np.column_stack([-np.sin(angles), np.cos(angles)]), 5)


@cache
def _compute_sample_weights(points: int, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's top-left pixel (P, 2), and the bilinear weights of its four pixels (P, 4)."""
    offsets = np.rint(compute_sampling_offsets(points, radius) * UNIT).astype(np.int64)
    corners, fractions = np.divmod(offsets, UNIT)
    weights = [np.outer([UNIT - down, down], [UNIT - right, right]) for down, right in fractions]
    return corners, np.reshape(weights, (points, 4)).astype(np.float64)


@cache
def _build_bin_tables(method: str) -> tuple[np.ndarray, np.ndarray]:
    """The 8 samples are every other one of the 16, so one 16-bit code decides both bins."""
    wide = np.arange(2**16, dtype=np.uint32)
    narrow = np.bitwise_or.reduce([((wide >> 2 * bit) & 1) << bit for bit in range(8)])
    kind = METHODS.index(method)
    wide_bins = _assign_bins(_relabel_codes(wide, 16, kind), 16, method)
    pairs, pair_of_code = np.unique(
        _relabel_codes(narrow, 8, kind) * HISTOGRAM_BINS + wide_bins, return_inverse=True
    )
    return pair_of_code.astype(np.uint16), np.array(np.divmod(pairs, HISTOGRAM_BINS))


@njit(cache=True, nogil=True, fastmath=True)
def _fill_codes(
    gray: np.ndarray, corners: np.ndarray, weights: np.ndarray, codes: np.ndarray
) -> None:
    height, width = gray.shape
    pad = np.abs(corners).max() + 1
    stride = width + 2 * pad
    # A band of rows at a time, as one flat run: long vector loops over data that stay in cache.
    rows = max(8, pad, 8192 // stride)
    band = np.zeros((rows + 2 * pad) * stride, np.float32)
    band_codes = np.empty(rows * stride, np.uint32)
    origin = pad * stride + pad
    for top in range(0, height, rows):
        for row in range(rows + 2 * pad):
            target = band[row * stride + pad :]
            if 0 <= top + row - pad < height:
                source = gray[top + row - pad]
                for x in range(width):
                    target[x] = source[x]
            else:
                target[:width] = 0
        filled = min(rows, height - top)
        length = (filled - 1) * stride + width
        centre = band[origin:]
        band_codes[:] = 0
        for sample in range(len(corners)):
            start = origin + corners[sample, 0] * stride + corners[sample, 1]
            a, b = band[start:], band[start + 1 :]
            c, d = band[start + stride :], band[start + stride + 1 :]
            wa, wb, wc, wd = weights[sample]
            bit, none = np.uint32(1 << sample), np.uint32(0)
            if wa == UNIT * UNIT:  # on a pixel
                for i in range(length):
                    band_codes[i] |= bit if a[i] >= centre[i] else none
            else:
                for i in range(length):
                    value = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
                    band_codes[i] |= bit if value >= centre[i] * (UNIT * UNIT) else none
        for row in range(filled):
            done, out = band_codes[row * stride :], codes[top + row]
            for x in range(width):
                out[x] = done[x]


@njit(cache=True, nogil=True)
def _count_codes(codes: np.ndarray, table: np.ndarray, length: int) -> np.ndarray:
    counts = np.zeros(length, np.int64)
    for i in range(len(codes)):
        counts[table[codes[i]]] += 1
    return counts


@njit(cache=True, nogil=True)
def _relabel_codes(codes: np.ndarray, points: int, method: int) -> np.ndarray:
    labels = codes.astype(np.int64)
    if method == 0:
        return labels
    for i in range(len(labels)):
        code = rotated = min_rotation = labels[i]
        ones = runs = run_start = 0
        for bit in range(points):
            rotated = (rotated >> 1) | ((rotated & 1) << (points - 1))
            min_rotation = min(min_rotation, rotated)
            if (code >> bit) & 1:
                ones += 1
                if not (code >> (bit - 1 if bit else points - 1)) & 1:
                    runs, run_start = runs + 1, bit
        if method == 1:
            labels[i] = min_rotation
        elif method == 2:
            labels[i] = ones if runs <= 1 else points + 1
        elif runs == 1:
            labels[i] = 1 + (ones - 1) * points + (points - run_start) % points
        elif runs > 1:
            labels[i] = points * (points - 1) + 2
        else:
            labels[i] = points * (points - 1) + 1 if ones else 0
    return labels

import math
from fractions import Fraction

import numpy as np
import pytest
from skimage import data
from skimage.feature import local_binary_pattern

from dnt_core import InputError, lbp_codes, lbp_histograms


def compute_differences(gray, points, radius):
    """Eq. 2's p_i - p_c in exact fractions, (H, W, P)."""

    def pixel(row, column):
        inside = 0 <= row < gray.shape[0] and 0 <= column < gray.shape[1]
        return int(gray[row, column]) if inside else 0

    result = np.empty((*gray.shape, points), object)
    for row, column, i in np.ndindex(result.shape):
        angle = 2 * math.pi * i / points
        y = row + Fraction(f"{-radius * math.sin(angle):.5f}")
        x = column + Fraction(f"{radius * math.cos(angle):.5f}")
        top, left = math.floor(y), math.floor(x)
        sample = sum(
            (1 - abs(y - r)) * (1 - abs(x - c)) * pixel(r, c)
            for r in (top, top + 1)
            for c in (left, left + 1)
        )
        result[row, column, i] = sample - pixel(row, column)
    return result


def test_lbp_code_worked_by_hand():
    gray = np.array([[0, 9, 0], [1, 5, 5], [0, 4, 0]], np.uint8)
    assert lbp_codes(gray, 4, 1)[1, 1] == 0b0011  # right ties, up is brighter


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (8, 2), (16, 1), (16, 2), (5, 1.5)])
def test_lbp_codes_equal_equation_2_with_many_ties(points, radius):
    gray = np.random.default_rng(points).integers(100, 103, (11, 9), dtype=np.uint8)
    bits = (compute_differences(gray, points, radius) >= 0).astype(int)
    np.testing.assert_array_equal(lbp_codes(gray, points, radius), bits @ 2 ** np.arange(points))


@pytest.mark.parametrize("method", ["default", "ror", "uniform", "nri_uniform"])
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2), (24, 3)])
def test_equals_scikit_image_except_at_ties(method, points, radius):
    gray = data.camera()[200:212, 250:260]
    untied = (compute_differences(gray, points, radius) != 0).all(axis=2)
    assert untied.mean() > 0.4
    expected = local_binary_pattern(gray, points, radius, method)
    np.testing.assert_array_equal(lbp_codes(gray, points, radius, method)[untied], expected[untied])


def test_brighter_image_has_the_same_codes_inside():
    gray = data.camera() // 2
    np.testing.assert_array_equal(*(lbp_codes(g, 16, 2)[2:-2, 2:-2] for g in (gray, gray + 77)))


@pytest.mark.parametrize("method", ["nri_uniform", "uniform", "default"])
@pytest.mark.parametrize("gray", [data.coins(), data.coins()[::3, ::-2], data.coins()[:1, :1]])
def test_histograms_count_the_codes(method, gray):
    histograms = lbp_histograms(gray, method)
    assert histograms.dtype == np.float32
    for block, (p, r) in zip(
        histograms.reshape(4, 256), [(8, 1), (8, 2), (16, 1), (16, 2)], strict=True
    ):
        top = 2**p if method == "default" else 256
        counts = np.histogram(lbp_codes(gray, p, r, method), 256, (0, top))[0]
        np.testing.assert_allclose(block, counts / gray.size, atol=1e-7)


@pytest.mark.parametrize(("method", "label_count"), [("uniform", 256), ("nri_uniform", 555)])
def test_histograms_accept_other_neighbourhoods(method, label_count):
    gray = data.coins()
    wide, narrow = lbp_histograms(gray, method, [(24, 3), (8, 1.5)]).reshape(2, 256)
    for block, (points, radius, top) in ((wide, (24, 3, label_count)), (narrow, (8, 1.5, 256))):
        counts = np.histogram(lbp_codes(gray, points, radius, method), 256, (0, top))[0]
        np.testing.assert_allclose(block, counts / gray.size, atol=1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((4, 4, 3), np.uint8), 8, 1), "grey image"),
        ((np.full((4, 4), 0.5), 8, 1), "img_as_ubyte"),
        ((np.full((4, 4), 300), 8, 1), "0 to 255"),
        ((np.zeros((4, 4), np.uint8), 64, 1), "points"),
        ((np.zeros((4, 4), np.uint8), 8, 0), "radius"),
        ((np.zeros((4, 4), np.uint8), 8, 1, "unifrom"), "Did you mean 'uniform'"),
    ],
)
def test_lbp_codes_rejects_invalid_input(arguments, message):
    with pytest.raises(InputError, match=message):
        lbp_codes(*arguments)

"""Finding copies of one photograph: nearest neighbours by coarse colour, checked by alignment."""

from collections.abc import Iterable

import cv2
import numpy as np
from numba import njit
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..base.cache import ArrayCache
from ..base.files import compute_digest
from ..base.threads import limit_library_threads, map_in_threads
from .alignment import LEVELS, THUMBNAIL_SIDE, align_pairs, compare_detail, shrink_thumbnails
from .batches import map_images, to_image_list
from .images import ImageLike, compute_image_digest, open_image
from .intensity import apply_intensity_range, fit_intensity_range

CANDIDATE_COUNT = 8
MIN_SIMILARITY = 0.55
MIN_DETAILED_SIDE = 48  # pixels; a smaller image has too little detail to confirm an alignment
# Fractions of an image that have one grey level, above which a match needs more agreement.
PLAIN_BACKGROUND, DRAWING_BACKGROUND = 0.2, 0.55
MIN_AGREEMENT = 0.985, 0.93, 0.72  # for drawings, plain backgrounds and other photographs
BLOCK_SIZE, TILE_SIZE = 256, 256


def find_duplicates(images: Iterable[ImageLike]) -> list[list[int]]:
    """Find the images that show the same photograph.

    A copy may be resized, recompressed, brightened, mirrored, or cropped by up to a fifth of each
    side. Drawings on a plain background, and images under 48 pixels, count as copies only if they
    match without mirroring or cropping. The result is cached, and no network is used.

    Parameters
    ----------
    images : iterable of path or uint8 array

    Returns
    -------
    list of list of int
        The indices of each group of two or more, in increasing order.
    """
    group_ids = assign_groups(to_image_list(images))
    order = np.argsort(group_ids, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(group_ids[order])) + 1)
    return sorted(group.tolist() for group in groups if len(group) > 1)


def assign_groups(images: list[ImageLike]) -> np.ndarray:
    """An integer for each image, equal for its copies. Raises UnreadableImages."""
    digests = map_images(compute_image_digest, images, "hashing")
    distinct, first_indices, inverse = np.unique(digests, return_index=True, return_inverse=True)
    cache, key = ArrayCache("duplicate-groups-1"), compute_digest(distinct.tolist())

    def compute_groups() -> np.ndarray:
        scaled = apply_intensity_range(images, fit_intensity_range(images))
        thumbnails = map_images(_make_thumbnail, scaled, "checking images")
        return _group_thumbnails(
            *map(np.array, zip(*(thumbnails[i] for i in first_indices), strict=True))
        )

    return cache.get(key, compute_groups)[inverse]


def _make_thumbnail(image: ImageLike) -> tuple[np.ndarray, np.ndarray, bool]:
    """The grey thumbnail, a 16 × 16 colour one, and whether the image is too small to align."""
    picture = open_image(image, at_least=THUMBNAIL_SIDE)
    size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
    rgb = np.asarray(picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
    colour = cv2.resize(rgb, (16, 16), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), colour, min(picture.size) < MIN_DETAILED_SIDE


def _group_thumbnails(grays: np.ndarray, colours: np.ndarray, is_small: np.ndarray) -> np.ndarray:
    even, odd = _describe_colours(colours)
    pyramid = [shrink_thumbnails(grays, side) for side, *_ in LEVELS]
    background = _measure_background(pyramid[-1])

    def find_pairs(start: int) -> np.ndarray:
        pairs, is_mirrored = _find_candidates(even, odd, start)
        plainness = background[pairs].max(axis=1)
        # Two similar drawings can be aligned exactly, so they are compared as they are.
        is_fixed = is_small[pairs].any(axis=1) | (plainness > DRAWING_BACKGROUND)
        warps = np.tile(np.eye(2, 3), (len(pairs), 1, 1))
        warps[is_mirrored & ~is_fixed, 0, 0] = -1
        rows = np.arange(len(pairs))
        for images, level in zip(pyramid, LEVELS, strict=True):
            refined = warps[rows]
            is_aligned = align_pairs(images, pairs[rows], refined, level)
            warps[rows[~is_fixed[rows]]] = refined[~is_fixed[rows]]
            rows = rows[is_aligned]
        required = np.select(
            [is_fixed, plainness > PLAIN_BACKGROUND], MIN_AGREEMENT[:2], MIN_AGREEMENT[2]
        )
        return pairs[rows[compare_detail(grays, pairs[rows], warps[rows]) >= required[rows]]]

    with limit_library_threads():
        pairs = np.vstack(map_in_threads(find_pairs, range(0, len(grays), BLOCK_SIZE), "matching"))
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(grays), len(grays)))
    return connected_components(graph, directed=False)[1]


def _measure_background(grays: np.ndarray) -> np.ndarray:
    """The fraction of each image's pixels that are within one level of its commonest level."""
    counts = np.array([np.bincount(gray.ravel(), minlength=256) for gray in grays], np.uint16)
    return (counts[:, :-2] + counts[:, 1:-1] + counts[:, 2:]).max(axis=1) / grays[0].size


def _describe_colours(colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors of low DCT frequencies, split into horizontally even and odd ones."""
    to_opponent = np.array([[1 / 3, 1 / 3, 1 / 3], [3, -3, 0], [0, -3, 3]], np.float32)
    basis = np.cos(np.pi * np.arange(5)[:, None] * (np.arange(16) + 0.5) / 16).astype(np.float32)
    weights = np.sqrt(np.hypot(*np.mgrid[:5, :5], dtype=np.float32)) * np.ones(
        (3, 1, 1), np.float32
    )
    weights[1:, 0, 0] = 0.25  # the mean hue counts, and the mean brightness does not
    spectra = np.einsum("nyxc,kc,vy,ux->nkvu", colours, to_opponent, basis, basis, optimize=True)
    spectra *= weights
    spectra /= np.sqrt(np.square(spectra).sum(axis=(1, 2, 3), keepdims=True)) + 1e-6
    return spectra[..., ::2].reshape(len(colours), -1), spectra[..., 1::2].reshape(len(colours), -1)


def _find_candidates(
    even: np.ndarray, odd: np.ndarray, start: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of each image in a block with its nearest neighbours, and which are mirrored."""
    rows = np.arange(start, min(start + BLOCK_SIZE, len(even)))
    similarities = np.full((len(rows), CANDIDATE_COUNT), MIN_SIMILARITY, np.float32)
    candidates = np.full(similarities.shape, -1)
    for first_column in range(0, len(even), TILE_SIZE):  # so that the products stay in the cache
        columns = slice(first_column, first_column + TILE_SIZE)
        products = even[rows] @ even[columns].T, odd[rows] @ odd[columns].T
        _update_candidates(*products, start, first_column, similarities, candidates)
    pairs = np.column_stack([np.repeat(rows, CANDIDATE_COUNT), candidates.ravel()])
    pairs = pairs[pairs[:, 1] >= 0]
    return pairs, np.einsum("nk,nk->n", *odd[pairs.T]) < 0


@njit(cache=True, nogil=True, fastmath=True)
def _update_candidates(
    even: np.ndarray,
    odd: np.ndarray,
    first_row: int,
    first_column: int,
    similarities: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Keep each row's highest similarities in increasing order, with their image indices."""
    for row in range(len(even)):
        best, indices, even_row, odd_row = similarities[row], candidates[row], even[row], odd[row]
        # Mirroring negates the odd coefficients, so the absolute value serves both orientations.
        threshold, improvement_count = best[0], 0
        for column in range(len(even_row)):  # vectorised, and usually all that is needed
            improvement_count += even_row[column] + abs(odd_row[column]) > threshold
        for column in range(len(even_row) if improvement_count else 0):
            similarity = even_row[column] + abs(odd_row[column])
            if similarity > best[0] and first_column + column != first_row + row:
                rank = 0
                while rank + 1 < CANDIDATE_COUNT and best[rank + 1] < similarity:
                    best[rank], indices[rank] = best[rank + 1], indices[rank + 1]
                    rank += 1
                best[rank], indices[rank] = similarity, first_column + column

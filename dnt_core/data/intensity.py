"""One intensity scale for all the files of a dataset that have more than 8 bits per channel."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from .images import ImageLike, ScaledFile, read_deep_levels

CLIPPED_PERCENT = 0.1  # at each end of an image, so that a few hot pixels do not set the scale


def fit_intensity_range(images: Sequence[ImageLike]) -> tuple[int, int] | None:
    """The levels that become black and white, or None if no file has more than 8 bits."""

    def measure_range(image: ImageLike) -> np.ndarray | None:
        levels = read_deep_levels(Path(image)) if isinstance(image, str | PathLike) else None
        if levels is None:
            return None
        levels = levels[..., :3] if levels.ndim == 3 else levels
        trimmed = np.percentile(levels, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT], method="nearest")
        return np.array([*trimmed, levels.min(), levels.max()])

    # Threads would cost more than they save on the usual file, which is rejected by its header.
    ranges = [bounds for bounds in map(measure_range, images) if bounds is not None]
    if not ranges:
        return None
    lows, highs = np.min(ranges, axis=0), np.max(ranges, axis=0)
    low, high = (lows[0], highs[1]) if lows[0] < highs[1] else (lows[2], highs[3])
    return int(low), max(int(high), int(low) + 1)


def apply_intensity_range(
    images: Sequence[ImageLike], intensity_range: Sequence[int] | None
) -> list[ImageLike]:
    """Attach the range to each file, so that every reader and cache key uses it."""
    bounds = (intensity_range[0], intensity_range[1]) if intensity_range else None
    return [ScaledFile(Path(i), bounds) if isinstance(i, str | PathLike) else i for i in images]

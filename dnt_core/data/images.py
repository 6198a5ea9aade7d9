"""The one image reader that every method uses."""

import hashlib
import os
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageSequence, UnidentifiedImageError

from ..base.errors import InputError
from ..base.files import compute_digest, compute_file_digest

type ImageLike = str | os.PathLike[str] | np.ndarray | Image.Image

MAX_PIXELS = 250_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")
DEEP_FORMATS = ("PNG", "TIFF", "PPM", "JPEG2000")
FULL_RANGE = (0, 65535)
NEARLY_WHITE = 240
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
DECODING_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    TypeError,
    struct.error,
)
BITS_TAG, PHOTOMETRIC_TAG, ORIENTATION_TAG, WHITE_IS_ZERO = 258, 262, 274, 0
TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
# Pillow's own limit is below the largest phone cameras; ours takes its place.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImages(InputError):
    """Files that hold no usable image; `reasons` maps each path to what is wrong."""

    def __init__(self, reasons: dict[str, str], advice: str = "") -> None:
        super().__init__(reasons, advice)
        self.reasons, self.advice = reasons, advice

    def __str__(self) -> str:
        lines = [f"{path}: {reason}" for path, reason in self.reasons.items()]
        if len(lines) == 1:
            return f"Cannot read {lines[0]}. {self.advice}".strip()
        return "\n  ".join([f"Cannot read {len(lines)} images. {self.advice}".strip(), *lines])


@dataclass(frozen=True)
class ScaledFile(os.PathLike[str]):
    """A file, and the levels that become black and white if it has more than 8 bits.

    None means that the model has seen only 8-bit files, and so knows no scale for deeper ones.
    """

    path: Path
    intensity_range: tuple[int, int] | None

    def __fspath__(self) -> str:
        return str(self.path)


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read an image file as a viewer shows it.

    The format is recognised by content. The image is made upright, transparency is shown on white
    (on black if the subject is white), and 16 bits are scaled to 8 over their whole range.

    Parameters
    ----------
    path : path

    Returns
    -------
    uint8 array of shape (H, W, 3)
        RGB.
    """
    return np.array(open_image(path))


def open_image(image: ImageLike, at_least: int | None = None) -> Image.Image:
    """A file or an array as an RGB image.

    With `at_least`, a large JPEG is decoded at a smaller scale that keeps both sides that long.
    """
    if isinstance(image, np.ndarray):
        return _to_rgb(_from_array(image))
    if isinstance(image, Image.Image):
        return _to_rgb(
            _make_upright(_scale_levels(_get_deep_levels(image), FULL_RANGE) or image, image)
        )
    intensity_range = image.intensity_range if isinstance(image, ScaledFile) else FULL_RANGE
    try:
        with Path(image).open("rb") as file:
            picture = _open_single_page(file, FORMATS)
            if at_least:
                picture.draft(None, (at_least, at_least))
            scaled = _scale_levels(_get_deep_levels(picture, Path(image)), intensity_range)
            picture.load()
            return _to_rgb(_make_upright(scaled or picture, picture))
    except Image.DecompressionBombError:
        reason = TOO_LARGE
    except UnidentifiedImageError:
        reason = "not an image" if Path(image).stat().st_size else "the file is empty"
    except InputError as error:
        reason = str(error)
    except DECODING_ERRORS as error:
        reason = getattr(error, "strerror", None) or f"corrupt or truncated ({str(error).strip()})"
    raise UnreadableImages({os.fspath(image): reason})


def read_deep_levels(path: Path) -> np.ndarray | None:
    """A file's levels if it has more than 8 bits. None otherwise, and if it is unreadable."""
    with suppress(Image.DecompressionBombError, *DECODING_ERRORS), path.open("rb") as file:
        return _get_deep_levels(_open_single_page(file, DEEP_FORMATS), path)
    return None


def has_image_header(path: Path) -> bool:
    try:
        Image.open(path, formats=FORMATS).close()
    except Image.DecompressionBombError:
        return True
    except DECODING_ERRORS:
        return False
    return True


def read_gray(image: ImageLike, max_side: int) -> np.ndarray:
    """uint8 (H, W) luma, shrunk if its longer side exceeds `max_side`."""
    gray = open_image(image, at_least=max_side).convert("L")
    if max(gray.size) > max_side * min(gray.size):  # thumbnail would round a side to 0
        gray = gray.resize(
            (max_side, 1) if gray.width > gray.height else (1, max_side), Image.Resampling.BILINEAR
        )
    gray.thumbnail((max_side, max_side), Image.Resampling.BILINEAR, reducing_gap=None)
    return np.asarray(gray)


def read_square(image: ImageLike, side: int) -> np.ndarray:
    """uint8 (side, side, 3): the whole image, stretched to a square."""
    picture = open_image(image, at_least=2 * side)
    return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR))


def to_gray(rgb: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(rgb).convert("L"))


def check_gray(gray: np.ndarray) -> np.ndarray:
    """`gray` as contiguous uint8 (H, W), if that loses nothing."""
    gray = np.asarray(gray)
    if gray.ndim != 2 or gray.size == 0:
        raise InputError(f"Expected a grey image of shape (H, W), not {gray.shape}.")
    return _as_bytes(gray)


def compute_image_digest(image: ImageLike) -> str:
    """A key for the image's content."""
    if isinstance(image, np.ndarray | Image.Image):
        picture = open_image(image)
        return hashlib.sha256(f"{picture.size}".encode() + picture.tobytes()).hexdigest()[:32]
    try:
        digest = compute_file_digest(Path(image))
    except OSError as error:
        raise UnreadableImages({os.fspath(image): str(error.strerror)}) from None
    if isinstance(image, ScaledFile) and image.intensity_range not in (None, FULL_RANGE):
        return compute_digest(digest, image.intensity_range)
    return digest


def _as_bytes(array: np.ndarray) -> np.ndarray:
    if array.dtype != np.uint8:
        numeric = array.dtype.kind in "biuf"
        if not numeric or not ((array >= 0) & (array <= 255) & (np.round(array) == array)).all():
            raise InputError(
                f"Pixels must be integers from 0 to 255; this {array.dtype} array's are not. "
                "Convert it with skimage.util.img_as_ubyte."
            )
    return np.ascontiguousarray(array, np.uint8)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or not (array.ndim == 2 or array.shape[2:] in ((3,), (4,))):
        raise InputError(f"An image has shape (H, W), (H, W, 3) or (H, W, 4), not {array.shape}.")
    if array.dtype.kind in "bf" and array.max() == 1:  # a mask, or floats on a 0-1 scale
        raise InputError("This image runs from 0 to 1. Convert it with skimage.util.img_as_ubyte.")
    return Image.fromarray(_as_bytes(array))


def _open_single_page(file: BinaryIO, formats: tuple[str, ...]) -> Image.Image:
    picture = Image.open(file, formats=formats)
    if (pixel_count := picture.width * picture.height) > MAX_PIXELS:
        raise InputError(TOO_LARGE)
    if picture.format == "TIFF":  # smaller pages are previews or the levels of a pyramid
        sizes = [page.width * page.height for page in ImageSequence.Iterator(picture)]
        if max(sizes[1:], default=0) >= pixel_count:
            raise InputError(f"the TIFF has {len(sizes)} pages; save the page to use as one file")
        picture.seek(0)
    return picture


def _get_deep_levels(picture: Image.Image, path: Path | None = None) -> np.ndarray | None:
    """Levels of up to 16 bits, as (H, W), RGB or RGBA. None for an 8-bit image."""
    tags = getattr(picture, "tag_v2", {})
    if picture.mode == "F" or picture.mode.startswith("I"):
        levels = np.asarray(picture)
        if picture.mode == "F" or levels.min() < 0 or levels.max() > FULL_RANGE[1]:
            raise InputError("its 32-bit pixels have no fixed range; save it with 8 or 16 bits")
        if tags.get(BITS_TAG) == (12,):
            levels = levels << 4
        if tags.get(PHOTOMETRIC_TAG) == WHITE_IS_ZERO:  # Pillow inverts only 8-bit files
            levels = FULL_RANGE[1] - levels
        if "transparency" in picture.info:
            alpha = FULL_RANGE[1] * (levels != picture.info["transparency"])
            return np.dstack([levels, levels, levels, alpha])
        return levels
    is_deep_png = picture.format == "PNG" and path and ";16" in picture.tile[0].args  # type: ignore[attr-defined]
    if picture.mode.startswith("RGB") and path and (is_deep_png or 16 in tags.get(BITS_TAG, ())):
        import cv2  # Pillow keeps only the high byte of a colour image

        decoded = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if decoded is None:
            raise InputError("its 16-bit colour data cannot be decoded")
        return decoded[..., [2, 1, 0, 3][: decoded.shape[2]]]
    return None


def _scale_levels(
    levels: np.ndarray | None, intensity_range: tuple[int, int] | None
) -> Image.Image | None:
    if levels is None:
        return None
    if intensity_range is None and (peak := np.atleast_3d(levels)[..., :3].max()) < 2**12:
        raise InputError(
            f"its 16-bit levels reach only {peak}, and the model was trained on 8-bit files, so "
            "their scale is unknown; convert it to 8 bits as the training images were"
        )
    low, high = intensity_range or FULL_RANGE
    table = ((np.arange(FULL_RANGE[1] + 1) - low) * 256 // (high + 1 - low)).clip(0, 255)
    pixels = table.astype(np.uint8)[levels]
    if levels.shape[2:] == (4,):
        pixels[..., 3] = levels[..., 3] >> 8
    return Image.fromarray(pixels)


def _make_upright(picture: Image.Image, source: Image.Image) -> Image.Image:
    """ImageOps.exif_transpose rewrites every tag, and so fails on an unrelated mistyped one."""
    method = TRANSPOSES.get(source.getexif().get(ORIENTATION_TAG, 1))
    return picture if method is None else picture.transpose(method)


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        composite = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
        if np.asarray(composite).min() >= NEARLY_WHITE:  # a white subject would vanish
            composite = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture)
        picture = composite
    return picture if picture.mode == "RGB" else picture.convert("RGB")

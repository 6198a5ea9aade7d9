import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from dnt_core import InputError, read_image
from dnt_core.data.batches import map_images
from dnt_core.data.images import UnreadableImages, open_image, read_gray, read_square
from dnt_core.data.intensity import apply_intensity_range, fit_intensity_range

PHOTO = Image.fromarray(data.coffee()).resize((120, 80))
GRAY = PHOTO.convert("L")


def assert_image_matches(path, expected, tolerance=5):
    pixels, expected = read_image(path), np.asarray(expected.convert("RGB"), float)
    assert (pixels.dtype, pixels.shape) == (np.uint8, expected.shape)
    assert np.abs(pixels - expected).mean() <= tolerance


@pytest.mark.parametrize(
    ("name", "mode", "kind"),
    [
        ("cmyk.jpg", "CMYK", "JPEG"),
        ("a.webp", "RGB", "WEBP"),
        ("a.avif", "RGB", "AVIF"),
        ("IMG_1.HEIC", "RGB", "HEIF"),
        ("a.tiff", "RGB", "TIFF"),
        ("really-png.JpG", "RGBA", "PNG"),
        ("กาแฟ ☕.bmp", "RGB", "BMP"),
    ],
)
def test_read_image_decodes_each_format(tmp_path, name, mode, kind):
    PHOTO.convert(mode).save(tmp_path / name, kind, **{} if kind == "TIFF" else {"quality": 95})
    assert_image_matches(tmp_path / name, PHOTO)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic", "tif", "avif"])
@pytest.mark.parametrize(("orientation", "degrees"), [(3, 180), (6, 90), (8, 270)])
def test_exif_rotation(tmp_path, suffix, orientation, degrees):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PHOTO.rotate(degrees, expand=True).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert_image_matches(tmp_path / f"a.{suffix}", PHOTO, tolerance=8)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bit_grey(tmp_path, suffix):
    Image.fromarray(np.asarray(GRAY, np.uint16) * 257).save(tmp_path / f"a.{suffix}")
    assert_image_matches(tmp_path / f"a.{suffix}", GRAY, tolerance=0)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channel_count", [1, 3])
def test_one_range_scales_every_deep_file_of_a_set(tmp_path, suffix, channel_count):
    paths = [tmp_path / f"{index}.{suffix}" for index in range(2)]
    for path, (low, high) in zip(paths, [(512, 640), (576, 767)], strict=True):
        levels = np.full((64, 64, channel_count), low, np.uint16)
        levels[32:, :, -1], levels[0, 0] = (
            high,
            65535,
        )  # OpenCV's last channel is red; one hot pixel
        cv2.imwrite(path, levels)
    assert fit_intensity_range([*paths, np.asarray(PHOTO)]) == (512, 767)
    first, second = map(read_image, apply_intensity_range(paths, (512, 767)))
    assert [image[row, 5, 0] for image in (first, second) for row in (5, 40)] == [0, 128, 64, 255]
    with pytest.raises(UnreadableImages, match="trained on 8-bit files"):
        cv2.imwrite(paths[0], np.full((4, 4, channel_count), 1023, np.uint16))
        read_image(apply_intensity_range(paths, None)[0])


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_16_bit_files_are_made_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    levels = np.asarray(GRAY.rotate(90, expand=True), np.uint16) * 257
    Image.fromarray(levels).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert_image_matches(tmp_path / f"a.{suffix}", GRAY, tolerance=0)


def test_16_bit_colour_tiff_is_made_upright(tmp_path):
    levels = np.asarray(PHOTO.rotate(90, expand=True), np.uint16) * 257
    tifffile.imwrite(tmp_path / "a.tif", levels, extratags=[(274, "H", 1, 6)])
    assert_image_matches(tmp_path / "a.tif", PHOTO, tolerance=0)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_is_zero_tiff_is_inverted(tmp_path, dtype):
    levels = (255 - np.asarray(GRAY, dtype)) * (np.iinfo(dtype).max // 255)
    tifffile.imwrite(tmp_path / "a.tif", levels, photometric="miniswhite")
    assert_image_matches(tmp_path / "a.tif", GRAY, tolerance=0)


def test_tiff_may_have_a_preview_but_no_second_page(tmp_path):
    PHOTO.save(path := tmp_path / "a.tif", save_all=True, append_images=[PHOTO.reduce(4)])
    assert_image_matches(path, PHOTO, tolerance=0)
    PHOTO.save(path, save_all=True, append_images=[PHOTO])
    with pytest.raises(UnreadableImages, match="2 pages"):
        read_image(path)


def test_mistyped_exif_tag_does_not_prevent_rotation(tmp_path):
    orientation = struct.pack(">HHIHH", 274, 3, 1, 6, 0)
    resolution_as_text = struct.pack(">HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + orientation + resolution_as_text + bytes(4)
    PHOTO.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert_image_matches(tmp_path / "a.jpg", PHOTO)


def test_white_subject_on_transparency_is_shown_on_black(tmp_path):
    image = Image.new("RGB", GRAY.size, "white")
    image.putalpha(GRAY)
    image.save(tmp_path / "a.png")
    assert_image_matches(tmp_path / "a.png", GRAY, tolerance=0)


def test_transparency_is_shown_on_white(tmp_path):
    Image.new("RGBA", (2, 2), (0, 255, 0, 128)).save(tmp_path / "half.png")
    palette = PHOTO.quantize()
    key = palette.getpixel((0, 0))
    palette.save(tmp_path / "keyed.gif", transparency=key)
    assert read_image(tmp_path / "half.png")[0, 0].tolist() == [127, 255, 127]
    expected = np.array(palette.convert("RGB"))
    expected[np.asarray(palette) == key] = 255
    assert np.array_equal(read_image(tmp_path / "keyed.gif"), expected)


def test_every_unreadable_file_is_in_one_error(tmp_path):
    PHOTO.save(tmp_path / "good.jpg")
    whole = (tmp_path / "good.jpg").read_bytes()
    for name, content in {"empty": b"", "cut": whole[: len(whole) // 2], "page": b"<html>"}.items():
        (tmp_path / f"{name}.jpg").write_bytes(content)
    GRAY.convert("F").save(tmp_path / "float.tif")
    with pytest.raises(UnreadableImages) as caught:
        map_images(read_image, [*sorted(tmp_path.iterdir()), tmp_path / "gone.jpg"], "")
    message = str(pickle.loads(pickle.dumps(caught.value)))  # as it travels from a worker
    for words in (
        "5 images",
        "is empty",
        "truncated",
        "not an image",
        "no fixed range",
        "No such file",
    ):
        assert words in message


@pytest.mark.parametrize(("side", "refused"), [(14_200, False), (16_000, True), (60_000, True)])
def test_pixel_limit_is_above_200_megapixels(tmp_path, side, refused):
    Image.new("1", (1, 1)).save(path := tmp_path / "huge.png")
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    rest = path.read_bytes()[33:42]  # the header alone decides, before any pixel is decoded
    path.write_bytes(path.read_bytes()[:12] + header + struct.pack(">I", zlib.crc32(header)) + rest)
    with pytest.raises(UnreadableImages, match=r"huge\.png") as caught:
        read_image(path)
    assert ("250 megapixels" in str(caught.value)) == refused


def test_file_and_its_array_give_the_same_inputs(tmp_path):
    PHOTO.save(path := tmp_path / "a.jpg")
    np.testing.assert_array_equal(read_gray(path, 1024), read_gray(read_image(path), 1024))
    np.testing.assert_array_equal(read_square(path, 256), read_square(read_image(path), 256))


def test_draft_decoding_matches_full_decoding(tmp_path):
    PHOTO.resize((3000, 2000)).save(path := tmp_path / "large.jpg")
    drafted, whole = (read_gray(image, 300).astype(int) for image in (path, read_image(path)))
    assert drafted.shape == (200, 300)
    assert np.abs(drafted - whole).mean() < 1


@pytest.mark.parametrize(
    "array", [np.full((4, 4, 3), 0.5), np.zeros((3, 8, 8), np.uint8), np.eye(3)]
)
def test_ambiguous_arrays_are_refused(array):
    with pytest.raises(InputError):
        open_image(array)

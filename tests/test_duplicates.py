import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from sklearn.datasets import load_digits

from dnt_core import find_duplicates, load_dataset, load_results
from dnt_core.data import duplicates
from dnt_core.data.demo import load_photograph

PHOTOGRAPHS = [
    Image.fromarray(load_photograph(n)) for n in ("astronaut", "cat", "coffee", "tissue")
]


def recompress(image):
    image.save(buffer := io.BytesIO(), "JPEG", quality=40)
    return Image.open(buffer)


def crop(image):
    width, height = image.size
    return image.crop((0.12 * width, 0.02 * height, 0.97 * width, 0.9 * height))


EDITS = {
    "resized": lambda image: image.resize((150, 100)),
    "recompressed": recompress,
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.25),
    "mirrored": ImageOps.mirror,
    "cropped": crop,
    "combined": lambda image: recompress(ImageOps.mirror(crop(image)).resize((200, 160))),
}


@pytest.mark.parametrize("edit", EDITS)
def test_each_photograph_is_grouped_with_its_copy_only(edit):
    images = [*PHOTOGRAPHS, *map(EDITS[edit], PHOTOGRAPHS)]
    assert find_duplicates(images) == [[0, 4], [1, 5], [2, 6], [3, 7]]


def test_copies_are_found_across_blocks():
    rng = np.random.default_rng(0)
    images = [
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)) for _ in range(600)
    ]
    images = [image.resize((64, 64), Image.Resampling.BICUBIC) for image in images]
    assert find_duplicates([*images, ImageOps.mirror(images[3]), images[300]]) == [
        [3, 600],
        [300, 601],
    ]


@pytest.mark.parametrize("side", [8, 96])
def test_digits_do_not_collapse_into_groups(side):
    digits = (15 * load_digits().images[:600]).astype(np.uint8)
    images = [Image.fromarray(d).resize((side, side), Image.Resampling.BILINEAR) for d in digits]
    assert sum(map(len, find_duplicates(images))) <= 4


def test_drawings_match_only_without_alignment():
    def draw_arrow(left):
        image = Image.new("L", (128, 128), 255)
        ImageDraw.Draw(image).polygon([(left, 30), (left + 50, 60), (left, 90)], fill=0)
        return image

    arrow = draw_arrow(30)
    images = [arrow, ImageOps.mirror(arrow), draw_arrow(38), arrow.resize((256, 256))]
    assert find_duplicates(images) == [[0, 3]]


def test_blank_images_match_only_if_identical():
    blanks = [np.full((50, 50), level, np.uint8) for level in (0, 200, 0)]
    assert find_duplicates(blanks) == [[0, 2]]
    assert find_duplicates(blanks[:1]) == []


def test_result_is_cached_whatever_the_order(monkeypatch):
    images = [PHOTOGRAPHS[0], PHOTOGRAPHS[1], crop(PHOTOGRAPHS[0])]
    assert find_duplicates(images) == [[0, 2]]
    monkeypatch.setattr(duplicates, "open_image", None)
    assert find_duplicates([images[1], images[0], images[2]]) == [[1, 2]]


def write_copies(write_images, originals, get_path):
    """Saves each edit of each original at get_path(index, edit), and returns the directory."""
    root = write_images(*originals)
    for index, name in enumerate(originals):
        for edit in ("brightened", "mirrored", "cropped"):
            if path := get_path(index, edit):
                EDITS[edit](Image.open(root / name).resize((96, 96))).save(root / path)
    return root


@pytest.mark.parametrize("count", [4, 30])
def test_drawn_split_keeps_copies_together(write_images, count):
    originals = [f"{'ab'[i % 2]}/{i}-original.png" for i in range(count)]
    root = write_copies(write_images, originals, lambda i, edit: f"{'ab'[i % 2]}/{i}-{edit}.png")
    data = load_dataset(root)
    train, test = ({p.name.partition("-")[0] for p in s.paths} for s in (data.train, data.test))
    assert (len(train | test), train & test, set(data.test.labels)) == (count, set(), {0, 1})


def test_supplied_split_does_not_score_copies(write_images):
    originals = [f"{split}/{label}/0.png" for split in ("train", "test") for label in "ab"]
    root = write_copies(write_images, originals, lambda i, edit: i == 0 and f"test/b/{edit}.png")
    data = load_dataset(root)
    assert [path.name for path in data.test.paths] == ["0.png", "0.png"]
    assert data.left_out == {"test images also in training": 3}


def test_catalog_split_is_kept_and_its_copies_are_flagged(write_images, dnt):
    originals = [f"flower/{'ab'[i % 2]}/{i}-original.png" for i in range(40)]
    root = write_copies(
        write_images, originals, lambda i, edit: i < 10 and f"flower/{'ab'[i % 2]}/{i}-{edit}.png"
    )
    data = load_dataset("flower", data_dir=root)
    trained = {path.name.partition("-")[0] for path in data.train.paths}
    paths = data.test_with_duplicates.paths
    expected = [path for path in paths if path.name.partition("-")[0] not in trained]
    assert data.test.paths == expected != paths
    assert (
        dnt("run", "krb-fig8", "--only", "krb", "--dataset", "flower", "--data-dir", root).code == 0
    )
    (row,) = load_results("runs").query("dataset == 'flower'").itertuples()
    assert (row.test_images, row.duplicate_images) == (len(expected), len(paths) - len(expected))

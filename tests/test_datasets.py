import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layouts import get_labels_by_file, make_file_names

from dnt_core import InputError, load_dataset
from dnt_core.data.audit import audit_dataset
from dnt_core.data.dataset import Split
from dnt_core.data.demo import cut_tile
from dnt_core.data.splits import split_for_validation, split_stratified


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_stratified_and_keep_duplicates_together(write_images, seed):
    root = write_images(
        *make_file_names("a", 20), *make_file_names("b", 10), *make_file_names("c", 5)
    )
    for index in range(5):
        shutil.copy(root / f"a/{index}.png", root / "abc"[index % 3] / f"copy{index}.png")
    data = load_dataset(root, seed=seed)
    assert len(data.test) == 8
    assert np.abs(np.bincount(data.test.labels) - 0.2 * np.array([22, 12, 6])).max() < 1
    inner = split_for_validation(data)
    splits = [
        {path.read_bytes() for path in split.paths}
        for split in (inner.train, inner.test, data.test)
    ]
    assert sum(map(len, splits)) == len(set().union(*splits)) == 35
    assert data.fingerprint == load_dataset(root, seed=seed).fingerprint
    assert data.fingerprint != load_dataset(root, seed=seed + 1).fingerprint


def test_fingerprint_depends_on_content_and_not_on_path(write_images, tmp_path):
    before = load_dataset(root := write_images(*make_file_names())).fingerprint
    assert load_dataset(shutil.copytree(root, tmp_path / "moved")).fingerprint == before
    assert load_dataset(write_images("a/0.png")).fingerprint != before


def test_load_dataset_skips_wrapper_directories_and_system_files(write_images):
    ignored_files = [
        "__MACOSX/x/a/0.png",
        "x/y/a/.ipynb_checkpoints/0.png",
        "x/y/.cache/0.png",
        "cover.png",
    ]
    root = write_images(
        *make_file_names(prefix="x/y/"), "x/y/a/deeper/no-extension", *ignored_files
    )
    (root / "x/y/empty").mkdir()
    (root / "x/y/a/notes.txt").write_text("P1 is not an image")
    (root / "x/y/a/._0.png").write_bytes(b"\0\5")
    (root / "x/y/b/loop").symlink_to(root / "x")
    data = load_dataset(root)
    assert (data.classes, len(data.train) + len(data.test)) == (["a", "b"], 11)
    assert "cover.png" in data.caveats[0]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train/", "test/"),
        ("Training/", "Testing/"),
        ("w/train/", "w/valid/"),
        ("training_set/", "Validation Data/"),
        ("seg_train/seg_train/", "seg_test/seg_test/"),
    ],
)
def test_supplied_split_is_kept(write_images, train, test):
    root = write_images(*make_file_names(prefix=train), *make_file_names(count=2, prefix=test))
    shutil.copy(root / train / "a/0.png", root / test / "b/leak.png")
    data = load_dataset(root)
    assert list(get_labels_by_file(data, data.train)) == make_file_names(prefix=train)
    assert list(get_labels_by_file(data, data.test)) == make_file_names(count=2, prefix=test)
    assert data.left_out == {"test images also in training": 1}


def test_validation_images_join_training_when_a_test_split_exists(write_images):
    data = load_dataset(
        write_images(
            *(n for part in ("train/", "val/", "test/") for n in make_file_names(prefix=part))
        )
    )
    assert (len(data.train), list(get_labels_by_file(data, data.test))) == (
        20,
        make_file_names(prefix="test/"),
    )


def test_unlabelled_test_images_are_not_a_class(write_images):
    data = load_dataset(write_images(*make_file_names(prefix="train/"), "test/1.png", "test/2.png"))
    assert (data.classes, len(data.train), len(data.test)) == (["a", "b"], 8, 2)


def test_split_inside_each_class(write_images):
    data = load_dataset(
        write_images(*make_file_names(["a/train", "a/test", "b/train", "b/test"], 2))
    )
    assert list(get_labels_by_file(data, data.test)) == make_file_names(["a/test", "b/test"], 2)


def test_load_dataset_accepts_class_named_train(write_images):
    data = load_dataset(write_images(*make_file_names(["car", "test", "train"])))
    assert data.classes == ["car", "test", "train"]


def test_load_dataset_ignores_unlabelled_directories_and_a_built_book(write_images):
    ignored_files = "unlabeled/0.png", "_build/html/0.png", "site/html/0.png", "site/.dnt-book"
    root = write_images(*make_file_names(), *ignored_files)
    (root / "runs").mkdir()
    (root / "runs/record.json").write_text("{}")
    assert load_dataset(root).classes == ["a", "b"]


def test_fgnet_style_names_in_class_directories_keep_their_classes(write_images):
    root = write_images(*(f"{label}/00{n}A0{n}.png" for label in "ab" for n in range(5)))
    assert load_dataset(root).classes == ["a", "b"]


def test_class_with_only_an_unsupported_format_is_reported(write_images):
    root = write_images(*make_file_names())
    (root / "a/0.cr2").write_bytes(b"a raw file beside its JPEG")
    assert load_dataset(root).classes == ["a", "b"]
    (root / "ring").mkdir()
    (root / "ring/scan.dcm").write_bytes(bytes(128))
    with pytest.raises(InputError, match="class 'ring' has only files in an unsupported format"):
        load_dataset(root)


def test_one_surplus_file_drops_one_image(write_images):
    root = write_images(*(f"fgnet/{i % 82 + 1:03}A{i // 82:02}.JPG" for i in range(1003)))
    data = load_dataset("fgnet", data_dir=root)
    assert (len(data.train), len(data.test)) == (827, 175)


@given(
    images=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 40)), min_size=2, max_size=80),
    fraction=st.floats(0.1, 0.9),
    seed=st.integers(0, 99),
)
def test_split_partitions_the_images_without_dividing_a_group(images, fraction, seed):
    labels, groups = np.array(images).T
    split = Split(list(range(len(images))), labels, groups)
    train, test = split_stratified(split, round(fraction * len(images)), seed)
    assert sorted(train.paths + test.paths) == split.paths
    assert not set(train.groups) & set(test.groups)
    assert set(train.labels) == set(labels)


def test_class_of_one_image_is_only_trained_on(write_images):
    data = load_dataset(write_images(*make_file_names(), "c/0.png"))
    assert "c/0.png" in get_labels_by_file(data, data.train)
    assert data.caveats == ("Trained on but without a test image: c.",)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["1.png", "2.png"], "directory of its own"),
        (make_file_names("a"), "two classes"),
        (make_file_names(["train", "test"]), "two classes"),
        ([*make_file_names(prefix="train/"), "new/0.png"], "beside new"),
        (
            [*make_file_names(["a/train", "a/test", "b/train", "b/test"], 2), "a/cover.png"],
            "cover.png",
        ),
        (make_file_names(count=1), "no image to test on"),
        (
            make_file_names(prefix="train/") + make_file_names("aB", prefix="test/"),
            "no training images of: B",
        ),
    ],
)
def test_load_dataset_rejects_invalid_layouts(write_images, files, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write_images(*files))


@pytest.mark.parametrize(
    ("name", "message"),
    [("isic", "dnt data isic"), ("rest", "by hand"), ("celebrty", "mean 'celebrity'")],
)
def test_missing_and_unknown_datasets(name, message):
    with pytest.raises(InputError, match=message):
        load_dataset(name)


def test_voc_lists_flags_and_missing_images(write_images):
    root = write_images(*(f"VOCdevkit/VOC2007/JPEGImages/{i}.jpg" for i in range(4)))
    (lists := root / "VOCdevkit/VOC2007/ImageSets/Main").mkdir(parents=True)
    texts = {
        "trainval": "0\n1", "cat_trainval": "0 1\n1 -1", "dog_trainval": "0 1\n1 1",
        "test": "2\r\n3\r\n", "cat_test": "2  0\n3  1\n\n", "dog_test": "3 -1\n2 1",
    }  # fmt: skip
    for name, text in texts.items():
        (lists / f"{name}.txt").write_text(text)
    data = load_dataset(root)
    assert data.train.labels.tolist() == [[1, 1], [0, 1]]
    assert (data.test.labels.tolist(), data.test.difficult.tolist()) == (
        [[0, 1], [1, 0]],
        [[1, 0], [0, 0]],
    )
    data.test.paths[1].unlink()
    with pytest.raises(InputError, match=r"missing: 3\.jpg"):
        load_dataset(root)


@pytest.mark.parametrize(
    ("name", "files", "classes", "total"),
    [
        (
            "indian-food",
            make_file_names(prefix="Indian Food Images/Indian Food Images/"),
            ["a", "b"],
            10,
        ),
        ("flower", make_file_names(), ["a", "b"], 10),
        ("sea-life", make_file_names(["Clams", "Eel", "Seal"]), ["Eel", "Seal"], 10),
        (
            "thai-food",
            [n for p in ("train", "val", "test") for n in make_file_names(prefix=f"T/{p}/")],
            ["a", "b"],
            30,
        ),
        (
            "isic",
            [
                n
                for p in ("Train", "Test")
                for n in make_file_names(["a", "b", "dermatofibroma"], prefix=f"S/{p}/")
            ],
            ["a", "b"],
            20,
        ),
        (
            "celebrity",
            [f"C/{c}/{n:03}_f.jpg" for c in "ab" for n in (1, 2, 100, 101)],
            ["a", "b"],
            6,
        ),
        (
            "fgnet",
            [f"FGNET/images/00{p}A{age}.JPG" for p in "12" for age in ("02", "43a", "43b")],
            ["001", "002"],
            6,
        ),
        (
            "rest",
            make_file_names(["R/p1/Hand/Left", "R/p2/Hand/Left", "R/p2/Hand/Right"])
            + make_file_names(["R/p3/Hand/Left"], 4),
            ["p1", "p2"],
            10,
        ),
    ],
)
def test_catalog_layouts_give_the_papers_selection(write_images, name, files, classes, total):
    data = load_dataset(name, data_dir=write_images(*(f"{name}/{file}" for file in files)))
    assert (data.classes, len(data.train) + len(data.test)) == (classes, total)
    assert set(data.test.labels) == {0, 1}
    assert name != "rest" or Counter(data.test.labels) == {0: 2, 1: 2}
    assert any("This copy has" in caveat for caveat in data.caveats)


def test_complete_copy_gets_the_paper_split_sizes(write_images):
    root = write_images(*(f"fgnet/{i % 82 + 1:03}A{i // 82:02}.JPG" for i in range(1002)))
    data = load_dataset("fgnet", data_dir=root)
    assert (len(set(data.test.labels)), len(data.train), len(data.test), data.caveats) == (
        82,
        827,
        175,
        (),
    )


def test_known_corrupt_files_are_counted_and_others_refused(write_images):
    root = write_images(*make_file_names(prefix="thai-food/"))
    (root / "thai-food/a/bad.jpg").write_bytes(b"\xff\xd8")
    assert load_dataset("thai-food", data_dir=root).left_out == {"unreadable": 1}
    with pytest.raises(InputError, match=r"bad\.jpg"):
        load_dataset(root)


def test_audit_counts_duplicates_conflicts_and_unreadable_files(write_images):
    root = write_images(*make_file_names())
    shutil.copy(root / "a/0.png", root / "b/conflict.png")
    shutil.copy(root / "a/1.png", root / "a/twin.png")
    (root / "a/empty.jpg").touch()
    findings = dict(audit_dataset(root).list_findings())
    assert findings["Groups of identical files"] == "2"
    assert findings["With conflicting labels"] == "1: a / b (1)"
    assert findings["Unreadable files"] == "1"


def test_demo_tiles_never_share_a_pixel_across_the_split():
    columns, rng = np.tile(np.arange(451), (300, 1)), np.random.default_rng(0)
    train, test = (
        np.array([cut_tile(columns, p, rng) for _ in range(200)]) for p in ("train", "test")
    )
    assert train.max() < test.min()

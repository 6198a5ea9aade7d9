"""The papers' nine datasets: where each comes from, and which of its files the paper used."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .dataset import Entry, Listing
from .directories import filter_images, find_files, find_images, list_class_directories
from .layouts import list_directory, list_fgnet

KAGGLE = "https://www.kaggle.com/datasets/"
VOC = "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/"


def _make_pooling_selector(*excluded_classes: str) -> Callable[[Path], Listing]:
    """All of a dataset's own splits together, without some classes: the paper split it anew."""

    def select(root: Path) -> Listing:
        files = find_files(root)
        entries = list_class_directories(root, filter_images(files), files).entries
        return Listing(
            [e._replace(split_name=None) for e in entries if e.labels[0] not in excluded_classes]
        )

    return select


def _select_first_hundred(root: Path) -> Listing:
    entries = _make_pooling_selector()(root).entries
    return Listing([e for e in entries if "001" <= e.path.name[:3] <= "100"])


def _select_left_hands(root: Path) -> Listing:
    """REST: the people with at least five images in p<N>/Hand/Left."""
    hands = [
        p for p in find_images(root) if [s.lower() for s in p.parts[-3:-1]] == ["hand", "left"]
    ]
    counts = Counter(path.parts[-4] for path in hands)
    return Listing([Entry(p, (p.parts[-4],)) for p in hands if counts[p.parts[-4]] >= 5])


@dataclass(frozen=True)
class Source:
    """`classes`, `train` and `test` are the paper's counts."""

    title: str
    classes: int
    train: int
    test: int
    url: str
    select: Callable[[Path], Listing] = field(default_factory=_make_pooling_selector)
    archives: dict[str, str | None] = field(default_factory=dict)  # URL: checksum
    test_per_class: int | None = None
    has_corrupt_files: bool = False
    caveat: str = ""

    @property
    def kaggle(self) -> str | None:
        return self.url.removeprefix(KAGGLE) if self.url.startswith(KAGGLE) else None


CATALOG = {
    "fgnet": Source(
        "FG-Net", 82, 827, 175, "https://yanweifu.github.io/FG_NET_data/",
        lambda root: list_fgnet(find_images(root)),
        {"https://yanweifu.github.io/FG_NET_data/FGNET.zip": None},
    ),
    "celebrity": Source(
        "Celebrity", 17, 1190, 510, KAGGLE + "vishesh1412/celebrity-face-image-dataset",
        _select_first_hundred,
    ),
    "indian-food": Source(
        "Indian food", 80, 2400, 1600, KAGGLE + "iamsouravbanerjee/indian-food-images-dataset"
    ),
    "thai-food": Source(
        "Thai food", 50, 14172, 1600, "https://github.com/chakkritte/THFOOD-50",
        has_corrupt_files=True,
    ),
    "flower": Source(
        "Flower", 6, 2972, 1400, "", caveat="The paper does not name its flower dataset."
    ),
    "sea-life": Source(
        "Sea-life", 18, 5823, 3636, KAGGLE + "vencerlanz09/sea-animals-image-dataste",
        _make_pooling_selector("Clams", "Fish", "Otter", "Shrimp", "Turtle_Tortoise"),
        caveat="The paper's version is not recoverable; this is the nearest set of 18 classes.",
    ),
    "rest": Source(
        "REST", 179, 616, 358, "https://ieee-dataport.org/open-access/rest-database",
        _select_left_hands, test_per_class=2,
    ),
    "isic": Source(
        "ISIC", 7, 1491, 675, KAGGLE + "nodoubttome/skin-cancer9-classesisic",
        _make_pooling_selector("dermatofibroma", "seborrheic keratosis"),
    ),
    "voc2007": Source(
        "VOC 2007", 20, 5011, 4952, VOC, list_directory,
        {
            VOC + "VOCtrainval_06-Nov-2007.tar": "md5:c52e279531787c972589f7e41ab4ae64",
            VOC + "VOCtest_06-Nov-2007.tar": "md5:b6e924de25625d8de591ea690078ad9f",
        },
    ),
}  # fmt: skip
DNT_DATASETS = [name for name in CATALOG if name != "voc2007"]


def get_dataset_directory(name: str, data_dir: str | os.PathLike[str] | None) -> Path:
    return (
        Path(data_dir or os.environ.get("DNT_DATA_DIR") or "~/dnt-data").expanduser().absolute()
        / name
    )


def is_present(name: str, data_dir: str | os.PathLike[str] | None) -> bool:
    directory = get_dataset_directory(name, data_dir)
    return directory.is_dir() and any(not item.name.startswith(".") for item in directory.iterdir())


def format_download_instructions(name: str, data_dir: str | os.PathLike[str] | None) -> str:
    source, directory = CATALOG[name], get_dataset_directory(name, data_dir)
    if source.kaggle or source.archives:
        return f"Run `dnt data {name}`, or unpack {source.url} into {directory}."
    if source.url:
        return f"Download it by hand from {source.url} and unpack it into {directory}."
    return f"{source.caveat} Put {source.classes} class directories of your own in {directory}."

"""Finding images, and reading their classes and splits from the directories that hold them."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from ..base.errors import InputError, format_truncated_list
from .dataset import Entry, Listing
from .images import has_image_header

IMAGE_SUFFIX = re.compile(
    r"\.(jpe?g|jpe|jfif|mpo|png|webp|avif|hei[cf]|tiff?|bmp|gif|p[bgpn]m|jp2)", re.IGNORECASE
)
UNSUPPORTED_SUFFIX = re.compile(
    r"\.(dcm|dicom|nii|cr[23]|nef|arw|dng|orf|raf|rw2|raw|svg|psd|exr|hdr|jxl|tga|czi|nd2|svs|fits)",
    re.IGNORECASE,
)
SPLIT_NAME = re.compile(
    r"(?:.*[\W_])?(?:(?P<train>train(?:ing)?|trainval)|(?P<test>test(?:ing|s)?|hold.?out)"
    r"|(?P<val>val(?:id(?:ation|ate)?)?|dev|eval(?:uation)?))"
    r"(?:[\W_]?(?:set|data(?:set)?|images?|imgs?|split|dir|\d+))?",
    re.IGNORECASE,
)
UNLABELLED_NAME = re.compile(r"(un|not?[\W_]?)label+ed.*", re.IGNORECASE)
IGNORED_NAMES = ("__MACOSX", "@eaDir", "_build")
BOOK_MARKER_FILENAME = ".dnt-book"
type Subdirectories = dict[str, list[Path]]


def normalise_name(name: str) -> str:
    """One spelling for names that look alike: composed accents, and single plain spaces."""
    return re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFC", name.strip()))


def parse_split_name(name: str) -> str | None:
    """train, val or test, if `name` is a usual spelling of one."""
    match = SPLIT_NAME.fullmatch(name.strip())
    return match.lastgroup if match else None


def find_files(directory: Path, _ancestors: tuple[Path, ...] = ()) -> list[Path]:
    """Every file at any depth, in a fixed order, without hidden or system files or a built book."""
    resolved = directory.resolve()
    if resolved in _ancestors or (directory / BOOK_MARKER_FILENAME).exists():
        return []
    files = []
    for item in sorted(
        os.scandir(directory), key=lambda item: unicodedata.normalize("NFC", item.name.strip())
    ):
        if not item.name.startswith(".") and item.name not in IGNORED_NAMES:
            path = directory / item.name
            files += find_files(path, (*_ancestors, resolved)) if item.is_dir() else [path]
    return files


def filter_images(files: list[Path]) -> list[Path]:
    """Files named as images, corrupt or not, and images under any other name."""
    return [
        path
        for path in files
        if IMAGE_SUFFIX.fullmatch(path.suffix) or (path.is_file() and has_image_header(path))
    ]


def find_images(directory: Path) -> list[Path]:
    return filter_images(find_files(directory))


def list_class_directories(root: Path, images: list[Path], files: list[Path]) -> Listing:
    """One directory per class, perhaps inside wrapper directories or train, val and test ones."""
    # Files in other image formats take part, so that a class of them is reported and not lost.
    unsupported = {path for path in files if UNSUPPORTED_SUFFIX.fullmatch(path.suffix)} - set(
        images
    )
    root, subdirectories = _unwrap(root, images + sorted(unsupported))
    entries = _list_split_directories(root, subdirectories) or _list_classes(root, subdirectories)
    supported = [entry for entry in entries if entry.path not in unsupported]
    classes = {entry.labels[0] for entry in supported}
    if lost := [entry for entry in entries if entry.labels[0] not in classes]:
        raise InputError(
            f"The class {lost[0].labels[0]!r} has only files in an unsupported format, such as "
            f"{lost[0].path}. Convert them to PNG, or remove the directory."
        )
    if len(classes) < 2 or all(map(parse_split_name, classes)):
        raise InputError(
            f"{root} does not hold two classes. Put each class's images in a directory of its own, "
            "or add a labels.csv with the columns file and label."
        )
    unused = sorted(set(images) - {entry.path for entry in supported})
    names = format_truncated_list([path.name for path in unused], 3)
    note = f"{len(unused)} images are in no class directory and were not used ({names})."
    return Listing(supported, [note] if unused else [])


def _group_by_subdirectory(root: Path, images: list[Path]) -> Subdirectories:
    depth, subdirectories = len(root.parts), defaultdict(list)
    for path in images:
        if len(path.parts) > depth + 1:
            subdirectories[path.parts[depth]].append(path)
    return {
        name: paths for name, paths in subdirectories.items() if not UNLABELLED_NAME.match(name)
    }


def _unwrap(root: Path, images: list[Path]) -> tuple[Path, Subdirectories]:
    subdirectories = _group_by_subdirectory(root, images)
    if len(subdirectories) == 1:
        ((name, paths),) = subdirectories.items()
        if _group_by_subdirectory(root / name, paths):
            return _unwrap(root / name, paths)
    return root, subdirectories


def _list_classes(root: Path, subdirectories: Subdirectories) -> list[Entry]:
    """Directories as classes. If they are divided into train and test, that split is kept."""
    depth = len(root.parts) + 1
    entries = [
        Entry(path, (normalise_name(name),), parse_split_name(path.parts[depth]))
        for name, paths in subdirectories.items()
        for path in paths
    ]
    split_directories = {(entry.labels, entry.split_name) for entry in entries if entry.split_name}
    if len(split_directories) < 2:
        return [entry._replace(split_name=None) for entry in entries]
    if strays := [entry.path for entry in entries if not entry.split_name]:
        raise InputError(
            "The classes have train or test directories, but these images are in neither: "
            f"{format_truncated_list(strays, 3)}. Move them into one, or remove them."
        )
    return entries


def _list_split_directories(root: Path, subdirectories: Subdirectories) -> list[Entry]:
    """Entries from train/<class>, val/<class> and test/<class>; none if that is not the layout."""
    entries = [
        entry._replace(split_name=split_name)
        for name, paths in subdirectories.items()
        if (split_name := parse_split_name(name))
        for entry in _list_classes(*_unwrap(root / name, paths))
    ]
    if len({entry.labels for entry in entries if entry.split_name == "train"}) < 2:
        return []
    others = [name for name in subdirectories if not parse_split_name(name)]
    if others and len(subdirectories) - len(others) < 2:
        raise InputError(
            f"{root} has a training directory with classes in it, beside "
            f"{format_truncated_list(others)}. Give that directory itself, or rename the held-out "
            "one to test. If it is a class, such as railway trains, rename it."
        )
    return entries

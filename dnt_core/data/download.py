"""Downloading a catalog dataset. Its directory appears only once it is complete."""

import os
import shutil
from pathlib import Path

from filelock import FileLock

from ..base.errors import InputError
from .catalog import (
    CATALOG,
    Source,
    format_download_instructions,
    get_dataset_directory,
    is_present,
)
from .directories import find_files


def download(name: str, data_dir: str | os.PathLike[str] | None) -> None:
    source, directory = CATALOG[name], get_dataset_directory(name, data_dir)
    if not (source.kaggle or source.archives):
        raise InputError(
            f"{name} needs a manual download. {format_download_instructions(name, data_dir)}"
        )
    staging = directory.with_name(f".{name}.partial")
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_name(f".{name}.lock")):
        staging.mkdir(exist_ok=True)  # inside the lock, whose last holder removed it
        if not is_present(name, data_dir):
            unpacked = staging / "unpacked"
            shutil.rmtree(unpacked, ignore_errors=True)
            try:
                _fetch(source, staging, unpacked)
                source.select(unpacked)
            except Exception as error:  # HTTP, checksum and archive errors of several libraries
                shutil.rmtree(unpacked, ignore_errors=True)
                cause = f"{type(error).__name__}: {' '.join(str(error).split())[:600]}"
                raise InputError(
                    f"Downloading {name} failed ({cause}). "
                    f"Try again, or unpack {source.url} into {directory} by hand."
                ) from error
            directory.mkdir(exist_ok=True)  # it may exist already, empty or with hidden files
            for hidden in directory.iterdir():
                hidden.replace(unpacked / hidden.name)
            directory.rmdir()
            unpacked.rename(directory)
        shutil.rmtree(staging)


def _fetch(source: Source, staging: Path, unpacked: Path) -> None:
    if source.kaggle:
        import kagglehub

        path = kagglehub.dataset_download(
            source.kaggle, output_dir=str(unpacked), force_download=True
        )
        if (
            Path(path).resolve() != unpacked.resolve()
        ):  # Colab and Kaggle mount it read-only elsewhere
            for file in find_files(Path(path)):
                (target := unpacked / file.relative_to(path)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(file, target)
        return
    import pooch

    pooch.get_logger().setLevel("WARNING")
    for url, checksum in source.archives.items():
        filename = url.rpartition("/")[2]
        if checksum is None:  # an earlier attempt's file cannot be verified
            (staging / filename).unlink(missing_ok=True)
        unpack = pooch.Unzip if url.endswith(".zip") else pooch.Untar
        processor = unpack(extract_dir=unpacked.name)
        pooch.retrieve(url, checksum, filename, staging, processor, progressbar=os.isatty(2))

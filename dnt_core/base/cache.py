"""Derived arrays on disk, one file each, keyed by the content that they were computed from."""

import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from .files import write_atomically

_temporary_directory: ContextVar[Path | None] = ContextVar("temporary cache", default=None)


def get_cache_directory() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dnt_core"
    configured = Path(os.environ.get("DNT_CACHE_DIR") or default).expanduser().absolute()
    directory = _temporary_directory.get() or configured
    directory.mkdir(parents=True, exist_ok=True)
    return directory


@contextmanager
def use_empty_cache() -> Iterator[None]:
    """Use an empty cache inside the block, and delete it afterwards."""
    with tempfile.TemporaryDirectory(prefix="cold-", dir=get_cache_directory()) as directory:
        token = _temporary_directory.set(Path(directory))
        try:
            yield
        finally:
            _temporary_directory.reset(token)


class ArrayCache:
    """The cached arrays of one kind. `kind` names everything that changes them."""

    def __init__(self, kind: str) -> None:
        self.directory = get_cache_directory() / kind

    def __contains__(self, key: str) -> bool:
        """False for a truncated file too, which cannot be mapped at the size in its header."""
        with suppress(OSError, ValueError, EOFError):
            np.load(self._get_path(key), mmap_mode="r")
            return True
        return False

    def __getitem__(self, key: str) -> np.ndarray:
        return np.load(self._get_path(key))

    def __setitem__(self, key: str, array: np.ndarray) -> None:
        np.save(buffer := io.BytesIO(), array)  # on a real file, NumPy drops a failed write's errno
        with write_atomically(self._get_path(key)) as temporary_path:
            temporary_path.write_bytes(buffer.getvalue())

    def get(self, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The cached array, or else the result of `compute`, which is then cached."""
        with suppress(OSError, ValueError, EOFError):
            return self[key]
        self[key] = array = compute()
        return array

    def count_bytes(self, keys: Iterable[str]) -> int:
        return sum(self._get_path(key).stat().st_size for key in keys)

    def _get_path(self, key: str) -> Path:
        return self.directory / f"{key}.npy"

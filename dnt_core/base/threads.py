"""Thread pools, progress bars and the memory allocator."""

import ctypes
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import batched
from typing import Any

from tqdm import tqdm


@cache
def get_cpu_count() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def create_progress_bar(items: Iterable[Any] | None, label: str, **options: Any) -> tqdm:
    """A bar with the time left at a terminal, and nothing in a notebook or a log."""
    return tqdm(items, label, disable=None, leave=False, delay=0.5, dynamic_ncols=True, **options)


def iter_batches_with_progress[Item](
    items: Iterable[Item], batch_size: int, label: str
) -> Iterable[tuple[Item, ...]]:
    return create_progress_bar(list(batched(items, batch_size)), label)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> list[Result]:
    """`function` on every item, in order. It must release the GIL to gain anything."""
    if len(items) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(get_cpu_count())
    try:
        return list(create_progress_bar(pool.map(function, items), label, total=len(items)))
    finally:
        pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for every item


@contextmanager
def limit_library_threads() -> Iterator[None]:
    """For `map_in_threads`: with one item per core, BLAS's and OpenCV's threads only compete."""
    import cv2

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _get_thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(threads)


@cache
def _get_thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def reuse_freed_memory() -> None:
    """glibc returns large blocks to the kernel, so each step would fault its pages in anew."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        libc = ctypes.CDLL(None)
        # Older releases accept at most 32 MiB. The trim threshold alone makes matters worse.
        if libc.mallopt(mmap_threshold, 2**28) or libc.mallopt(mmap_threshold, 2**25):
            libc.mallopt(trim_threshold, 2**31 - 1)

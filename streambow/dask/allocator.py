"""Keeping freed memory for the length of a task.

Dask starts its workers with MALLOC_TRIM_THRESHOLD_ set, so glibc hands each freed buffer back to
the system, and the next chunk of text faults its pages in again. That halves our speed.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's parameters
_USUAL_MMAP, _HIGHEST_MMAP = 128 << 10, 32 << 20  # the range that glibc moves in when left alone
_lock, _tasks = threading.Lock(), 0


@contextmanager
def reusing_memory() -> Iterator[None]:
    """The worker's own setting holds again once the last of our tasks in its process ends."""
    global _tasks
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    tuned = {"MALLOC_MMAP_THRESHOLD_", "GLIBC_TUNABLES"} & os.environ.keys()
    if not trim.isdecimal() or tuned or platform.libc_ver()[0] != "glibc":
        yield
        return
    with _lock:
        _tasks += 1
        _set_thresholds(2 * _HIGHEST_MMAP, _HIGHEST_MMAP)
    try:
        yield
    finally:
        with _lock:
            _tasks -= 1
            if not _tasks:
                _set_thresholds(int(trim), _USUAL_MMAP)
                ctypes.CDLL(None).malloc_trim(0)


def _set_thresholds(trim: int, mmap: int) -> None:
    libc = ctypes.CDLL(None)
    libc.mallopt(_TRIM_THRESHOLD, trim)
    libc.mallopt(_MMAP_THRESHOLD, mmap)

"""Hands freed memory back to the system."""

import ctypes
import sys

from narwhals.dependencies import get_pyarrow


def release_unused_memory() -> None:
    """Dask pauses a worker by its resident memory, and cannot spill what allocators hold on to.

    After many small arrays, that can be enough to leave a small worker paused for good.
    """
    if arrow := get_pyarrow():
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

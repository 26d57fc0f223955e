"""Handing freed memory back to the system."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_memory() -> None:
    """The GNU allocator keeps what each thread has freed, which over a long fit is a gigabyte."""
    if _trim is not None:
        _trim(0)

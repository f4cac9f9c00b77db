"""The C library's heap. Only glibc needs to be told to shrink it."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_free_memory() -> None:
    """What was freed in the middle of the heap otherwise stays with the process."""
    if _trim:
        _trim(0)

"""The C library's heap. Only glibc needs to be told any of this."""

import ctypes
import sys


def release_free_memory() -> None:
    """What was freed in the middle of the heap otherwise stays with the process."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

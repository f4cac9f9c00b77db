"""Adjusts this process's priority, its limit on open files and its memory."""

import ctypes
import gc
import sys

if sys.platform == "win32":
    from backtrail.base.system.windows import Handle, kernel32

    def lower_priority(niceness: int) -> None:
        this_thread, lowest = Handle(-2), -2
        kernel32.SetThreadPriority(this_thread, lowest)

    def allow_open_files(wanted: int) -> None:
        """Handles have no limit that matters."""

else:
    import os
    import resource

    def lower_priority(niceness: int) -> None:
        """Linux and Windows lower this thread alone, and macOS the whole process."""
        os.nice(niceness)

    def allow_open_files(wanted: int) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = wanted if hard == resource.RLIM_INFINITY else min(hard, wanted)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def release_free_memory() -> None:
    """Return freed memory to the system. Only glibc needs to be told to."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def collect_garbage_seldom() -> None:
    """Bulk work makes millions of objects and few cycles, so most collections find nothing."""
    gc.set_threshold(50_000)

"""The calls into Windows itself. Only this package loads it, and only there."""

from __future__ import annotations

import _winapi
import ctypes
import msvcrt
import os
import sys
import time

assert sys.platform == "win32"

# Without this, a `git.exe` in a repository would be run in place of git.
os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
Handle = ctypes.c_void_p
for _maker in (kernel32.CreateEventW, kernel32.OpenEventW, kernel32.CreateJobObjectW):
    _maker.restype = Handle

_FAIL_AT_ONCE, _EXCLUSIVE, _LOCK_VIOLATION = 1, 2, 33


def checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def variable(name: bytes) -> bytes | None:
    value = os.environ.get(name.decode())
    return None if value is None else os.fsencode(value)


def slashed(path: str) -> str:
    path = path.replace("\\", "/")
    return path[0].upper() + path[1:] if path[1:3] == ":/" else path


def lock(descriptor: int, wait: bool, shared: bool) -> bool:
    flags = (0 if wait else _FAIL_AT_ONCE) | (0 if shared else _EXCLUSIVE)
    won = kernel32.LockFileEx(_handle(descriptor), flags, 0, 1, 0, _far_byte())
    return bool((won or ctypes.get_last_error() != _LOCK_VIOLATION) and checked(won))


def unlock(descriptor: int) -> None:
    """Release the lock now. Closing the file releases it only when the system finds the time."""
    kernel32.UnlockFileEx(_handle(descriptor), 0, 1, 0, _far_byte())


def is_held(descriptor: int) -> bool:
    if not lock(descriptor, wait=False, shared=True):
        return True
    unlock(descriptor)
    return False


def read_some(descriptor: int, seconds: float) -> bytes | None:
    """Poll the pipe, since Windows cannot wait for one with a deadline."""
    deadline = time.monotonic() + seconds
    try:
        while _would_block(descriptor):
            if time.monotonic() >= deadline:
                return None
            time.sleep(0.001)
        return os.read(descriptor, 1 << 16)
    except OSError:
        return b""


def _would_block(descriptor: int) -> bool:
    try:
        return not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]
    except OSError:  # it has ended, or is a file
        return False


def _handle(descriptor: int) -> Handle:
    return Handle(msvcrt.get_osfhandle(descriptor))


def _far_byte() -> object:
    """Return an OVERLAPPED that points past any file's end, as nobody can read a locked byte."""
    return (ctypes.c_size_t * 5)(0, 0, 1 << 30)

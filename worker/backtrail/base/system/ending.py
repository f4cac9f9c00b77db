"""Ending a process. Windows has no signal that asks, so there it is an event named for the pid."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

if sys.platform == "win32":
    import _winapi
    import threading

    from backtrail.base.system.windows import Handle, checked, kernel32

    HANGUPS = (signal.SIGTERM, signal.SIGBREAK)
    _EVENT, _MODIFY_STATE = "backtrail-end-{}", 2

    def ask_to_end(pid: int) -> None:
        if event := kernel32.OpenEventW(_MODIFY_STATE, False, _EVENT.format(pid)):
            kernel32.SetEvent(Handle(event))
            _winapi.CloseHandle(event)

    def kill(pid: int) -> None:
        with suppress(OSError):  # it has ended, or else the caller sees that it has not
            os.kill(pid, signal.SIGTERM)

    def when_asked_to_end(end: Callable[[], object]) -> None:
        # A virtual environment's python.exe starts the real one, and its pid is what Popen gives.
        pids = [os.getpid(), *([os.getppid()] if sys.prefix != sys.base_prefix else [])]
        events = [checked(kernel32.CreateEventW(None, True, False, _EVENT.format(p))) for p in pids]

        def wait() -> None:
            _winapi.WaitForMultipleObjects(events, False, _winapi.INFINITE)
            end()

        threading.Thread(target=wait, daemon=True).start()

else:
    HANGUPS = (signal.SIGTERM, signal.SIGHUP)

    def ask_to_end(pid: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)

    def kill(pid: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    def when_asked_to_end(end: Callable[[], object]) -> None:
        signal.signal(signal.SIGTERM, lambda *_: end())

"""Starts and ends other processes. On Windows, none of them opens a console's window."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

if sys.platform == "win32":
    import _winapi
    import ctypes
    import threading

    from backtrail.base.system.windows import Handle, checked, kernel32

    # A child gets a hidden console. With none, each of its own children would open one.
    _APART = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    HANGUPS = (signal.SIGTERM, signal.SIGBREAK)
    # Windows has no signal that asks a process to end, so an event named for its pid does.
    _EVENT, _MODIFY_STATE = "backtrail-end-{}", 2

    def start_apart(
        command: list[str], passing: tuple[int, ...] = (), **options: Any
    ) -> subprocess.Popen[bytes]:
        for handle in passing:
            os.set_handle_inheritable(handle, True)
        options["startupinfo"] = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [*passing]})
        with suppress(PermissionError):  # a job may forbid leaving it
            flags = _APART | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(command, creationflags=flags, **options)
        return subprocess.Popen(command, creationflags=_APART, **options)

    def start_orphan(command: list[str], **options: Any) -> None:
        start_apart(command, **options)

    @contextmanager
    def start_bound(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        job = checked(kernel32.CreateJobObjectW(None, None))
        try:
            limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with 64 bits
            limits[4] = 0x2000  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            checked(kernel32.SetInformationJobObject(Handle(job), 9, limits, ctypes.sizeof(limits)))
            with _killed_at_exit(
                subprocess.Popen(command, creationflags=_APART, **options)
            ) as process:
                handle = process._handle  # type: ignore[attr-defined]
                kernel32.AssignProcessToJobObject(Handle(job), Handle(handle))  # it may have ended
                yield process
        finally:
            _winapi.CloseHandle(job)

    def become(command: list[str]) -> NoReturn:
        signal.signal(signal.SIGINT, lambda *_: None)  # the child gets it too
        os._exit(subprocess.call(command, stdin=0, stdout=1, stderr=2))

    def start_again(env: Mapping[str, str]) -> NoReturn:
        # `become` would keep this process alive, with its threads and open files.
        subprocess.Popen([sys.executable, *sys.orig_argv[1:]], env=env, stdout=1, stderr=2)
        os._exit(0)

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

    def start_apart(
        command: list[str], passing: tuple[int, ...] = (), **options: Any
    ) -> subprocess.Popen[bytes]:
        """Start a process away from our terminal. It inherits the descriptors in `passing`."""
        return subprocess.Popen(command, pass_fds=passing, start_new_session=True, **options)

    def start_orphan(command: list[str], **options: Any) -> None:
        """Start a process that is not our descendant, since a cancelled hook kills all those."""
        start_apart(["/bin/sh", "-c", '"$@" &', "sh", *command], **options).wait()

    @contextmanager
    def start_bound(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """Start a process that is killed with its descendants when the block ends or we die."""
        watch = ["/bin/sh", "-c", "read _; kill -9 0"]
        with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as watcher:
            process = subprocess.Popen(command, process_group=watcher.pid, **options)
            with _killed_at_exit(process):
                yield process

    def become(command: list[str]) -> NoReturn:
        os.execv(command[0], command)

    def start_again(env: Mapping[str, str]) -> NoReturn:
        os.execve(sys.executable, sys.orig_argv, env)

    def ask_to_end(pid: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)

    def kill(pid: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    def when_asked_to_end(end: Callable[[], object]) -> None:
        signal.signal(signal.SIGTERM, lambda *_: end())


@contextmanager
def _killed_at_exit(process: subprocess.Popen[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    try:
        yield process
    finally:
        process.kill()
        process.wait()

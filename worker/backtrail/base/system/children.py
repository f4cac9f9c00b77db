"""Starting other processes. On Windows none of them opens a console's window."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

if sys.platform == "win32":
    import _winapi
    import ctypes
    import signal
    from contextlib import suppress

    from backtrail.base.system.windows import Handle, checked, kernel32

    # With a hidden console, and not with none: or each of its own children would open one.
    _APART = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP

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
            with _ending(subprocess.Popen(command, creationflags=_APART, **options)) as process:
                handle = process._handle  # type: ignore[attr-defined]
                kernel32.AssignProcessToJobObject(Handle(job), Handle(handle))  # it may have ended
                yield process
        finally:
            _winapi.CloseHandle(job)

    def become(command: list[str]) -> NoReturn:
        signal.signal(signal.SIGINT, lambda *_: None)  # the child gets it too
        os._exit(subprocess.call(command, stdin=0, stdout=1, stderr=2))

    def start_again(env: Mapping[str, str]) -> NoReturn:
        # Not by `become`: this process's threads and open files have to go.
        subprocess.Popen([sys.executable, *sys.orig_argv[1:]], env=env, stdout=1, stderr=2)
        os._exit(0)

else:

    def start_apart(
        command: list[str], passing: tuple[int, ...] = (), **options: Any
    ) -> subprocess.Popen[bytes]:
        """Away from our terminal. `passing` are the descriptors, or handles, that it inherits."""
        return subprocess.Popen(command, pass_fds=passing, start_new_session=True, **options)

    def start_orphan(command: list[str], **options: Any) -> None:
        """A cancelled hook takes its descendants with it, even those in a session of their own."""
        start_apart(["/bin/sh", "-c", '"$@" &', "sh", *command], **options).wait()

    @contextmanager
    def start_bound(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """It is killed with its descendants when the block ends, or when we die however we may."""
        watch = ["/bin/sh", "-c", "read _; kill -9 0"]
        with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as watcher:
            process = subprocess.Popen(command, process_group=watcher.pid, **options)
            with _ending(process):
                yield process

    def become(command: list[str]) -> NoReturn:
        os.execv(command[0], command)

    def start_again(env: Mapping[str, str]) -> NoReturn:
        os.execve(sys.executable, sys.orig_argv, env)


@contextmanager
def _ending(process: subprocess.Popen[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    try:
        yield process
    finally:
        process.kill()
        process.wait()

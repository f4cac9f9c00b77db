"""Runs a hook's work in a child that may outlast the hook. It is forked where possible."""

import sys
import time

from backtrail.base.system import raw, read_some


def answer_of(module: str, given: bytes, keeps_input: bool, deadline: float) -> bytes:
    """Run the module's `handle` in a child, and return what it answers by the deadline."""
    reader, chunks = _start(module, given, keeps_input, deadline), []
    while chunk := read_some(reader, deadline - time.monotonic()):
        chunks.append(chunk)
    return b"".join(chunks)


def _serve(module: str, given: bytes, deadline: float, writer: int) -> None:
    try:
        handle = __import__(f"backtrail.{module}", fromlist=["handle"]).handle
        raw.write(writer, handle(given, deadline))
    finally:
        raw._exit(0)


if sys.platform == "win32":
    import msvcrt
    import os
    from subprocess import DEVNULL

    from backtrail.base.rendezvous import PACKAGE
    from backtrail.base.system.processes import start_apart
    from backtrail.base.system.pythons import OPTIONS

    def _start(module: str, given: bytes, keeps_input: bool, deadline: float) -> int:
        (reader, writer), (from_us, to_it) = os.pipe(), os.pipe()
        handle = msvcrt.get_osfhandle(from_us)
        run = [
            sys.executable,
            *OPTIONS,
            "-S",
            f"{PACKAGE}/edge/run.py",
            "base.system.detached_child",
        ]
        streams = {"stdin": 0 if keeps_input else DEVNULL, "stdout": writer, "stderr": DEVNULL}
        start_apart([*run, module, str(deadline), str(handle)], (handle,), **streams)
        os.close(writer)
        os.close(from_us)
        with open(to_it, "wb") as pipe:
            pipe.write(given)
        return reader

    def main() -> None:
        module, deadline, handle = sys.argv[1:]
        with open(msvcrt.open_osfhandle(int(handle), os.O_RDONLY), "rb") as pipe:
            _serve(module, pipe.read(), float(deadline), 1)

else:

    def _start(module: str, given: bytes, keeps_input: bool, deadline: float) -> int:
        reader, writer = raw.pipe()
        if raw.fork() == 0:
            # The client waits for everything that holds the hook's output.
            nowhere = raw.open("/dev/null", raw.O_RDWR)
            for descriptor in (1, 2) if keeps_input else (0, 1, 2):
                raw.dup2(nowhere, descriptor)
            _serve(module, given, deadline, writer)
        raw.close(writer)
        return reader

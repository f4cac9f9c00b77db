"""Whether a script runs a client that says so neither in its hooks nor in their environment."""

from __future__ import annotations

import os
from pathlib import Path


def was_given_a_prompt(pid: int | None) -> bool:
    """With `-p`, after which it answers once and ends."""
    options = (word.partition("=")[0] for word in _command_line(pid)) if pid else ()
    return any(option in ("-p", "--prompt") for option in options)


def _command_line(pid: int) -> list[str]:
    try:
        if os.path.isdir("/proc/self"):
            return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
        import subprocess  # only macOS pays for this

        listing = ["/bin/ps", "-o", "args=", "-p", str(pid)]
        return os.fsdecode(subprocess.run(listing, capture_output=True).stdout).split()
    except OSError:
        return []

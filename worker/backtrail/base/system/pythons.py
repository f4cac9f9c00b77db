"""Finds a Python, and knows the layout of its virtual environments."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from backtrail.base.rendezvous import ROOT

if sys.platform == "win32":
    import _winapi
    from contextlib import suppress

    IN_ENVIRONMENT = "Scripts/python.exe"
    OPTIONS = ["-I", "-X", "utf8"]

    def base() -> str:
        """The python.exe in `sys.base_prefix` cannot be run if it came from the Microsoft Store."""
        return str(vars(sys)["_base_executable"])

    def first_to_run(program: str) -> str:
        by_launcher = (["py", f"-3.{minor}"] for minor in (14, 13, 12, 11))
        for python in ([base()], ["python"], ["python3"], *by_launcher):
            with suppress(OSError, subprocess.CalledProcessError):
                command = [*python, *OPTIONS, "-S", "-c", program]
                done = subprocess.run(command, input=b"", capture_output=True, check=True)
                return os.fsdecode(done.stdout.strip())
        return ""

    def link_to_this_environment(link: Path) -> None:
        _winapi.CreateJunction(sys.prefix, str(link))  # a symbolic link would take a privilege

else:
    IN_ENVIRONMENT = "bin/python"
    OPTIONS = ["-I"]  # deaf to PYTHONPATH and the current folder

    def base() -> str:
        """Return the Python that the running environment was made from."""
        return os.path.realpath(sys.executable)

    def first_to_run(program: str) -> str:
        """Try each Python on the program, and return the output of the first that succeeds."""
        command = ["/bin/sh", f"{ROOT}/hooks/try_pythons.sh", program, sys.executable]
        return os.fsdecode(subprocess.run(command, capture_output=True).stdout.strip())

    def link_to_this_environment(link: Path) -> None:
        link.symlink_to(sys.prefix)

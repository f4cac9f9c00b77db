"""A data folder on a real file system that can be filled."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

from tests.conftest import missing


@contextmanager
def small_disk(folder):
    saved = shutil.copytree(folder, folder.with_name("saved"))
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        missing("a tmpfs cannot be mounted; that takes Linux and root")
    try:
        shutil.copytree(saved, folder, dirs_exist_ok=True)
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder, leaving=0):
    with (filler := folder / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))
    os.truncate(filler, filler.stat().st_size - leaving)
    yield
    filler.unlink()

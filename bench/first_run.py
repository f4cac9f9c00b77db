"""A newcomer's first minute: `scripts/python -m bench.first_run [OTHER_CHECKOUT]`."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.harness import medians, ratio, report, seconds
from tests.support.sandbox import ROOT, download_settings


@contextmanager
def new_machine(root: Path) -> Iterator[tuple[Path, Callable[..., object]]]:
    """A home with pip alone and nothing cached, and a function that runs a command there."""
    with tempfile.TemporaryDirectory(prefix="backtrail-bench-") as home:
        path = f"{Path(sys.base_prefix, 'bin')}:{os.defpath}"
        assert not shutil.which("uv", path=path)
        env = {"HOME": home, "PATH": path, **download_settings()}

        def run(*arguments: str) -> object:
            command = [root / "bin" / "backtrail", *arguments]
            return subprocess.run(command, env=env, cwd=home, check=True, capture_output=True)

        yield Path(home), run


def cold_demo(root: Path) -> None:
    with new_machine(root) as (_, run):
        run("demo")


def size_of_environment(home: Path) -> str:
    files = Path(home, ".cache", "backtrail", "environments").rglob("*")
    return f"{sum(file.lstat().st_blocks for file in files) * 512 / 1e6:.0f} MB"


def until_search_by_meaning() -> None:
    with new_machine(ROOT) as (home, run):
        report("A cold demo", f"{seconds(lambda: run('demo')):.0f} s")
        report("The environment after it", size_of_environment(home))
        run("config", "port", "0")
        try:
            took = seconds(lambda: run("reindex"))
        finally:
            run("stop")
        report("From then until search by meaning works", f"{took:.0f} s")
        report("The whole environment", size_of_environment(home), "400 MB")


if __name__ == "__main__":
    until_search_by_meaning()
    for other in sys.argv[1:]:
        demos = (partial(cold_demo, root) for root in (ROOT, Path(other).resolve()))
        ours, theirs = medians(*demos, rounds=3, warm_up=0)
        report("The demo, over the other checkout's", ratio(ours, theirs), "a third of 0.1.0")

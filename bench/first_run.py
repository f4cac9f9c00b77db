"""A newcomer's first minute: `scripts/python -m bench.first_run [OTHER_CHECKOUT]`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness import ratio, report, seconds
from tests.support.sandbox import ROOT, download_settings


def cold_demo(root: Path) -> tuple[float, float]:
    """Its seconds with pip alone and nothing cached, and the megabytes of its environment."""
    with tempfile.TemporaryDirectory(prefix="backtrail-bench-") as home:
        path = f"{Path(sys.base_prefix, 'bin')}:{os.defpath}"
        assert not shutil.which("uv", path=path)
        env = {"HOME": home, "PATH": path, **download_settings()}
        command = [root / "bin" / "backtrail", "demo"]
        took = seconds(lambda: subprocess.run(command, env=env, check=True, capture_output=True))
        files = Path(home, ".cache", "backtrail", "environments").rglob("*")
        return took, sum(file.lstat().st_blocks for file in files) * 512 / 1e6


if __name__ == "__main__":
    took, size = cold_demo(ROOT)
    report("A cold demo", f"{took:.0f} s")
    report("The environment on disk", f"{size:.0f} MB", "400 MB")
    for other in sys.argv[1:]:
        other_took, other_size = cold_demo(Path(other).resolve())
        report("The demo, over the other checkout's", ratio(took, other_took), "a third of 0.1.0")
        report("The other's environment", f"{other_size:.0f} MB")

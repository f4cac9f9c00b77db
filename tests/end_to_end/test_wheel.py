"""The package as it is installed from a wheel."""

import subprocess
import sys

from backtrail.launch import environment
from tests.support.drive_claude import MockModel, Turn, clean_env, run_claude
from tests.support.sandbox import ROOT, download_settings


def test_the_wheel_works_outside_the_checkout(box, claude):
    """Its libraries are borrowed from this environment, to spare a second download."""
    venv, pip = box.folder / "venv", [sys.executable, "-m", "pip", "--quiet"]
    building = {"env": box.env | download_settings(), "check": True}
    subprocess.run([*pip, "wheel", "--no-deps", "-w", box.folder, ROOT], **building)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run(
        [*pip, "--python", venv, "install", "--no-deps", *box.folder.glob("*.whl")], **building
    )
    borrowed = "\n".join(path for path in sys.path if path.endswith("site-packages"))
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(borrowed)
    box.root = venv
    box.env |= {
        "BACKTRAIL_CACHE": str(box.folder / "cache"),
        "PATH": f"{box.env['PATH']}:{claude[:-7]}",
    }
    assert "Make the handler idempotent" in box.cli("demo")
    (box.user_home / "tmp").mkdir()
    with MockModel([]) as nowhere:
        env = clean_env(box.user_home, nowhere.url, box.env)
        (link := environment.folder(ROOT, box.folder / "cache")).unlink(missing_ok=True)
        box.cli("install", "--yes", "--agent", "claude-code", env=env)
        assert link.resolve() == venv  # so no hook builds a second one
        assert "WARN" not in (findings := box.cli("doctor", env=env)), findings
    where = {"claude": claude, "home": box.user_home, "cwd": box.repo, "env": box.env}
    run = run_claude("Hello from a wheel", [Turn("Hi.")], **where)
    assert "mem-search" in run.requests[0].text()
    assert "Hello from a wheel" in box.request("GET", "/live").text
    assert "search" in box.cli("--help")
    assert box.request("GET", "/static/feed.js").status_code == 200

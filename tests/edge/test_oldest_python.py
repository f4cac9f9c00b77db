"""Hooks run on whatever Python the machine has, from 3.9 on, with its standard library alone."""

import os
import shutil
import subprocess
import sys

import pytest

from backtrail.events import spool
from tests.conftest import missing
from tests.support.payloads import SAMPLES
from tests.support.sandbox import ROOT, wait_for

# Of hosts/, a hook loads what these import. The rest of it is for the commands.
PACKAGES = ("base", "privacy", "events", "launch", "edge")


@pytest.fixture(scope="module")
def python():
    command = [shutil.which("python3.9") or "false", "-c", "import sys; print(sys.executable)"]
    # A shim of pyenv's runs only if its version is selected.
    env = os.environ | {"PYENV_VERSION": "3.9"}
    found = subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()
    return found or missing("Python 3.9 is not installed")


def loaded_by(python, modules):
    script = f"""if True:
        import sys
        assert sys.version_info[:2] == (3, 9)
        sys.path.insert(0, {str(ROOT / "worker")!r})
        for module in {modules!r}:
            __import__(module)
        print(*sys.modules)
    """
    done = subprocess.run([python, "-I", "-S", "-c", script], capture_output=True, text=True)
    assert done.stderr == ""
    return set(done.stdout.split())


def test_every_module_that_a_hook_may_load_imports(python):
    paths = [path for name in PACKAGES for path in ROOT.glob(f"worker/backtrail/{name}/**/*.py")]
    modules = [
        ".".join(path.relative_to(ROOT / "worker").with_suffix("").parts).removesuffix(".__init__")
        for path in paths
        if path.name != "windows.py"
    ]
    assert loaded_by(python, modules) >= {*modules, "backtrail.hosts.registry"}


def test_the_fast_path_loads_next_to_nothing(python):
    added = loaded_by(python, ["backtrail.edge.hook"]) - loaded_by(python, [])
    assert added - {"_socket", "select", "fcntl"} == {
        "backtrail",
        "backtrail.base",
        "backtrail.base.rendezvous",
        "backtrail.base.system",
        "backtrail.edge",
        "backtrail.edge.hook",
    }


def test_every_recorded_payload_becomes_the_same_event(python):
    """Importing does not run what is inside a function."""
    script = f"""if True:
        import json, pathlib, sys
        sys.path.insert(0, {str(ROOT / "worker")!r})
        from backtrail.base.home import Home
        from backtrail.events.event import Envelope
        from backtrail.hosts.registry import HOSTS, read_hook
        for name in HOSTS:
            for path in sorted(pathlib.Path({str(SAMPLES.parent)!r}, name).glob("*.json")):
                envelope = Envelope("id", 1.0, dict(BACKTRAIL_AGENT=name))
                print(read_hook(Home().create(), envelope, json.loads(path.read_text())).dumps())
    """
    oldest, ours = (
        subprocess.check_output([interpreter, "-I", "-S", "-c", script], text=True).splitlines()
        for interpreter in (python, sys.executable)
    )
    assert len(oldest) > 50
    assert oldest == ours


@pytest.fixture
def session(fronts, python):
    (fronts.home.state / "python").write_text(f"{python}\n")
    with fronts.hold_start():
        yield fronts.real_session()


def test_a_hook_reaches_the_worker(fronts, session):
    assert "recording shop" in session.start().line


def test_a_hook_spools_without_one(fronts, session):
    fronts.stop()
    session.prompt("Ship it <private>to walnut</private>")
    wait_for(lambda: spool.waiting(fronts.home))
    assert fronts.titles() == ["Ship it"]

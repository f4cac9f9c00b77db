"""The Python environment that the worker and the CLI run in: one for each `requirements.lock`."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home, cache_folder
from backtrail.base.rendezvous import PACKAGE, ROOT
from backtrail.base.system.locks import locked
from backtrail.base.text import headline
from backtrail.launch.inherited import inherited_environment
from backtrail.privacy.redact import redact

OLDEST, NEWEST = 11, 14
BUILD_TIMEOUT = 1800

_PROBE = f"""import sys, sqlite3
assert (3, {OLDEST}) <= sys.version_info < (3, {NEWEST + 1})
assert sqlite3.sqlite_version_info >= (3, 35)
print(sys.executable)"""


def folder(root: Path = Path(ROOT), cache: Path | None = None) -> Path:
    import hashlib  # with it comes OpenSSL, which the relay does without

    digest = hashlib.sha256((root / "requirements.lock").read_bytes()).hexdigest()[:16]
    return (cache or cache_folder()) / "environments" / digest


def is_built(root: Path = Path(ROOT)) -> bool:
    return (folder(root) / "bin" / "python").exists()


def ensure(home: Home, root: Path = Path(ROOT)) -> Path:
    """The environment's interpreter, after building the environment if need be."""
    target = folder(root)
    if not is_built(root):
        with locked(target.with_suffix(".lock")):
            if target.is_symlink() and not is_built(root):
                target.unlink()
            # A wheel in a virtual environment came with its libraries.
            is_installed = ROOT == PACKAGE and sys.prefix != sys.base_prefix
            if is_installed and target == folder() and not target.exists():
                target.symlink_to(sys.prefix)
            elif not is_built(root):
                _build(home, root / "requirements.lock", target)
    return target / "bin" / "python"


def ensure_extra(name: str, *modules: str) -> None:
    """Add an extra's libraries to the environment that is running, if it lacks them."""
    if all(map(importlib.util.find_spec, modules)):
        return
    wanted = ["--requirement", str(Path(ROOT, "extras", f"{name}.lock"))]
    log = folder().with_suffix(".log")
    pip = [*_pip_install(sys.executable, sys.prefix), *wanted]
    # An environment that uv has made has no pip.
    recipes = [[pip]] if importlib.util.find_spec("pip") else [[[*pip[:3], "ensurepip"], pip]]
    if uv := shutil.which("uv"):
        recipes.insert(
            0, [[uv, "pip", "install", "--no-deps", "--python", sys.executable, *wanted]]
        )
    with locked(folder().with_suffix(".lock")):
        log.unlink(missing_ok=True)
        if not any(all(_run(command, Home(), log) for command in recipe) for recipe in recipes):
            raise _failure(f"The {name} extra", log)
    importlib.invalidate_caches()


def _build(home: Home, requirements: Path, target: Path) -> None:
    """The environment gets its name last, so that half of one is never used."""
    draft = target.with_suffix(".building")
    shutil.rmtree(draft, ignore_errors=True)
    log = target.with_suffix(".log")
    log.unlink(missing_ok=True)
    for commands in _recipes(_base_python(), draft, requirements):
        if all(_run(command, home, log) for command in commands):
            shutil.rmtree(target, ignore_errors=True)
            draft.rename(target)
            return
        shutil.rmtree(draft, ignore_errors=True)
    raise _failure("Backtrail's packages", log)


def _recipes(base: str, draft: Path, requirements: Path) -> Iterator[list[list[str]]]:
    """uv takes seconds where pip takes a minute; pip follows, as only it reads pip's settings."""
    python, wanted = str(draft / "bin" / "python"), ["--requirement", str(requirements)]
    if uv := shutil.which("uv"):
        yield [
            [uv, "venv", "--no-project", "--python", base, str(draft)],
            [uv, "pip", "install", "--no-deps", "--python", python, *wanted],
        ]
    yield [
        [base, "-I", "-m", "venv", str(draft)],
        [*_pip_install(python, str(draft)), *wanted],
    ]


def _pip_install(python: str, environment: str) -> list[str]:
    """The user's pip settings say where packages come from, but not where they go."""
    place = ["--no-user", "--target=", "--root=/", f"--prefix={environment}"]
    # Python compiles the few modules that are imported; all of them would take most of the time.
    lean = ["--no-deps", "--no-compile"]
    return [python, "-I", "-m", "pip", "install", "--no-input", *lean, *place]


def _run(command: list[str], home: Home, log: Path) -> bool:
    try:
        done = subprocess.run(
            command,
            cwd=log.parent,
            env=inherited_environment(home),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=BUILD_TIMEOUT,
        )
        output, succeeded = done.stdout.decode(errors="replace"), done.returncode == 0
    except (OSError, subprocess.TimeoutExpired) as error:
        output, succeeded = f"{error}\n", False
    with log.open("a", encoding="utf-8") as file:
        file.write(redact(output))  # an index's address may hold a password
    return succeeded


def _failure(what: str, log: Path) -> BacktrailError:
    said = headline(log.read_text(encoding="utf-8").strip().rpartition("\n")[2], 200)
    return BacktrailError(
        f"{what} could not be installed ({said}); check the network, and that uv or Python's "
        f"venv module (python3-venv) is there. See {log}."
    )


def _base_python() -> str:
    command = ["/bin/sh", str(Path(ROOT, "hooks", "try_pythons.sh")), _PROBE, sys.executable]
    if found := subprocess.run(command, capture_output=True).stdout.strip():
        return os.fsdecode(found)
    raise BacktrailError(
        f"Backtrail needs Python 3.{OLDEST} to 3.{NEWEST} with SQLite 3.35 or later, "
        "and found none; `uv python install` gets one."
    )

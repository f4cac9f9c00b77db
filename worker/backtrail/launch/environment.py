"""The Python environment that the worker and the CLI run in: one for each `requirements.lock`.

It is built with what a worker needs to start. Whatever imports another library of the lock file
calls `complete` first, and whatever imports one of an extra calls `ensure_extra`.
"""

from __future__ import annotations

import importlib.util
import shutil
import sys
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home, cache_folder
from backtrail.base.rendezvous import PACKAGE, ROOT
from backtrail.base.system import pythons
from backtrail.base.system.locks import locked
from backtrail.launch.packages import Installer

OLDEST, NEWEST = 11, 14

LOCK, FIRST = "requirements.lock", "extras/first.txt"
# An environment that is not complete keeps the rest of its lock file under this name.
PENDING = "pending.lock"
# These show that the vectors extra is installed.
VECTOR_MODULES = ("chromadb", "huggingface_hub", "onnxruntime", "tokenizers")

_PROBE = f"""import sys, sqlite3
assert (3, {OLDEST}) <= sys.version_info < (3, {NEWEST + 1})
assert sqlite3.sqlite_version_info >= (3, 35)
print(sys.executable)"""


def folder(root: Path = Path(ROOT), cache: Path | None = None) -> Path:
    import hashlib  # with it comes OpenSSL, which the relay does without

    digest = hashlib.sha256((root / LOCK).read_bytes()).hexdigest()[:16]
    return (cache or cache_folder()) / "environments" / digest


def is_built(root: Path = Path(ROOT)) -> bool:
    return (folder(root) / pythons.IN_ENVIRONMENT).exists()


def progress() -> str | None:
    """Return how far an installation has come, or None if no process is installing."""
    return Installer(Home(), folder()).progress()


def ensure(home: Home, root: Path = Path(ROOT)) -> Path:
    """Return the environment's interpreter, after building the environment if need be."""
    target = folder(root)
    if not is_built(root):
        installer = Installer(home, target)
        with locked(installer.lock):
            is_a_link = target.resolve() != target.parent.resolve() / target.name  # or a junction
            if is_a_link and not is_built(root):
                target.unlink()
            if _came_with_its_libraries() and target == folder() and not target.exists():
                pythons.link_to_this_environment(target)
            elif not is_built(root):
                _build(installer, root, target)
    return target / pythons.IN_ENVIRONMENT


def is_complete() -> bool:
    return not Path(sys.prefix, PENDING).exists()


def complete() -> None:
    """Give the environment that is running the rest of its libraries, if it lacks them."""
    if is_complete():
        return
    installer, pending = Installer(Home(), folder()), Path(sys.prefix, PENDING)
    with locked(installer.lock):
        if pending.exists():
            installer.install(
                "Some of Backtrail's packages", pythons.base(), Path(sys.prefix), pending
            )
            importlib.invalidate_caches()
            pending.unlink()


def has_extra(name: str, *modules: str) -> bool:
    return all(map(importlib.util.find_spec, modules)) and not _unfinished(name).exists()


def ensure_extra(name: str, *modules: str) -> None:
    """Add an extra's libraries to the environment that is running, if it lacks them."""
    if has_extra(name, *modules):
        return
    complete()  # an extra's lock leaves out whatever the main one has
    installer, wanted = Installer(Home(), folder()), Path(ROOT, "extras", f"{name}.lock")
    with locked(installer.lock):
        _unfinished(name).touch()
        installer.install(f"The {name} extra", pythons.base(), Path(sys.prefix), wanted)
        importlib.invalidate_caches()
        _unfinished(name).unlink()


def _unfinished(extra: str) -> Path:
    """Return the file that is there from the start of an extra's installation to its success."""
    return Path(sys.prefix, f"{extra}.unfinished")


def _came_with_its_libraries() -> bool:
    """Whether this is a wheel that was installed with all its libraries.

    One without the vectors extra does not count, since adding that would replace a user's numpy.
    """
    is_in_a_venv = ROOT == PACKAGE and sys.prefix != sys.base_prefix
    return is_in_a_venv and has_extra("vectors", *VECTOR_MODULES)


def _build(installer: Installer, root: Path, target: Path) -> None:
    """Build the environment. It gets its name last, so that half of one is never used."""
    draft = target.with_suffix(".building")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        installer.install("Backtrail's packages", _suitable_python(), draft, root / FIRST)
        first, every = ((root / name).read_bytes().splitlines(True) for name in (FIRST, LOCK))
        (draft / PENDING).write_bytes(b"".join(line for line in every if line not in first))
        shutil.rmtree(target, ignore_errors=True)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _suitable_python() -> str:
    if found := pythons.first_to_run(_PROBE):
        return found
    raise BacktrailError(
        f"Backtrail needs Python 3.{OLDEST} to 3.{NEWEST} with SQLite 3.35 or later, "
        "and found none; `uv python install` gets one."
    )

"""A copy of the code in the cache. An update deletes the plugin's folder under a running worker."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home, cache_folder
from backtrail.base.rendezvous import PACKAGE, ROOT, is_newer, version_at
from backtrail.base.system import IS_WINDOWS
from backtrail.base.system.locks import locked
from backtrail.base.system.pythons import OPTIONS
from backtrail.launch import without_shell
from backtrail.launch.launchers import write_launchers

_PARTS = (
    ".claude-plugin",
    ".mcp.json",
    "requirements.lock",
    "extras",
    "bin",
    "hooks",
    "skills",
    "viewer",
)
_PACKAGE = "worker/backtrail"


def newest(home: Home) -> Path:
    """Return the code of the newest version that has used this data folder, perhaps this one."""
    record = home.state / "release.json"
    with locked(cache_folder() / "releases" / ".lock"):
        known = read_state(record)
        folder = Path(known.get("folder", ""))
        if known and folder.is_dir() and is_newer(known["version"], version_at()):
            return folder
        folder = _copy()
        if known.get("folder") != str(folder) or not home.launcher.exists():
            write_launchers(home, folder)
            write_object(record, {"folder": str(folder), "version": version_at()})
        return folder


def command(module: str, python: Path | None = None, root: Path | None = None) -> list[str]:
    """Return a command that runs a module's `main`, and ignores PYTHONPATH and the folder."""
    interpreter = [str(python), *OPTIONS] if python else [sys.executable, *OPTIONS, "-S"]
    package = root / _PACKAGE if root else Path(PACKAGE)
    return [*interpreter, str(package / "edge" / "run.py"), module]


def plugin_folder(home: Home) -> Path:
    """Return a folder from which Claude Code can run the plugin.

    A wheel has another layout, and the cache may be deleted, so those get a copy. So does Windows,
    whose manifests are rewritten.
    """
    if ROOT != PACKAGE and not IS_WINDOWS and not ROOT.startswith(str(cache_folder())):
        return Path(ROOT)
    copy = newest(home)
    shutil.rmtree(home.plugin, ignore_errors=True)
    shutil.copytree(copy, home.plugin)
    home.plugin.chmod(0o700)
    if IS_WINDOWS:
        without_shell.rewrite_manifests(home.plugin)
    return home.plugin


def _copy() -> Path:
    """Copy this code into the cache, in the layout of a checkout, and return the copy."""
    import hashlib  # with it comes OpenSSL, which the relay does without

    files = {file.relative_to(ROOT): file for part in _PARTS for file in _files(Path(ROOT, part))}
    code = sorted(set(_files(Path(PACKAGE))) - set(files.values()))
    files.update({_PACKAGE / file.relative_to(PACKAGE): file for file in code})
    digest = hashlib.sha256()
    for name, file in files.items():
        digest.update(bytes(name) + b"\0" + file.read_bytes())
    target = cache_folder() / "releases" / f"{version_at()}-{digest.hexdigest()[:12]}"
    if not target.exists():
        draft = target.with_name(".copying")
        shutil.rmtree(draft, ignore_errors=True)
        for name, file in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, draft / name)
        (draft / "bin" / "backtrail").chmod(0o755)
        draft.rename(target)
    return target


def _files(top: Path) -> list[Path]:
    paths = sorted((top, *top.rglob("*")))
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]

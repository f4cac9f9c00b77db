"""A copy of the code in the cache. An update deletes the plugin's folder under a running worker."""

from __future__ import annotations

import hashlib
import shlex
import shutil
import sys
from pathlib import Path

from backtrail.edge.home import Home, cache_folder, locked, read_state, write_file, write_object
from backtrail.edge.rendezvous import ROOT, is_newer, version_at

_PARTS = (".claude-plugin", ".mcp.json", "requirements.lock", "bin", "hooks", "skills", "viewer")
_PACKAGE = "worker/backtrail"

_LAUNCHER = """\
#!/bin/sh
# Written by Backtrail. It runs the newest version that has used this data folder.
BACKTRAIL_HOME=${{BACKTRAIL_HOME:-{home}}}
BACKTRAIL_CACHE=${{BACKTRAIL_CACHE:-{cache}}}
export BACKTRAIL_HOME BACKTRAIL_CACHE
for root in {copy} {source}; do
    [ -x "$root/bin/backtrail" ] && exec "$root/bin/backtrail" "$@"
done
echo "Backtrail's code is gone: start Claude Code with the plugin, which brings it back." >&2
exit 1
"""


def newest(home: Home) -> Path:
    """The folder of the newest version that has used this data folder, which may be this one."""
    record = home.state / "release.json"
    with locked(cache_folder() / "releases" / ".lock"):
        known = read_state(record)
        folder = Path(known.get("folder", ""))
        if known and folder.is_dir() and is_newer(known["version"], version_at()):
            return folder
        folder = _copy(Path(ROOT))
        if known.get("folder") != str(folder) or not home.launcher.exists():
            paths = {"home": home.path, "cache": cache_folder(), "copy": folder, "source": ROOT}
            script = _LAUNCHER.format(**{k: shlex.quote(str(v)) for k, v in paths.items()})
            write_file(home.launcher, script, mode=0o700)
            write_object(record, {"folder": str(folder), "version": version_at()})
        return folder


def command(module: str, python: Path | None = None, root: Path = Path(ROOT)) -> list[str]:
    """The command that runs a module's `main`, deaf to PYTHONPATH and the current folder."""
    interpreter = [str(python), "-I"] if python else [sys.executable, "-I", "-S"]
    return [*interpreter, str(root / _PACKAGE / "edge" / "run.py"), module]


def _copy(root: Path) -> Path:
    tops = [root / part for part in (*_PARTS, _PACKAGE)]
    paths = sorted(path for top in tops for path in (top, *top.rglob("*")))
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    digest = hashlib.sha256()
    for file in files:
        digest.update(bytes(file.relative_to(root)) + b"\0" + file.read_bytes())
    target = cache_folder() / "releases" / f"{version_at()}-{digest.hexdigest()[:12]}"
    if not target.exists():
        draft = target.with_name(".copying")
        shutil.rmtree(draft, ignore_errors=True)
        for file in files:
            copy = draft / file.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        draft.rename(target)
    return target

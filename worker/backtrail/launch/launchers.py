"""The scripts in a data folder's `bin`, which clients and people run."""

from __future__ import annotations

import shlex
from pathlib import Path

from backtrail.base.files import write_file
from backtrail.base.home import Home, cache_folder
from backtrail.base.rendezvous import PACKAGE, ROOT
from backtrail.base.system import IS_WINDOWS

# The home folder may be moved, so a launcher finds the data folder from its own place.
_PREAMBLE = """\
#!/bin/sh
# Written by Backtrail. It runs the newest version that has used this data folder.
self=$0
while [ -L "$self" ]; do
    target=$(readlink "$self")
    case $target in /*) self=$target ;; *) self=${{self%/*}}/$target ;; esac
done
case $self in /*) ;; *) self=$PWD/$self ;; esac
case $self in */./* | */../*) self=$(cd -P -- "${{self%/*}}" && pwd)/${{self##*/}} ;; esac
data=${{self%/*/*}}
export BACKTRAIL_HOME="${{BACKTRAIL_HOME:-$data}}"
for cache in {cache}; do
    [ -d "$cache" ] && break
done
export BACKTRAIL_CACHE="${{BACKTRAIL_CACHE:-$cache}}"
"""
_HOOK_LAUNCHER = """\
for root in {roots}; do
    hooks=$root/hooks
    [ -r "$hooks/launch.sh" ] && . "$hooks/launch.sh"
done
exit 0
"""
_LAUNCHER = """\
for root in {roots}; do
    [ -x "$root/bin/backtrail" ] && exec "$root/bin/backtrail" "$@"
done
echo "Backtrail's code is gone: start Claude Code with the plugin, which brings it back." >&2
exit 1
"""
# Without `call`, a batch file does not come back from another.
_BATCH_LAUNCHER = r"""@echo off
rem Written by Backtrail. It runs the newest version that has used this data folder.
setlocal
if not defined BACKTRAIL_HOME for %%d in ("%~dp0..") do set "BACKTRAIL_HOME=%%~fd"
if not defined BACKTRAIL_CACHE if exist "{cache}" set "BACKTRAIL_CACHE={cache}"
if exist "{copy}\bin\backtrail.cmd" "{copy}\bin\backtrail.cmd" %*
if exist "%~dp0..\plugin\bin\backtrail.cmd" "%~dp0..\plugin\bin\backtrail.cmd" %*
echo Backtrail's code is gone: start Claude Code with the plugin, which brings it back. 1>&2
exit /b 1
"""


def write_launchers(home: Home, copy: Path) -> None:
    (_write_batch_file if IS_WINDOWS else _write_shell_scripts)(home, copy)


def _write_batch_file(home: Home, copy: Path) -> None:
    script = _BATCH_LAUNCHER.format(cache=_in_batch(cache_folder()), copy=_in_batch(copy))
    write_file(home.launcher, script.replace("\n", "\r\n"))


def _in_batch(path: Path) -> str:
    """Spell a path for a batch file, whose code page may lack the letters of the user's name."""
    if not path.is_relative_to(Path.home()):
        return str(path).replace("%", "%%")
    return "%USERPROFILE%\\" + str(path.relative_to(Path.home())).replace("%", "%%")


def _write_shell_scripts(home: Home, copy: Path) -> None:
    has_own_plugin = ROOT == PACKAGE or home.plugin.exists()
    source = f'"$data"/{home.plugin.name}' if has_own_plugin else _spellings(Path(ROOT))
    words = {"cache": _spellings(cache_folder()), "roots": f"{_spellings(copy)} {source}"}
    for path, script in ((home.launcher, _LAUNCHER), (home.hook_launcher, _HOOK_LAUNCHER)):
        write_file(path, (_PREAMBLE + script).format(**words), mode=0o700)


def _spellings(path: Path) -> str:
    """Spell a path as shell words: where it is now, and where it is if the home folder moves."""
    words = [shlex.quote(str(path))]
    if path.is_relative_to(Path.home()):
        words.append(f'"$HOME"/{shlex.quote(str(path.relative_to(Path.home())))}')
    return " ".join(words)

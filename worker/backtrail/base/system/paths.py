"""Paths as they are stored and compared: with `/` on every system, so that a team can mix them."""

from __future__ import annotations

import ntpath
import os
import re

from backtrail.base.system import IS_WINDOWS, slashed

_OF_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\|//\w")
_LONG_FORM = re.compile(r"^//\?/(?:(?=[A-Za-z]:)|(UNC/))")
_OF_GIT_BASH = re.compile(r"/([A-Za-z])(?:/|$)")


def is_of_windows(path: str) -> bool:
    """Whether the path begins with a drive or a network share."""
    return bool(_OF_WINDOWS.match(path))


def is_foreign(path: str) -> bool:
    """Whether the path is one of Windows and this system is not, as in an imported transcript."""
    return not IS_WINDOWS and is_of_windows(path) and not os.path.exists(path)


def is_absolute(path: str) -> bool:
    """Whether the path is absolute, on whichever system it was written."""
    return slashed(path).startswith("/") or is_of_windows(path)


def is_outside(path: str) -> bool:
    """Whether a path that is given from the top of a checkout lies elsewhere."""
    return is_absolute(path) or f"{path}/".startswith(("../", "..\\"))


def normal(*parts: str) -> str:
    """Join the parts into a path that has no `.` or `..` left in it."""
    if not IS_WINDOWS and not any(map(is_of_windows, parts)):
        return os.path.normpath(os.path.join(*parts))
    path = ntpath.normpath(ntpath.join(*map(_with_drive, parts))).replace("\\", "/")
    path = _LONG_FORM.sub(lambda found: "//" if found[1] else "", path)
    return path[0].upper() + path[1:] if path[1:3] == ":/" else path


def real(*parts: str) -> str:
    """Join the parts, and follow any link in the path."""
    if is_foreign(parts[0]):
        return normal(*parts)
    return slashed(
        os.path.realpath(os.path.join(*map(_with_drive, parts) if IS_WINDOWS else parts))
    )


def comparable(path: str) -> str:
    """Return the form in which paths are compared. Windows ignores letter case."""
    return slashed(path.lower() if IS_WINDOWS or is_of_windows(path) else path)


def _with_drive(path: str) -> str:
    """Git Bash writes C:/ as /c/."""
    drive = _OF_GIT_BASH.match(path)
    return f"{drive[1]}:/{path[drive.end() :]}" if drive else path

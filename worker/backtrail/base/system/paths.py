"""Paths as they are stored and compared: with `/` on every system, so that a team can mix them."""

from __future__ import annotations

import os
import re

from backtrail.base.system import IS_WINDOWS, slashed

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_OF_GIT_BASH = re.compile(r"/([A-Za-z])(?:/|$)")


def is_absolute(path: str) -> bool:
    """Whether the path is absolute, on whichever system it was written."""
    return bool(_ABSOLUTE.match(slashed(path)))


def is_outside(path: str) -> bool:
    """Whether a path that is given from the top of a checkout lies elsewhere."""
    return is_absolute(path) or path.startswith("..")


def normal(*parts: str) -> str:
    """Join the parts into a path that has no `.` or `..` left in it."""
    return slashed(os.path.normpath(os.path.join(*map(_native, parts))))


def real(*parts: str) -> str:
    """Join the parts, and follow any link in the path."""
    return slashed(os.path.realpath(os.path.join(*map(_native, parts))))


def comparable(path: str) -> str:
    """Return the form in which paths are compared. Windows ignores letter case."""
    return slashed(os.path.normcase(path))


def _native(path: str) -> str:
    """Git Bash writes C:/ as /c/."""
    drive = _OF_GIT_BASH.match(path) if IS_WINDOWS else None
    return f"{drive[1]}:/{path[drive.end() :]}" if drive else path

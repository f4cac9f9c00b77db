"""Tells which Claude sign-in a session ran on. An account is the folder that holds the sign-in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from backtrail.privacy.redact import storable

VARIABLE = "CLAUDE_CONFIG_DIR"


def account_in(env: Mapping[str, str]) -> str:
    """Return the account that a client's environment names, or "" for the usual one."""
    folder = storable(os.path.expanduser(env.get(VARIABLE, "")))
    return folder and os.path.join(env.get("PWD", "/"), folder)


def account_of(transcript: Path) -> str:
    """Return the account in whose folder the transcript lies, or "" for the usual one."""
    for folder in transcript.absolute().parents:
        if folder.name == "projects" and (folder.parent / ".claude.json").exists():
            # The usual account keeps that file in the home folder.
            return (
                ""
                if folder.parent in (Path.home(), Path.home() / ".claude")
                else str(folder.parent)
            )
    return ""

"""Where Codex's hooks differ from Claude Code's."""

from __future__ import annotations

import os
import re

from backtrail.edge.adapters.payload import string
from backtrail.edge.event import Envelope, Json

_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+)")


def is_codex(envelope: Envelope, payload: Json) -> bool:
    transcript = os.path.basename(string(payload.get("transcript_path")))
    is_named = envelope.env.get("BACKTRAIL_AGENT") == "codex"
    return is_named or "turn_id" in payload or transcript.startswith("rollout-")


def patched_files(patch: str) -> list[str]:
    return [path.strip() for path in _FILE.findall(patch)]


def as_diff(patch: str) -> str:
    """Each file's hunks, under `@@ file PATH`."""
    return re.sub(r"(?m)^\*\*\* .*\n?", "", _FILE.sub(r"@@ file \1", patch)).strip("\n")


def patch_failed(response: object) -> bool:
    return bool(re.match(r"Exit code: [1-9]|apply_patch verification failed", string(response)))

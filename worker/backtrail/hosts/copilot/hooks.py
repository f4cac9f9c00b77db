"""Where Copilot CLI has Backtrail's hooks, and how their payloads tell the time."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path

from backtrail.base.json_values import Json, mapping, string

# By these names, it sends much of the shared format. Each has the script that is run for it.
EVENTS = {
    "SessionStart": "session_start",
    "SubagentStart": "session_start",
    "UserPromptSubmit": "user_prompt",
    "PostToolUse": "tool_use",
    "PostToolUseFailure": "tool_use",
    "PreCompact": "compact",
    "Stop": "stop",
    "SessionEnd": "session_end",
}
NOTICE = "<system_notification>"  # with such a prompt it wakes the agent, whose turn goes on


def user_folder(env: Mapping[str, str] = os.environ) -> Path:
    return Path(env.get("COPILOT_HOME") or Path.home() / ".copilot")


def hooks_file(env: Mapping[str, str] = os.environ) -> Path:
    return user_folder(env) / "hooks" / "backtrail.json"


def iso_time(given: object) -> str:
    """Most hooks get it in this form; one of them, and the transcript, in milliseconds."""
    if not isinstance(given, int) or not 0 <= given < 1e14:
        return string(given)
    time = datetime(1970, 1, 1) + timedelta(milliseconds=given)
    return time.isoformat(timespec="milliseconds") + "Z"


def stop_reason(row: Json) -> str | None:
    """Return the reason with which the hooks at a turn's end made it go on, or "" if they did not.

    For any other row of a transcript, return None.
    """
    data = mapping(row.get("data"))
    if row.get("type") != "hook.end" or data.get("hookType") not in ("agentStop", "subagentStop"):
        return None
    return string(mapping(data.get("output")).get("reason")).strip()

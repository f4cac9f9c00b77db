"""The hooks that Backtrail has in Cursor."""

from pathlib import Path

# Each with its name in the shared format, and the script that is run for it.
EVENTS = {
    "sessionStart": ("SessionStart", "session_start"),
    "beforeSubmitPrompt": ("UserPromptSubmit", "user_prompt"),
    "postToolUse": ("PostToolUse", "tool_use"),
    "postToolUseFailure": ("PostToolUseFailure", "tool_use"),
    "afterFileEdit": ("PostToolUse", "tool_use"),
    "subagentStart": ("SubagentStart", "session_start"),
    "subagentStop": ("SubagentStop", "stop"),
    "preCompact": ("PreCompact", "compact"),
    "afterAgentResponse": ("Stop", "stop"),
    "stop": ("Stop", "stop"),
    "sessionEnd": ("SessionEnd", "session_end"),
}


def hooks_file() -> Path:
    return Path.home() / ".cursor" / "hooks.json"

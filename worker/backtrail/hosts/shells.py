"""What clients put into the environment of the programs that they start."""

from __future__ import annotations

from collections.abc import Mapping

_AGENT_MARKS = (
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "COPILOT_CLI",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
    "QWEN_CODE",
)


def is_an_agents(env: Mapping[str, str]) -> bool:
    return any(env.get(name) for name in _AGENT_MARKS)


def workspace_folders(env: Mapping[str, str]) -> list[str]:
    """Cursor names them to an MCP server."""
    return env.get("WORKSPACE_FOLDER_PATHS", "").split(",")


def project_folder(env: Mapping[str, str]) -> str | None:
    return env.get("CLAUDE_PROJECT_DIR")

"""Claude Code's hooks."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping, string
from backtrail.events.call import Outcome
from backtrail.events.event import Envelope
from backtrail.hosts.calls import SHELLS, with_end_of_output
from backtrail.hosts.claude_code import client, instructions, tools
from backtrail.hosts.host import Circumstances, Host, process_id

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    describers = tools.DESCRIBERS
    most_context_tokens = 10_000  # its real limit is in characters; see recall/page.py
    worktree_patterns = (
        r"(?P<root>.+?)/\.claude/worktrees/[^/]+",
        r".*/\.claude-worktrees/(?P<name>[^/]+)/[^/]+",
    )

    @property
    def history(self) -> History:
        from backtrail.hosts.claude_code import history

        return history

    @property
    def installer(self) -> Installer:
        from backtrail.hosts.claude_code import install

        return install

    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        env = envelope.env
        given = Circumstances(
            envelope.id,
            envelope.at,
            folder=env.get("CLAUDE_PROJECT_DIR", ""),
            client_pid=process_id(env.get("CLAUDE_PID")),
            headless=env.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk"),
            hooks_folder=env.get("PWD", "/"),
        )
        return given, payload | _end_of_output(payload)

    def loaded_instruction_files(self, worktree: str) -> list[str]:
        return instructions.of_project(Path(worktree))

    def own_notes_folders(self) -> str | None:
        user = self.history.user_folder()
        chosen = instructions.chosen_memory_folder([user / "settings.json"])
        return str(chosen or user / "projects" / "*" / "memory")

    def own_notes(self, root: str, transcript: str) -> dict[Path, str]:
        projects = Path(transcript).parents[1] if transcript else self.history.folders()[0]
        return instructions.of_user(projects.parent) | instructions.of_memory(projects.parent, root)

    def advice(self, home: Home, env: Mapping[str, str]) -> str | None:
        advice = f"{home.command(client.TO_ALLOW)} lets Claude search memory without asking"
        return advice if client.missing_rules(env) else None

    def outcome_of(self, error: str) -> Outcome:
        if tools.STOPPED.match(error):
            return "interrupted"
        return "declined" if tools.DECLINED.match(error) else "failed"


def _end_of_output(payload: Json) -> Json:
    """Of a command's long output, hooks get the start, and the path of the whole."""
    response = mapping(payload.get("tool_response")) if payload.get("tool_name") in SHELLS else {}
    if not (path := string(response.get("persistedOutputPath"))):
        return {}
    stdout = with_end_of_output(string(response.get("stdout")), path)
    return {"tool_response": response | {"stdout": stdout}}

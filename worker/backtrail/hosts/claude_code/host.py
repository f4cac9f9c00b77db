"""Claude Code's hooks and tools."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.events.call import Call, Outcome, Task
from backtrail.events.event import Envelope
from backtrail.hosts import calls, talk
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.claude_code import client
from backtrail.hosts.host import Host, process_id
from backtrail.hosts.moments import Moment, ToolUse
from backtrail.privacy.cleaning import clean

ERROR_PATTERNS: dict[Outcome, str] = {
    "interrupted": r"\[Tool call (?:interrupted|stopped|skipped|did not complete)"
    r"|Interrupted by user|(?:Exit code \d+\n)?\[Request interrupted by user"
    r"|The user .* was stopped while running",
    "declined": r"The user doesn't want to (?:proceed|take)"
    r"|Permission (?:to use|for this tool use) |.{0,200}requires? approval",
}


def _command(use: ToolUse, files: FileTracker) -> Call:
    if use.has_failed:
        status = re.match(r"Exit code (\d{1,3})\b", string(use.output))
        return calls.command_call(use, files, "", int(status[1]) if status else None)
    result = use.result
    if result.get("backgroundTaskId"):  # A command that runs out of time is moved there too.
        return calls.in_background(calls.command_call(use, files, "", None))
    streams = [string(result.get(name)) for name in ("stdout", "stderr")]
    output = clean("\n".join(filter(None, streams)) or use.output)
    if result.get("isImage"):
        output = "(an image)"
    output = output or clean(result.get("returnCodeInterpretation"))
    call = calls.command_call(use, files, output, 0, has_moved=True)
    if result.get("interrupted"):
        output += "\n(interrupted)"
        return replace(call, output=output, outcome="interrupted", exit_code=None)
    return call


def _read(use: ToolUse, files: FileTracker) -> Call:
    file = mapping(use.result.get("file"))
    first, length = file.get("startLine"), file.get("numLines")
    last = first + length - 1 if isinstance(first, int) and isinstance(length, int) else None
    return calls.read_call(files, use.input.get("file_path"), first, last, file.get("totalLines"))


def _edit(use: ToolUse, files: FileTracker) -> Call:
    return calls.describe_edit(use, files, _diff(use))


def _write(use: ToolUse, files: FileTracker) -> Call:
    return calls.describe_write(use, files, _diff(use))


def _diff(use: ToolUse) -> str:
    hunks = []
    for hunk in map(mapping, items(use.result.get("structuredPatch"))):
        old = hunk.get("oldStart"), hunk.get("oldLines")
        new = hunk.get("newStart"), hunk.get("newLines")
        hunks.append(calls.Hunk(*old, *new, list(map(string, items(hunk.get("lines"))))))
    return calls.diff_of(hunks, string(use.result.get("originalFile")))


def _search(use: ToolUse, files: FileTracker) -> Call:
    names, found = use.result.get("filenames"), use.result.get("content")
    if not found:
        found = "No matches" if names == [] else calls.as_text(names or use.output)
    return calls.search_call(use, files, use.input.get("path"), found)


def _subagent(use: ToolUse, files: FileTracker) -> Call:
    report = use.result.get("content")
    call = calls.subagent_call(use.input.get("description"), use.input.get("prompt"), report)
    return calls.in_background(call) if use.result.get("isAsync") else call


def _ask(use: ToolUse, files: FileTracker) -> Call:
    if use.result.get("afkTimeoutMs"):  # The client chose, as nobody was there.
        return calls.ask_call(use, [])
    answers, options = [], []
    for question in calls.questions_of(use):
        asked = string(question.get("question"))
        notes = mapping(mapping(use.result.get("annotations")).get(asked))
        option = calls.as_text(mapping(use.result.get("answers")).get(asked))
        if notes.get("unanswered") or option == "[No preference]":
            option = ""
        options.append(option)
        answers.append("\n".join(filter(None, [option, string(notes.get("notes"))])))
    call = calls.ask_call(use, answers, options)
    if not (typed := clean(use.result.get("response"))):  # This answers all questions at once.
        return call
    decision = talk.decision(typed, call.request.removeprefix("Ask: "))
    return replace(call, output="\n\n".join(filter(None, [call.output, decision])))


def _task(use: ToolUse, files: FileTracker) -> Call:
    number = use.input.get("taskId") or mapping(use.result.get("task")).get("id") or ""
    status = use.input.get("status") or ("pending" if use.tool == "TaskCreate" else "updated")
    task = Task(clean(str(status)), clean(use.input.get("subject")), clean(str(number)))
    request = f"Task {task.id} [{task.status}] {task.subject}".strip()
    return Call("tasks", request, clean(use.input.get("description")), tasks=[task])


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    installer_class = "backtrail.hosts.claude_code.install.ClaudeCodeInstaller"
    resume_command = "claude --resume"
    history_class = "backtrail.hosts.claude_code.history.ClaudeCodeHistory"
    usual_folder = "~/.claude"
    folder_variable = client.ACCOUNT_VARIABLE
    shell_marks = ("CLAUDECODE",)
    worktree_patterns = (
        r"(?P<root>.+?)/\.claude/worktrees/[^/]+",
        r".*/\.claude-worktrees/(?P<name>[^/]+)/[^/]+",
    )
    describers = calls.COMMON_DESCRIBERS | {
        "Bash": _command,
        "PowerShell": _command,
        "Read": _read,
        "Edit": _edit,
        "MultiEdit": _edit,
        "Write": _write,
        "Grep": _search,
        "Glob": _search,
        "Agent": _subagent,
        "Task": _subagent,
        "AskUserQuestion": _ask,
        "TaskCreate": _task,
        "TaskUpdate": _task,
    }
    error_patterns = ERROR_PATTERNS

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        moment, env = super().read_hook(home, envelope, payload), envelope.env
        moment.folder = env.get("CLAUDE_PROJECT_DIR", "")
        moment.client_pid = process_id(env.get("CLAUDE_PID"))
        moment.headless = env.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        if isinstance(use := moment.what, ToolUse) and use.tool in calls.SHELLS:
            _add_end_of_output(use)
        return moment

    def continuation(self, reason: str) -> Json:
        """A `block` would be shown to the user as a problem."""
        return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": reason}}

    def advice(self, home: Home, env: Mapping[str, str]) -> str | None:
        advice = f"{home.command(client.TO_ALLOW)} lets Claude search memory without asking"
        return advice if client.missing_rules(env) else None

    def loaded_instruction_files(self, worktree: str) -> list[str]:
        return client.project_instructions(Path(worktree))

    def own_notes_folders(self) -> str | None:
        chosen = client.chosen_memory_folder([self.user_folder() / "settings.json"])
        return str(chosen or self.user_folder() / "projects" / "*" / "memory")

    def own_notes(self, root: str, transcript: str) -> dict[Path, str]:
        account = Path(transcript).parents[1].parent if transcript else self.user_folder()
        return client.user_instructions(account) | client.loaded_memory(account, root)


def _add_end_of_output(use: ToolUse) -> None:
    """Read the end of a long output, of which a hook gets only the start and a file's path."""
    if path := string(use.result.get("persistedOutputPath")):
        stdout = calls.with_end_of_output(string(use.result.get("stdout")), path)
        use.output = use.result | {"stdout": stdout}

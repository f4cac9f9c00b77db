"""Gemini CLI's hooks. What they leave out is read from the end of its transcript.

It writes each row at once, and a message again whenever that message's calls change.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path

from backtrail.base.files import rows_backwards
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.events.event import Envelope
from backtrail.hosts import stamps
from backtrail.hosts.gemini import tools
from backtrail.hosts.host import COMMON_HOOKS, Hook, Host, before, was_given_a_prompt
from backtrail.hosts.moments import Moment, Prompt, Reply, SessionStart, ToolUse

TRANSCRIPT_END = 16 << 20  # An edit's row holds its file twice.
MOST_SUBAGENTS = 8  # that work at once

_REFERENCED_FILES = "--- Content from referenced files ---"
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"


def is_an_answer(row: Json) -> bool:
    """Whether a model wrote the row. The client also makes answers up, and copies old ones."""
    return row.get("type") == "gemini" and "model" in row


def is_a_hooks_objection(row: Json) -> bool:
    """Whether the row is the warning that precedes a prompt by which a hook continues the turn."""
    is_a_warning = row.get("type") == "warning"
    return is_a_warning and text_of(row.get("content")).startswith("Agent execution blocked:")


def text_of(content: object) -> str:
    parts = (part for part in map(mapping, items(content)) if not part.get("thought"))
    return string(content) or "".join(string(part.get("text")) for part in parts)


def prompt_in(content: object) -> str:
    """Return a prompt's text without the files and the context that the client has added."""
    return tools.without_hook_context(text_of(content).partition(_REFERENCED_FILES)[0]).strip()


def stamp_after(stamp: str, row: Json) -> str:
    """A stamp is the latest answer's id or the file's first time, with a + for each restart."""
    if is_an_answer(row) or "startTime" in row:
        return string(row.get("id") or row.get("startTime"))
    return with_restarts(stamp, row)


def with_restarts(stamp: str, row: Json) -> str:
    if "sessionId" in mapping(row.get("$set")):
        return stamp + "+"
    # The last mark was a compaction's, which may come between a prompt's hook and its row.
    is_compacted = row.get("type") == "gemini" and text_of(row.get("content")) == _AFTER_A_SUMMARY
    return stamp.removesuffix("+") if is_compacted else stamp


def _read_call(payload: Json) -> ToolUse:
    tool = tools.stored_name(string(payload.get("tool_name")))
    given, response = mapping(payload.get("tool_input")), mapping(payload.get("tool_response"))
    content, display = response.get("llmContent"), response.get("returnDisplay")
    return tools.tool_use(tool, "", given, content, display, response.get("error"))


def _read_reply(payload: Json) -> Reply:
    """The hook gets all that was said in the turn, of which the reply is the end."""
    said = string(payload.get("prompt_response")).strip().removesuffix("[no response text]")
    rows = _last_rows(string(payload.get("transcript_path")), string(payload.get("timestamp")))
    answer = next(filter(is_an_answer, rows), {"content": said})
    last = "" if answer.get("toolCalls") else text_of(answer.get("content")).strip()
    # The hook also runs when an error or the user has cut the turn short, after a call.
    return Reply(last if said.endswith(last) else said, can_go_on=bool(last))


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    installer_class = "backtrail.hosts.gemini.install.GeminiInstaller"
    resume_command = "gemini --resume"
    history_class = "backtrail.hosts.gemini.history.GeminiHistory"
    shell_marks = ("GEMINI_CLI",)
    instruction_files = ("GEMINI.md",)
    worktree_patterns = (r"(?P<root>.+?)/\.gemini/worktrees/[^/]+",)
    # PreCompress is left out, since it comes before every request to the model.
    hooks = {
        "SessionStart": COMMON_HOOKS["SessionStart"],
        "BeforeAgent": Hook("user_prompt", lambda given: Prompt(prompt_in(given.get("prompt")))),
        "BeforeTool": before("^(run_shell_command|replace|write_file)$", _read_call),
        "AfterTool": Hook("tool_use", _read_call),
        "AfterAgent": Hook("stop", _read_reply),
        "SessionEnd": COMMON_HOOKS["SessionEnd"],
    }
    tool_names = tools.NAMES
    describers = tools.DESCRIBERS
    # It drops a start hook's context after /clear and on resuming, and a script's prompt with it.
    briefs_with_prompt = True

    def user_folder(self, env: Mapping[str, str] = os.environ) -> Path:
        return Path(env.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        moment, time = super().read_hook(home, envelope, payload), string(payload.get("timestamp"))
        if isinstance(moment.what, SessionStart):
            turn = stamps.NotedTurn(headless=was_given_a_prompt(moment.client_pid))
        elif isinstance(moment.what, Prompt):
            turn = _begin_turn(home, moment, moment.what, time)
        else:
            turn = stamps.current(home, moment.session, time)
        moment.turn, moment.headless = turn.key, turn.headless
        if isinstance(moment.what, ToolUse):
            _identify(moment, moment.what, payload)
        return moment

    def denial(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}


def _last_rows(transcript: str, time: str) -> list[Json]:
    """Return the rows from the latest answer on, as the file stood at that time."""
    found: list[Json] = []
    for row in rows_backwards(transcript, TRANSCRIPT_END):
        found.append(row)
        if string(row.get("timestamp")) > time:
            found.clear()
        elif is_an_answer(row):
            break
    return found[::-1]


def _begin_turn(home: Home, moment: Moment, prompt: Prompt, time: str) -> stamps.NotedTurn:
    rows = _last_rows(moment.transcript, time)
    key = stamps.turn_key(reduce(stamp_after, rows, "") or time, prompt.text)
    turn = stamps.NotedTurn(key, headless=was_given_a_prompt(moment.client_pid))
    if _continues_the_turn(rows, time, turn.headless):
        prompt.sender = "hook"
    stamps.begin(home, moment.session, time, turn)
    return turn


def _continues_the_turn(rows: list[Json], time: str, is_a_script: bool) -> bool:
    """Whether the prompt is another hook's order to go on, which comes with no mark."""
    if not (rows and is_an_answer(rows[0])):
        return False
    if is_a_script:  # A script gives one prompt to each run.
        return reduce(stamp_after, rows, "") == rows[0].get("id")
    objections = (string(row.get("timestamp")) for row in rows if is_a_hooks_objection(row))
    return any(0 <= stamps.seconds_between(then, time) < 1 for then in objections)


def _identify(moment: Moment, use: ToolUse, payload: Json) -> None:
    """Give the call its id and its subagent, which only a transcript tells."""
    time, name = string(payload.get("timestamp")), string(payload.get("tool_name"))
    if not os.path.isfile(moment.transcript):
        use.id = f"{time} {name}"
        return
    candidates = []
    for subagent, call in _planned_calls(moment, time):
        if call.get("name") == (payload.get("original_request_name") or name):
            if call.get("args") == mapping(payload.get("tool_input")):
                candidates = [(subagent, call)]
                break
            candidates.append((subagent, call))  # The user or a hook may change the arguments.
    if len(candidates) != 1:
        use.is_deferred = True
        return
    subagent, call = candidates[0]
    use.id = string(call.get("id"))
    if subagent:
        moment.subagent = moment.turn = subagent


def _planned_calls(moment: Moment, time: str) -> Iterator[tuple[str, Json]]:
    """Yield each call that was under way at that time, after its subagent's id if it has one."""
    for subagent, transcript in _transcripts(moment):
        for answer in filter(is_an_answer, _last_rows(transcript, time)):
            for call in map(mapping, items(answer.get("toolCalls"))):
                if not call.get("result") or string(call.get("timestamp")) >= time:
                    yield subagent, call


def _transcripts(moment: Moment) -> Iterator[tuple[str, str]]:
    yield "", moment.transcript
    with suppress(OSError, ValueError):
        paths = Path(moment.transcript).with_name(moment.session).glob("*.jsonl")
        for path in sorted(paths, key=os.path.getmtime, reverse=True)[:MOST_SUBAGENTS]:
            yield path.stem, str(path)

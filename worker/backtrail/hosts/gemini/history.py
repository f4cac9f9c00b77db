"""Gemini CLI's transcripts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts import speakers, stamps
from backtrail.hosts.gemini import host, tools
from backtrail.hosts.history import History, Reader, ReaderState, Rows, TypingLog, time_of
from backtrail.hosts.moments import Moment, Prompt, ToolUse

_HEADER = re.compile(r'\{"sessionId": ?"([\w-]+)", ?"projectHash":')
_FOLDER = re.compile(r"\*\*Workspace Directories:\*\*\n +- (.+)")
_DECLINED = re.compile(r"User denied execution|denied by policy|requires user confirmation")


class GeminiHistory(History):
    subfolders = ("tmp",)
    file_patterns = ("chats/*.jsonl",)

    def recognises(self, first_lines: str) -> bool:
        return bool(_HEADER.match(first_lines))

    def is_a_subagents(self, path: Path) -> bool:
        return path.parent.parent.name == "chats" and not path.name.startswith("session-")

    def family(self, path: Path) -> list[Path]:
        with suppress(OSError):
            if path.is_file() and not self.is_a_subagents(path):
                with path.open(encoding="utf-8", errors="replace") as file:
                    if header := _HEADER.match(file.readline(200)):
                        return [path, *sorted(path.with_name(header[1]).glob("*.jsonl"))]
        return [path]

    def first_bookmark(self, path: Path) -> Json:
        """A subagent's transcript lies in a folder that is named after its session."""
        state, chats = _State(), path.parent
        if self.is_a_subagents(path):
            state.session, chats = chats.name, chats.parent
        if root := _project_root(chats.parent):
            state.cwd, state.typing_log = root, str(chats.parent / "logs.json")
        return asdict(state)

    def reader(self, bookmark: Json) -> Reader:
        return GeminiReader(bookmark)

    def owner_of_notes(self, folder: Path, roots: list[str], rows: Rows) -> str | None:
        """A project's folder in `tmp` holds its memory."""
        if (folder.parent.parent.name, folder.parent.name) != (".gemini", "tmp"):
            return None
        return _project_root(folder) or folder.name


def _project_root(folder: Path) -> str:
    with suppress(OSError):
        return (folder / ".project_root").read_text(encoding="utf-8", errors="replace").strip()
    return ""


@dataclass
class _State(ReaderState):
    stamp: str = ""
    typing_log: str = ""  # Its path is unknown if the transcript was copied elsewhere.
    headless: bool = True  # It stays so until the log shows that a prompt was typed.
    was_objected_to: bool = False  # A hook has objected to the latest answer.


class GeminiReader(Reader):
    def __init__(self, bookmark: Json) -> None:
        super().__init__()
        self._state = _State(**bookmark)
        self._log = TypingLog(self._state.typing_log)
        self._prompt: Json = {}  # the row just before, if it may be a prompt
        self._told: set[str] = set()  # the ids of messages and calls, since rows are repeated

    def bookmark(self, row: Json) -> Json | None:
        return asdict(self._state) if self._may_be_a_prompt(row) else None

    def read(self, row: Json) -> Iterator[Moment]:
        state, prompt, self._prompt = self._state, self._prompt, {}
        # A compaction copies old prompts. Only a new one has the file's time set right after it.
        if prompt and "lastUpdated" in mapping(row.get("$set")):
            yield from self._begin_turn(prompt)
        state.stamp = host.stamp_after(state.stamp, row)
        state.turn = state.turn and host.with_restarts(state.turn, row)  # No turn outlives its run.
        if "projectHash" in row:
            state.session = state.session or string(row.get("sessionId"))
            if row.get("kind") == "subagent":
                state.subagent = state.turn = string(row.get("sessionId"))
        elif self._may_be_a_prompt(row):
            self._prompt = row
            yield from self._words.as_reply()
        elif host.is_a_hooks_objection(row):
            state.was_objected_to = True
        elif host.is_an_answer(row):
            state.was_objected_to = False
            yield from self._read_answer(row)
        elif not state.cwd and (folder := _FOLDER.search(host.text_of(row.get("content")))):
            state.cwd = folder[1]

    def _may_be_a_prompt(self, row: Json) -> bool:
        parts = list(map(mapping, items(row.get("content"))))
        if row.get("type") != "user" or any("functionResponse" in part for part in parts):
            return False
        text = host.prompt_in(row.get("content"))
        shown = host.text_of(row.get("displayContent", text))
        is_a_nudge = text == "Please continue." and shown.strip() != text
        if self._state.subagent or is_a_nudge or speakers.is_a_client_note("gemini", text):
            return False
        return bool(text) or any("text" not in part for part in parts)

    def _begin_turn(self, row: Json) -> Iterator[Moment]:
        state, prompt = self._state, Prompt(host.prompt_in(row.get("content")))
        is_mid_run = bool(state.turn) and not state.stamp.endswith("+")
        state.turn = stamps.turn_key(state.stamp, prompt.text)
        shown = host.prompt_in(row.get("displayContent"))
        # The user typed something else, and a command or a hook made this of it.
        is_made = not prompt.text.startswith(shown.partition("@")[0].strip())
        was_typed = (shown or prompt.text) in self._log.lines_before(time_of(row) or 0)
        follows_a_call = "displayContent" in row and not shown
        # A script gives one prompt to each run. An editor's later prompts look the same.
        is_scripts_second = state.typing_log and is_mid_run and state.headless and not was_typed
        if state.was_objected_to and (is_made or follows_a_call):
            prompt.sender = "hook"
        elif is_scripts_second:
            prompt.sender = "hook" if is_made else "client"
        else:
            prompt.sender = "client" if is_made else None
            state.headless = not was_typed
        state.was_objected_to = False
        if now := self._moment(row):
            yield now.of(prompt)

    def _read_answer(self, row: Json) -> Iterator[Moment]:
        calls, text = items(row.get("toolCalls")), host.text_of(row.get("content"))
        if text and (now := self._moment(row)) and self._is_news(now.id):
            yield from self._words.as_narration()
            if not now.subagent:  # Its result is in the call that started it.
                self._words.hold(now, text)
        if calls:
            yield from self._words.as_narration()
        for call in map(mapping, calls):
            has_ended = call.get("status") in ("success", "error", "cancelled")
            if has_ended and (now := self._moment(call)) and self._is_news(now.id):
                yield now.of(_use_of(call))

    def _is_news(self, id: str) -> bool:
        is_news = id not in self._told
        self._told.add(id)
        return is_news

    def _moment(self, row: Json) -> Moment | None:
        at = time_of(row)
        return None if at is None else self._state.moment(string(row.get("id")), at)


def _use_of(call: Json) -> ToolUse:
    parts = (mapping(mapping(part).get("functionResponse")) for part in items(call.get("result")))
    result = next((mapping(part.get("response")) for part in parts if part), {})
    error = result.get("error") or (call["status"] != "success" and call["status"])
    tool, given = tools.stored_name(string(call.get("name"))), mapping(call.get("args"))
    content, display = result.get("output"), call.get("resultDisplay")
    use = tools.tool_use(tool, string(call.get("id")), given, content, display, error)
    is_declined = bool(_DECLINED.search(string(error)[:300]))
    return use.stopped(call["status"] == "cancelled" and not is_declined, is_declined)

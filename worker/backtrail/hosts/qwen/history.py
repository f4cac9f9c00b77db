"""Qwen Code's transcripts. A turn's id is only in the telemetry that follows its prompt."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts import config_files, moments
from backtrail.hosts.history import History, Reader, TypingLog, time_of
from backtrail.hosts.moments import Moment
from backtrail.hosts.qwen.host import OWN_AGENTS, prompt_of, tool_use
from backtrail.hosts.qwen.install import settings_files

_ROW = re.compile(r'"message": ?\{"role": ?"\w+", ?"parts"|"subtype": ?"\w+", ?"systemPayload"')


class QwenHistory(History):
    file_patterns = ("chats/*.jsonl",)

    def folders(self) -> list[Path]:
        """A project's settings do not count, or a clone could pass its files off as the user's."""
        usual = self._user_folder()
        setting = config_files.setting(settings_files(usual), "advanced", "runtimeOutputDir")
        chosen = os.environ.get("QWEN_RUNTIME_DIR") or os.path.expandvars(string(setting.value))
        tops = dict.fromkeys([Path(chosen or usual).expanduser().absolute(), usual.absolute()])
        return [top / "projects" for top in tops]

    def recognises(self, first_lines: str) -> bool:
        return '"parentUuid"' in first_lines and bool(_ROW.search(first_lines))

    def is_a_subagents(self, path: Path) -> bool:
        return path.parent.parent.name == "subagents"

    def family(self, path: Path) -> list[Path]:
        return [path, *sorted((path.parent.parent / "subagents" / path.stem).glob("agent-*.jsonl"))]

    def first_bookmark(self, path: Path) -> Json:
        """A transcript lies in `projects/NAME/chats`, and the typing logs in `tmp` beside that."""
        projects = path.absolute().parent.parent.parent
        return {"logs_folder": str(projects.parent / "tmp")}

    def reader(self, bookmark: Json) -> Reader:
        return QwenReader(bookmark)


class QwenReader(Reader):
    def __init__(self, bookmark: Json) -> None:
        super().__init__()
        # This has the time of each prompt, by the row before it, to which a rewind goes back.
        self._prompts: dict[str, float] = bookmark.get("prompts", {})
        self._logs_folder: str = bookmark.get("logs_folder", "")
        self._logs: dict[str, TypingLog] = {}  # by project folder
        self._turn = ""
        self._headless = True  # It stays so until the log shows that a prompt was typed.
        self._prompt: Moment | None = None  # It waits for its id. If none comes, nothing followed.
        self._calls: dict[str, Json] = {}  # These wait for their results.

    def bookmark(self, row: Json) -> Json | None:
        if not _begins_a_turn(row):
            return None
        return {"prompts": dict(self._prompts), "logs_folder": self._logs_folder}

    def read(self, row: Json) -> Iterator[Moment]:
        if (at := time_of(row)) is None:
            return
        facts = mapping(row.get("systemPayload"))
        if "forkedFrom" in row:  # The row is a copy of its parent's.
            if row.get("type") == "user":  # The parent's private words are the fork's too.
                yield self._moment(row, at).of(moments.SessionStart("fork"))
        elif row.get("type") == "user":
            yield from self._read_prompt(row, at, string(facts.get("displayText")))
        elif row.get("type") == "assistant":
            yield from self._begin_turn()  # The client may write no telemetry.
            yield from self._read_model(row, self._moment(row, at))
        elif row.get("type") == "tool_result":
            yield from self._read_results(row, self._moment(row, at))
        elif row.get("subtype") == "rewind":
            yield from self._words.as_reply()
            if since := self._prompts.get(string(row.get("parentUuid"))):
                yield replace(self._moment(row, at), what=moments.Rewind(since), turn="")
        elif _is_a_turns(key := string(mapping(facts.get("uiEvent")).get("prompt_id"))):
            self._turn = key
            yield from self._begin_turn()

    def _read_prompt(self, row: Json, at: float, submitted: str) -> Iterator[Moment]:
        yield from self._words.as_reply()
        now = self._moment(row, at)
        if now.subagent:
            yield now.of(moments.SubagentStart())
        elif row.get("subtype") == "mid_turn_user_message":
            yield now.of(moments.Prompt(submitted, is_queued=True))
        elif _begins_a_turn(row):
            typed = self._last_typed(now)
            self._turn, self._headless = now.id, not typed
            self._prompt = self._moment(row, at).of(prompt_of(_text_of(row), submitted or typed))
            self._prompts[string(row.get("parentUuid"))] = at

    def _last_typed(self, now: Moment) -> str:
        """Return the line that was typed in the session just before, or "" if there was none."""
        if now.cwd not in self._logs:
            project = hashlib.sha256(now.cwd.encode(errors="replace")).hexdigest()
            self._logs[now.cwd] = TypingLog(Path(self._logs_folder, project, "logs.json"))
        lines = self._logs[now.cwd].lines_before(now.at, now.session)
        return lines[-1] if lines else ""

    def _begin_turn(self) -> Iterator[Moment]:
        prompt, self._prompt = self._prompt, None
        if prompt:
            yield replace(prompt, turn=self._turn)

    def _read_model(self, row: Json, now: Moment) -> Iterator[Moment]:
        if text := _text_of(row):
            yield from self._words.as_narration()
            self._words.hold(now, text)
        for call in _parts(row, "functionCall"):
            yield from self._words.as_narration()
            self._calls[string(call.get("id"))] = call

    def _read_results(self, row: Json, now: Moment) -> Iterator[Moment]:
        display = mapping(row.get("toolCallResult")).get("resultDisplay")
        for result in _parts(row, "functionResponse"):
            if call := self._calls.pop(id := string(result.get("id")), None):
                name, given = string(call.get("name")), mapping(call.get("args"))
                response = mapping(result.get("response"))
                content, error = response.get("output"), response.get("error")
                yield now.of(tool_use(name, id, given, content, display, error))

    def _moment(self, row: Json, at: float) -> Moment:
        subagent = string(row.get("agentId"))
        return Moment(
            string(row.get("uuid")) or str(at),
            at,
            session=string(row.get("sessionId")),
            turn=subagent or self._turn,
            subagent=subagent,
            cwd=string(row.get("cwd")),
            headless=self._headless,
            is_background=subagent.startswith(OWN_AGENTS),
            branch=string(row.get("gitBranch")).removeprefix("HEAD"),
        )


def _begins_a_turn(row: Json) -> bool:
    """Notices and timers have a subtype, and fire no hook."""
    return row.get("type") == "user" and not row.keys() & {"subtype", "agentId", "forkedFrom"}


def _is_a_turns(key: str) -> bool:
    """Whether that is the id of a turn, and not of a subagent's or the client's own request."""
    return key.partition("########")[2].isdecimal()


def _parts(row: Json, kind: str) -> list[Json]:
    parts = map(mapping, items(mapping(row.get("message")).get("parts")))
    return [part[kind] for part in parts if isinstance(part.get(kind), dict)]


def _text_of(row: Json) -> str:
    parts = map(mapping, items(mapping(row.get("message")).get("parts")))
    return "".join(string(part.get("text")) for part in parts if not part.get("thought"))

"""Claude Code's transcripts, of old versions and new. Rows of unknown types are bookkeeping."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts import moments, speakers
from backtrail.hosts.claude_code import client
from backtrail.hosts.claude_code.host import ERROR_PATTERNS
from backtrail.hosts.history import History, Reader, Rows, time_of
from backtrail.hosts.moments import Moment, Prompt, Sender, ToolUse

_ID_FIELD = re.compile(r'"(?:parentUuid|leafUuid|sessionId|messageId)": ?(?:"|null)')
_COMMAND_PART = re.compile(r"(?s)<command-(name|args)>(.*?)</(?:command-|\Z)")
_REASON = re.compile(r"(?s)[Tt]he user said:\n(.*?)(?:\n\nNote: The user's next message.*)?\Z")
_OUTSIDERS = ("peer", "channel", "coordinator", "observer", "observer-activity")
# The client's own helpers warm a cache, suggest the next prompt, and compact.
_HELPER_IDS = ("aprompt_suggestion", "acompact")
_HELPER_TASK = re.compile(r"Warmup\Z|\[SUGGESTION MODE")


class ClaudeCodeHistory(History):
    subfolders = ("projects",)

    def recognises(self, first_lines: str) -> bool:
        return bool(_ID_FIELD.search(first_lines)) and '"type"' in first_lines

    def is_a_subagents(self, path: Path) -> bool:
        return path.name.startswith("agent-")

    def family(self, path: Path) -> list[Path]:
        return [path, *sorted(path.with_suffix("").glob("subagents/**/agent-*.jsonl"))]

    def reader(self, bookmark: Json) -> Reader:
        return ClaudeCodeReader(bookmark)

    def account_of(self, path: Path) -> str:
        for folder in path.absolute().parents:
            if folder.name == "projects" and (folder.parent / ".claude.json").exists():
                is_usual = folder.parent in (Path.home(), Path.home() / ".claude")
                return "" if is_usual else str(folder.parent)
        return ""

    def owner_of_notes(self, folder: Path, roots: list[str], rows: Rows) -> str | None:
        return _owner_by_place(folder, roots, rows) or _owner_by_setting(folder, roots)


def _owner_by_place(folder: Path, roots: list[str], rows: Rows) -> str | None:
    """The folder `memory` lies beside the transcripts of its project."""
    if folder.name != "memory":
        return None
    for transcript in folder.parent.glob("*.jsonl"):
        for row in islice(rows(transcript), 50):
            if cwd := string(row.get("cwd")):
                return cwd
    if not re.match("-|[A-Za-z]--", spelling := folder.parent.name):
        return None
    return {client.dashed(root): root for root in roots}.get(spelling, spelling.strip("-"))


def _owner_by_setting(folder: Path, roots: list[str]) -> str | None:
    if not os.path.isfile(folder / "MEMORY.md"):  # Otherwise a clone could claim any folder.
        return None
    for root in roots:
        if client.chosen_memory_folder(client.project_settings_files(root)) == folder:
            return root
    return None


class Row:
    """One row of a transcript, and what the client marks in it."""

    def __init__(self, data: Json) -> None:
        self.data, self.at = data, time_of(data)
        self.uuid, self.prompt_id = string(data.get("uuid")), string(data.get("promptId"))
        self.type = string(data.get("type"))
        self.message = mapping(data.get("message"))
        self.subagent = ""
        if data.get("isSidechain"):
            self.subagent = string(data.get("agentId")) or "sidechain"
        self._attachment = mapping(data.get("attachment"))

    @cached_property
    def blocks(self) -> list[Json]:
        return _blocks_of(self._attachment.get("prompt") or self.message.get("content"))

    @cached_property
    def text(self) -> str:
        return _text_of(self.blocks)

    @cached_property
    def results(self) -> list[Json]:
        return [block for block in self.blocks if "tool_use_id" in block]

    @property
    def is_queued(self) -> bool:
        """Whether it was sent while the agent worked, or typed when approving a call."""
        return self._attachment.get("type") == "queued_command" or bool(self.results)

    @property
    def is_the_models(self) -> bool:
        if self.data.get("isApiErrorMessage") or self.message.get("model") == "<synthetic>":
            return False
        return self.type == "assistant" and not self.data.get("isMeta")

    @property
    def is_a_prompt(self) -> bool:
        """Whether it is a prompt, by anyone. A hidden row counts only if it names its sender."""
        is_sent = self.type == "user" or self.is_queued
        is_hidden = self.data.get("isMeta") and self.sender is None
        if not is_sent or is_hidden or self.subagent or self.data.get("isCompactSummary"):
            return False
        approver = string(mapping(self.data.get("permissionDecision")).get("source", "user"))
        if self.results and (self.text == "Tool loaded." or not approver.startswith("user")):
            return False
        return bool(self.text) and not speakers.is_a_client_note("claude-code", self.text)

    @property
    def is_a_helpers(self) -> bool:
        is_task = self.type == "user" and _HELPER_TASK.match(self.text)
        return bool(self.subagent and (is_task or self.subagent.startswith(_HELPER_IDS)))

    @property
    def prompt(self) -> str:
        """Return the text as the prompt's hook got it, with a slash command as it was typed."""
        if not self.text.startswith(("<command-message>", "<command-name>")):
            return self.text
        parts = dict(_COMMAND_PART.findall(self.text))
        return f"{parts.get('name', '')} {parts.get('args', '')}".strip() or self.text

    @property
    def sender(self) -> Sender | None:
        kind = mapping(self.data.get("origin") or self._attachment.get("origin")).get("kind")
        if kind in _OUTSIDERS:
            return "outside"
        is_waking = self.data.get("promptSource") == "system" or self.data.get("wakeupSource")
        return "client" if is_waking or kind not in (None, "human", "unclassified") else None


class Rewinds:
    """Finds where the user went back to an earlier prompt. The abandoned rows stay in the file.

    Each row names its parent. Parallel calls and missing rows also break that chain, so a rewind
    is only a prompt that descends from the very row that an earlier prompt followed.
    """

    def __init__(self, prompts: list[tuple[str, str, float]]) -> None:
        self.prompts = list(prompts)  # the parent, uuid and time of each that is in force
        self._positions = {parent: n for n, (parent, _, _) in enumerate(prompts)}
        self._branches: dict[str, int] = {}  # from a row to the prompt whose place it took

    def follow(self, row: Row) -> float | None:
        """If the row is a prompt after a rewind, return the time of the first prompt undone."""
        if row.subagent or not row.uuid or "parentUuid" not in row.data:
            return None
        parent = string(row.data["parentUuid"])
        replaced = self._branches.get(parent, self._positions.get(parent))
        if not row.is_a_prompt or row.at is None:
            # A compaction starts without a parent too.
            if replaced is not None and parent:
                self._branches[row.uuid] = replaced
            return None
        undone = [] if replaced is None else self.prompts[replaced:]
        self.prompts[len(self.prompts) - len(undone) :] = [(parent, row.uuid, row.at)]
        self._positions = {parent: n for n, (parent, _, _) in enumerate(self.prompts)}
        self._branches.clear()
        return undone[0][2] if undone else None


class ClaudeCodeReader(Reader):
    def __init__(self, bookmark: Json) -> None:
        super().__init__()
        self._rewinds = Rewinds(bookmark.get("prompts", []))
        self._seen: set[str] = set()  # the uuids of the rows so far
        self._since: float = bookmark.get("since", 0)  # An earlier reader has seen what is older.
        self._turn = self._former_turn = ""
        self._latest: Moment | None = None
        self._helpers: set[str] = set()
        self._calls: dict[str, tuple[Moment, ToolUse]] = {}  # These wait for their results.
        self._queue: list[tuple[float, str]] = []  # what was sent while the agent worked
        self._command: Moment | None = None  # It is a prompt only if the agent then starts to work.
        self._message_id: object = None

    def bookmark(self, row: Json) -> Json | None:
        seen = Row(row)
        if not seen.is_a_prompt or seen.is_queued or seen.at is None or self._is_repeated(seen):
            return None
        return {"prompts": list(self._rewinds.prompts), "since": seen.at - 1}

    def read(self, row: Json) -> Iterator[Moment]:
        seen = Row(row)
        if self._is_repeated(seen):
            return
        self._seen.add(seen.uuid)
        undone_since = self._rewinds.follow(seen)
        if seen.is_a_helpers:
            self._helpers.add(seen.subagent)
        if seen.at is None or seen.subagent in self._helpers:
            return
        if seen.type == "queue-operation":
            yield from self._read_queue(row, seen.at)
        elif seen.is_the_models:
            yield from self._read_model(seen, seen.at)
        elif seen.is_a_prompt:
            yield from self._read_prompt(seen, seen.at, undone_since)
        elif seen.type == "user":
            yield from self._read_client(seen, seen.at)
        elif row.get("subtype") in ("stop_hook_summary", "turn_duration"):
            yield from self._words.as_reply()

    def _is_repeated(self, row: Row) -> bool:
        """The client sometimes writes old rows again, under the id of the latest prompt."""
        if not row.uuid or row.at is None:
            return False
        if row.is_a_prompt and any(row.uuid == uuid for _, uuid, _ in self._rewinds.prompts):
            return True
        return row.uuid in self._seen or (row.at < self._since and not row.is_a_prompt)

    def _read_model(self, row: Row, at: float) -> Iterator[Moment]:
        if command := self._command:
            self._turn, self._command = command.turn, None
            yield command
        now = self._moment(row, at)
        if text := row.text:
            if self._words.text and self._message_id and row.message.get("id") == self._message_id:
                text = f"{self._words.text}\n{text}"
            else:
                yield from self._words.as_narration()
            self._words.hold(now, text)
            self._message_id = row.message.get("id")
        for block in row.blocks:
            if block.get("type") == "tool_use":
                yield from self._words.as_narration()
                name, call_id = string(block.get("name")), string(block.get("id"))
                self._calls[call_id] = now, ToolUse(name, call_id, mapping(block.get("input")))

    def _read_prompt(self, row: Row, at: float, undone_since: float | None) -> Iterator[Moment]:
        yield from self._read_results(row, at)
        yield from self._words.as_reply()
        if not row.is_queued:
            for then, use in self._calls.values():  # The client was closed while these ran.
                yield then.of(replace(use, outcome="interrupted"))
            self._calls.clear()
            self._turn, self._command = row.prompt_id or row.uuid, None
        if not row.data.get("isMeta"):
            self._former_turn = row.prompt_id or row.uuid
        now = self._moment(row, at)
        if undone_since is not None:
            yield now.of(moments.Rewind(undone_since))
        yield now.of(Prompt(row.prompt, row.sender, row.is_queued))

    def _read_client(self, row: Row, at: float) -> Iterator[Moment]:
        """Read a row that is in the user's name, but is no prompt."""
        self._turn = row.prompt_id or self._turn  # The client may go on by itself, under a new id.
        if row.subagent:
            self._former_turn = self._turn
        yield from self._read_results(row, at)
        if not row.text:
            return
        yield from self._words.as_reply()
        now = self._moment(row, at)
        if row.subagent:
            if not row.data.get("isMeta") and not row.text.startswith("[Request interrupted"):
                yield now.of(moments.SubagentStart())
        elif row.data.get("isCompactSummary"):
            self._command = None
            yield now.of(moments.Compacted(row.text.split("Summary:\n", 1)[-1]))
        elif row.text.startswith("<command-name>") and not row.prompt.startswith("/compact"):
            self._command = replace(now, what=Prompt(row.prompt), turn=row.prompt_id or row.uuid)

    def _read_queue(self, row: Json, at: float) -> Iterator[Moment]:
        """Older clients note nowhere else a message that they passed into a running turn."""
        operation = row.get("operation")
        if operation == "enqueue":
            self._queue.append((at, _text_of(_blocks_of(row.get("content")))))
        elif operation == "popAll":  # The user took the messages back, to edit them.
            self._queue.clear()
        elif self._queue:
            sent_at, text = self._queue.pop(0)
            # One that is dequeued begins a turn, and a client that gives a reason adds a row.
            if operation == "remove" and "reason" not in row and text and self._latest:
                prompt = Prompt(text, is_queued=True)
                yield replace(self._latest, id=str(sent_at), at=at, what=prompt)

    def _read_results(self, row: Row, at: float) -> Iterator[Moment]:
        marks = row.data if len(row.results) == 1 else {}  # They could be of any of several.
        for result in row.results:
            if call := self._calls.pop(string(result.get("tool_use_id")), None):
                yield from map(self._moment(row, at).of, _ended(call[1], result, marks))

    def _moment(self, row: Row, at: float) -> Moment:
        now = Moment(
            row.uuid or str(at),
            at,
            session=string(row.data.get("sessionId")),
            turn=self._turn,
            subagent=row.subagent,
            cwd=string(row.data.get("cwd")),
            headless=string(row.data.get("entrypoint")).startswith("sdk"),
            branch=string(row.data.get("gitBranch")).removeprefix("HEAD"),
            former_turn=self._former_turn if self._former_turn != self._turn else "",
        )
        if not row.subagent:
            self._latest = now
        return now


def _ended(use: ToolUse, result: Json, marks: Json) -> Iterator[moments.Happening]:
    """Yield the call with its result, after the user's reason if they declined it."""
    text = _text_of(_blocks_of(result.get("content")))
    if not result.get("is_error"):
        yield replace(use, output=marks.get("toolUseResult") or text)
        return
    denial = marks.get("toolDenialKind")
    was_stopped = denial == "interrupted" or marks.get("toolCallEnded") == "stopped_during_run"
    use = replace(use, output=text, outcome="failed").stopped(was_stopped, bool(denial))
    said = _REASON.search(text) if denial or re.match(ERROR_PATTERNS["declined"], text) else None
    if reason := string(marks.get("userFeedback")) or (said and said[1]):
        yield moments.RefusalReason(reason, use)
    yield use


def _blocks_of(content: object) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else list(map(mapping, items(content)))


def _text_of(blocks: list[Json]) -> str:
    return "\n".join(filter(None, (string(block.get("text")) for block in blocks)))

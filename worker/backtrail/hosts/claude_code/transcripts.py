"""Claude Code's transcripts, of old clients and new. Rows of unknown types are bookkeeping."""

from collections.abc import Iterator
from dataclasses import replace

from backtrail.base.json_values import Json, string
from backtrail.hosts.claude_code import results
from backtrail.hosts.claude_code.rewinds import Rewinds
from backtrail.hosts.claude_code.rows import Row, blocks_of, text_of
from backtrail.hosts.history import Moment
from backtrail.hosts.words import LatestWords


class Reader:
    def __init__(self, bookmark: Json) -> None:
        self._rewinds = Rewinds(bookmark.get("prompts", []))
        self._seen: set[str] = set()  # These are the uuids of the rows so far.
        self._since: float = bookmark.get("since", 0)  # An earlier reader has seen what is older.
        self._turn: str | None = None
        self._former_turn: str | None = None
        self._latest: Moment | None = None
        self._helpers: set[str] = set()
        self._calls: dict[str, tuple[Moment, Json]] = {}  # that wait for their results
        self._queue: list[tuple[float, str]] = []  # what was sent while the agent worked
        self._command: Moment | None = None  # a prompt only if the agent then starts to work
        self._words = LatestWords()
        self._message_id: object = None

    def bookmark(self, row: Json) -> Json | None:
        seen = Row(row)
        begins_turn = seen.is_a_prompt and not seen.is_queued and seen.at is not None
        if not begins_turn or self._is_repeated(seen):
            return None
        return {"prompts": list(self._rewinds.prompts), "since": (seen.at or 0) - 1}

    def read(self, row: Json) -> Iterator[Moment]:
        seen = Row(row)
        if self._is_repeated(seen):
            return
        self._seen.add(seen.uuid)
        undone_since = self._rewinds.follow(seen)
        if seen.is_a_helpers:
            self._helpers.add(str(seen.subagent))
        if seen.at is None or str(seen.subagent) in self._helpers:
            return
        if seen.type == "queue-operation":
            yield from self._read_queue(row, seen.at)
        elif seen.is_the_models:
            yield from self._read_model(seen, self._moment(seen, seen.at))
        elif seen.is_a_prompt:
            yield from self._read_prompt(seen, seen.at, undone_since)
        elif seen.type == "user":
            yield from self._read_client(seen, seen.at)
        elif row.get("subtype") in ("stop_hook_summary", "turn_duration"):
            yield from self._words.reply()

    def finish(self) -> Iterator[Moment]:
        return self._words.last()

    def _is_repeated(self, row: Row) -> bool:
        """The client sometimes writes old rows again, under the id of the latest prompt."""
        if not row.uuid or row.at is None:
            return False
        if row.is_a_prompt and any(row.uuid == uuid for _, uuid, _ in self._rewinds.prompts):
            return True
        return row.uuid in self._seen or (row.at < self._since and not row.is_a_prompt)

    def _read_model(self, row: Row, now: Moment) -> Iterator[Moment]:
        if command := self._command:
            self._turn, self._command = command.payload["prompt_id"], None
            now = self._moment(row, now.at)
            yield command
        if text := row.text:
            if self._words.text and self._message_id and row.message.get("id") == self._message_id:
                text = f"{self._words.text}\n{text}"
            else:
                yield from self._words.narration()
            self._words.hold(now, text)
            self._message_id = row.message.get("id")
        for block in row.blocks:
            if block.get("type") == "tool_use":
                yield from self._words.narration()
                self._calls[string(block.get("id"))] = now, block

    def _read_prompt(self, row: Row, at: float, undone_since: float | None) -> Iterator[Moment]:
        yield from self._results(row, at)
        yield from self._words.reply()
        if not row.is_queued:
            yield from (results.unanswered(*call) for call in self._calls.values())
            self._calls.clear()
            self._turn, self._command = row.prompt_id or row.uuid or None, None
        if not row.data.get("isMeta"):
            self._former_turn = row.prompt_id or row.uuid or None
        now = replace(self._moment(row, at), is_queued=row.is_queued)
        if undone_since is not None:
            yield now.named("Rewind", since=undone_since)
        yield now.named("UserPromptSubmit", prompt=row.prompt, source=row.source)

    def _read_client(self, row: Row, at: float) -> Iterator[Moment]:
        """A row in the user's name that is no prompt."""
        self._turn = row.prompt_id or self._turn  # the client may go on by itself, under a new id
        if row.subagent:
            self._former_turn = self._turn
        yield from self._results(row, at)
        if not row.text:
            return
        yield from self._words.reply()
        now = self._moment(row, at)
        if row.subagent:
            if not row.data.get("isMeta") and not row.text.startswith("[Request interrupted"):
                yield now.named("SubagentStart")
        elif row.data.get("isCompactSummary"):
            self._command = None
            yield now.named("PostCompact", compact_summary=row.text.split("Summary:\n", 1)[-1])
        elif row.is_a_local_command and not row.prompt.startswith("/compact"):
            turn = row.prompt_id or row.uuid
            self._command = now.named("UserPromptSubmit", prompt=row.prompt, prompt_id=turn)

    def _read_queue(self, row: Json, at: float) -> Iterator[Moment]:
        """Older clients note nowhere else a message that they passed into a running turn."""
        operation, text = row.get("operation"), text_of(blocks_of(row.get("content")))
        if operation == "enqueue":
            self._queue.append((at, text))
        elif operation == "popAll":  # taken back, to be edited
            self._queue.clear()
        elif self._queue:
            sent_at, text = self._queue.pop(0)
            # One that is dequeued begins a turn, and a client that gives a reason adds a row.
            if operation == "remove" and "reason" not in row and text and self._latest:
                now = replace(self._latest, id=str(sent_at), at=at, is_queued=True)
                yield now.named("UserPromptSubmit", prompt=text)

    def _results(self, row: Row, at: float) -> Iterator[Moment]:
        for block in row.results:
            if call := self._calls.pop(string(block.get("tool_use_id")), None):
                yield from results.answered(self._moment(row, at), call[1], block, row)

    def _moment(self, row: Row, at: float) -> Moment:
        payload = {"session_id": row.data.get("sessionId"), "cwd": row.data.get("cwd")}
        now = Moment(
            row.uuid or str(at),
            at,
            payload | {"prompt_id": self._turn, "agent_id": row.subagent},
            branch=string(row.data.get("gitBranch")).removeprefix("HEAD") or None,
            headless=string(row.data.get("entrypoint")).startswith("sdk"),
            former_turn=self._former_turn if self._former_turn != self._turn else None,
        )
        if not row.subagent:
            self._latest = now
        return now

"""Gemini CLI's transcripts."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts import stamps
from backtrail.hosts.gemini import rows, tools
from backtrail.hosts.history import Moment, time_of
from backtrail.hosts.words import LatestWords

# What the client says in the user's name, with no hook.
_NOTICES = (
    *("<session_context>", "<state_snapshot>", "System: Potential loop detected", "[System: "),
    *("I ran the following shell command:", "Here is the user's editor context"),
    *("Here is a summary of changes in the user's editor context", "User steering update:"),
)
_FOLDER = re.compile(r"\*\*Workspace Directories:\*\*\n +- (.+)")
_DECLINED = re.compile(r"User denied execution|denied by policy|requires user confirmation")


@dataclass
class _Known:
    """What the rows so far have said."""

    session: str = ""
    folder: str = ""
    subagent: str | None = None
    stamp: str = ""
    turn: str | None = None


class Reader:
    def __init__(self, bookmark: Json) -> None:
        self._known = _Known(**bookmark)
        self._prompt: Json = {}  # the row just before, if it may be one
        self._words = LatestWords()
        self._told: set[str] = set()  # the ids of messages and calls, since rows are repeated

    def bookmark(self, row: Json) -> Json | None:
        return asdict(self._known) if self._may_be_a_prompt(row) else None

    def read(self, row: Json) -> Iterator[Moment]:
        known, prompt, self._prompt = self._known, self._prompt, {}
        # A compaction copies old prompts. Only a new one has the file's time set right after it.
        if prompt and "lastUpdated" in mapping(row.get("$set")):
            yield from self._begin_turn(prompt)
        known.stamp = rows.stamp_after(known.stamp, row)
        known.turn = known.turn and rows.with_restarts(known.turn, row)  # no turn outlives its run
        if "projectHash" in row:
            known.session = known.session or string(row.get("sessionId"))
            if row.get("kind") == "subagent":
                known.subagent = known.turn = string(row.get("sessionId"))
        elif self._may_be_a_prompt(row):
            self._prompt = row
            yield from self._words.reply()
        elif rows.is_an_answer(row):
            yield from self._answer(row)
        elif not known.folder and (folder := _FOLDER.search(rows.text_of(row.get("content")))):
            known.folder = folder[1]

    def finish(self) -> Iterator[Moment]:
        return self._words.last()

    def _may_be_a_prompt(self, row: Json) -> bool:
        parts = list(map(mapping, items(row.get("content"))))
        if row.get("type") != "user" or any("functionResponse" in part for part in parts):
            return False
        text = rows.typed(rows.text_of(row.get("content")))
        shown = rows.text_of(row.get("displayContent", text))
        is_a_nudge = text == "Please continue." and shown.strip() != text
        if self._known.subagent or is_a_nudge or text.startswith(_NOTICES):
            return False
        return bool(text) or any("text" not in part for part in parts)

    def _begin_turn(self, row: Json) -> Iterator[Moment]:
        prompt = rows.typed(rows.text_of(row.get("content")))
        self._known.turn = stamps.turn_key(self._known.stamp, prompt)
        # The user typed something else, and a command or a hook made this of it.
        shown = rows.typed(rows.text_of(row.get("displayContent"))).partition("@")[0]
        source = None if prompt.startswith(shown.strip()) else "system"
        if now := self._moment(row):
            yield now.named("UserPromptSubmit", prompt=prompt, source=source)

    def _answer(self, row: Json) -> Iterator[Moment]:
        calls, text = items(row.get("toolCalls")), rows.text_of(row.get("content"))
        if text and (now := self._moment(row)) and self._is_news(now.id):
            yield from self._words.narration()
            if not self._known.subagent:  # its result is in the call that started it
                self._words.hold(now, text)
        if calls:
            yield from self._words.narration()
        for call in map(mapping, calls):
            has_ended = call.get("status") in ("success", "error", "cancelled")
            if has_ended and (now := self._moment(call)) and self._is_news(now.id):
                yield replace(now, payload=now.payload | _payload_of(call))

    def _is_news(self, id: str) -> bool:
        is_news = id not in self._told
        self._told.add(id)
        return is_news

    def _moment(self, row: Json) -> Moment | None:
        known, at = self._known, time_of(row)
        common = {"session_id": known.session, "cwd": known.folder, "agent_id": known.subagent}
        payload = common | {"prompt_id": known.turn}
        return None if at is None else Moment(string(row.get("id")), at, payload)


def _payload_of(call: Json) -> Json:
    parts = (mapping(mapping(part).get("functionResponse")) for part in items(call.get("result")))
    result = next((mapping(part.get("response")) for part in parts if part), {})
    error = result.get("error") or (call["status"] != "success" and call["status"])
    response = {
        "llmContent": result.get("output"),
        "returnDisplay": call.get("resultDisplay"),
        "error": error,
    }
    payload = tools.shared_call(string(call.get("name")), mapping(call.get("args")), response)
    is_declined = bool(_DECLINED.search(string(error)[:300]))
    return payload | {
        "tool_use_id": call.get("id"),
        "is_declined": is_declined,
        "is_interrupt": payload.get("is_interrupt")
        or (call["status"] == "cancelled" and not is_declined),
    }

"""Gemini CLI's transcripts."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts import stamps
from backtrail.hosts.gemini import rows, tools
from backtrail.hosts.history import Moment, time_of
from backtrail.hosts.speakers import CONTINUATION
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
    typing_log: str = ""  # The client notes in this file all that is typed at its terminal.
    headless: bool = False
    was_objected_to: bool = False  # A hook has objected to the latest answer.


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
        elif rows.is_a_hooks_objection(row):
            known.was_objected_to = True
        elif rows.is_an_answer(row):
            known.was_objected_to = False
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
        known, prompt = self._known, rows.typed(rows.text_of(row.get("content")))
        is_mid_run = bool(known.turn) and not known.stamp.endswith("+")
        known.turn = stamps.turn_key(known.stamp, prompt)
        shown = rows.typed(rows.text_of(row.get("displayContent")))
        # The user typed something else, and a command or a hook made this of it.
        is_made = not prompt.startswith(shown.partition("@")[0].strip())
        was_typed = not known.typing_log or (shown or prompt) in self._typed
        follows_a_call = "displayContent" in row and not shown
        source = "system" if is_made else None
        if known.was_objected_to and (is_made or follows_a_call):
            source = CONTINUATION
        elif is_mid_run and known.headless and not was_typed:
            source = CONTINUATION if is_made else "system"  # An editor's prompts look the same.
        else:
            known.headless = not was_typed
        known.was_objected_to = False
        if now := self._moment(row):
            yield now.named("UserPromptSubmit", prompt=prompt, source=source)

    @cached_property
    def _typed(self) -> set[str]:
        with suppress(OSError, ValueError):
            entries = items(json.loads(Path(self._known.typing_log).read_bytes()))
            return {string(mapping(entry).get("message")).strip() for entry in entries}
        return set()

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
        if at is None:
            return None
        return Moment(string(row.get("id")), at, payload, headless=known.headless)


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

"""opencode's messages, told as its plugin tells them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from backtrail.base.json_values import Json, mapping, string
from backtrail.hosts.history import Moment
from backtrail.hosts.opencode import parts
from backtrail.hosts.words import LatestWords

_TYPED = ("text", "file", "agent", "subtask")
_USERS_COMMAND = "The following tool was executed by the user"


@dataclass
class _Speaker:
    """A session's own agent, or one of its subagents."""

    turn: str | None = None
    words: LatestWords = field(default_factory=LatestWords)
    is_users_command: bool = False


class Reader:
    def __init__(self) -> None:
        self._session: Json = {}
        self._speakers: dict[str, _Speaker] = {}

    def bookmark(self, row: Json) -> Json | None:
        return None

    def read(self, row: Json) -> Iterator[Moment]:
        # A fork begins with copies of its parent's messages, which keep their times.
        is_a_copy = row["at"] < row["session"]["time_created"]
        if row["session"]["id"] != self._session.get("id"):
            yield from self.finish()
            self._session = row["session"]
            if is_a_copy:
                yield self._moment(row, None).named("SessionStart", source="fork")
        if not is_a_copy:
            read = self._prompt if row.get("role") == "user" else self._step
            yield from read(row, self._speakers.setdefault(row["of"], _Speaker()))

    def finish(self) -> Iterator[Moment]:
        for speaker in self._speakers.values():
            yield from speaker.words.last()
        self._speakers.clear()

    def _prompt(self, row: Json, speaker: _Speaker) -> Iterator[Moment]:
        speaker.is_users_command = any(one.get("text") == _USERS_COMMAND for one in row["parts"])
        if any(one.get("type") in _TYPED and not one.get("synthetic") for one in row["parts"]):
            yield from speaker.words.reply()
            speaker.turn = row["id"]
            now = self._moment(row, speaker.turn)
            yield replace(now, payload=now.payload | parts.prompt(row["parts"]))

    def _step(self, row: Json, speaker: _Speaker) -> Iterator[Moment]:
        is_a_subagents = row["of"] != self._session["id"]
        for part in row["parts"]:
            now, text = self._moment(row, speaker.turn, part), string(part.get("text"))
            if part.get("type") == "tool" and not speaker.is_users_command:
                yield from speaker.words.narration()
                yield from _call(now, part)
            elif part.get("type") != "text" or not text.strip():
                continue
            elif row.get("summary") is not True:
                yield from speaker.words.narration()
                speaker.words.hold(now, text)
            elif not is_a_subagents:
                yield now.named("PostCompact", compact_summary=text)
        if row.get("finish") == "stop" and not row.get("summary"):
            yield from speaker.words.reply()

    def _moment(self, row: Json, turn: str | None, part: Json | None = None) -> Moment:
        session, part = self._session, part or {}
        common = {"session_id": session["id"], "cwd": session["directory"], "prompt_id": turn}
        if row["of"] != session["id"]:
            common["agent_id"] = row["of"]
        times = mapping(mapping(part.get("state")).get("time"))
        at = times.get("end") or mapping(part.get("time")).get("start")
        return Moment(
            part.get("id") or row["id"],
            (at if isinstance(at, int) else row["at"]) / 1000,
            common,
            headless=parts.is_unattended(session["permission"]),
        )


def _call(now: Moment, part: Json) -> Iterator[Moment]:
    """One that still runs is left for its hook, or for the next import."""
    if mapping(part.get("state")).get("status") in ("completed", "error"):
        folder = now.payload["cwd"]
        for fields in filter(None, (parts.refusal(part, folder), parts.call(part, folder))):
            yield replace(now, payload=now.payload | fields)

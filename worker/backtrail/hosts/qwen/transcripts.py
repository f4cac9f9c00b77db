"""Qwen Code's transcripts. A turn's id is only in the telemetry that follows its prompt."""

from collections.abc import Iterator
from dataclasses import replace

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.history import Moment, time_of
from backtrail.hosts.qwen import prompts, tools
from backtrail.hosts.words import LatestWords


class Reader:
    def __init__(self, bookmark: Json) -> None:
        # The time of each prompt, by the row before it, to which a rewind goes back.
        self._prompts: dict[str, float] = bookmark.get("prompts", {})
        self._turn: str | None = None
        self._prompt: Moment | None = None  # that waits for its id; if none comes, nothing followed
        self._calls: dict[str, Json] = {}  # that wait for their results
        self._words = LatestWords()

    def bookmark(self, row: Json) -> Json | None:
        return {"prompts": dict(self._prompts)} if _begins_a_turn(row) else None

    def read(self, row: Json) -> Iterator[Moment]:
        if (at := time_of(row)) is None:
            return
        facts = mapping(row.get("systemPayload"))
        if "forkedFrom" in row:  # a copy of its parent's
            if row.get("type") == "user":  # the parent's private words are the fork's too
                yield self._moment(row, at).named("SessionStart", source="fork")
        elif row.get("type") == "user":
            yield from self._read_prompt(row, self._moment(row, at), facts.get("displayText"))
        elif row.get("type") == "assistant":
            yield from self._begin_turn()  # of a client that writes no telemetry
            yield from self._read_model(row, self._moment(row, at))
        elif row.get("type") == "tool_result":
            yield from self._read_results(row, self._moment(row, at))
        elif row.get("subtype") == "rewind":
            yield from self._words.reply()
            if since := self._prompts.get(string(row.get("parentUuid"))):
                yield self._moment(row, at).named("Rewind", since=since, prompt_id=None)
        elif _is_a_turns(key := string(mapping(facts.get("uiEvent")).get("prompt_id"))):
            self._turn = key
            yield from self._begin_turn()

    def finish(self) -> Iterator[Moment]:
        return self._words.last()

    def _read_prompt(self, row: Json, now: Moment, submitted: object) -> Iterator[Moment]:
        yield from self._words.reply()
        if row.get("agentId"):
            yield now.named("SubagentStart")
        elif row.get("subtype") == "mid_turn_user_message":
            yield replace(now, is_queued=True).named("UserPromptSubmit", prompt=submitted)
        elif _begins_a_turn(row):
            fields = prompts.shared_prompt(_text_of(row), submitted)
            self._turn, self._prompt = now.id, replace(now, payload=now.payload | fields)
            self._prompts[string(row.get("parentUuid"))] = now.at

    def _begin_turn(self) -> Iterator[Moment]:
        prompt, self._prompt = self._prompt, None
        if prompt:
            yield prompt.named("UserPromptSubmit", prompt_id=self._turn)

    def _read_model(self, row: Json, now: Moment) -> Iterator[Moment]:
        if text := _text_of(row):
            yield from self._words.narration()
            self._words.hold(now, text)
        for call in _parts(row, "functionCall"):
            yield from self._words.narration()
            self._calls[string(call.get("id"))] = call

    def _read_results(self, row: Json, now: Moment) -> Iterator[Moment]:
        for result in _parts(row, "functionResponse"):
            if call := self._calls.pop(string(result.get("id")), None):
                said = mapping(result.get("response"))
                response = {"llmContent": said.get("output"), "error": said.get("error")}
                response["returnDisplay"] = mapping(row.get("toolCallResult")).get("resultDisplay")
                fields = tools.shared_call(
                    string(call.get("name")), mapping(call.get("args")), response
                )
                yield replace(now, payload=now.payload | fields | {"tool_use_id": call.get("id")})

    def _moment(self, row: Json, at: float) -> Moment:
        agent = row.get("agentId")
        payload = {"session_id": row.get("sessionId"), "cwd": row.get("cwd"), "agent_id": agent}
        payload["is_background"] = string(agent).startswith(tools.OWN_AGENTS)
        return Moment(
            string(row.get("uuid")) or str(at),
            at,
            payload | {"prompt_id": agent or self._turn},
            branch=string(row.get("gitBranch")).removeprefix("HEAD") or None,
        )


def _begins_a_turn(row: Json) -> bool:
    """Notices and timers have a subtype, and fire no hook."""
    return row.get("type") == "user" and not row.keys() & {"subtype", "agentId", "forkedFrom"}


def _is_a_turns(key: str) -> bool:
    """And not of a subagent's request, or of one that the client made for itself."""
    return key.partition("########")[2].isdecimal()


def _parts(row: Json, kind: str) -> list[Json]:
    parts = map(mapping, items(mapping(row.get("message")).get("parts")))
    return [part[kind] for part in parts if isinstance(part.get(kind), dict)]


def _text_of(row: Json) -> str:
    parts = map(mapping, items(mapping(row.get("message")).get("parts")))
    return "".join(string(part.get("text")) for part in parts if not part.get("thought"))

"""Gemini CLI's hooks. What they leave out is at the end of its transcript."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.events.event import Envelope
from backtrail.hosts import scripted, stamps
from backtrail.hosts.gemini import rows, tools
from backtrail.hosts.host import Circumstances, Host, process_id
from backtrail.hosts.speakers import CONTINUATION
from backtrail.privacy.redact import storable

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer

MOST_SUBAGENTS = 8  # that work at once


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    describers = tools.DESCRIBERS
    instruction_files = ("GEMINI.md",)
    tool_names = tools.NAMES
    most_context_tokens = 10_000  # it sets no limit
    worktree_patterns = (r"(?P<root>.+?)/\.gemini/worktrees/[^/]+",)
    transcript_patterns = ("chats/*.jsonl",)
    # It drops a start hook's context after /clear and on resuming, and a script's prompt with it.
    briefs_with_prompt = True

    @property
    def history(self) -> History:
        from backtrail.hosts.gemini import history

        return history

    @property
    def installer(self) -> Installer:
        from backtrail.hosts.gemini import install

        return install

    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        name, pid = payload.get("hook_event_name"), envelope.env.get("BACKTRAIL_CLIENT_PID")
        session, time = string(payload.get("session_id")), string(payload.get("timestamp"))
        if name == "SessionStart":
            turn, found = stamps.Turn(headless=scripted.was_given_a_prompt(process_id(pid))), {}
        elif name == "BeforeAgent":
            prompt = rows.typed(string(payload.get("prompt")))
            tail = _tail(payload)
            key = stamps.turn_key(reduce(rows.stamp_after, tail, "") or time, prompt)
            turn = stamps.Turn(key, headless=scripted.was_given_a_prompt(process_id(pid)))
            found = {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
            if _continues_the_turn(tail, time, turn.headless):
                found["source"] = CONTINUATION
            stamps.begin(home, session, time, turn)
        else:
            turn = stamps.current(home, session, time)
            found = _call(payload) if name == "AfterTool" else _reply(payload)
        folder = storable(string(payload.get("cwd")))
        given = Circumstances(envelope.id, envelope.at, folder, process_id(pid), turn.headless)
        return given, payload | {"prompt_id": turn.key, "prompt": None} | found

    def first_bookmark(self, transcript: Path) -> Json:
        """A subagent's lies in a folder that is named after its session."""
        known, chats = {}, transcript.parent
        if self.history.is_a_subagents(transcript):
            known, chats = {"session": chats.name}, chats.parent
        with suppress(OSError, ValueError):
            known["folder"] = chats.with_name(".project_root").read_text(encoding="utf-8").strip()
            known["typing_log"] = str(chats.with_name("logs.json"))
        return known


def _tail(payload: Json, transcript: str = "") -> list[Json]:
    transcript = transcript or string(payload.get("transcript_path"))
    return rows.since_last_answer(transcript, string(payload.get("timestamp")))


def _continues_the_turn(tail: list[Json], time: str, is_a_script: bool) -> bool:
    """Return whether the prompt is another hook's order to go on, which comes with no mark."""
    if not (tail and rows.is_an_answer(tail[0])):
        return False
    if is_a_script:  # A script gives one prompt to each run.
        return reduce(rows.stamp_after, tail, "") == tail[0].get("id")
    objections = (string(row.get("timestamp")) for row in tail if rows.is_a_hooks_objection(row))
    return any(0 <= stamps.seconds_between(then, time) < 1 for then in objections)


def _reply(payload: Json) -> Json:
    """The hook gets all that was said in the turn, of which the reply is the end."""
    if payload.get("hook_event_name") != "AfterAgent":
        return {}
    said = string(payload.get("prompt_response")).strip().removesuffix("[no response text]")
    answer = next(filter(rows.is_an_answer, _tail(payload)), {"content": said})
    last = "" if answer.get("toolCalls") else rows.text_of(answer.get("content")).strip()
    reply = last if said.endswith(last) else said
    return {"hook_event_name": "Stop", "last_assistant_message": reply, "prompt_response": None}


def _call(payload: Json) -> Json:
    name, given = string(payload.get("tool_name")), mapping(payload.get("tool_input"))
    call = tools.shared_call(name, given, mapping(payload.get("tool_response")))
    if not os.path.isfile(string(payload.get("transcript_path"))):
        return call | {"tool_use_id": f"{payload.get('timestamp')} {name}"}
    namesakes = []
    for ids, planned in _planned_calls(payload):
        if planned.get("name") == (payload.get("original_request_name") or name):
            if planned.get("args") == given:
                return call | ids
            namesakes.append(ids)
    if len(namesakes) == 1:  # the user or a hook has changed its arguments
        return call | namesakes[0]
    # The listener will store it, under its own id. The gate must still see that it happened.
    return {"hook_event_name": "Narration"}


def _planned_calls(payload: Json) -> Iterator[tuple[Json, Json]]:
    """Those that were under way in the session, and then in its subagents, each after its ids."""
    time = string(payload.get("timestamp"))
    for transcript in _transcripts(payload):
        agent = "" if transcript == payload.get("transcript_path") else Path(transcript).stem
        whose = {"agent_id": agent, "prompt_id": agent} if agent else {}
        for answer in filter(rows.is_an_answer, _tail(payload, transcript)):
            for call in map(mapping, items(answer.get("toolCalls"))):
                if not call.get("result") or string(call.get("timestamp")) >= time:
                    yield whose | {"tool_use_id": call.get("id")}, call


def _transcripts(payload: Json) -> Iterator[str]:
    yield (own := string(payload.get("transcript_path")))
    with suppress(OSError, ValueError):
        theirs = Path(own).with_name(string(payload.get("session_id"))).glob("*.jsonl")
        yield from map(str, sorted(theirs, key=os.path.getmtime, reverse=True)[:MOST_SUBAGENTS])

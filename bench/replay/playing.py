"""Plays sessions into an empty memory, and writes down all that the agent is told."""

import heapq
import json
import logging
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.base.files import write_object
from backtrail.base.home import Home
from backtrail.clock import Clock
from backtrail.events.event import Envelope
from backtrail.llm.request import Transport
from backtrail.memory.facade import Memory
from backtrail.settings import SettingsFile
from bench.replay.checkout import Checkout
from bench.replay.client import Client, Step
from bench.replay.corpus import Session

# The address is never asked, since the transport answers from files.
_WITH_A_MODEL = {
    "provider": "openai",
    "base_url": "http://127.0.0.1:9",
    "daily_token_budget": 10**12,
}


class SetClock(Clock):
    at = 0.0

    def now(self) -> float:
        return self.at


@dataclass
class Told:
    session: str
    at: float
    reason: str
    event: str
    cause: str | None  # of a start
    call: str | None
    turn: str | None
    trigger: str
    text: str


class FailOnError(logging.Handler):
    """The worker logs a fault of its own and goes on in silence. A replay must not."""

    def emit(self, record: logging.LogRecord) -> None:
        raise SystemExit(self.format(record))


def open_memory(folder: Path, vectors: bool, transport: Transport | None = None) -> Memory:
    home = Home(folder).create()
    write_object(home.settings, {"provider": "none", "port": 0, "vectors": vectors})
    return Memory(home, SettingsFile(home), SetClock(), *filter(None, [transport]))


@dataclass
class Player:
    memory: Memory
    checkout: Checkout
    transcripts: Path
    model_from: float = float("inf")

    def play(self, sessions: list[Session]) -> list[Told]:
        """In the order of time, so that of two sessions that overlap neither sees the future."""
        self.transcripts.mkdir()
        failing = FailOnError(logging.ERROR)
        logging.getLogger("backtrail").addHandler(failing)
        try:
            clients = (Client(one, self.checkout.folder, self._transcript(one)) for one in sessions)
            steps = heapq.merge(*(client.steps() for client in clients), key=lambda step: step.at)
            return list(filter(None, map(self._take, steps)))
        finally:
            logging.getLogger("backtrail").removeHandler(failing)

    def _take(self, step: Step) -> Told | None:
        memory, payload = self.memory, step.payload
        event = payload["hook_event_name"]
        self._prepare(step)
        env = {"CLAUDE_PROJECT_DIR": str(self.checkout.folder), "CLAUDE_CODE_ENTRYPOINT": "cli"}
        answer = memory.answer(Envelope(uuid.uuid4().hex, step.at, env), payload)
        if "tool_name" not in payload:
            self._catch_up()
        if not answer.reason or not answer.outcome:
            return None
        entry = answer.outcome.event.entry
        call, turn = payload.get("tool_use_id"), payload.get("prompt_id")
        trigger, cause = entry.text if entry else "", payload.get("source")
        return Told(
            step.session.id,
            step.at,
            answer.reason,
            event,
            cause,
            call,
            turn,
            trigger,
            answer.context,
        )

    def _prepare(self, step: Step) -> None:
        self.memory.clock.at = step.at
        if step.at >= self.model_from and self.memory.settings.current.provider == "none":
            self.memory.settings.change(_WITH_A_MODEL)
        self.checkout.follow(step.session, step.branch)
        with self._transcript(step.session).open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in step.rows)
        response: Any = step.payload.get("tool_response")
        if step.payload.get("tool_name") in ("Edit", "Write") and isinstance(response, dict):
            self.checkout.apply(step.payload["tool_input"], response)
        if step.payload["hook_event_name"] == "SessionStart":
            self._catch_up()  # as the worker would have, since the last session

    def _catch_up(self) -> None:
        self.memory.background.distill_now()
        if self.memory.settings.current.vectors:
            self.memory.background.index_now()

    def _transcript(self, session: Session) -> Path:
        return self.transcripts / f"{session.id}.jsonl"

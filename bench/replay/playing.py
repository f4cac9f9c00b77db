"""Plays sessions into an empty memory, and writes down all that the agent is told."""

import heapq
import json
import logging
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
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
WITH_A_MODEL = {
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
    request: str  # These are the session's latest three prompts.
    file: str
    ids: list[int]
    tokens: int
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
    _requests: dict[str, list[str]] = field(default_factory=dict)
    _last_told: int = 0

    def write_transcripts(self, sessions: list[Session]) -> None:
        """Leave the transcripts and the checkout as those sessions did, with no hook run."""
        self.transcripts.mkdir(exist_ok=True)
        for session in sessions:
            for step in Client(session, self.checkout.folder, self._transcript(session)).steps():
                self._append(step)
                self.memory.clock.at = max(self.memory.clock.at, step.at)
        self.checkout.follow(step.session, step.branch)

    def play(self, sessions: list[Session]) -> list[Told]:
        """In the order of time, so that of two sessions that overlap neither sees the future."""
        self.transcripts.mkdir(exist_ok=True)
        failing = FailOnError(logging.ERROR)
        logging.getLogger("backtrail").addHandler(failing)
        try:
            clients = (Client(one, self.checkout.folder, self._transcript(one)) for one in sessions)
            steps = heapq.merge(*(client.steps() for client in clients), key=lambda step: step.at)
            return [told for step in steps for told in self._take(step)]
        finally:
            logging.getLogger("backtrail").removeHandler(failing)

    def _take(self, step: Step) -> Iterator[Told]:
        memory, payload = self.memory, step.payload
        self._prepare(step)
        env = {"CLAUDE_PROJECT_DIR": str(self.checkout.folder), "CLAUDE_CODE_ENTRYPOINT": "cli"}
        memory.answer(Envelope(uuid.uuid4().hex, step.at, env), payload)
        if "prompt" in payload:
            earlier = self._requests.get(step.session.id, [])
            self._requests[step.session.id] = [*earlier[-2:], payload["prompt"][:600]]
        with memory.parts.store.reading() as db:
            sql = "select id, reason, record_ids, tokens, text from injections where id > ?"
            entries = db.execute(sql, [self._last_told]).fetchall()
        file = str(payload.get("tool_input", {}).get("file_path", ""))
        for self._last_told, reason, ids, tokens, text in entries:
            yield Told(
                *(
                    step.session.id,
                    step.at,
                    reason,
                    payload["hook_event_name"],
                    payload.get("source"),
                ),
                *(
                    "\n---\n".join(self._requests.get(step.session.id, [])),
                    file.removeprefix(f"{self.checkout.folder}/"),
                ),
                *(json.loads(ids), tokens, text),
            )
        if "tool_name" not in payload:
            self.catch_up()

    def _prepare(self, step: Step) -> None:
        self.memory.clock.at = step.at
        self.checkout.follow(step.session, step.branch)
        self._append(step)
        response: Any = step.payload.get("tool_response")
        if step.payload.get("tool_name") in ("Edit", "Write") and isinstance(response, dict):
            self.checkout.apply(step.payload["tool_input"], response)
        if step.payload["hook_event_name"] == "SessionStart":
            self.catch_up()  # as the worker would have, since the last session

    def catch_up(self) -> None:
        self.memory.background.distill_now()
        if self.memory.settings.current.vectors:
            self.memory.background.index_now()

    def _append(self, step: Step) -> None:
        with self._transcript(step.session).open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in step.rows)

    def _transcript(self, session: Session) -> Path:
        return self.transcripts / f"{session.id}.jsonl"

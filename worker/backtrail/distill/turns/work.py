"""Cutting turns into batches, and loading what the distillers need to know of one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from backtrail.activity.runs import run_of
from backtrail.distill.turns.excerpts import excerpt
from backtrail.model import Record
from backtrail.search.small_talk import telling_words
from backtrail.store import batches, records, sessions, turns
from backtrail.store.batches import Batch
from backtrail.store.connection import Database
from backtrail.store.database import Store

IDLE_SECONDS = 600
# A turn that runs for hours is distilled as it goes.
LONG_TURN_RECORDS = 150
# In characters. It bounds every request, and so what a call can cost.
BATCH_LIMIT = 48_000
_FRAME_LENGTH = 50
SHORT_REPLY = 600


@dataclass(frozen=True)
class Work:
    batch: Batch
    turn: list[Record]  # its verbatim records, from its start to the end of this batch
    ends_turn: bool
    summary: Record | None  # of the turn, so far
    earlier_reply: Record | None  # what a prompt such as "yes, do that" answers
    worktree: str
    related: list[Record] = field(default_factory=list)  # see turns/related.py

    @property
    def records(self) -> list[Record]:
        return [record for record in self.turn if record.id >= self.batch.first_id]

    @property
    def is_worth_a_model(self) -> bool:
        """Not "thanks", nor "commit" with the git commands that do it."""
        prompt = self.prompt.text if self.prompt else ""
        if (
            not prompt
            or telling_words(prompt)
            or re.search(r"(?i)\b(?:no|not|never)\b|n't", prompt)
        ):
            return True
        return not all(map(_is_routine, self.turn))

    @property
    def prompt(self) -> Record | None:
        return next(
            (record for record in self.turn if record.kind == "prompt" and not record.role), None
        )

    @property
    def reply(self) -> Record | None:
        replies = [r for r in self.turn if r.kind == "reply" and not (r.subagent or r.role)]
        return replies[-1] if replies else None


def cut_batches(store: Store, open_turns_too: bool = False) -> None:
    idle_since = float("inf") if open_turns_too else store.clock.now() - IDLE_SECONDS
    with store.reading() as db:
        ready = turns.ready(db, idle_since, LONG_TURN_RECORDS)
    for turn_id in ready:
        with store.writing() as db:
            cut_turn(db, turn_id)


def cut_turn(db: Database, turn_id: int, is_imported: bool = False) -> list[int]:
    """Gives the ids of its new batches."""
    through, ids = turns.batched_through(db, turn_id), []
    waiting = sorted(records.verbatim_of_turn(db, turn_id, through), key=lambda r: r.id)
    for part in _parts(waiting):
        through = part[-1].id
        ids.append(batches.add(db, turn_id, part[0].id, through, part[-1].at, is_imported))
    turns.mark_batched(db, turn_id, through)
    return ids


def load_work(db: Database, batch: Batch) -> Work:
    turn = records.verbatim_of_turn(db, batch.turn_id)
    previous = turns.previous(db, batch.turn_id)
    return Work(
        batch,
        turn=[record for record in turn if record.id <= batch.last_id],
        ends_turn=all(record.id <= batch.last_id for record in turn),
        summary=records.last_of_turn(db, batch.turn_id, "summary"),
        earlier_reply=records.last_of_turn(db, previous, "reply") if previous else None,
        worktree=sessions.worktree_of_turn(db, batch.turn_id),
    )


def _is_routine(record: Record) -> bool:
    if record.call:
        run = run_of(record)
        is_git = not run or (
            not run.failed and all(s.program in ("git", "gh") for s in run.working)
        )
        return record.call.action == "run" and is_git
    return record.role in (None, "narration") and len(record.text) < SHORT_REPLY


def _parts(waiting: list[Record]) -> Iterator[list[Record]]:
    part: list[Record] = []
    size = 0
    for record in waiting:
        length = len(excerpt(record)) + _FRAME_LENGTH
        if part and size + length > BATCH_LIMIT:
            yield part
            part, size = [], 0
        part.append(record)
        size += length
    if part:
        yield part

"""Cuts turns into batches, and loads what a distiller needs to know of one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from backtrail import activity
from backtrail.base.text import ERROR_LINE, ends, head, headline
from backtrail.base.typed import PLAN_OPENING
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
# A model is shown this many characters of each kind of record.
PLAN_LIMIT, MESSAGE_LIMIT, NARRATION_LIMIT = 6_000, 2_500, 400
CALL_LIMIT, REQUEST_LIMIT, EDIT_LIMIT = 360, 160, 200


@dataclass(frozen=True)
class Work:
    batch: Batch
    turn: list[Record]  # its verbatim records, from its start to the end of this batch
    ends_turn: bool
    summary: Record | None  # of the turn, so far
    earlier_reply: Record | None  # what a prompt such as "yes, do that" answers
    worktree: str
    related: list[Record] = field(default_factory=list)  # A model may supersede these.

    @property
    def records(self) -> list[Record]:
        return [record for record in self.turn if record.id >= self.batch.first_id]

    @property
    def is_worth_a_model(self) -> bool:
        """A turn such as "thanks", or "commit" with the git commands that do it, is not."""
        if not self.prompt or telling_words(self.prompt.text):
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


def excerpt(record: Record) -> str:
    """Return what a model is shown of the record. Room goes to what was said, and to results."""
    if not (call := record.call):
        is_a_plan = record.role == "plan" or record.text.startswith(PLAN_OPENING)
        limit = NARRATION_LIMIT if record.role == "narration" else MESSAGE_LIMIT
        return ends(record.text, PLAN_LIMIT if is_a_plan else limit)
    run = activity.run_of(record)
    only_looks = call.action in ("read", "search", "tasks") or (run and not run.working)
    # A subagent's report stands for what it looked at.
    if (only_looks and record.origin != "outside") or (record.subagent and call.action != "edit"):
        return ""
    if call.action == "delegate":
        result = ends(call.output, MESSAGE_LIMIT // 2)
    elif call.diffs:
        added = (line.strip() for diff in call.diffs for line in activity.added_lines(diff))
        result = head("\n".join(filter(None, added)), EDIT_LIMIT)
    elif run and record.origin != "outside":
        lines = call.output.rstrip().split("\n")
        errors = [] if run.passed else [*filter(ERROR_LINE.search, lines)][:3] or lines[-4:]
        result = head(
            "\n".join(headline(line, 160) for line in dict.fromkeys([*errors, lines[-1]])),
            CALL_LIMIT,
        )
    else:
        result = ends(call.output, CALL_LIMIT)
    return replace(call, request=head(call.request, REQUEST_LIMIT), output=result).text


def _is_routine(record: Record) -> bool:
    if record.call:
        run = activity.run_of(record)
        return bool(run and not run.failed and all(s.program in ("git", "gh") for s in run.working))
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

"""Studies distilled turns by rules, and keeps lessons and threads in step with their evidence."""

import logging

from backtrail import scores
from backtrail.base.errors import BacktrailError
from backtrail.base.system.locks import is_locked
from backtrail.distill.job import Job
from backtrail.distill.lessons import by_rules
from backtrail.distill.threads import by_rules as threads
from backtrail.distill.threads.grouping import assign
from backtrail.model import Record
from backtrail.store import evidence, injections, records, studies, turns
from backtrail.store.batches import CATCH_UP_SECONDS
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.file.driver import StoreError
from backtrail.store.studies import Reading, Turn

log = logging.getLogger(__name__)


class StudyJob(Job):
    def step(self) -> bool:
        # An import studies its own turns, off the process that hooks need, and then all topics.
        live_only = self._home.importing.exists() and is_locked(self._home.importing)
        try:
            return study(self._store, self._gateway.has_model, live_only)
        except Skipped as error:
            self.problem = f"{error}; see the worker's log."
            return True


class Skipped(BacktrailError):
    """A fault of ours in one turn or topic must not hold up the rest."""


def study(store: Store, has_model: bool = False, live_only: bool = False) -> bool:
    """One turn or one topic, so that a hook never waits long. False if all is done."""
    with store.reading() as db:
        turn = next(iter(studies.unstudied(db, 1, live_only)), None)
        topic = None if turn or live_only else next(iter(evidence.stale(db, limit=1)), None)
    try:
        if turn:
            with store.reading() as db:
                pieces, verdicts = (
                    _evidence_in(db, turn),
                    list(scores.verdicts(db, turn.session_id)),
                )
            with store.writing() as db:
                for lesson_id, was_followed in verdicts:
                    injections.set_followed(db, turn.session_id, lesson_id, was_followed)
                _file(db, turn, pieces, has_model)
        elif topic:
            with store.writing() as db:
                (threads if evidence.sort_of(topic) == "thread" else by_rules).rebuild(db, topic)
                evidence.mark_built(db, topic)
    except StoreError:
        raise
    except Exception as error:
        log.exception("Could not learn from %s", f"turn {turn.id}" if turn else topic)
        with store.writing() as db:
            if turn:
                studies.mark_studied(db, turn.id)
            else:
                evidence.mark_built(db, topic or "")
        raise Skipped(f"Learning from some work failed with {type(error).__name__}") from error
    return bool(turn or topic)


def _evidence_in(db: Database, turn: Turn) -> list[tuple[str, int]]:
    found = by_rules.occurrences(records.verbatim_of_turn(db, turn.id))
    latest = {one.topic: one.sources[0] for one in found}
    return [
        (topic, source.id)
        for topic, source in latest.items()
        if source.kind != "prompt" or _may_be_an_order(db, turn, source)
    ]


def _may_be_an_order(db: Database, turn: Turn, prompt: Record) -> bool:
    """It is none if a script sent it, if it answers a question, or if a model has read it."""
    if turn.is_headless or turn.reading == Reading.DONE or evidence.has_order(db, prompt.id):
        return False
    before = records.last_of_turn(db, turns.previous(db, turn.id) or 0, "reply")
    return not (before and before.text.rstrip("*_ ").endswith("?"))


def _file(db: Database, turn: Turn, pieces: list[tuple[str, int]], has_model: bool) -> None:
    for topic, record_id in pieces:
        evidence.add(db, topic, records.uids_of(db, [record_id]))  # unless forgotten meanwhile
    assign(db, turn)
    studies.mark_studied(db, turn.id)
    is_recent = turn.seen_at > db.clock.now() - CATCH_UP_SECONDS
    is_new = turn.reading == Reading.UNWANTED and not turn.is_headless
    if is_new and is_recent and has_model and studies.was_captured_live(db, turn.id):
        studies.set_reading(db, [turn.id], Reading.WANTED)

"""Studies distilled turns by rules, and keeps lessons and threads in step with their evidence."""

from backtrail.distill.job import Job
from backtrail.distill.lessons import building as lessons
from backtrail.distill.threads import building as threads
from backtrail.distill.threads.grouping import assign
from backtrail.store import evidence, records, studies
from backtrail.store.batches import CATCH_UP_SECONDS
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.studies import Reading, Turn


class StudyJob(Job):
    def step(self) -> bool:
        return study(self._store, self._gateway.has_model)

    def retry_now(self, failed_too: bool) -> None:
        """Nothing here waits for a model."""

    def failure(self) -> str | None:
        return None


def study(store: Store, has_model: bool = False) -> bool:
    """One turn or one topic, so that a hook never waits long. False if all is done."""
    with store.reading() as db:
        turns = studies.unstudied(db, limit=1)
        topics = [] if turns else evidence.stale(db, limit=1)
        found = {turn: _evidence_in(db, turn) for turn in turns}
    for turn, pieces in found.items():
        with store.writing() as db:
            _file(db, turn, pieces, has_model)
    for topic in topics:
        with store.writing() as db:
            (threads if evidence.sort_of(topic) == "thread" else lessons).rebuild(db, topic)
            evidence.mark_built(db, topic)
    return bool(turns or topics)


def _evidence_in(db: Database, turn: Turn) -> list[tuple[str, int]]:
    signs = lessons.signs_in(records.verbatim_of_turn(db, turn.id), turn.is_headless)
    latest = {sign.topic: sign for sign in signs}.values()
    return [(sign.topic, record.id) for sign in latest for record in sign.sources]


def _file(db: Database, turn: Turn, pieces: list[tuple[str, int]], has_model: bool) -> None:
    for topic, record_id in pieces:
        evidence.add(db, topic, records.uids_of(db, [record_id]))  # unless forgotten meanwhile
    assign(db, turn)
    studies.mark_studied(db, turn.id)
    is_recent = turn.seen_at > db.clock.now() - CATCH_UP_SECONDS
    is_new = turn.reading == Reading.UNWANTED and not turn.is_headless
    if is_new and is_recent and has_model and studies.was_captured_live(db, turn.id):
        studies.set_reading(db, [turn.id], Reading.WANTED)

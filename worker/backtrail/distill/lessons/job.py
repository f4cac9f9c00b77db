"""Has the model read what the user typed, once enough has gathered to be worth a request."""

from backtrail.distill.job import OccasionalJob
from backtrail.distill.lessons import changes, reading
from backtrail.distill.lessons.reading import Passage
from backtrail.llm.failures import NotAsked
from backtrail.repo.pausing import switched_off
from backtrail.store import records, studies
from backtrail.store.batches import CATCH_UP_SECONDS
from backtrail.store.studies import Reading

ENOUGH_ENTRIES = 30
FEW_ENTRIES, PATIENCE_SECONDS = 5, 3 * 86_400
# While nothing new has come, only the passing of time can make a passage due.
RECHECK_SECONDS = 600


class LessonJob(OccasionalJob):
    subject = "the lessons"
    _found_nothing: tuple[object, float] = (None, 0)  # in which turns, and when

    def step(self) -> bool:
        if not self._may_ask or not (passage := self._next_passage()):
            return False
        with self._store.reading() as db:
            shown = reading.lessons_shown(db, passage.turns[0].project_id)
        is_old = passage.turns[-1].seen_at < self._store.clock.now() - CATCH_UP_SECONDS
        request = reading.build_request(passage.entries, shown, catching_up=is_old)
        try:
            answer = self._ask(request, changes.SCHEMA) if passage.entries else []
        except NotAsked:
            return False
        with self._store.writing() as db:
            seen = {record.id for record in (*passage.entries, *shown)}
            if len(records.uids_of(db, seen)) == len(seen):  # or something was forgotten meanwhile
                for change in answer or []:
                    changes.apply(db, change, passage.entries, shown)
                # What the model failed on is left for `learn`.
                state = Reading.UNWANTED if answer is None else Reading.DONE
                studies.set_reading(db, [turn.id for turn in passage.turns], state)
        return True

    def retry_now(self, failed_too: bool) -> None:
        super().retry_now(failed_too)
        self._found_nothing = None, 0

    def _next_passage(self) -> Passage | None:
        now = self._store.clock.now()
        with self._store.reading() as db:
            turns = studies.to_read(db)
            if not turns or (
                turns == self._found_nothing[0] and now < self._found_nothing[1] + RECHECK_SECONDS
            ):
                return None
            off = switched_off(db, self._pauses, self._settings.load().switches)
            found = reading.passages(db, [turn for turn in turns if turn.project_id not in off])
            due = next((passage for passage in found if _is_due(passage, now)), None)
        self._found_nothing = (None, 0) if due else (turns, now)
        return due


def _is_due(passage: Passage, now: float) -> bool:
    is_urgent = any(turn.reading == Reading.URGENT for turn in passage.turns)
    has_a_wish = any(entry.type == "preference" for entry in passage.entries)
    has_waited = passage.turns[0].seen_at < now - PATIENCE_SECONDS
    enough = FEW_ENTRIES if has_waited else ENOUGH_ENTRIES
    return is_urgent or has_a_wish or len(passage.entries) >= enough

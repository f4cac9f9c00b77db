"""Works through the batches: asks the model where it may, and lets the rules stand in where not."""

import logging
from dataclasses import replace

from backtrail.base.text import count
from backtrail.distill.job import Job
from backtrail.distill.turns.batches import Work, cut_batches, load_work
from backtrail.distill.turns.by_model import TurnAnswer, build_request, related_records
from backtrail.distill.turns.saving import is_intact, save_answer, save_by_rules
from backtrail.llm.failures import BACKOFF, ModelError, NotAsked, OverBudget, Resting
from backtrail.store import batches
from backtrail.store.batches import State

log = logging.getLogger(__name__)

# How long a batch that may not go to the model is left alone, unless the settings change.
RECHECK_SECONDS = 3600


class TurnJob(Job):
    def step(self) -> bool:
        cut_batches(self._store)
        if not (work := self._next_work()):
            return False
        try:
            self._distill(work)
        except Exception as error:
            # A fault of ours in one batch must not hold up the rest. If the database is at
            # fault, this write fails too, and the batch stays in the queue.
            log.exception("Could not distill batch %s", work.batch.id)
            reason = f"{type(error).__name__} in Backtrail"
            with self._store.writing() as db:
                batches.update(db, work.batch, State.FAILED, error=reason)
        return True

    def retry_now(self, failed_too: bool) -> None:
        with self._store.writing() as db:
            batches.hurry(db, failed_too)

    def failure(self) -> str | None:
        with self._store.reading() as db:
            number, error = batches.trouble(db)
        return f"{count(number, 'batch', 'batches')} ({error})" if number else None

    def _next_work(self) -> Work | None:
        now, states = self._store.clock.now(), [State.QUEUED]
        if not self._gateway.rest_left:
            states.append(State.RETRYING)
            if self._gateway.has_model:
                states.append(State.CATCHING_UP)
        with self._store.reading() as db:
            batch = next(filter(None, (batches.first_in(db, state, now) for state in states)), None)
            return load_work(db, batch) if batch else None

    def _distill(self, work: Work) -> None:
        if not work.records:  # they were forgotten
            with self._store.writing() as db:
                batches.update(db, work.batch, State.DONE)
        elif work.batch.imported == 1 or not work.is_worth_a_model:  # the rules are enough
            self._put_off(work, State.DONE, 0)
        elif self._gateway.has_model and not self._is_switched_off(work.turn[0], work.worktree):
            self._ask_model(work)
        else:
            self._put_off(work, State.CATCHING_UP, RECHECK_SECONDS)

    def _ask_model(self, work: Work) -> None:
        with self._store.reading() as db:
            work = replace(work, related=related_records(db, work))
        request = build_request(work, self._settings.current.language)
        try:
            answer = self._gateway.ask(request, TurnAnswer)
        except OverBudget:
            why = work.batch.error if request.catching_up else batches.OVER_BUDGET
            self._put_off(work, State.CATCHING_UP, RECHECK_SECONDS, why)
        except Resting as error:
            self._retry_in(work, self._gateway.rest_left, error)
        except NotAsked:
            self._put_off(work, State.CATCHING_UP, RECHECK_SECONDS)
        except ModelError as error:
            self._after_failure(work, error)
        else:
            with self._store.writing() as db:
                if is_intact(db, work):
                    save_answer(db, work, answer)
                    batches.update(db, work.batch, State.DONE)

    def _after_failure(self, work: Work, error: ModelError) -> None:
        log.warning("The model failed on batch %s", work.batch.id)  # its words may quote ours
        attempts, rest = work.batch.attempts, self._gateway.rest_left
        tried = replace(work, batch=replace(work.batch, attempts=attempts + 1))
        if error.is_limit:
            self._retry_in(work, rest, error)
        elif attempts < error.retries:
            self._retry_in(tried, max(BACKOFF[attempts], rest), error)
        else:
            self._put_off(tried, State.FAILED, 0, str(error))

    def _retry_in(self, work: Work, seconds: float, error: Exception) -> None:
        # Catching up stays catching up, and so within its share of the budget.
        state = State.CATCHING_UP if work.batch.is_catching_up else State.RETRYING
        self._put_off(work, state, seconds, str(error))

    def _put_off(self, work: Work, state: State, seconds: float, error: str | None = None) -> None:
        with self._store.writing() as db:
            if not is_intact(db, work):
                return
            if work.batch.state == State.QUEUED:
                save_by_rules(db, work)
            batches.update(db, work.batch, state, self._store.clock.now() + seconds, error)

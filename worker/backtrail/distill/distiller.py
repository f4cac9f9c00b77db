"""Works through the queue: asks the model where it may, and lets the rules stand in where not."""

import logging
import time
from dataclasses import replace
from datetime import date

from backtrail.distill import digests as digesting
from backtrail.distill import providers
from backtrail.distill.prompt import Request, build_request
from backtrail.distill.providers.base import ProviderError
from backtrail.distill.reply import UnreadableReply, read_reply
from backtrail.distill.result import Distilled
from backtrail.distill.rivals import rivals_of
from backtrail.distill.rules import distill_by_rules
from backtrail.distill.saving import is_intact, save
from backtrail.distill.work import Work, cut_batches, load_work
from backtrail.edge.home import Home
from backtrail.edge.start_line import chosen_provider
from backtrail.edge.switches import Pauses
from backtrail.loop import Loop
from backtrail.model import estimate_tokens
from backtrail.settings import Settings, SettingsFile
from backtrail.store import batches, digests, projects, spending
from backtrail.store.batches import State
from backtrail.store.database import Store

log = logging.getLogger(__name__)

# Seconds before each retry. An unreadable answer was paid for, so it gets fewer.
BACKOFF = (2, 15, 120, 900)
UNREADABLE_RETRIES = 2
LONGEST_RETRY_AFTER = 6 * 3600
CATCH_UP_SHARE = 0.25
# How long a batch that may not go to the model is left alone, unless the settings change.
RECHECK_SECONDS = 3600

_ENDINGS = {
    **dict.fromkeys(
        ("max_tokens", "length", "model_context_window_exceeded"),
        "the model ran out of tokens before it finished",
    ),
    **dict.fromkeys(("refusal", "content_filter"), "the model declined this batch"),
}


class FinalFailure(UnreadableReply):
    """The same request would only be paid for again."""


class Distiller(Loop):
    def __init__(self, home: Home, store: Store, settings: SettingsFile) -> None:
        super().__init__("distiller")
        self._store, self._settings_file, self._pauses = store, settings, Pauses(home)
        self._settings: Settings | None = None
        self._provider = "none"
        # While the provider is down, one batch finds that out for all.
        self._failures, self._rest_until, self._last_error = 0, 0.0, ""
        self.digest_error: str | None = None

    def hurry(self, failed_too: bool = False) -> None:
        """Close every open turn, and make every retry due."""
        cut_batches(self._store, open_turns_too=True)
        self._retry_now(failed_too)
        self.wake()

    def retry(self) -> None:
        self._retry_now(failed_too=True)
        self.wake()

    def try_provider(self) -> str | None:
        """What goes wrong with one small request, if anything."""
        request = Request("This is a test.", 'Answer with exactly: {"observations": []}')
        try:
            self._ask(request, self._current_settings(), catching_up=False)
        except (ProviderError, UnreadableReply) as error:
            return str(error)
        return None

    def step(self) -> bool:
        settings = self._current_settings()
        cut_batches(self._store)
        if not (work := self._next_work()):
            return self._digest(settings)
        try:
            self._distill(work, settings)
        except Exception as error:
            # A fault of ours in one batch must not hold up the rest. If the database is at
            # fault, this write fails too, and the batch stays in the queue.
            log.exception("Could not distill batch %s", work.batch.id)
            with self._store.writing() as db:
                batches.update(
                    db, work.batch, "failed", error=f"{type(error).__name__} in Backtrail"
                )
        return True

    def _current_settings(self) -> Settings:
        settings = self._settings_file.load().for_model
        if settings is not self._settings:
            # The user may just have mended what the failures were about.
            known = self._settings
            self._retry_now(failed_too=known is not None and not settings.same_model_as(known))
            self._settings, self._provider = settings, chosen_provider(vars(settings))
        return settings

    def _retry_now(self, failed_too: bool) -> None:
        self._rest_until, self.digest_error = 0, None
        with self._store.writing() as db:
            batches.hurry(db, failed_too)

    def _next_work(self) -> Work | None:
        now = time.time()
        is_resting = now < self._rest_until
        states: list[State] = ["queued"] if is_resting else ["queued", "retrying"]
        if self._provider != "none" and not is_resting:
            states.append("ruled")
        with self._store.reading() as db:
            batch = next(filter(None, (batches.first_in(db, state, now) for state in states)), None)
            return load_work(db, batch) if batch else None

    def _digest(self, settings: Settings) -> bool:
        with self._store.reading() as db:
            stale = digests.next_stale(db, date.today())
            span = (
                None
                if stale or self._provider == "none"
                else digests.next_for_model(db, date.today())
            )
            children = digests.children(db, span) if span else []
            roots = (
                [c.root for c in projects.checkouts(db) if c.project.id == span.project_id]
                if span
                else []
            )
        if stale:
            with self._store.writing() as db:
                digesting.rebuild(db, stale)
            return True
        if not span or time.time() < self._rest_until:
            return False
        answer = None
        if children and not any(self._is_switched_off(root, children[0].project) for root in roots):
            request = digesting.request_for(children, settings.language)
            if not self._fits_budget(request, settings, catching_up=True):
                return False
            try:
                answer = next(iter(self._ask(request, settings, True).observations), None)
            except (ProviderError, UnreadableReply) as error:  # the rules' digest is good enough
                log.warning("The digest of %s: %s", span.start, type(error).__name__)
                self.digest_error = str(error)
                if isinstance(error, ProviderError) and not error.blames_the_request:
                    self._rest_after(error)
                    return False
                self._rest_until = time.time() + BACKOFF[1]
            else:
                self.digest_error = None
        with self._store.writing() as db:
            digesting.save_answer(db, span, children, answer)
        return True

    def _distill(self, work: Work, settings: Settings) -> None:
        if not work.records:  # they were forgotten
            with self._store.writing() as db:
                return batches.update(db, work.batch, "done")
        if work.batch.imported == 1:  # queued again after a forget
            return self._put_off(work, "done", 0)
        if self._provider == "none" or self._is_switched_off(work.worktree, work.turn[0].project):
            return self._put_off(work, "ruled", RECHECK_SECONDS)
        with self._store.reading() as db:
            work = replace(work, rivals=rivals_of(db, work))
        request = build_request(work, settings.language)
        catching_up = work.batch.state == "ruled"
        if not self._fits_budget(request, settings, catching_up):
            why = work.batch.error if catching_up else batches.OVER_BUDGET
            return self._put_off(work, "ruled", RECHECK_SECONDS, why)
        if (rest := self._rest_until - time.time()) > 0:
            return self._put_off(work, "retrying", rest, self._last_error)
        try:
            distilled = self._ask(request, settings, catching_up)
        except UnreadableReply as error:
            return self._retry(
                work, str(error), 0 if isinstance(error, FinalFailure) else UNREADABLE_RETRIES
            )
        except ProviderError as error:
            # One bad batch must not hold up the rest. Its first refusal still counts, because
            # an empty account gets the same status.
            if not (error.blames_the_request and work.batch.attempts):
                self._rest_after(error)
            if error.is_limit:  # it will lift, so it uses up none of the batch's tries
                wait = self._rest_until - time.time()
                return self._put_off(work, "ruled" if catching_up else "retrying", wait, str(error))
            return self._retry(work, str(error), len(BACKOFF))
        with self._store.writing() as db:
            if is_intact(db, work):
                save(db, work, distilled, "model")
                batches.update(db, work.batch, "done")
        return None

    def _rest_after(self, error: ProviderError) -> None:
        rest = BACKOFF[min(self._failures, len(BACKOFF) - 1)]
        self._rest_until = time.time() + max(rest, min(error.retry_after, LONGEST_RETRY_AFTER))
        self._failures, self._last_error = self._failures + 1, str(error)

    def _is_switched_off(self, folder: str, project: str | None) -> bool:
        """A switch that was set after the capture still keeps the text from a model."""
        paused = self._pauses.covering(folder, project)
        return bool(paused) or self._settings_file.load().switches.excludes_folders(folder)

    def _fits_budget(self, request: Request, settings: Settings, catching_up: bool) -> bool:
        with self._store.reading() as db:
            used = spending.today(db)
        left: float = settings.daily_token_budget - used.tokens
        if catching_up:
            left = min(left, settings.daily_token_budget * CATCH_UP_SHARE - used.catching_up_tokens)
        return request.tokens <= left

    def _ask(self, request: Request, settings: Settings, catching_up: bool) -> Distilled:
        self._settings_file.note_use(settings)
        with self._store.writing() as db:
            call = spending.reserve(db, self._provider, catching_up, request.tokens)
        try:
            answer = providers.complete(self._provider, request, settings)
        except ProviderError as error:
            if error.was_refused:
                with self._store.writing() as db:
                    spending.settle(db, call, 0, 0)
            raise
        self._failures = 0
        written = answer.output_tokens or estimate_tokens(answer.text)
        with self._store.writing() as db:
            spending.settle(db, call, answer.input_tokens or request.tokens, written)
        if self._provider == "openai" and 0 < answer.input_tokens < request.tokens / 2 > 2000:
            raise FinalFailure("the server read under half of the batch; raise its context length")
        try:
            return read_reply(answer.text)
        except UnreadableReply:
            if ending := _ENDINGS.get(str(answer.stop_reason)):
                raise FinalFailure(ending) from None
            raise

    def _retry(self, work: Work, error: str, retries: int) -> None:
        log.warning("The model failed on batch %s", work.batch.id)  # its words may quote ours
        batch = work.batch
        work = replace(work, batch=replace(batch, attempts=batch.attempts + 1))
        if batch.attempts >= retries:
            self._put_off(work, "failed", 0, error)
        else:
            wait = max(BACKOFF[batch.attempts], self._rest_until - time.time())
            # Catching up stays catching up, and so within its share of the budget.
            self._put_off(work, "ruled" if batch.state == "ruled" else "retrying", wait, error)

    def _put_off(self, work: Work, state: State, seconds: float, error: str | None = None) -> None:
        stand_in = distill_by_rules(work) if work.batch.state == "queued" else None
        with self._store.writing() as db:
            if not is_intact(db, work):
                return
            if stand_in:
                save(db, work, stand_in, "rules")
            batches.update(db, work.batch, state, time.time() + seconds, error)

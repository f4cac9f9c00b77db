"""Rebuilds stale digests by rules, and has the model write those whose period is over."""

import logging

from backtrail.distill.digests import building
from backtrail.distill.digests.prompt import SCHEMA, build_request
from backtrail.distill.job import Job
from backtrail.llm.failures import BACKOFF, ModelError, NotAsked, ProviderError
from backtrail.store import digests
from backtrail.store.digests import Span

log = logging.getLogger(__name__)


class DigestJob(Job):
    _error: str | None = None
    _due_at = 0.0

    def step(self) -> bool:
        with self._store.reading() as db:
            stale = digests.next_stale(db, self._store.clock.today())
        if stale:
            with self._store.writing() as db:
                building.rebuild(db, stale)
            return True
        if (
            not self._gateway.has_model
            or self._gateway.rest_left
            or self._store.clock.now() < self._due_at
        ):
            return False
        with self._store.reading() as db:
            span = digests.next_for_model(db, self._store.clock.today())
        return self._ask_model(span) if span else False

    def retry_now(self, failed_too: bool) -> None:
        self._due_at = 0
        if failed_too:
            self._error = None

    def failure(self) -> str | None:
        return f"a digest ({self._error})" if self._error else None

    def _ask_model(self, span: Span) -> bool:
        with self._store.reading() as db:
            children = digests.children(db, span)
        answer = None
        if children and not self._is_switched_off(children[0]):
            request = build_request(span, children, self._settings.current.language)
            try:
                answer, self._error = self._gateway.ask(request, SCHEMA), None
            except NotAsked:
                return False
            except ModelError as error:
                log.warning("The digest of %s: %s", span.start, type(error).__name__)
                self._error, self._due_at = str(error), self._store.clock.now() + BACKOFF[1]
                # It waits for a provider that is down. Otherwise the rules' digest is good enough.
                if isinstance(error, ProviderError) and error.is_free_to_repeat:
                    return False
        with self._store.writing() as db:
            building.save_answer(db, span, children, answer)
        return True

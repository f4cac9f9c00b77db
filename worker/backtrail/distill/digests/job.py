"""Rebuilds stale digests by rules, and has the model write those whose period is over."""

from backtrail.distill.digests import building
from backtrail.distill.digests.prompt import SCHEMA, build_request
from backtrail.distill.job import OccasionalJob
from backtrail.llm.failures import NotAsked
from backtrail.store import digests
from backtrail.store.digests import Span


class DigestJob(OccasionalJob):
    subject = "a digest"

    def step(self) -> bool:
        with self._store.reading() as db:
            stale = digests.next_stale(db, self._store.clock.today())
        if stale:
            with self._store.writing() as db:
                building.rebuild(db, stale)
            return True
        if not self._may_ask:
            return False
        with self._store.reading() as db:
            span = digests.next_for_model(db, self._store.clock.today())
        return self._ask_model(span) if span else False

    def _ask_model(self, span: Span) -> bool:
        with self._store.reading() as db:
            children = digests.children(db, span)
        answer = None
        if children and not self._is_switched_off(children[0]):
            request = build_request(span, children, self._settings.current.language)
            try:
                answer = self._ask(request, SCHEMA)
            except NotAsked:
                return False
        with self._store.writing() as db:
            building.save_answer(db, span, children, answer)
        return True

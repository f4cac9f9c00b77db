"""Gathers what the agent is told with a prompt or a call's result, and at a subagent's start."""

import logging
from collections.abc import Iterator

from backtrail.capture.intake import Stored
from backtrail.recall import decisions, reminders
from backtrail.recall.arrival import Arrival
from backtrail.recall.briefing import briefing
from backtrail.recall.other_sessions import parallel_edit
from backtrail.recall.page import Page
from backtrail.recall.recipient import Recipient, tell
from backtrail.repo.profile import Profile
from backtrail.search.engine import Engine
from backtrail.settings import SettingsFile
from backtrail.store.database import Store
from backtrail.store.injections import Reason

log = logging.getLogger(__name__)

SUBAGENT_TOKENS = 650


class Hinter:
    def __init__(
        self, store: Store, settings: SettingsFile, engine: Engine, profile: Profile
    ) -> None:
        self._store, self._settings, self._engine, self._profile = store, settings, engine, profile
        self.triggered = reminders.TriggeredLessons(profile)
        self.problem: str | None = None

    def hints(self, stored: Stored) -> dict[Reason, str]:
        settings = self._settings.current
        if not settings.hints or not settings.context_tokens:
            return {}
        try:
            with self._store.reading() as db:
                found = [(why, page) for why, page in self._pages(Recipient(db, stored)) if page]
            return {why: tell(self._store, stored, why, page) for why, page in found}
        except Exception as error:  # The event is stored, which is what the hook must hear.
            log.exception("Could not give a hint")
            self.problem = f"A hint failed with {type(error).__name__}; see the worker's log."
            return {}

    def _pages(self, recipient: Recipient) -> Iterator[tuple[Reason, Page | None]]:
        db, stored, record = recipient.db, recipient.stored, recipient.stored.record
        if stored.event.action == "subagent_start":
            budget = min(SUBAGENT_TOKENS, self._settings.current.context_tokens)
            yield (
                "subagent",
                briefing(db, self._profile, Arrival.of(stored), budget, recipient.known),
            )
        if not record or record.kind not in ("prompt", "tool"):
            return
        yield "reminder", (reminded := reminders.reminders(recipient, record, self.triggered))
        if not reminded and not stored.event.subagent:
            yield "new", reminders.news(recipient, self._profile)
        if record.kind == "prompt":
            yield "prompt", decisions.for_prompt(recipient, record, self._engine)
        elif record.files:
            yield "file", decisions.for_files(recipient, record)
            yield "parallel", parallel_edit(recipient, record)

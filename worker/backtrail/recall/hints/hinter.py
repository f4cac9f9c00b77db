"""Picks the one hint, if any, that an event earns, and enters it in the ledger."""

import logging

from backtrail.activity.attempts import attempt_of
from backtrail.capture.intake import Stored
from backtrail.model import estimate_tokens
from backtrail.recall.arrival import Arrival
from backtrail.recall.briefing import briefing
from backtrail.recall.hints import files, fixes, parallel, prompts
from backtrail.recall.hints.recipient import Recipient
from backtrail.recall.page import Page
from backtrail.repo.profile import Profile
from backtrail.search.engine import Engine
from backtrail.settings import SettingsFile
from backtrail.store import injections
from backtrail.store.database import Store

log = logging.getLogger(__name__)

SUBAGENT_TOKENS = 650


class Hinter:
    def __init__(
        self, store: Store, settings: SettingsFile, engine: Engine, profile: Profile
    ) -> None:
        self._store, self._settings, self._engine, self._profile = store, settings, engine, profile
        self.problem: str | None = None

    def hint(self, stored: Stored) -> tuple[injections.Reason, str] | None:
        settings = self._settings.current
        if not settings.hints or not settings.context_tokens:
            return None
        try:
            with self._store.reading() as db:
                found = self._choose(Recipient(db, stored))
            return (found[0], tell(self._store, stored, *found)) if found and found[1] else None
        except Exception as error:  # the event is stored, which is what the hook must hear
            log.exception("Could not give a hint")
            self.problem = f"A hint failed with {type(error).__name__}; see the worker's log."
            return None

    def _choose(self, recipient: Recipient) -> tuple[injections.Reason, Page] | None:
        event, record = recipient.stored.event, recipient.stored.record
        if event.action == "subagent_start":
            budget = min(SUBAGENT_TOKENS, self._settings.current.context_tokens)
            arrival = Arrival.of(recipient.stored)
            return "subagent", briefing(
                recipient.db, self._profile, arrival, budget, recipient.known
            )
        if record and record.kind == "prompt":
            page = prompts.prompt_hint(recipient, record, self._engine)
            return ("prompt", page) if page else None
        if not record or record.kind != "tool":
            return None
        if (
            (run := attempt_of(record))
            and run.failed
            and (page := fixes.error_hint(recipient, run))
        ):
            return "error", page
        if record.files and (page := parallel.parallel_hint(recipient, record)):
            return "parallel", page
        return ("file", page) if (page := files.file_hint(recipient, record)) else None


def tell(store: Store, stored: Stored, reason: injections.Reason, page: Page) -> str:
    """The page's text, once it is in the ledger."""
    if text := page.text:
        event, tokens = stored.event, estimate_tokens(text)
        told = injections.Injection(
            stored.session_id, event.subagent, event.at, reason, tokens, page.ids, text
        )
        with store.writing() as db:
            injections.add(db, told)
    return text

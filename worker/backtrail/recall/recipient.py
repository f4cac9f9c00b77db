"""The agent that a hook speaks to, and what it has been told already."""

from dataclasses import dataclass
from functools import cached_property

from backtrail.capture.intake import Stored
from backtrail.model import Record, estimate_tokens
from backtrail.recall.page import Page
from backtrail.store import injections, sessions, wrong_hints
from backtrail.store.connection import Database
from backtrail.store.database import Store


@dataclass
class Recipient:
    """It is a session's agent, or one of its subagents."""

    db: Database
    stored: Stored

    @cached_property
    def compacted_at(self) -> float:
        return sessions.compacted_at(self.db, self.stored.session_id)

    @cached_property
    def told(self) -> list[injections.Injection]:
        """This is what it was told since its context was last compacted."""
        every = injections.of_session(self.db, self.stored.session_id)
        own = (one for one in every if one.subagent == self.stored.event.subagent)
        return [one for one in own if one.at >= self.compacted_at]

    def ids_told(self, *reasons: injections.Reason) -> set[int]:
        return {i for one in self.told if one.reason in reasons for i in one.record_ids}

    @cached_property
    def known(self) -> set[int]:
        """It was told these, or fetched them. A line in a long briefing is too little to count."""
        uses = (
            [] if self.stored.event.subagent else injections.uses(self.db, self.stored.session_id)
        )
        fetched = {i for i, how, at in uses if how == "fetched" and at >= self.compacted_at}
        return fetched | self.ids_told("subagent", "prompt", "file", "parallel", "reminder", "hold")

    def is_news(self, record: Record) -> bool:
        if (
            record.id in self.known
            or not record.approved
            or wrong_hints.among(self.db, [record.id])
        ):
            return False
        # What was said in this very conversation is still in it.
        has_seen_it = record.at > self.compacted_at and not self.stored.event.subagent
        return not (has_seen_it and self.stored.session_id in sessions.behind(self.db, record))


def tell(store: Store, stored: Stored, reason: injections.Reason, page: Page) -> str:
    """Enter the page in the ledger, and return its text."""
    if text := page.text:
        event, tokens = stored.event, estimate_tokens(text)
        told = injections.Injection(
            stored.session_id, event.subagent, event.at, reason, tokens, page.ids, text
        )
        with store.writing() as db:
            injections.add(db, told)
    return text

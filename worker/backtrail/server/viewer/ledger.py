"""What a session was told unasked, and what prompted it."""

from dataclasses import dataclass

from backtrail.model import Heading
from backtrail.store import injections, record_lists, wrong_hints
from backtrail.store.connection import Database
from backtrail.store.injections import Injection

REASONS = {
    "start": "The briefing at a session's start",
    "handover": "The handover after a compaction",
    "subagent": "A subagent's briefing",
    "prompt": "A hint on a prompt",
    "file": "A hint on a file",
    "parallel": "A warning of another session",
    "error": "A hint on an error",
}


@dataclass(frozen=True)
class Entry:
    told: Injection
    causes: list[Heading]
    cited: list[tuple[Heading, list[str]]]  # each with how the agent then used it
    is_marked_wrong: bool


def load_ledger(db: Database, session_id: int) -> list[Entry]:
    uses = injections.uses(db, session_id)
    return [
        Entry(
            told,
            record_lists.by_ids(db, injections.causes(db, told)),
            [
                (heading, [how for i, how, at in uses if i == heading.id and at >= told.at])
                for heading in record_lists.by_ids(db, told.record_ids)
            ],
            bool(wrong_hints.among(db, told.record_ids)),
        )
        for told in injections.of_session(db, session_id)
    ]

"""No hook tells of private text in a refusal, so the hooks after it may have stored its words."""

from copy import deepcopy

from backtrail.events.private_words import PrivateWords
from backtrail.store import erasing, injections, record_lists, records
from backtrail.store.connection import Database
from backtrail.store.transcripts import Followed


def mask_stored_echoes(db: Database, session: Followed, since: float, words: PrivateWords) -> bool:
    """True if there were any. Then the database's file is due to be scrubbed."""
    has_changed = False
    for record in record_lists.written_since(db, session.id, session.project_id, since):
        masked = deepcopy(record)
        words.mask_entry(masked)
        masked.facts = list(map(words.mask, record.facts))
        masked.concepts = list(map(words.mask, record.concepts))
        if masked != record:
            records.rewrite(db, record.id, masked)
            injections.drop_texts(db)
            erasing.set_unscrubbed(db, True)
            has_changed = True
    return has_changed

"""No hook tells of private text in a refusal, so the hooks after it may have stored its words."""

from backtrail.events.masks import Masks
from backtrail.store import erasing, injections, record_lists, records
from backtrail.store.connection import Database
from backtrail.store.transcripts import Followed


def mask_stored_echoes(db: Database, session: Followed, since: float, masks: Masks) -> bool:
    """Return whether there were any. If so, the database's file is due to be scrubbed."""
    has_changed = False
    for record in record_lists.written_since(db, session.id, session.project_id, since):
        if (masked := record.map_text(masks.apply)) != record:
            records.rewrite(db, record.id, masked)
            injections.drop_texts(db)
            erasing.set_unscrubbed(db, True)
            has_changed = True
    return has_changed

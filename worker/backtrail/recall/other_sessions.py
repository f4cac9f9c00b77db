"""Whether another session is still running, and which of its files it has just edited."""

import psutil

from backtrail.model import Record
from backtrail.recall.page import Page, short_page
from backtrail.recall.recipient import Recipient
from backtrail.recall.rendering import one_line
from backtrail.search.small_talk import is_real
from backtrail.store import record_files, records, sessions
from backtrail.store.sessions import Session

JUST_NOW = 900
MOST_TOKENS = 150


def is_running(session: Session) -> bool:
    """A session's end is not always reported, so this looks for its client's process."""
    if session.ended_at or not session.client_pid:
        return False
    try:
        process = psutil.Process(session.client_pid)
        # A process that began after the session was last seen has only inherited its id.
        is_the_same = process.create_time() <= session.seen_at + 2
        return is_the_same and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OverflowError):
        return False


def parallel_edit(recipient: Recipient, call: Record) -> Page | None:
    db, stored, since = recipient.db, recipient.stored, call.at - JUST_NOW
    others = sessions.seen_since(db, stored.project.id, stored.event.place.worktree, since)
    for other in (one for one in others if _works_beside(recipient, one)):
        warned_of = records.get(db, recipient.ids_told("parallel"))
        known = {p for r in warned_of if r.session_id == other.id and r.at > since for p in r.paths}
        for path in (path for path in call.paths if path not in known):
            edit = record_files.last_edit(db, other.id, path, since)
            if edit and edit.branch == call.branch:
                section = (
                    f"Another session, still running, edited {one_line(path, 120)} at "
                    f"{edit.created_at:%H:%M} ({edit.citation})."
                )
                page = short_page(MOST_TOKENS, section)
                prompt = records.last_of_turn(db, edit.turn_id or 0, "prompt")
                task = prompt and is_real(prompt.text) and f"Its task: {one_line(prompt.text, 150)}"
                page.add(section, task or "It may go on.", [edit.id])
                return page
    return None


def _works_beside(recipient: Recipient, other: Session) -> bool:
    stored = recipient.stored
    if other.id == stored.session_id or other.ended_at:
        return False
    # After /clear, a client goes on under another id. But Codex runs many in one process.
    is_same_process = (other.client_pid or 0) == stored.event.client_pid
    if is_same_process and other.seen_at <= sessions.started_at(recipient.db, stored.session_id):
        return False
    return not other.client_pid or is_running(other)

"""A file that another session has just edited."""

from backtrail.model import Record
from backtrail.recall.hints.recipient import Recipient, blank
from backtrail.recall.live_sessions import is_running
from backtrail.recall.page import Page
from backtrail.recall.rendering import one_line
from backtrail.search.small_talk import is_real
from backtrail.store import record_files, records, sessions
from backtrail.store.sessions import Session

JUST_NOW = 900


def parallel_hint(recipient: Recipient, call: Record) -> Page | None:
    db, stored, since = recipient.db, recipient.stored, call.at - JUST_NOW
    for other in sessions.seen_since(db, stored.project.id, stored.event.place.worktree, since):
        if other.id == stored.session_id or _came_before(recipient, other):
            continue
        if other.ended_at or (other.client_pid and not is_running(other)):
            continue
        for path in call.paths:
            edit = record_files.last_edit(db, other.id, path, since)
            if (
                edit
                and edit.branch == call.branch
                and not _was_warned(recipient, other.id, path, since)
            ):
                section = (
                    f"Another session, still running, edited {one_line(path, 120)} at "
                    f"{edit.created_at:%H:%M} ({edit.citation})."
                )
                page = blank(recipient.room, section)
                prompt = records.last_of_turn(db, edit.turn_id or 0, "prompt")
                task = (
                    f"Its task: {one_line(prompt.text, 150)}"
                    if prompt and is_real(prompt.text)
                    else "It may go on."
                )
                page.add(section, task, [edit.id])
                return page
    return None


def _came_before(recipient: Recipient, other: Session) -> bool:
    """After /clear, a client goes on under another id. But Codex runs many in one process."""
    db, stored = recipient.db, recipient.stored
    is_same_process = (other.client_pid or 0) == stored.event.client_pid
    return is_same_process and other.seen_at <= sessions.started_at(db, stored.session_id)


def _was_warned(recipient: Recipient, session_id: int, path: str, since: float) -> bool:
    told = records.get(recipient.db, recipient.known)
    return any(r.session_id == session_id and path in r.paths and r.at > since for r in told)

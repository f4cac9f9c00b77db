"""Whether a session's client is still running. SessionEnd does not always come."""

import psutil

from backtrail.store.sessions import Session


def is_running(session: Session) -> bool:
    if session.ended_at or not session.client_pid:
        return False
    try:
        process = psutil.Process(session.client_pid)
        # A process that began after the session was last seen has only inherited its id.
        is_the_same = process.create_time() <= session.seen_at + 2
        return is_the_same and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OverflowError):
        return False

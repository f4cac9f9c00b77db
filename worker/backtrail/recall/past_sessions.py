"""Describes past sessions, each with the command that resumes it in its own client."""

import os
import shlex
from dataclasses import dataclass
from datetime import datetime

from backtrail.base.system import IS_WINDOWS
from backtrail.base.text import headline
from backtrail.hosts.registry import HOSTS
from backtrail.hosts.talk import APPROVED
from backtrail.search.small_talk import is_real
from backtrail.store import record_lists, sessions
from backtrail.store.connection import Database

TURNS_TRIED = 6  # The title comes from one of the first so many.


@dataclass(frozen=True)
class PastSession:
    session: str
    title: str
    project: str | None
    agent: str
    branch: str | None
    started_at: str
    minutes: int
    turns: int
    headless: bool
    folder: str | None
    resume: str | None  # There is none for a session that came from no known client.


def describe(db: Database, session_id: int) -> PastSession:
    facts = sessions.described(db, session_id) or {}
    prompts = record_lists.of_session(db, session_id, "prompt", TURNS_TRIED, oldest_first=True)
    summaries = record_lists.of_session(db, session_id, "summary", TURNS_TRIED, oldest_first=True)
    titles = [
        *(
            one.title.removeprefix(APPROVED)
            for one in prompts[:1]
            if one.title.startswith(APPROVED)
        ),
        *(one.title for one in summaries if one.made_by == "model" and is_real(one.title)),
        *(one.typed for one in prompts if is_real(one.typed)),
        *(one.title for one in (*summaries, *prompts)),
    ]
    last = record_lists.of_session(db, session_id, "prompt", 1)
    return PastSession(
        session=facts["key"],
        title=headline(next(iter(titles), "(no request was recorded)")),
        project=facts["project"],
        agent=facts["agent"],
        branch=last[0].branch if last else None,
        started_at=datetime.fromtimestamp(facts["started_at"]).astimezone().isoformat(),
        minutes=round((facts["seen_at"] - facts["started_at"]) / 60),
        turns=sessions.number_of_turns(db, session_id),
        headless=bool(facts["headless"]),
        folder=facts["worktree"] or None,
        resume=_resume_command(facts["agent"], facts["key"], facts["account"]),
    )


def _resume_command(agent: str, key: str, account: str | None) -> str | None:
    if not (host := HOSTS.get(agent)):
        return None
    command = f"{host.resume_command} {shlex.quote(key)}"
    is_another_account = account and os.path.isdir(account) and not IS_WINDOWS
    return (
        f"{host.folder_variable}={shlex.quote(account or '')} {command}"
        if is_another_account
        else command
    )

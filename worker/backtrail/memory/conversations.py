"""Sessions as the viewer tells them: in a list, as a conversation, and as the parts of a thread."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from backtrail import activity
from backtrail.activity import Commit
from backtrail.base.errors import NotFound
from backtrail.model import Heading, Project, Record
from backtrail.recall import past_sessions
from backtrail.recall.past_sessions import PastSession
from backtrail.store import (
    injections,
    lessons,
    record_lists,
    records,
    sessions,
    threads,
    wrong_hints,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.filters import Filters

MOST_TURNS = 100_000


@dataclass(frozen=True)
class Session:
    id: int
    about: PastSession
    started_at: float
    seen_at: float
    told: Counter[str]  # This says how often it was told something, for each reason.


@dataclass(frozen=True)
class Told:
    """Something that Backtrail told the agent unasked."""

    entry: injections.Injection
    cited: list[Heading]
    marked_wrong: set[int]


@dataclass
class Step:
    """A message, a run of calls, a commit, or something that the agent was told."""

    kind: Literal["message", "calls", "commit", "told"]
    records: list[Record] = field(default_factory=list)
    lessons: list[Record] = field(default_factory=list)  # These were learned from the message.
    commit: Commit | None = None
    told: Told | None = None


@dataclass(frozen=True)
class Turn:
    first: Record
    steps: list[Step]
    findings: list[Record]  # These were distilled from it.
    is_linked: bool


@dataclass(frozen=True)
class Conversation:
    session: Session
    turns: list[Turn]
    earlier: int  # This many turns come before those that were loaded.
    later: int


@dataclass(frozen=True)
class ThreadPart:
    """The turns of one session that belong to a thread."""

    session: Session
    summaries: list[Record]
    commits: list[tuple[Record, Commit]]


class Conversations:
    def __init__(self, store: Store) -> None:
        self._store = store

    def latest(self, project: Project | None, limit: int, offset: int = 0) -> list[Session]:
        with self._store.reading() as db:
            ids = sessions.with_records(db, project.id if project else None, limit, offset)
            return [_session(db, session_id) for session_id in ids]

    def read(self, session_id: int, linked_id: int | None, before: int, after: int) -> Conversation:
        """Load so many turns around that of the linked record, or else from the session's start."""
        with self._store.reading() as db:
            session = _session(db, session_id)
            everything = Filters(session_id=session_id)
            firsts = record_lists.page(db, everything, None, MOST_TURNS, True, oldest_first=True)
            linked = [one.id for one in record_lists.first_of_its_turn(db, linked_id or 0)]
            position = next((n for n, first in enumerate(firsts) if first.id in linked), 0)
            start, end = max(position - before, 0), min(position + after + 1, len(firsts))

            # What was told before the first prompt, such as the briefing, opens the first turn.
            times, told = [first.at for first in firsts], list[list[Told]]([] for _ in firsts)
            for entry in injections.of_session(db, session_id):
                if start <= (n := max(bisect_right(times, entry.at) - 1, 0)) < end:
                    cited = record_lists.by_ids(db, entry.record_ids)
                    told[n].append(Told(entry, cited, wrong_hints.among(db, entry.record_ids)))
            turns = [_turn(db, firsts[n], told[n], linked) for n in range(start, end)]
            return Conversation(session, turns, start, len(firsts) - end)

    def of_thread(self, thread: Record) -> list[ThreadPart]:
        """Return its sessions, the oldest first."""
        with self._store.reading() as db:
            by_session: dict[int, list[Record]] = {}
            for summary in sorted(records.get(db, thread.sources), key=lambda one: one.at):
                if summary.session_id:
                    by_session.setdefault(summary.session_id, []).append(summary)
            return [
                ThreadPart(_session(db, session_id), summaries, _commits(db, summaries))
                for session_id, summaries in by_session.items()
            ]


def _session(db: Database, session_id: int) -> Session:
    if not (row := sessions.described(db, session_id)):
        raise NotFound(f"There is no session {session_id}.")
    told = Counter[str](entry.reason for entry in injections.of_session(db, session_id))
    about = past_sessions.describe(db, session_id)
    return Session(session_id, about, row["started_at"], row["seen_at"], told)


def _commits(db: Database, summaries: list[Record]) -> list[tuple[Record, Commit]]:
    calls = threads.milestones(db, [one.turn_id for one in summaries if one.turn_id])
    return [(call, commit) for call in calls if (commit := activity.commit_in(call))]


def _turn(db: Database, first: Record, told: list[Told], linked: list[int]) -> Turn:
    said = records.verbatim_of_turn(db, first.turn_id) if first.turn_id else [first]
    learned = lessons.citing(db, [one.id for one in said if one.kind == "prompt"])
    # The sort is stable, so what was told follows the event that it answered.
    events: list[Record | Told] = [*said, *told]
    events.sort(key=lambda one: one.entry.at if isinstance(one, Told) else one.at)
    steps: list[Step] = []
    for event in events:
        if isinstance(event, Told):
            steps.append(Step("told", told=event))
        elif event.kind == "tool" or event.role == "narration" or event.subagent:
            if not steps or steps[-1].kind != "calls":
                steps.append(Step("calls"))
            steps[-1].records.append(event)
            if commit := activity.commit_in(event):
                steps.append(Step("commit", [event], commit=commit))
        else:
            taught = [lesson for lesson in learned if event.id in lesson.sources]
            steps.append(Step("message", [event], taught))
    findings = record_lists.findings(db, first.turn_id) if first.turn_id else []
    return Turn(first, steps, [one for one in findings if not one.role], first.id in linked)

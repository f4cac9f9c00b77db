"""The part of a briefing that says where the work stands."""

import os
from dataclasses import dataclass
from functools import cached_property

from backtrail.distill.threads.by_rules import has_work, last_work
from backtrail.distill.threads.grouping import TRUNK_SECONDS
from backtrail.model import Record, Thread
from backtrail.recall.arrival import Arrival
from backtrail.recall.known import Known
from backtrail.recall.other_sessions import is_running
from backtrail.recall.page import Page
from backtrail.recall.rendering import index_line, one_line
from backtrail.repo.branches import is_trunk
from backtrail.repo.freshness import FreshnessChecker
from backtrail.search.small_talk import is_real
from backtrail.store import evidence, record_lists, records, sessions, threads, turns
from backtrail.store.connection import Database
from backtrail.store.sessions import Session

THREAD = "Where the work stands:"
SESSIONS = "Other sessions here:"

JUST_CLEARED_SECONDS = 600
HANDOVER_SECONDS = 86_400


@dataclass
class Work:
    known: Known
    checker: FreshnessChecker
    arrival: Arrival

    def __post_init__(self) -> None:
        self._db = self.known.db

    def tell(self, page: Page, up_to: float) -> None:
        if self.arrival.task:
            return self._tell_task(page, up_to)
        if self.thread:
            # On a small page, shorter answers are better than none.
            for most_bytes in (500, 250, 120):
                if page.add(
                    THREAD, self._describe(self.thread, most_bytes), [self.thread.id], up_to
                ):
                    break
        if last := self._last_session:
            self._tell_undistilled(page, last, up_to)
        for session, state in self._set_aside.items():
            turn_id = turns.latest(self._db, session.id) or 0
            found = (
                records.last_of_turn(self._db, turn_id, k) for k in ("summary", "prompt", "tool")
            )
            if record := next(filter(None, found), None):
                page.add(SESSIONS, f"{state}: {index_line(record, '%Y-%m-%d %H:%M')}", [record.id])
        return None

    @cached_property
    def thread(self) -> Record | None:
        arrival = self.arrival
        if arrival.cause == "compact":  # Another session's goal would pass for its own.
            own = record_lists.of_session(self._db, arrival.session_id or 0, "summary", 1)
            found = threads.holding(self._db, [summary.id for summary in own])
            return next((t for t in found if t.sessions == 1 or not is_trunk(t.branch)), None)
        return self._attended_thread() or self._headless_run()

    def _headless_run(self) -> Record | None:
        """Return the latest thread if a script ran it, as where scripts drive all the work."""
        latest = next(iter(self.known.threads), None)
        summaries = self._summaries(latest) if latest else []
        return (
            latest
            if summaries and sessions.is_headless(self._db, summaries[-1].session_id)
            else None
        )

    def _attended_thread(self) -> Record | None:
        """Return this branch's thread, or else the latest one."""
        db, arrival = self._db, self.arrival
        branch = arrival.place.branch if arrival.place else None
        if not is_trunk(branch) and (
            own_thread := threads.on_branch(db, arrival.project.id, branch or "")
        ):
            return own_thread if own_thread.standing == "open" else None
        if not is_trunk(branch):  # a new branch often takes up what was done just before
            since = db.clock.now() - TRUNK_SECONDS
            return next((t for t in self._attended if t.files and t.at > since), None)
        on_trunk = [
            thread
            for thread in self._attended
            # One with a commit and no branch was made on a detached HEAD.
            if thread.branch == branch
            or (
                is_trunk(thread.branch) and not (arrival.place and (thread.branch or thread.commit))
            )
        ]
        # One quick question does not wipe out the day's work.
        recent = [thread for thread in on_trunk if thread.at > on_trunk[0].at - TRUNK_SECONDS]
        if not (thread := max(recent, key=_has_substance, default=None)):
            return None
        has_moved_on = any(t.at > thread.at and not is_trunk(t.branch) for t in self._attended)
        return thread if not has_moved_on or (thread.thread or Thread()).left_to_do else None

    @cached_property
    def _attended(self) -> list[Record]:
        """Return the threads that no script ran, and that the user has not closed."""
        return [thread for thread in self.known.threads if thread.standing == "open"]

    def is_set_aside(self, thread: Record) -> bool:
        """Return whether the thread's latest session is still running, or was just cleared."""
        aside = {session.id for session in self._set_aside}
        return bool(aside) and any(one.session_id in aside for one in self._summaries(thread)[-1:])

    def _describe(self, thread: Record, most_bytes: int) -> str:
        only_its_own = self.arrival.session_id if self.arrival.cause == "compact" else None
        thread = self.known.with_later_words(thread, only_its_own)
        fields, summaries = thread.thread or Thread(), self._summaries(thread)
        done = Thread(state=fields.state, dropped=fields.dropped, commits=fields.commits)
        is_ours = not self.is_set_aside(thread)
        where = f"Latest work on {thread.branch}" if thread.branch else "Latest work"
        if not is_trunk(thread.branch):
            if self.arrival.place and self.arrival.place.branch == thread.branch:
                where = "This branch"
            else:  # Its next steps are not this branch's.
                state = fields.state if thread.made_by == "model" else ""  # A quote may have some.
                done, is_ours = Thread(state=state), False
        work = last_work(summaries) if summaries else None
        if work and has_work(work) and self.checker.check(work).freshness.state == "reverted":
            # As likely, the user has committed them on a branch and come back.
            state = f"[reverted, or moved to another branch] {fields.state}"
            done, is_ours = done.model_copy(update={"state": state}), False
        goal = f": {one_line(fields.goal, most_bytes)}" if fields.goal else ""
        until = f"until {thread.created_at:%Y-%m-%d %H:%M}"
        lines = [f"{thread.citation} {one_line(where, 90)}, {until}{goal}"]
        told = fields.model_copy(update={"goal": ""}) if is_ours else done
        lines += [
            f"- {label}: {one_line(text, most_bytes)}" for label, text in told.labelled().items()
        ]
        if thread.files:
            lines.append(f"- Changed most: {one_line(', '.join(thread.paths[:3]), most_bytes)}")
        return "\n".join(lines)

    def _summaries(self, thread: Record) -> list[Record]:
        found = records.get(self._db, sorted(thread.sources)[-20:])
        return sorted(found, key=lambda summary: summary.at)

    def _tell_undistilled(self, page: Page, session_id: int, up_to: float) -> None:
        """A session may begin before the last turn is in its thread."""
        turn_id = turns.latest(self._db, session_id) or 0
        prompt, reply, summary = (
            records.last_of_turn(self._db, turn_id, kind) for kind in ("prompt", "reply", "summary")
        )
        branch = self.arrival.place.branch if self.arrival.place else None
        if not prompt or prompt.origin == "outside" or (branch and prompt.branch != branch):
            return
        is_filed = summary and threads.topic_holding(self._db, summary.id)
        if is_filed or evidence.has_order(self._db, prompt.id) or not is_real(prompt.text):
            return
        for record, label in ((prompt, "Last request"), (reply, "The agent said")):
            if record and record.id not in page.ids:
                line = f"{record.citation} {label}: {one_line(record.quotable or record.text, 500)}"
                page.add(THREAD, line, [record.id], up_to)

    def _tell_task(self, page: Page, up_to: float) -> None:
        turn_id = turns.latest(self._db, self.arrival.session_id or 0, self.arrival.task)
        if turn_id and (prompt := records.last_of_turn(self._db, turn_id, "prompt")):
            line = f"The user asked the main agent: {one_line(prompt.quotable or prompt.text, 200)}"
            page.add(THREAD, line, [prompt.id], up_to)

    @cached_property
    def _last_session(self) -> int | None:
        if self.arrival.cause == "compact":
            return self.arrival.session_id
        last = next((s for s in self._sessions if s not in self._set_aside), None)
        return last.id if last and not self._was_just_cleared(self._sessions[0]) else None

    @cached_property
    def _sessions(self) -> list[Session]:
        """Return the latest other sessions in this worktree."""
        project_id, place = self.arrival.project.id, self.arrival.place
        found = sessions.recent(self._db, project_id, place.worktree if place else None, limit=6)
        if not found:  # the repository may have been moved
            anywhere = sessions.recent(self._db, project_id, None, limit=6)
            found = [s for s in anywhere if s.worktree and not os.path.isdir(s.worktree)]
        return [session for session in found if session.id != self.arrival.session_id]

    @cached_property
    def _set_aside(self) -> dict[Session, str]:
        """Return the sessions whose next steps are not this one's to take, each with why."""
        found = {}
        for session in self._sessions:
            if not self._was_just_cleared(session) and self._goes_on_beside(session):
                found[session] = "Still running, and not yours to continue"
        latest = next((session for session in self._sessions if session not in found), None)
        if latest and self.arrival.cause != "compact" and self._was_just_cleared(latest):
            found[latest] = "Just cleared by the user"
        return found

    def _goes_on_beside(self, session: Session) -> bool:
        """Codex's sessions share one process, so there only a turn under way shows it."""
        is_apart = session.client_pid != self.arrival.client_pid
        return (is_apart or turns.has_open(self._db, session.id)) and is_running(session)

    def _was_just_cleared(self, session: Session) -> bool:
        """The new session's start may overtake the old one's end."""
        arrival = self.arrival
        if arrival.cause == "clear" and arrival.client_pid and not session.ended_at:
            return session.client_pid == arrival.client_pid
        is_recent = self._db.clock.now() - session.seen_at < JUST_CLEARED_SECONDS
        return session.end_reason == "clear" and is_recent


def _has_substance(thread: Record) -> bool:
    return bool(thread.files or (thread.thread or Thread()).left_to_do or len(thread.sources) > 2)


def interrupted_sessions(db: Database, arrival: Arrival) -> list[int]:
    """Return the last sessions in this checkout that broke off one after another, oldest first."""
    if not arrival.place or arrival.cause in ("compact", "clear"):
        return []
    latest = sessions.recent(db, arrival.project.id, arrival.place.worktree, limit=5)
    found: list[int] = []
    for session in (one for one in latest if one.id != arrival.session_id):
        if not _has_broken_off(db, session, arrival.place.branch):
            break
        # A retry that met the same limit at once has no work to hand over.
        turn_id = turns.latest(db, session.id) or 0
        if records.last_of_turn(db, turn_id, "tool") or turns.previous(db, turn_id):
            found.insert(0, session.id)
    return found


def _has_broken_off(db: Database, session: Session, branch: str | None) -> bool:
    """Return whether its last turn, on this branch and within a day, never came to its reply."""
    if session.end_reason == "clear" or session.seen_at < db.clock.now() - HANDOVER_SECONDS:
        return False
    # A client that has hit its usage limit is often left open, with its turn closed.
    if is_running(session) and turns.has_open(db, session.id):
        return False
    turn_id = turns.latest(db, session.id) or 0
    prompt, call, reply = (
        records.last_of_turn(db, turn_id, k) for k in ("prompt", "tool", "reply")
    )
    # An API error is stored as a failed reply, and a turn that we made go on has calls after one.
    has_ended = reply and not reply.failed and not (call and call.at > reply.at)
    return bool(prompt and not has_ended and prompt.branch == branch)

"""Holds the agent to the lessons that the user enforces: each at most once in a turn."""

import logging
import os
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from backtrail import activity, triggers
from backtrail.base.git import GitFailed
from backtrail.base.home import Home
from backtrail.capture.intake import Intake, Stored
from backtrail.events.call import Call
from backtrail.events.event import Event, FileUse
from backtrail.hosts.speakers import HELD_A_CALL, HELD_THE_END
from backtrail.model import Record, Trigger
from backtrail.privacy.redact import redact
from backtrail.recall.known import Known
from backtrail.recall.page import Page, short_page
from backtrail.recall.recipient import tell
from backtrail.recall.rendering import one_line, quotation
from backtrail.repo.next_commit import NextCommit, status
from backtrail.repo.profile import Profile
from backtrail.store import injections, lessons, records, turns
from backtrail.store.connection import Database
from backtrail.store.database import Store

log = logging.getLogger(__name__)

MOST_TOKENS = 1200
BEFORE_A_CALL = (
    f"{HELD_A_CALL}, for a lesson that the user enforces. Put it right, or, if the lesson does not "
    "apply here, make the same call again and it will go through."
)
AT_THE_END = (
    f"{HELD_THE_END}, for a lesson that the user enforces. Put it right, or, if the lesson does "
    "not apply here, say so and finish."
)


class Holder:
    def __init__(self, home: Home, store: Store, intake: Intake, profile: Profile) -> None:
        self._home, self._store, self._intake, self._profile = home, store, intake, profile
        self._enforced: list[Record] = []
        self._stamp: object = None
        self._lock = threading.Lock()
        # A lesson can come or go in many ways, and each of them is a write.
        store.after_writing = self._notice_changes
        with store.reading() as db:
            self._notice_changes(db)

    def hold(self, event: Event) -> tuple[Stored, str] | None:
        """Return why the call is denied or the turn goes on, with the session that is told so."""
        if not self._enforced or not (event.pending or event.can_go_on):
            return None
        try:
            stored = self._intake.session_of(event)
            reason = self._reason(stored) if stored else ""
        except Exception:  # A fault of ours must not stand in the agent's way.
            log.exception("Could not check the enforced lessons")
            return None
        return (stored, reason) if stored and reason else None

    def _notice_changes(self, db: Database) -> None:
        if (stamp := lessons.trigger_stamp(db)) == self._stamp:
            return
        self._enforced = lessons.enforced(db)
        with suppress(OSError):  # The next write tries again.
            if self._enforced:
                self._home.enforced.touch(0o600)
            else:
                self._home.enforced.unlink(missing_ok=True)
            self._stamp = stamp

    def _reason(self, stored: Stored) -> str:
        with self._store.reading() as db:
            broken = self._broken(db, stored)
        if not broken:
            return ""
        with self._lock:  # The hooks of parallel calls run at once.
            with self._store.reading() as db:
                held = _held_in_this_turn(db, stored.session_id, stored.event.subagent)
            due = [(lesson, seen) for lesson, seen in broken if lesson.id not in held]
            return tell(self._store, stored, "hold", self._page(stored.event, due))

    def _broken(self, db: Database, stored: Stored) -> list[tuple[Record, str]]:
        """Return each lesson that holds here and is not kept to, with what was seen."""
        project_id, work, found = stored.project.id, _Work(db, stored), []
        known = Known(db, self._profile, project_id, stored.event.place)
        for lesson in (one for one in self._enforced if one.project_id in (project_id, None)):
            if not (lesson.when and (seen := work.objection(lesson.when))):
                continue
            is_for_here = lesson.project_id or lesson.kind == "note"
            is_for_here = is_for_here or lesson in self._profile.for_project(db, project_id)
            if is_for_here and not known.why_outdated(lesson):
                found.append((lesson, seen))
        return found

    def _page(self, event: Event, due: list[tuple[Record, str]]) -> Page:
        section = BEFORE_A_CALL if event.pending else AT_THE_END
        page, masks = (
            short_page(MOST_TOKENS, section),
            self._intake.masks_for(None, event.at),
        )
        for lesson, seen in due:
            entry = f"{lesson.citation} {one_line(lesson.text, 1200)}"
            if lesson.lesson and lesson.lesson.quote not in ("", lesson.text):
                entry += f" ({quotation(lesson, 300)})"
            entry += f"\nWhat was seen: {one_line(masks.apply(redact(seen)), 300)}."
            # A lesson that was left out would hold the same call again.
            if not page.add(section, entry, [lesson.id], up_to=0.75):
                page.add(section, f"See also {lesson.citation}.", [lesson.id])
        return page


def _held_in_this_turn(db: Database, session_id: int, subagent: str | None) -> set[int]:
    """The clients' own guards against loops differ, so we count for ourselves, by agent."""
    prompt = records.last_of_turn(db, turns.latest(db, session_id) or 0, "prompt")
    told = injections.of_session(db, session_id)
    holds = (one for one in told if one.reason == "hold" and one.subagent == subagent)
    return {i for one in holds if not prompt or one.at >= prompt.at for i in one.record_ids}


class _Work:
    """Holds what the agent has done and is about to do. Each part is read only if needed."""

    def __init__(self, db: Database, stored: Stored) -> None:
        self._db, self._session_id = db, stored.session_id
        self._call, self._place = stored.event.pending, stored.event.place

    def objection(self, trigger: Trigger) -> str | None:
        if not (call := self._call):
            return self._to_the_end(trigger) if trigger.on == "done" else None
        if trigger.on == "edit":
            return _objection_to_edit(trigger, call)
        if trigger.on == "commit":
            return self._to_a_commit(trigger, call)
        return triggers.objection_to_call(trigger, call, [])

    def _to_the_end(self, trigger: Trigger) -> str | None:
        """A change that only git shows may be the user's, so it can only satisfy the trigger."""
        if not triggers.objection_to_state(trigger, self._turn):
            return None
        others = map(self._change_to, triggers.matching([*self._status], trigger.unless_changed))
        in_this_turn = [change for change in others if change.at >= self._turn[0].at]
        return triggers.objection_to_state(trigger, [*in_this_turn, *self._turn])

    def _to_a_commit(self, trigger: Trigger, call: Call) -> str | None:
        """Only the files that go into the commit count, whoever changed them."""
        commit = NextCommit(self._place.worktree, call)
        if not triggers.is_a_commit(call) or not commit.is_here:
            return None
        # If it seems to take nothing, the files are staged in a way that we cannot see.
        paths = commit.paths(self._status) or [
            path for path in activity.changed_paths(self._session) if path in self._status
        ]
        with suppress(GitFailed):
            paths += triggers.matching(commit.amended(), trigger.unless_changed)
        calls = [
            replace(one, files=[use for use in one.files if use.path in paths])
            for one in self._session
        ]
        state = sorted([*map(self._change_to, paths), *calls], key=lambda one: one.at)
        return triggers.objection_to_commit(trigger, call, state)

    @cached_property
    def _turn(self) -> list[Record]:
        return records.verbatim_of_turn(self._db, turns.latest(self._db, self._session_id) or 0)

    @cached_property
    def _session(self) -> list[Record]:
        return lessons.prompts_and_calls(self._db, self._session_id)

    @cached_property
    def _status(self) -> dict[str, str]:
        with suppress(GitFailed):
            return status(self._place.worktree) if self._place.in_git else {}
        return {}

    def _change_to(self, path: str) -> Record:
        """The file's time shows whether a check has run since. A deleted file has none."""
        at = 0.0
        with suppress(OSError):
            at = os.path.getmtime(os.path.join(self._place.worktree, path))
        return Record(kind="tool", title="", text="", at=at, files=[FileUse(path, changed=True)])


def _objection_to_edit(trigger: Trigger, call: Call) -> str | None:
    """The line itself is not quoted, since it may be the very secret that the lesson is about."""
    for diff in call.diffs:
        if triggers.objection_to_call(trigger, Call("edit", "", diffs=[diff]), []):
            return f"this adds a line that matches `{trigger.adds}` to {diff.path}"
    return None

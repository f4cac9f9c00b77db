"""Forgetting. A person's is at once and for good; an agent's only hides, for a week."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from backtrail import trust
from backtrail.base.errors import BadInput, NotFound
from backtrail.base.home import Home
from backtrail.base.place import locate
from backtrail.base.system.locks import locked
from backtrail.capture.intake import Intake
from backtrail.curate.forget_plan import EXAMINED, ForgetRequest, Forgotten, plan_of
from backtrail.curate.scrubbing import Progress, Scrubber
from backtrail.events.pauses import Pauses
from backtrail.events.withheld import Withheld, prompt_marks
from backtrail.model import VERBATIM_KINDS, Project, Record
from backtrail.repo.identity import Projects
from backtrail.repo.scope import Caller, Scopes
from backtrail.store import (
    batches,
    erasing,
    hidden_records,
    injections,
    lessons,
    projects,
    record_lists,
    records,
    sessions,
    shares,
    tombstones,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.file import backed_up

HIDDEN_SECONDS = 7 * 86_400
# A record that seems to have been hidden for longer shows a leap of the clock, perhaps a wrong one.
BELIEVABLE_SECONDS = 30 * 86_400
IMPORT_PATIENCE = 20  # seconds
_NOT_HERE = -1  # the id of a project that only backups hold
NAMELESS = "a forgotten project"
ON_A_HUB = {
    True: "What you shared leaves the hub, and other machines, as each of them next syncs.",
    False: "What a teammate shared stays on the hub; only they or its administrator can erase it.",
}


class Forgetter:
    def __init__(
        self,
        store: Store,
        known: Projects,
        scopes: Scopes,
        intake: Intake,
        scrubber: Scrubber,
        home: Home,
    ) -> None:
        self._home, self._pauses = home, Pauses(home)
        self._store, self._projects, self._scopes = store, known, scopes
        self._intake, self._scrubber = intake, scrubber
        self.progress: Progress | None = None

    def forget(self, caller: Caller, request: ForgetRequest) -> Forgotten:
        if not (request.ids or request.session or request.project or request.matching):
            raise BadInput("Say what to forget: ids, a session, a project or some matching text.")
        if request.ids and (request.session or request.project or request.matching):
            raise BadInput("Give either ids, or a session, project or matching text.")
        if request.matching and len(request.matching.strip()) < 3:
            raise BadInput("The text to match needs at least 3 characters.")
        takes_whole = not (request.ids or request.matching or request.dry_run)
        with between_imports(self._home) if takes_whole else nullcontext():
            return self._forget(caller, request)

    def _forget(self, caller: Caller, request: ForgetRequest) -> Forgotten:
        self._intake.drain()
        with self._store.reading() as db:
            session = request.session and sessions.whole_key(db, request.session)
        matching = request.matching and request.matching.strip()  # as it was pasted
        request = request.model_copy(update={"session": session, "matching": matching})
        project = self._project(request.project) if request.project else None
        plan = self._plan(request, project)
        with self._store.reading() as db:
            samples = records.get(db, [heading.id for heading in plan.named[:EXAMINED]])
        if request.dry_run:
            return plan
        if (
            not request.ids
            and request.confirmed is not None
            and len(plan.named) > request.confirmed
        ):
            raise BadInput("More records match than were shown, so nothing was erased; look again.")
        if caller.is_agent:
            with self._store.reading() as db:
                if any(one.id in plan.ids for one in lessons.enforced(db)):
                    trust.only_a_person(caller, "forget a lesson that is enforced")
        if not plan.size and request.matching and not caller.is_agent:
            if self._was_told(request.matching):
                with self._store.writing() as db:
                    erasing.erase_traces(db, [])
            self._scrubber.scrub()  # an earlier try may have got only half way
            plan.outcome, plan.remains = "erased", self._scrubber.remains([request.matching], [])
            return plan
        # A full disk must not stop what makes room. The transcripts still have their tombstones.
        with suppress(OSError):
            self._withhold(plan, None if caller.is_agent else request.matching)
        if caller.is_agent:
            with self._store.writing() as db:
                named = [
                    heading.id for heading in record_lists.by_ids(db, [h.id for h in plan.named])
                ]
                hidden_records.hide(db, named)
            plan.outcome, plan.backed_up = "hidden", []
            return plan
        self.progress = progress = self._scrubber.progress_for(len(plan.ids))
        try:
            shared = self._erase_rows(plan, request, project, progress)
            self._scrubber.scrub(progress)
        finally:
            self.progress = None
        needles = [request.matching] if request.matching else _needles(samples)
        plan.outcome, plan.remains = "erased", self._scrubber.remains(needles, plan.named)
        plan.remains[:0] = [
            f"{old.citation}, which was replaced, is current again: {old.title}"
            for old in plan.revived[:EXAMINED]
        ]
        if project and not (request.session or request.matching):
            self._pauses.rename(project.name, NAMELESS)  # its folders stay paused
        plan.remains += [ON_A_HUB[is_own] for is_own in sorted(shared)]
        return plan

    def _withhold(self, plan: Forgotten, text: str | None) -> None:
        """Keep it from returning in a summary, an echo or a fork of the sessions that knew it."""
        withheld = Withheld(self._home)
        with self._store.reading() as db:
            knowing = erasing.sessions_that_knew(db, plan.ids)
            prompts = erasing.prompts_among(db, plan.ids)
        for session, worktree, seen_at in knowing:
            withheld.note_gap(session, locate(worktree).root if worktree else "", seen_at, text)
        withheld.add_marks([mark for prompt in prompts for mark in prompt_marks(*prompt)])

    def _was_told(self, text: str) -> bool:
        """Whether the ledger quotes the text, as it may after the record has expired."""
        with self._store.reading() as db:
            is_here = injections.quote(db, text)
        return is_here or any(self._scrubber.ask_backups(lambda db: injections.quote(db, text)))

    def _erase_rows(
        self, plan: Forgotten, request: ForgetRequest, project: Project | None, progress: Progress
    ) -> set[bool]:
        """Delete the plan's records.

        For those that were shared, return whether they are the user's own.
        """
        with self._store.writing() as db:
            # More may have been distilled since the plan was made.
            plan.derived = record_lists.by_ids(
                db, erasing.made_from(db, [h.id for h in plan.named])
            )
            _erase(db, plan, progress.removing(self._store.path))
            shared = shares.ownership(db, plan.uids)
            if not request.ids and not request.matching:
                for key in {heading.session for heading in plan.backed_up if heading.session}:
                    tombstones.bury_session(db, key)
                erasing.drop_if_empty(db, project.id if project else None, request.session)
        self._projects.reconsider()
        return shared

    def _project(self, name: str) -> Project:
        try:
            return self._scopes.named(name)
        except NotFound:
            if any(self._scrubber.ask_backups(lambda backup: projects.named(backup, name))):
                return Project(_NOT_HERE, name)
            raise

    def _plan(self, request: ForgetRequest, project: Project | None) -> Forgotten:
        name = project.name if project else None
        wanted = backed_up.Wanted(request.ids, name, request.session, request.matching)
        with self._store.reading() as db:
            keys = backed_up.project_keys(db, name)
        answers = self._scrubber.ask_backups(lambda backup: backed_up.find(backup, wanted, keys))
        in_backups = {heading.uid: heading for found in answers for heading in found}
        with self._store.reading() as db:
            return plan_of(db, request, project.id if project else None, list(in_backups.values()))

    def erase_long_hidden(self) -> None:
        with self._store.writing() as db:
            hidden_records.restart_waiting_time(db, self._store.clock.now() - BELIEVABLE_SECONDS)
            due = [
                one
                for one in hidden_records.every(db)
                if one.at < self._store.clock.now() - HIDDEN_SECONDS
            ]
        if due:
            with self._store.writing() as db:
                _erase(db, Forgotten([], [], [], due))
        self._scrubber.scrub()


@contextmanager
def between_imports(home: Home) -> Iterator[None]:
    """Wait until no import runs, and keep the next one out.

    A project or a session must not vanish under an import, which holds on to its id.
    """
    deadline = time.monotonic() + IMPORT_PATIENCE
    while time.monotonic() < deadline:
        with locked(home.importing, wait=False) as is_free:
            if is_free:
                yield
                return
        time.sleep(0.05)
    raise BadInput("An import is running, so nothing was changed. Try again when it has ended.")


def erase_uid(db: Database, uid: str) -> bool:
    """Erase a record as if the user had forgotten it. Return whether it was here or hidden."""
    found = records.get(db, [records.id_of(db, uid) or 0])
    hidden = [one for one in hidden_records.every(db) if one.row["uid"] == uid]
    if found or hidden:
        derived = record_lists.by_ids(db, erasing.made_from(db, [record.id for record in found]))
        requests = {one.request for one in hidden}
        hidden += [
            h
            for h in hidden_records.every(db)
            if h.request in requests and h.row["kind"] == "digest"
        ]
        _erase(db, Forgotten([*found], derived, [], hidden))
    return bool(found or hidden)


def _erase(db: Database, plan: Forgotten, note_share: Callable[[float], object] = float) -> None:
    rows = [*((vars(h), True) for h in plan.named), *((vars(h), False) for h in plan.derived)]
    rows += [(one.row, one.was_named) for one in plan.hidden]
    erasing.keep_from_relearning(db, [h.id for h in plan.named], [h.id for h in plan.derived])
    erasing.remove(db, plan.ids, note_share=note_share)
    for heading in plan.backed_up:
        tombstones.bury(db, heading.uid)
    erasing.erase_traces(db, [*plan.ids, *(one.id for one in plan.hidden)])
    # A turn is distilled again from what is left of it, unless that would only bring back the same.
    cut = {row["turn_id"] for row, _ in rows if row["kind"] in VERBATIM_KINDS}
    unwanted = {row["turn_id"] for row, was_named in rows if was_named} - cut
    batches.never_distill_again(db, unwanted)
    batches.distill_again(db, {row["turn_id"] for row, _ in rows})


def _needles(samples: list[Record]) -> list[str]:
    lines = (max((r.text or r.title).split("\n"), key=len).strip()[:80] for r in samples)
    return [line for line in lines if len(line) >= 10][:5]

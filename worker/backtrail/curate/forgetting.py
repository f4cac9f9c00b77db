"""Forgetting. A person's is at once and for good; an agent's only hides, for a week."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from backtrail.base.errors import BadInput, NotFound
from backtrail.base.words import COMMON_WORDS
from backtrail.capture.intake import Intake
from backtrail.curate.progress import Progress
from backtrail.curate.scrubbing import Scrubber
from backtrail.events.pauses import Pauses
from backtrail.model import VERBATIM_KINDS, Heading, Project, Record
from backtrail.repo.identity import Projects
from backtrail.repo.scope import Caller, Scopes
from backtrail.search.requests import Arguments, Ids, Text
from backtrail.store import (
    batches,
    erasing,
    hidden_records,
    injections,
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
from backtrail.store.hidden_records import Hidden

HIDDEN_SECONDS = 7 * 86_400
# A record that seems to have been hidden for longer shows a leap of the clock, perhaps a wrong one.
BELIEVABLE_SECONDS = 30 * 86_400
# So many of the records named are looked for again afterwards, and their relatives offered.
EXAMINED = 20
_NOT_HERE = -1  # the id of a project that only backups hold
NAMELESS = "a forgotten project"
ON_A_HUB = {
    True: "What you shared leaves the hub, and other machines, as each of them next syncs.",
    False: "What a teammate shared stays on the hub; only they or its administrator can erase it.",
}


class ForgetRequest(Arguments):
    ids: Ids = Field(default_factory=list)
    session: Text | None = None
    project: Text | None = None
    matching: Text | None = None
    with_sources: bool = False
    dry_run: bool = False
    confirmed: int | None = None  # how many records the person was shown


@dataclass
class Forgotten:
    named: list[Heading]
    derived: list[Heading]
    offered: list[Heading]  # they hold the same text, and stay unless asked for
    hidden: list[Hidden]  # by an agent, earlier
    backed_up: list[Heading] = field(default_factory=list)  # only backups hold them
    revived: list[Heading] = field(default_factory=list)  # earlier versions, current again
    outcome: str = "dry run"
    remains: list[str] = field(default_factory=list)

    @property
    def ids(self) -> list[int]:
        return [heading.id for heading in (*self.named, *self.derived)]

    @property
    def uids(self) -> list[str]:
        shown = (*self.named, *self.derived, *self.backed_up)
        return [heading.uid for heading in shown] + [one.row["uid"] for one in self.hidden]

    @property
    def size(self) -> int:
        return len(self.uids)

    def to_json(self) -> dict[str, Any]:
        lists = {"results": self.named, "derived": self.derived, "offered": self.offered}
        lists |= {"backed_up": self.backed_up, "revived": self.revived}
        shown = {name: [heading.to_json() for heading in found] for name, found in lists.items()}
        hidden = [one.id for one in self.hidden]
        return {**shown, "hidden": hidden, "outcome": self.outcome, "remains": self.remains}


class Forgetter:
    def __init__(
        self,
        store: Store,
        known: Projects,
        scopes: Scopes,
        intake: Intake,
        scrubber: Scrubber,
        pauses: Pauses,
    ) -> None:
        self._pauses = pauses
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
        if not plan.size and request.matching and not caller.is_agent:
            if self._was_told(request.matching):
                with self._store.writing() as db:
                    erasing.erase_traces(db, [])
            self._scrubber.scrub()  # an earlier try may have got only half way
            plan.outcome, plan.remains = "erased", self._scrubber.remains([request.matching], [])
            return plan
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

    def _was_told(self, text: str) -> bool:
        """The ledger may still quote a record that has expired."""
        with self._store.reading() as db:
            is_here = injections.quote(db, text)
        return is_here or any(self._scrubber.ask_backups(lambda db: injections.quote(db, text)))

    def _erase_rows(
        self, plan: Forgotten, request: ForgetRequest, project: Project | None, progress: Progress
    ) -> set[bool]:
        """For those that were shared, whether they are the user's own."""
        with self._store.writing() as db:
            # Again, for what was distilled since.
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
            return _plan(db, request, project.id if project else None, list(in_backups.values()))

    def erase_long_hidden(self) -> None:
        with self._store.writing() as db:
            hidden_records.restart_weeks(db, self._store.clock.now() - BELIEVABLE_SECONDS)
            due = [
                one
                for one in hidden_records.every(db)
                if one.at < self._store.clock.now() - HIDDEN_SECONDS
            ]
        if due:
            with self._store.writing() as db:
                _erase(db, Forgotten([], [], [], due))
        self._scrubber.scrub()


def erase_uid(db: Database, uid: str) -> bool:
    """As if the user had forgotten it. False unless it is here, or hidden."""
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


def _plan(
    db: Database, request: ForgetRequest, project_id: int | None, in_backups: list[Heading]
) -> Forgotten:
    session_ids = sessions.ids_of(db, request.session) if request.session else []
    if request.session and not session_ids and not in_backups:
        raise NotFound(f"There is no session {request.session[:60]!r}.")

    def is_meant(one: Hidden) -> bool:
        if request.ids:
            return one.id in request.ids
        is_there = project_id in (None, one.row["project_id"])
        is_then = not request.session or one.row["session_id"] in session_ids
        return is_there and is_then and one.holds(request.matching or "")

    hidden = hidden_records.every(db)
    requests = {one.request for one in hidden if is_meant(one)}
    by_id = {one.id: one for one in hidden}

    def is_anothers_version(one: Hidden) -> bool:
        later = by_id.get(one.row["superseded_by"])
        return bool(
            later and (not is_meant(later) if later.was_named else is_anothers_version(later))
        )

    hidden = [
        one
        for one in hidden
        if is_meant(one)
        or (one.request in requests and not one.was_named and not is_anothers_version(one))
    ]
    live = {heading.uid: records.id_of(db, heading.uid) for heading in in_backups}
    hidden_uids = {one.row["uid"] for one in hidden}
    only_there = [h for h in in_backups if not live[h.uid] and h.uid not in hidden_uids]
    if request.ids:
        elsewhere = {one.id for one in hidden} | {heading.id for heading in only_there}
        ids = [record.id for record in records.get_all(db, set(request.ids) - elsewhere)]
    else:
        ids = erasing.ids_where(db, project_id, request.session, request.matching)
        # A backup may hold the text in an earlier wording of a record that is still here.
        ids = list(dict.fromkeys([*ids, *filter(None, live.values())]))
    offered = _holding_the_same(db, ids) if request.ids else []
    if request.with_sources:
        ids, offered = [*ids, *offered], []
    derived = erasing.made_from(db, ids)
    offered = [record_id for record_id in offered if record_id not in derived]
    named, made, alike = (record_lists.by_ids(db, some) for some in (ids, derived, offered))
    revived = record_lists.by_ids(db, erasing.current_again(db, [*ids, *derived]))
    return Forgotten(named, made, alike, hidden, only_there, revived)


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


def _holding_the_same(db: Database, ids: list[int]) -> list[int]:
    """Among their sources, their turns and their other versions."""
    found: list[int] = []
    for record in records.get(db, ids[:EXAMINED]):
        versions = [
            record.superseded_by or 0,
            *(h.id for h in record_lists.replaced_by(db, record.id)),
        ]
        near = records.get(db, [*record.sources, *versions])
        near += records.verbatim_of_turn(db, record.turn_id) if record.turn_id else []
        pieces = _pieces(record)
        found += [other.id for other in near if other.id not in ids and pieces & _pieces(other)]
    return sorted(set(found))


def _pieces(record: Record) -> set[str]:
    """Its codes and names with digits, and each run of four words that is not all everyday ones."""
    words = re.findall(
        r"\w[\w.@-]*\w|\w", "\n".join([record.title, record.text, *record.facts]).casefold()
    )
    codes = {word for word in words if len(word) > 5 and re.search(r"\d", word)}
    runs = (words[n : n + 4] for n in range(len(words) - 3))
    return codes | {" ".join(run) for run in runs if not COMMON_WORDS.issuperset(run)}


def _needles(samples: list[Record]) -> list[str]:
    lines = (max((r.text or r.title).split("\n"), key=len).strip()[:80] for r in samples)
    return [line for line in lines if len(line) >= 10][:5]

"""Decides in which project a turn is filed, when a session works in several repositories.

A session begins in the folder that was opened, and then follows its files. It has a row in
`sessions` for each project that it has been in. docs/architecture.md gives the rules.
"""

import functools
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

from backtrail.base.place import Place, locate
from backtrail.base.system.paths import is_absolute, normal, real
from backtrail.base.text import headline
from backtrail.events.call import Call, Diff
from backtrail.events.event import Event, EventEntry, FileUse
from backtrail.model import Project, Record
from backtrail.repo.git import with_head
from backtrail.repo.identity import Projects
from backtrail.store import records, sessions, transcripts, turns
from backtrail.store.connection import Database

T = TypeVar("T", EventEntry, Record)


class Filed(NamedTuple):
    event: Event  # Its place and its paths are those of the project.
    project: Project


@dataclass(frozen=True)
class Target:
    """The checkout in which a call did its work."""

    place: Place
    project: Project | None  # None stands for the project that was opened.
    is_edit: bool


def target_of(event: Event, projects: Projects) -> Target | None:
    """Return where the event's call worked. This may run git, so it takes no transaction."""
    if not (call := event.entry.call if event.entry else event.pending):
        return None
    opened = event.place
    files = event.entry.files if event.entry else [FileUse(d.path, True) for d in call.diffs]
    edited = [use for use in files if use.changed]
    paths = [normal(opened.worktree, use.path) for use in edited or files]
    folders = [os.path.dirname(path) for path in paths]
    if call.action == "run" and not folders and (call.folder or opened.in_git):
        folders = [normal(opened.worktree, call.folder)]
    places = list(filter(None, (_checkout_of(folder, opened) for folder in folders)))
    if opened in places:
        return Target(opened, None, bool(edited))
    for place in places:
        # A repository that is only read may be a dependency, and so does not become a project.
        is_own = edited or (not opened.in_git and _is_in(place.worktree, opened))
        if project := projects.at(place) if is_own else projects.known_at(place):
            return Target(_as_at(event, place), project, bool(edited))
    return None


def file_event(db: Database, event: Event, opened: Project, target: Target | None) -> Filed:
    """Return where the event belongs. If its call changes that, its turn is moved there too."""
    row = sessions.at_the_time(db, event)
    here = filed_in(row, event) if row and row.moved_to else Filed(event, opened)
    if not target or (project := target.project or opened) == here.project:
        return here
    session_id = sessions.see(db, here.event, here.project)
    if turn_id := turns.latest(db, session_id, None if event.subagent else event.turn):
        # An edit counts for more than a look, and the opened repository wins a tie.
        wins_a_tie = not target.project and event.place.in_git
        has_worked, has_edited = turns.work_in_own_checkout(db, turn_id)
        # Outside git, the opened folder only holds a turn that has edited a file of its own.
        has_worked &= has_edited or here.event.place.in_git
        is_outweighed = 1 + target.is_edit + wins_a_tie <= has_worked + has_edited
        if is_outweighed or turns.batched_through(db, turn_id):
            return here
    there = Filed(_event_at(event, target.place), project)
    new_id = sessions.see(db, there.event, project)
    sessions.set_opened_in(db, new_id, event.place.worktree if target.project else "")
    transcripts.hand_over(db, session_id, new_id)
    if turn_id:
        for record in records.verbatim_of_turn(db, turn_id):
            moved = _rebased(record, here.event.place, target.place)
            moved.project_id, moved.session_id = project.id, new_id
            moved.branch, moved.commit = target.place.branch, target.place.commit
            records.rewrite(db, record.id, moved)
        turns.move(db, turn_id, new_id)
    return there


def filed_in(row: sessions.Filing, event: Event) -> Filed:
    if not row.moved_to:
        return Filed(event, row.project)
    place = replace(locate(row.moved_to), worktree=row.moved_to)
    return Filed(_event_at(event, _as_at(event, place)), row.project)


def _checkout_of(folder: str, opened: Place) -> Place | None:
    """Return the repository that holds the folder, or else the opened place if that does."""
    if "\0" in folder:
        return None
    place = _locate_past(folder) if opened.is_past else locate(folder)
    if place.in_git and place.root != opened.root and not _is_incidental(place, opened):
        return place
    return opened if _is_in(folder, opened) else None


_locate_past = functools.lru_cache(1024)(locate)


def _is_incidental(place: Place, opened: Place) -> bool:
    """Whether it holds dotfiles, a tool's own data or a scratch copy, or surrounds what is open."""
    own_parts = set(PurePosixPath(place.root).parts) - set(PurePosixPath(opened.worktree).parts)
    temporary = real(tempfile.gettempdir()) + "/"
    return (
        any(part.startswith(".") and part != ".bare" for part in own_parts)
        or place.root == real(os.path.expanduser("~"))
        or (place.root.startswith(temporary) and not opened.root.startswith(temporary))
        or _is_in(opened.worktree, place)
    )


def _is_in(folder: str, place: Place) -> bool:
    return not is_absolute(place.relative_folder(folder))


def _as_at(event: Event, place: Place) -> Place:
    if event.place.is_past:
        return replace(place, branch=None, commit=None, is_past=True)
    return with_head(place)


def _event_at(event: Event, place: Place) -> Event:
    old = event.place
    if place == old:
        return event
    return replace(
        event,
        place=place,
        entry=event.entry and _rebased(event.entry, old, place),
        pending=event.pending and _rebased_call(event.pending, old, place),
        whole_diffs=_rebased_diffs(event.whole_diffs, old, place),
    )


def _rebased(entry: T, old: Place, new: Place) -> T:
    """Return a copy whose paths are given from the top of the new checkout."""
    if not entry.call:
        return replace(entry)
    call, title, files = _rebased_call(entry.call, old, new), entry.title, []
    for use in entry.files:
        path = new.relative(use.path, old.worktree)
        files.append(replace(use, path=path, fingerprint=use.fingerprint or new.fingerprint(path)))
        if call.action != "run":  # A command stays as it was typed.
            call = replace(call, request=call.request.replace(f" {use.path}", f" {path}", 1))
    if call.heading != entry.call.heading:
        title = headline(title.partition(call.heading.split()[0])[0] + call.heading)
    return replace(entry, title=title, text=call.text, call=call, files=files)


def _rebased_call(call: Call, old: Place, new: Place) -> Call:
    folder = call.folder
    if call.action == "run":
        folder = new.relative_folder(folder, old.worktree)
    return replace(call, folder=folder, diffs=_rebased_diffs(call.diffs, old, new))


def _rebased_diffs(diffs: list[Diff], old: Place, new: Place) -> list[Diff]:
    return [replace(diff, path=new.relative(diff.path, old.worktree)) for diff in diffs]

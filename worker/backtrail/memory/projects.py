"""Listing, pausing, renaming and merging projects."""

import os
from typing import Any

from backtrail.base.errors import BadInput
from backtrail.base.place import locate
from backtrail.curate.forgetting import between_imports
from backtrail.events.pauses import Pauses
from backtrail.memory.parts import Parts
from backtrail.privacy.redact import redact
from backtrail.repo.pausing import update_pauses
from backtrail.store import projects, shares, statistics


def listing(parts: Parts) -> list[dict[str, Any]]:
    with parts.store.reading() as db:
        checkouts, sizes = projects.checkouts(db), statistics.project_sizes(db)
    return [
        {**size._asdict(), "folders": [c.root for c in checkouts if c.project.name == size.name]}
        for size in sizes
    ]


def pause(parts: Parts, name: str) -> None:
    pauses = Pauses(parts.home)
    if name == Pauses.EVERYTHING:
        return pauses.pause(name, [])
    parts.intake.drain()  # what was said before the pause is kept
    name, roots = parts.scopes.with_roots(name)
    pauses.pause(name, roots)
    # A checkout may have gained its first commit or a remote since the last session.
    parts.projects.reconsider()
    for root in filter(os.path.isdir, roots):
        parts.projects.known_at(locate(root))
    return update_pauses(pauses, parts.store)


def rename(parts: Parts, name: str, new_name: str) -> str:
    project, new_name = parts.scopes.named(name), " ".join(redact(new_name).split())
    if not 0 < len(new_name) <= 200 or new_name[0] in "/*":
        raise BadInput("A project's name has 1 to 200 characters, and does not start with / or *.")
    with parts.store.writing() as db:
        if projects.named(db, new_name):
            raise BadInput(f"There is a project named {new_name!r} already; merge into it instead.")
        projects.rename(db, project.id, new_name)
    _follow(parts, project.name, new_name)
    return f"{project.name} is now {new_name}."


def merge(parts: Parts, name: str, into_name: str) -> str:
    project, into = parts.scopes.named(name), parts.scopes.named(into_name)
    if project == into:
        raise BadInput(f"{project.name} cannot be merged into itself.")
    with between_imports(parts.home), parts.store.writing() as db:
        projects.merge(db, project.id, into.id)
        was_shared = shares.suspend(db, into.id)  # nobody has agreed to share what it gained
    _follow(parts, project.name, into.name)
    parts.vectors.discard()
    done = f"{project.name} is now part of {into.name}."
    if was_shared:
        return f"{done} It is shared again once you have run {parts.home.command('sync')}."
    return done


def _follow(parts: Parts, old: str, new: str) -> None:
    parts.projects.reconsider()
    if old in (shared := parts.settings.current.sync_projects):
        renamed = dict.fromkeys(new if name == old else name for name in shared)
        parts.settings.change({"sync_projects": list(renamed)})
    pauses = Pauses(parts.home)
    pauses.rename(old, new)
    update_pauses(pauses, parts.store)

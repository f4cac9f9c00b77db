"""The internal routes that list, pause, rename and merge projects."""

import os
from typing import Any

from starlette.routing import Route

from backtrail.base.errors import BadInput
from backtrail.base.place import locate
from backtrail.events.pauses import Pauses
from backtrail.privacy.redact import redact
from backtrail.repo.pausing import update_pauses
from backtrail.server.api.endpoint import Call, endpoint
from backtrail.store import projects as stored
from backtrail.store import shares, statistics


def projects(call: Call) -> list[dict[str, Any]]:
    with call.services.store.reading() as db:
        checkouts, sizes = stored.checkouts(db), statistics.project_sizes(db)
    return [
        {**size._asdict(), "folders": [c.root for c in checkouts if c.project.name == size.name]}
        for size in sizes
    ]


def pause(call: Call) -> None:
    services, pauses = call.services, Pauses(call.services.home)
    services.intake.drain()  # what was said before the pause is kept
    name, roots = services.scopes.with_roots(call.arguments["name"])
    pauses.pause(name, roots)
    # A checkout may have gained its first commit or a remote since the last session.
    services.projects.reconsider()
    for root in filter(os.path.isdir, roots):
        services.projects.known_at(locate(root))
    update_pauses(pauses, services.store)


def rename(call: Call) -> str:
    services, name = call.services, " ".join(redact(call.arguments["new_name"]).split())
    project = services.scopes.named(call.arguments["name"])
    if not 0 < len(name) <= 200 or name[0] in "/*":
        raise BadInput("A project's name has 1 to 200 characters, and does not start with / or *.")
    with services.store.writing() as db:
        if stored.named(db, name):
            raise BadInput(f"There is a project named {name!r} already; merge into it instead.")
        stored.rename(db, project.id, name)
    _follow(call, project.name, name)
    return f"{project.name} is now {name}."


def merge(call: Call) -> str:
    services = call.services
    project, into = (services.scopes.named(call.arguments[key]) for key in ("name", "into"))
    if project == into:
        raise BadInput(f"{project.name} cannot be merged into itself.")
    with services.store.writing() as db:
        stored.merge(db, project.id, into.id)
        was_shared = shares.suspend(db, into.id)  # nobody has agreed to share what it gained
    _follow(call, project.name, into.name)
    services.vectors.discard()
    again = f" It is shared again once you have run {services.home.command('sync')}." * was_shared
    return f"{project.name} is now part of {into.name}.{again}"


def _follow(call: Call, old: str, new: str) -> None:
    call.services.projects.reconsider()
    if old in (shared := call.services.settings.current.sync_projects):
        renamed = dict.fromkeys(new if name == old else name for name in shared)
        call.services.settings.change({"sync_projects": list(renamed)})
    pauses = Pauses(call.services.home)
    pauses.rename(old, new)
    update_pauses(pauses, call.services.store)


ROUTES = [
    Route(f"/internal/{function.__name__}", endpoint(function), methods=["POST"])
    for function in (projects, pause, rename, merge)
]

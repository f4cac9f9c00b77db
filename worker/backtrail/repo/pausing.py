"""Tells the pauses what the store knows of their projects, for the times when no worker runs."""

from contextlib import suppress

from backtrail.events.pauses import Pauses
from backtrail.events.switches import Switches
from backtrail.store import projects
from backtrail.store.connection import Database
from backtrail.store.database import Store


def update_pauses(pauses: Pauses, store: Store) -> None:
    if not (names := pauses.names()):
        return
    with store.reading() as db:
        known = projects.checkouts(db)
    for name in names:
        if own := [checkout for checkout in known if checkout.project.name == name]:
            with suppress(OSError):  # a full disk must not stop the intake; it tries again
                pauses.extend(name, [c.root for c in own], [c.lineage for c in own])


def switched_off(db: Database, pauses: Pauses, switches: Switches) -> set[int]:
    """Return the projects that are paused or excluded."""
    named = filter(None, (projects.named(db, name) for name in pauses.names()))
    return {project.id for project in named} | {
        checkout.project.id
        for checkout in projects.checkouts(db)
        if pauses.covering(checkout.root, checkout.project.name)
        or switches.excludes_folders(checkout.root)
    }

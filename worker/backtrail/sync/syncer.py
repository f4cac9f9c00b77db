"""When to sync. It has a thread of its own, and holds no lock of the store's while it waits."""

import os
import random
import threading
import time
from collections.abc import Collection
from datetime import datetime
from typing import Any

from backtrail.curate.scrubbing import Scrubber
from backtrail.edge.errors import BacktrailError, BadInput
from backtrail.edge.home import Home
from backtrail.edge.setup.environment import ensure_extra
from backtrail.edge.switches import Pauses
from backtrail.loop import Loop
from backtrail.repo.identity import Projects
from backtrail.repo.scope import Caller, Scopes
from backtrail.settings import SettingsFile
from backtrail.store import projects, sharing
from backtrail.store.database import Store
from backtrail.sync.outcome import Outcome

EVERY_SECONDS = 60
SOON_SECONDS = 10  # when there is something to send
# A wrong password, tried too often, may lock the account.
LONGEST_REST_SECONDS = 900


class Syncer(Loop):
    def __init__(
        self,
        home: Home,
        store: Store,
        settings: SettingsFile,
        known: Projects,
        scopes: Scopes,
        scrubber: Scrubber,
    ) -> None:
        super().__init__("sync")
        self._home, self._store, self._settings = home, store, settings
        self._projects, self._scopes, self._scrubber = known, scopes, scrubber
        self._lock = threading.Lock()
        self._last = self._running = Outcome()
        self._tried: object = None  # the settings of the last sync
        self._due_at = self._look_at = 0.0
        self._failures = 0

    def sync(self, caller: Caller, agreed: Collection[str] = ()) -> Outcome:
        """At once. A project that is new to the hub is only offered, unless it is `agreed`."""
        settings, command = self._settings.current, self._home.command
        if not settings.sync_url:
            raise BadInput(f"No hub is set; {command('config sync_url postgresql://…')} names one.")
        if agreed and caller.is_agent:
            raise BadInput("Only a person can begin to share a project, in their own terminal.")
        # On a new machine, this may be the first that is heard of the repository.
        if (place := caller.place) and {os.path.basename(place.root), place.root} & {
            *settings.sync_projects
        }:
            self._projects.at(place)
        outcome = self._exchange(agreed, may_offer=True)
        if not settings.sync_projects and not outcome.tally["withdrawn"] and not outcome.problems:
            raise BadInput(f"No project is listed; {command('config sync_projects NAME')} does so.")
        self._scrubber.scrub()  # after a sync in the background, upkeep does
        return outcome

    def step(self) -> bool:
        now, has_changed = time.monotonic(), self._wanted() != self._tried
        if not self._settings.current.sync_url or (now < self._look_at and not has_changed):
            return False
        self._look_at = now + SOON_SECONDS
        with self._store.reading() as db:
            has_begun = sharing.shares(db)
        if not has_begun or Pauses.EVERYTHING in Pauses(self._home).names():
            return False
        if has_changed or now >= self._due_at or (not self._failures and self._backlog()):
            self._exchange((), may_offer=False)
        return False

    def hurry(self) -> None:
        self._due_at = self._look_at = 0
        self.wake()

    def problems(self) -> list[str]:
        settings = self._settings.current
        if not settings.sync_url:
            return []
        with self._store.reading() as db:
            has_begun = sharing.shares(db)
        last = self._last if self._tried == self._wanted() else Outcome()
        found = [*last.problems, *filter(None, [self.problem])]
        if not found and (waiting := last.unagreed if has_begun else settings.sync_projects):
            found.append(
                f"Sync has not begun for {', '.join(waiting)}; {self._home.command('sync')} shows "
                "what would be shared, and asks."
            )
        return found

    def status(self) -> dict[str, Any] | None:
        settings = self._settings.current
        if not settings.sync_url:
            return None
        shares = self._listed_shares()
        at = max((share.synced_at or 0 for share in shares), default=0)
        return {
            "hub": self._last.hub or next((share.hub for share in shares), ""),
            "projects": settings.sync_projects,
            "synced_at": datetime.fromtimestamp(int(at)).astimezone().isoformat() if at else None,
            "backlog": self._backlog(),
            "progress": self._running.counts if self._lock.locked() else None,
            "problems": self.problems(),
        }

    def _exchange(self, agreed: Collection[str], may_offer: bool) -> Outcome:
        with self._lock:
            self._running = outcome = Outcome()
            url, names = wanted = self._wanted()
            paused = [] if may_offer else Pauses(self._home).names()
            try:
                ensure_extra("sync", "psycopg", "psycopg_binary")
                from backtrail.sync.exchange import Exchange  # needs the extra

                active = [name for name in names if name not in paused]
                Exchange(self._store, self._scopes, outcome).run(url, active, agreed, may_offer)
            except BacktrailError as error:
                outcome.problems.append(str(error))
            finally:
                self._failures = 0 if outcome.synced or not outcome.problems else self._failures + 1
                rest = min(EVERY_SECONDS * 2 ** max(self._failures - 1, 0), LONGEST_REST_SECONDS)
                # Unevenly, so that a hub that comes back is not met by everyone at once.
                self._due_at = time.monotonic() + rest * random.uniform(0.8, 1.2)
                self._last, self._tried = outcome, wanted
            return outcome

    def _wanted(self) -> tuple[str, list[str]]:
        return self._settings.current.sync_url, self._settings.current.sync_projects

    def _listed_shares(self) -> list[sharing.Share]:
        names = self._settings.current.sync_projects
        with self._store.reading() as db:
            ids = {project.id for name in names if (project := projects.named(db, name))}
            ids |= {one.project.id for one in projects.checkouts(db) if one.root in names}
            return [share for share in sharing.shares(db) if share.project_id in ids]

    def _backlog(self) -> int:
        listed = self._listed_shares()
        with self._store.reading() as db:
            to_erase = sum(sharing.number_to_erase(db, share) for share in sharing.shares(db))
            return to_erase + sum(sharing.number_unsent(db, share) for share in listed)

"""When to sync. It has a thread of its own, and holds no lock of the store's while it waits."""

import logging
import os
import random
import threading
import time
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.home import Home
from backtrail.base.loop import Loop
from backtrail.curate.scrubbing import Scrubber
from backtrail.events.pauses import Pauses
from backtrail.launch.environment import ensure_extra
from backtrail.repo.identity import Projects
from backtrail.repo.scope import Caller, Scopes
from backtrail.settings import SettingsFile
from backtrail.store import projects, shares
from backtrail.store.database import Store
from backtrail.sync.outcome import Outcome

log = logging.getLogger(__name__)

EVERY_SECONDS = 60
SOON_SECONDS = 10  # when there is something to send
# A wrong password, tried too often, may lock the account.
LONGEST_REST_SECONDS = 900
ONLY_A_PERSON = "Only a person can begin to share a project, in their own terminal."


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
        self._noticed: object = None
        self._due_at = self._look_at = 0.0
        self._failures = 0
        self._left_over = 0  # of the backlog, which trying sooner would not send

    def sync(self, caller: Caller, agreed: Collection[str] = ()) -> Outcome:
        """Sync now. A project that is new to the hub is only offered, unless it is `agreed`."""
        settings, command = self._settings.current, self._home.command
        if not settings.sync_url:
            raise BadInput(f"No hub is set; {command('config sync_url postgresql://…')} names one.")
        if agreed and caller.is_agent:
            raise BadInput(ONLY_A_PERSON)
        # On a new machine, this may be the first that is heard of the repository.
        listed = set(settings.sync_projects)
        if (place := caller.place) and listed & {os.path.basename(place.root), place.root}:
            self._projects.at(place)
        self._notice_changes()
        outcome = self._exchange(settings.sync_projects, agreed, may_offer=not caller.is_agent)
        if outcome.unagreed and caller.is_agent:
            outcome = replace(outcome, offers=[], problems=[*outcome.problems, ONLY_A_PERSON])
        self._scrubber.scrub()  # after a sync in the background, upkeep does
        return outcome

    def step(self) -> bool:
        self._notice_changes()
        settings, now = self._settings.current, time.monotonic()
        if not settings.sync_url or now < self._look_at:
            return False
        self._look_at, pauses = now + SOON_SECONDS, Pauses(self._home)
        with self._store.reading() as db:
            if not shares.shares(db) or Pauses.EVERYTHING in pauses.names():
                return False
        if now >= self._due_at or (not self._failures and self._backlog() != self._left_over):
            # A project is listed by its name or by its folder.
            self._exchange([p for p in settings.sync_projects if not pauses.covering(p, p)])
        return False

    def hurry(self) -> None:
        self._due_at = self._look_at = 0
        self.wake()

    def problems(self) -> list[str]:
        settings = self._settings.current
        if not settings.sync_url:
            return []
        with self._store.reading() as db:
            has_begun = shares.shares(db)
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

    def _notice_changes(self) -> None:
        """Suspend each project that was taken off the list, since that withdraws consent."""
        if (wanted := self._wanted()) == self._noticed or self._settings.load().problems:
            return
        self._noticed, self._due_at, self._look_at = wanted, 0, 0
        with self._store.reading() as db:
            shared = {share.project_id for share in shares.shares(db)}
        for project_id in filter(None, shared - {one.project_id for one in self._listed_shares()}):
            with self._store.writing() as db:
                shares.suspend(db, project_id)

    def _exchange(
        self, names: list[str], agreed: Collection[str] = (), may_offer: bool = False
    ) -> Outcome:
        with self._lock:
            self._running = outcome = Outcome()
            wanted = self._wanted()
            try:
                ensure_extra("sync", "psycopg", "psycopg_binary")
                from backtrail.sync.exchange import Exchange  # needs the extra

                Exchange(self._store, self._scopes, outcome).run(
                    wanted[0], names, agreed, may_offer
                )
            except BacktrailError as error:
                outcome.problems.append(str(error))
            except Exception as error:
                log.exception("Sync failed")
                outcome.problems.append(
                    f"Sync failed with {type(error).__name__}; see {self._home.logs}."
                )
            self._failures = 0 if outcome.synced or not outcome.problems else self._failures + 1
            rest = min(EVERY_SECONDS * 2 ** max(self._failures - 1, 0), LONGEST_REST_SECONDS)
            # The rest varies, so that a hub that comes back is not met by everyone at once.
            self._due_at = time.monotonic() + rest * random.uniform(0.8, 1.2)
            self._last, self._tried = outcome, wanted
            is_whole = outcome.synced == wanted[1] and not outcome.problems
            self._left_over = 0 if is_whole else self._backlog()
            return outcome

    def _wanted(self) -> tuple[str, list[str]]:
        return self._settings.current.sync_url, self._settings.current.sync_projects

    def _listed_shares(self) -> list[shares.Share]:
        names = self._settings.current.sync_projects
        with self._store.reading() as db:
            ids = {project.id for name in names if (project := projects.named(db, name))}
            ids |= {one.project.id for one in projects.checkouts(db) if one.root in names}
            return [share for share in shares.shares(db) if share.project_id in ids]

    def _backlog(self) -> int:
        listed = self._listed_shares()
        with self._store.reading() as db:
            here = (share for share in shares.shares(db) if self._last.hub in ("", share.hub))
            to_erase = sum(shares.number_to_erase(db, share) for share in here)
            return to_erase + sum(shares.number_unsent(db, share) for share in listed)

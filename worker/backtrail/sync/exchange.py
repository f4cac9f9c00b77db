"""One visit to the hub, for every listed project."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from backtrail.base.errors import NotFound
from backtrail.model import Project
from backtrail.repo.scope import Scopes
from backtrail.store import projects, shares
from backtrail.store.database import Store
from backtrail.store.shares import Share
from backtrail.sync.connection import Address, Connection, HubError, Refused
from backtrail.sync.hub import Hub, Repository
from backtrail.sync.outcome import Offer, Outcome
from backtrail.sync.pulling import Pull
from backtrail.sync.pushing import Push

TITLES_SHOWN = 10


@dataclass
class Exchange:
    store: Store
    scopes: Scopes
    outcome: Outcome

    def run(self, url: str, names: list[str], agreed: Collection[str], may_offer: bool) -> None:
        """Sync the projects. Only a person's own command reaches a hub that has no consent yet."""
        try:
            address = Address(url)
            self.outcome.hub = address.name
            if not may_offer and not self._shares(address.name):
                self.outcome.unagreed += names
                return
            with closing(Connection(address)) as connection:
                hub = Hub(connection)
                self.outcome.role = hub.role
                self._erase_all(hub)  # first, so that no other trouble delays it
                for name in dict.fromkeys(names):
                    with self._noting_refusal():
                        self._sync(hub, name, name in agreed)
                for share in self._shares(hub.name):
                    if not share.project_id:
                        Pull(self.store, hub, share, self.outcome.tally).run()
                self._erase_all(hub)  # what the pulls have shown to be still there
        except (HubError, Refused) as error:
            self.outcome.problems.append(str(error))

    def _sync(self, hub: Hub, name: str, is_agreed: bool) -> None:
        try:
            project = self.scopes.named(name)
        except NotFound:
            raise Refused(
                f"sync_projects lists {name[:80]!r}, which is no project here; correct it, or run "
                "`backtrail sync` in its checkout."
            ) from None
        repository = self._repository(project)
        called, key = hub.find(repository)
        share = next((one for one in self._shares(hub.name) if one.key == key), None)
        if share and share.project_id not in (None, project.id):
            raise Refused(
                f"{name} is the hub's {called}, and so is another project here; "
                "`backtrail projects merge` makes them one."
            )
        if not (share and share.project_id):
            if not is_agreed:
                self._offer(hub, name, called, key, project)
                return
            key = hub.enter(repository)
            with self.store.writing() as db:
                shares.begin(db, key, project.id, hub.name)
            (share,) = (one for one in self._shares(hub.name) if one.key == key)
        tally, sent = self.outcome.tally, self.outcome.tally["sent"]
        pull, push = Pull(self.store, hub, share, tally), Push(self.store, hub, share, tally)
        # Pulling first shows what an earlier push achieved, if its answer was lost.
        pull.run()
        push.send()
        if tally["sent"] > sent:
            pull.run()
        with self.store.writing() as db:
            shares.finish(db, share)
        self.outcome.synced.append(name)

    def _erase_all(self, hub: Hub) -> None:
        """Erase forgotten records on the hub, even of a project that is unlisted or gone."""
        with self.store.reading() as db:
            due = [share for share in self._shares(hub.name) if shares.to_erase(db, share, 1)]
        for share in due:
            if hub.is_still_there(share.key):
                with self._noting_refusal():
                    Push(self.store, hub, share, self.outcome.tally).erase()
            else:
                with self.store.writing() as db:
                    shares.drop(db, share)

    def _offer(self, hub: Hub, name: str, called: str, key: str | None, project: Project) -> None:
        with self.store.reading() as db:
            counts, newest = shares.would_cross(db, project.id, TITLES_SHOWN)
            others = (s for s in shares.shares(db) if s.key != key and s.hub != hub.name)
            former = next((share.hub for share in others if share.project_id == project.id), None)
        titles = [f"{heading.citation} {heading.label}: {heading.title}" for heading in newest]
        self.outcome.unagreed.append(name)
        self.outcome.offers.append(Offer(name, called, counts, titles, former))

    def _repository(self, project: Project) -> Repository:
        with self.store.reading() as db:
            checkouts = [one for one in projects.checkouts(db) if one.project == project]
        remotes = sorted({remote for one in checkouts for remote in one.remotes})
        commits = (one.first_commit for one in checkouts if one.first_commit)
        return Repository(project.name, remotes, next(commits, None))

    def _shares(self, hub: str) -> list[Share]:
        with self.store.reading() as db:
            return [share for share in shares.shares(db) if share.hub == hub]

    @contextmanager
    def _noting_refusal(self) -> Iterator[None]:
        """Note a refusal and go on, so that one project's trouble does not hold up the others."""
        try:
            yield
        except Refused as error:
            if str(error) not in self.outcome.problems:
                self.outcome.problems.append(str(error))

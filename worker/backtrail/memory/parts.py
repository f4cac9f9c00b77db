"""The parts of a running worker, which its fronts share."""

import time

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.rendezvous import version_at
from backtrail.capture.intake import Intake
from backtrail.curate.forgetting import ForgetRequest, Forgetter
from backtrail.curate.notes import Notes
from backtrail.curate.review import Review
from backtrail.curate.scrubbing import Scrubber
from backtrail.curate.upkeep import Upkeep
from backtrail.distill.distiller import Distiller
from backtrail.llm import providers
from backtrail.llm.gateway import Gateway
from backtrail.llm.request import Transport
from backtrail.recall.hints.hinter import Hinter
from backtrail.recall.reader import Reader
from backtrail.repo.identity import Projects
from backtrail.repo.scope import Caller, Scopes
from backtrail.search.engine import Engine
from backtrail.search.vectors.index import VectorIndex
from backtrail.settings import SettingsFile
from backtrail.store.file.restoring import open_or_recover
from backtrail.sync.syncer import Syncer


class Parts:
    def __init__(
        self, home: Home, settings: SettingsFile, transport: Transport = providers.complete
    ) -> None:
        self.home, self.settings, self.version = home, settings, version_at()
        self.store = store = open_or_recover(home)
        self.projects = Projects(store)
        self.scopes = Scopes(store, self.projects)
        self.intake = Intake(home, store, settings, self.projects)
        self.gateway = Gateway(store, settings, transport)
        self.distiller = Distiller(home, store, settings, self.gateway)
        self.vectors = VectorIndex(home, store, settings)
        self.engine = Engine(store, self.vectors)
        self.reader = Reader(store, self.scopes, self.engine)
        self.hinter = Hinter(store, settings, self.engine)
        self.notes = Notes(store, self.projects, self.scopes, self.intake)
        self.review = Review(store)
        self.scrubber = scrubber = Scrubber(home, store, self.vectors)
        self.forgetter = Forgetter(store, self.projects, self.scopes, self.intake, scrubber)
        self.upkeep = Upkeep(store, settings, self.forgetter, scrubber)
        self.syncer = Syncer(home, store, settings, self.projects, self.scopes, scrubber)
        self.port = 0
        self.open_requests = 0  # a viewer's stream is one
        self.last_request_at = time.monotonic()

    def decide(self, caller: Caller, action: str, ids: list[int]) -> None:
        """On records that wait for review, or are hidden."""
        if action == "approve":
            self.review.approve(caller, ids)
        elif action == "restore":
            self.review.restore(caller, ids)
        elif action != "reject":
            raise BadInput(f"Unknown decision {action[:40]!r}.")
        elif unwanted := self.review.reject(caller, ids):
            self.forgetter.forget(caller, ForgetRequest(ids=unwanted))

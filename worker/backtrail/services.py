"""The parts of a running worker, which its fronts share."""

import time

from backtrail.capture.intake import Intake
from backtrail.curate.notes import Notes
from backtrail.distill.distiller import Distiller
from backtrail.edge.home import Home
from backtrail.edge.rendezvous import version_at
from backtrail.recall.hints.hinter import Hinter
from backtrail.recall.reader import Reader
from backtrail.repo.identity import Projects
from backtrail.repo.scope import Scopes
from backtrail.search.engine import Engine
from backtrail.search.vectors.index import VectorIndex
from backtrail.settings import SettingsFile
from backtrail.store.database import Store


class Services:
    def __init__(self, home: Home, settings: SettingsFile) -> None:
        self.home, self.settings, self.version = home, settings, version_at()
        self.store = store = Store(home.database)
        self.projects = Projects(store)
        self.scopes = Scopes(store, self.projects)
        self.intake = Intake(home, store, settings, self.projects)
        self.distiller = Distiller(home, store, settings)
        self.vectors = VectorIndex(home, store, settings)
        self.engine = Engine(store, self.vectors)
        self.reader = Reader(store, self.scopes, self.engine)
        self.hinter = Hinter(store, settings, self.engine)
        self.notes = Notes(store, self.projects, self.scopes, self.intake.mask)
        self.port = 0
        self.open_requests = 0  # a viewer's stream is one
        self.last_request_at = time.monotonic()

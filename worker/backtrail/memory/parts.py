"""What stands behind the facade, wired together."""

from backtrail.base.home import Home
from backtrail.capture.intake import Intake
from backtrail.capture.transcript_follower import TranscriptFollower
from backtrail.clock import Clock
from backtrail.curate.forgetting import Forgetter
from backtrail.curate.notes import Notes
from backtrail.curate.review import Review
from backtrail.curate.scrubbing import Scrubber
from backtrail.curate.undo import Undo
from backtrail.curate.upkeep import Upkeep
from backtrail.distill.distiller import Distiller
from backtrail.events.pauses import Pauses
from backtrail.llm.gateway import Gateway
from backtrail.llm.request import Transport
from backtrail.recall.hints import Hinter
from backtrail.recall.holds import Holder
from backtrail.recall.reader import Reader
from backtrail.repo.identity import Projects
from backtrail.repo.profile import Profile
from backtrail.repo.scope import Scopes
from backtrail.search.engine import Engine
from backtrail.search.vectors.index import VectorIndex
from backtrail.settings import SettingsFile
from backtrail.store.file.restoring import open_or_recover
from backtrail.sync.syncer import Syncer
from backtrail.transfer.notes_folders import NotesFolders


class Parts:
    def __init__(
        self, home: Home, settings: SettingsFile, clock: Clock, transport: Transport
    ) -> None:
        self.home, self.settings, self.clock = home, settings, clock
        self.store = store = open_or_recover(home, clock)
        self.projects = Projects(store)
        self.scopes = Scopes(store, self.projects)
        self.intake = Intake(home, store, settings, self.projects)
        self.gateway = Gateway(store, settings, transport)
        self.vectors = VectorIndex(home, store, settings)
        self.engine = Engine(store, self.vectors)
        self.profile = Profile(Pauses(home), settings)
        self.reader = Reader(store, self.scopes, self.engine, self.profile)
        self.hinter = Hinter(store, settings, self.engine, self.profile)
        self.holder = Holder(home, store, self.intake, self.profile)
        self.notes = Notes(store, self.projects, self.scopes, self.intake)
        self.notes_folders = NotesFolders(home, store, settings, self.projects, self.intake)
        self.review = Review(store)
        self.undo = Undo(store)
        self.scrubber = scrubber = Scrubber(home, store, self.vectors)
        self.listener = TranscriptFollower(home, store, settings, self.intake, scrubber.scrub)
        self.distiller = Distiller(home, store, settings, self.gateway, self.listener)
        self.forgetter = Forgetter(store, self.projects, self.scopes, self.intake, scrubber, home)
        self.upkeep = Upkeep(store, settings, self.forgetter, scrubber)
        self.syncer = Syncer(home, store, settings, self.projects, self.scopes, scrubber)

"""The worker's parts in this process, for tests that need no hook, port or clock."""

import json
import time
import uuid

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.capture.screening import Screen
from backtrail.curate.forgetting import ForgetRequest
from backtrail.curate.notes import NoteRequest
from backtrail.events.event import Envelope
from backtrail.memory.parts import Parts
from backtrail.recall.start_context import Arrival, start_context
from backtrail.repo.scope import Caller
from backtrail.search.requests import SearchRequest
from backtrail.settings import SettingsFile
from backtrail.store import records
from backtrail.transfer.importer import Importer
from backtrail.transfer.incoming import Tally
from backtrail.transfer.sources import files_of
from tests.support.payloads import Session, repository


class Memory:
    def __init__(self, folder, home=None):
        self.home = home or Home(folder / "data").create()
        self.repo = repository(folder / "shop")
        self.caller = Caller(str(self.repo), is_agent=False)
        self.agent = Caller(str(self.repo), is_agent=True)
        self.seconds_ago = 0  # how long ago the events that follow happened
        if not home:
            self.configure(provider="none", port=0, vectors=False)
        self.services = Parts(self.home, SettingsFile(self.home))

    def restart(self):
        self.services.store.close()
        self.services = Parts(self.home, SettingsFile(self.home))

    def configure(self, **settings):
        write_object(self.home.settings, read_state(self.home.settings) | settings)

    def session(self, folder=None, **env):
        return Session(self.receive, folder or self.repo, **env)

    def receive(self, payload, env):
        envelope = Envelope(uuid.uuid4().hex, time.time() - self.seconds_ago, env)
        return self.services.intake.receive(envelope, payload)

    def distill(self, hurry=False):
        if hurry:
            self.services.distiller.hurry()
        while self.services.distiller.step():
            pass

    def records(self, *kinds):
        """The current ones, oldest first."""
        with self.services.store.reading() as db:
            stored = records.select(db, "r.superseded_by is null order by r.id")
        return [record for record in stored if not kinds or record.kind in kinds]

    def texts(self, *kinds):
        return [record.text for record in self.records(*kinds)]

    def remember(self, text, caller=None, **arguments):
        request = NoteRequest(text=text, **arguments)
        return self.services.notes.remember(caller or self.caller, request)

    def forget(self, *ids, caller=None, **arguments):
        request = ForgetRequest.parse({"ids": list(ids), **arguments})
        return self.services.forgetter.forget(caller or self.caller, request)

    def hint(self, stored):
        return self.services.hinter.hint(stored)

    def add(self, *lines):
        path = self.home.path.parent / "lines.jsonl"
        path.write_text("\n".join(json.dumps({"project": "shop", **line}) for line in lines))
        assert self.load(path).errors == []

    def load(self, path, dry_run=False):
        tally, switches = Tally(dry_run), self.services.settings.load().switches
        screen = Screen(Home(self.home.path.parent / uuid.uuid4().hex))
        Importer(self.services.store, switches, screen, tally).read_files(files_of(str(path)))
        return tally

    def search(self, query="", **arguments):
        request = SearchRequest.parse({"query": query, **arguments})
        return self.services.reader.search(self.caller, request)

    def found(self, query="", **arguments):
        return [heading.title for heading in self.search(query, **arguments).answer.results]

    def context(self, session=None, source="startup", tokens=1500):
        stored = (session or self.session()).start(source)
        event = stored.event
        arrival = Arrival(
            stored.project, event.place.worktree, stored.session_id, event.client_pid, source
        )
        with self.services.store.reading() as db:
            return start_context(db, arrival, tokens).text

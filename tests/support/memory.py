"""The facade on a scratch folder, in this process, with short ways to ask it."""

import functools
import json
import tempfile
import uuid
from pathlib import Path

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.curate.forget_plan import ForgetRequest
from backtrail.curate.notes import NoteRequest
from backtrail.events.event import Envelope
from backtrail.memory import facade
from backtrail.repo.scope import Caller
from backtrail.search.requests import SearchRequest
from backtrail.settings import SettingsFile
from backtrail.store import records
from backtrail.store.database import Store
from backtrail.transfer import exporting
from backtrail.transfer.incoming import Tally
from backtrail.transfer.sources import files_of
from tests.support.clock import MovableClock
from tests.support.payloads import Session, repository


@functools.cache
def empty_store():
    """The bytes of a new database. Running the migrations costs more than most tests do."""
    with tempfile.TemporaryDirectory() as folder:
        Store(path := Path(folder, "empty.db"), MovableClock()).close()
        return path.read_bytes()


class Memory:
    def __init__(self, folder, home=None):
        self.home, self.clock = home or Home(folder / "data").create(), MovableClock()
        self.repo = repository(folder / "shop")
        self.caller = Caller(str(self.repo), is_agent=False)
        self.agent = Caller(str(self.repo), is_agent=True)
        self.seconds_ago = 0  # how long ago the events that follow happened
        if not home:
            self.configure(provider="none", port=0, vectors=False)
            if not self.home.database.exists():
                self.home.database.write_bytes(empty_store())
        self._open()

    def _open(self, *transport):
        self.facade = facade.Memory(self.home, SettingsFile(self.home), self.clock, *transport)
        self.parts = self.facade.parts

    def restart(self, *transport):
        self.facade.close()
        self._open(*transport)

    def configure(self, **settings):
        write_object(self.home.settings, read_state(self.home.settings) | settings)

    def session(self, folder=None, **env):
        """Each of its events gives the facade's `Answer`."""
        return Session(self.receive, folder or self.repo, **env)

    def receive(self, payload, env):
        envelope = Envelope(uuid.uuid4().hex, self.clock.now() - self.seconds_ago, env)
        return self.facade.answer(envelope, payload)

    def distill(self, hurry=False):
        if hurry:
            self.parts.distiller.hurry()
        self.facade.background.distill_now()

    def tidy(self):
        """A whole round of upkeep."""
        self.parts.upkeep.hurry()
        while self.parts.upkeep.step():
            pass

    def exported(self):
        with self.parts.store.reading() as db:
            return "".join(exporting.lines(db, None))

    def records(self, *kinds):
        """The current ones, oldest first."""
        with self.parts.store.reading() as db:
            stored = records.select(db, "r.superseded_by is null order by r.id")
        return [record for record in stored if not kinds or record.kind in kinds]

    def texts(self, *kinds):
        return [record.text for record in self.records(*kinds)]

    def remember(self, text, caller=None, **arguments):
        return self.facade.remember(caller or self.caller, NoteRequest(text=text, **arguments))

    def enforce(self, text, **when):
        note = self.remember(text, when=when)
        return self.facade.knowledge.enforce(self.caller, [note.id])[0]

    def forget(self, *ids, caller=None, **arguments):
        request = ForgetRequest.parse({"ids": list(ids), **arguments})
        return self.facade.forget(caller or self.caller, request)

    def add(self, *lines):
        path = self.home.path.parent / "lines.jsonl"
        path.write_text("\n".join(json.dumps({"project": "shop", **line}) for line in lines))
        assert self.load(path).errors == []

    def load(self, path, dry_run=False):
        tally = Tally(dry_run)
        self.facade.transfers.importer(tally).read_files(files_of(str(path)))
        return tally

    def search(self, query="", **arguments):
        return self.facade.search(self.caller, SearchRequest.parse({"query": query, **arguments}))

    def found(self, query="", **arguments):
        return [heading.title for heading in self.search(query, **arguments).answer.results]

    def context(self, session=None, source="startup", tokens=None):
        if tokens is not None:
            self.configure(context_tokens=tokens)
        return (session or self.session()).start(source).context

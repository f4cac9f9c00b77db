"""Import and export. They stream, so a command runs them in its own process, beside the worker."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from backtrail.base.home import Home
from backtrail.base.system.resources import collect_garbage_seldom
from backtrail.clock import Clock
from backtrail.events.switches import read_switches
from backtrail.store import batches, projects, sessions
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.file.opening import open_store
from backtrail.transfer import distilling, exporting, markdown_tree
from backtrail.transfer.importer import Importer
from backtrail.transfer.incoming import Stages, Tally, unseen


@dataclass(frozen=True)
class Transfers:
    home: Home
    store: Store

    @classmethod
    @contextmanager
    def opened(cls, home: Home, clock: Clock) -> Iterator["Transfers"]:
        with closing(open_store(home, clock)) as store:
            store.tune_for_import()
            collect_garbage_seldom()
            yield cls(home, store)

    def importer(
        self,
        tally: Tally,
        is_trusted: bool = True,
        stages: Stages = unseen,
    ) -> Importer:
        return Importer(self.home, self.store, read_switches(self.home), tally, is_trusted, stages)

    def distilling_cost(self, tally: Tally) -> tuple[list[int], int]:
        """Return the imported batches that a model could be asked about, and their tokens."""
        distilling.by_rules(self.store, tally.sessions)
        return distilling.cost(self.store, tally.sessions)

    def projects_of(self, tally: Tally) -> list[str]:
        """Return the projects of the imported sessions, the one with the most sessions first."""
        with self.store.reading() as db:
            ids = [one for key in sorted(tally.sessions) for one in sessions.ids_of(db, key)]
            found = filter(None, (sessions.described(db, one) for one in ids))
            names = Counter(session["project"] for session in found if session["project"])
        return [name for name, _ in names.most_common()]

    def ask_model_for(self, batch_ids: list[int]) -> None:
        with self.store.writing() as db:
            batches.ask_model_for(db, batch_ids)

    def export_lines(self, project: str = "", stages: Stages = unseen) -> Iterator[str]:
        with self.store.reading() as db:
            project_id = _id_of(db, project)
            advance = stages("Exporting", projects.size(db, project_id))
            for line in exporting.lines(db, project_id):
                advance(1)
                yield line

    def export_markdown(self, folder: Path, project: str = "", stages: Stages = unseen) -> int:
        with self.store.reading() as db:
            project_id = _id_of(db, project)
            advance = stages("Exporting", projects.size(db, project_id))
            return markdown_tree.write_tree(db, project_id, folder, advance)


def _id_of(db: Database, name: str) -> int | None:
    return project.id if (project := projects.named(db, name)) else None

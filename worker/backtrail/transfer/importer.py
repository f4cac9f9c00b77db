"""Reads each file with the reader for its format."""

import heapq
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.place import Place, locate
from backtrail.base.rendezvous import version_at
from backtrail.base.uids import stable_uid
from backtrail.events.switches import Switches
from backtrail.hosts.history import moments, rows_in
from backtrail.hosts.host import Host
from backtrail.hosts.registry import HOSTS
from backtrail.repo.identity import Projects
from backtrail.store import imported_files, projects
from backtrail.store.database import Store
from backtrail.transfer import claude_mem, distilling, git_history, jsonl, markdown_notes, sources
from backtrail.transfer.incoming import HERE, Tally
from backtrail.transfer.loading import Loader
from backtrail.transfer.replaying import Replayer
from backtrail.transfer.textfile import numbered_lines


@dataclass
class Importer:
    home: Home
    store: Store
    switches: Switches
    tally: Tally
    is_trusted: bool = True
    advance: Callable[[int], None] = lambda size: None

    def read_files(self, paths: list[Path]) -> None:
        left = dict.fromkeys(paths)
        with tempfile.TemporaryDirectory() as scratch:
            replayer = Replayer(self.home, self.store, self.switches, self.tally, Path(scratch))
            for path in (path for path in paths if path in left):
                try:
                    before = self.tally.total
                    self._read(path, replayer, left)
                    if self.tally.total == before:
                        self.tally.fruitless(path)
                except BadInput as error:
                    if len(paths) == 1:
                        raise
                    self.tally.damaged(str(path), error)
        if not self.tally.dry_run:
            distilling.study_all(self.store, self.tally)

    def read_git(self, folder: str) -> None:
        if not (place := locate(folder)).in_git:
            raise BadInput(f"{folder} is not in a git repository.")
        self._loader().load(git_history.read(place.worktree, self._project(place)))

    def _read(self, path: Path, replayer: Replayer, left: dict[Path, None]) -> None:
        now = self.store.clock.now()
        form, load = sources.format_of(path), self._loader().load
        if isinstance(form, Host):
            family = form.history.family(path)
            for member in family:
                left.pop(member, None)
            self._read_transcripts(form, family, replayer)
        elif form == "jsonl":
            load(
                jsonl.read(path, sources.lines_of(path, self.advance), self.tally, now),
                revives=True,
            )
        elif form == "claude-mem":
            load(claude_mem.read_database(path, self.switches, self.tally, now))
        elif form == "claude-mem export":
            load(claude_mem.read_export(path, self._text(path), self.switches, self.tally, now))
        else:
            text, owner = self._text(path), self._owner(path)
            with self.store.reading() as db:
                load(markdown_notes.read(db, path, text, owner))

    def _read_transcripts(self, host: Host, family: list[Path], replayer: Replayer) -> None:
        """A session with its subagents, unless they are just as when they were last read."""
        # An agent may have written a transcript that is not where the client keeps them.
        is_genuine = self.is_trusted or any(
            map(family[0].resolve().is_relative_to, map(Path.resolve, host.history.folders()))
        )
        files = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in family]
        stamp = stable_uid(repr((version_at(), self.switches, is_genuine, files)))
        with self.store.reading() as db:
            known = imported_files.outcome(db, stamp)
        if known:
            self.tally.sessions.add(known.session)
            self.tally.skipped += known.skipped
            self.advance(sum(size for _, size, _ in files))
            return
        added, skipped = self.tally.added, self.tally.skipped.copy()
        self._replay(host, family, replayer, is_genuine)
        skipped = self.tally.skipped - skipped + Counter({HERE: self.tally.added - added})
        if not self.tally.dry_run and len(replayer.sessions) == 1 and not skipped["damaged"]:
            with self.store.writing() as db:
                imported_files.note(db, stamp, min(replayer.sessions), skipped)

    def _replay(self, host: Host, family: list[Path], replayer: Replayer, is_genuine: bool) -> None:
        streams = [moments(host.history.reader({}), self._rows(member)) for member in family]
        # So many open files at once would be too many.
        streams[100:] = [iter(list(stream)) for stream in streams[100:]]
        moments_in_order = heapq.merge(*streams, key=lambda moment: moment.at)
        replayer.replay(
            host, (one if is_genuine else replace(one, headless=True) for one in moments_in_order)
        )
        if not self.tally.dry_run:
            distilling.by_rules(self.store, replayer.sessions)

    def _loader(self) -> Loader:
        return Loader(self.store, self.switches, self.tally, self.is_trusted)

    def _text(self, path: Path) -> str:
        return "".join(line for _, line in numbered_lines(path, self.advance))

    def _rows(self, path: Path) -> Iterator[Json]:
        for number, line in sources.lines_of(path, self.advance):
            try:
                yield from rows_in(line)
            except BadInput as error:
                self.tally.damaged(f"{path}, line {number}", error)

    def _owner(self, notes: Path) -> str | None:
        """The project that a Markdown file is about; None for the user's own, which hold in all."""
        folder = notes.absolute().parent
        with self.store.reading() as db:
            known = {checkout.root: checkout.project.name for checkout in projects.checkouts(db)}
        for history in (host.history for host in HOSTS.values()):
            if folder == history.user_folder():
                return None
            if owner := history.owner_of_notes(folder, list(known), _sound_rows):
                return self._project(locate(owner)) if os.path.isabs(owner) else owner
        place = locate(str(folder))
        return self._project(place if place.in_git else locate(os.getcwd()))

    def _project(self, place: Place) -> str:
        if self.switches.excludes_folders(place.worktree, place.root):
            raise BadInput(f"{place.worktree} is among the excluded_projects.")
        known = Projects(self.store)
        project = known.known_at(place) if self.tally.dry_run else known.at(place)
        return project.name if project else os.path.basename(place.root)


def _sound_rows(path: Path) -> Iterator[Json]:
    return (row for _, row in jsonl.objects(path, numbered_lines(path), Tally()))

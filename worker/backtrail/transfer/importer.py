"""Reads each file with the reader for its format."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.place import Place, locate
from backtrail.base.rendezvous import version_at
from backtrail.base.system.locks import locked
from backtrail.base.system.paths import is_absolute
from backtrail.base.uids import stable_uid
from backtrail.events.switches import Switches
from backtrail.hosts.host import Host
from backtrail.repo.identity import Projects
from backtrail.store import imported_files, projects
from backtrail.store.database import Store
from backtrail.transfer import (
    claude_mem,
    distilling,
    git_history,
    jsonl,
    markdown_notes,
    sources,
    toon_memory,
)
from backtrail.transfer.incoming import HERE, Advance, Stages, Tally, unseen
from backtrail.transfer.loading import Loader
from backtrail.transfer.progress import NotedStage
from backtrail.transfer.textfile import lines_of, read_text
from backtrail.transfer.transcript_parsing import Family, ParallelParser
from backtrail.transfer.transcript_replay import Replayer


class StampedFamily(NamedTuple):
    family: Family
    stamp: str  # a hash of all that decides what it gives


@dataclass
class Importer:
    home: Home
    store: Store
    switches: Switches
    tally: Tally
    is_trusted: bool = True
    stages: Stages = unseen

    def read_files(self, paths: list[Path]) -> None:
        with locked(self.home.importing, shared=True):
            self._read_all(paths)
            if not self.tally.dry_run:
                distilling.study_all(self.store, self.tally, self._begin_stage)

    def _begin_stage(self, title: str, total: int) -> Advance:
        advance = self.stages(title, total)
        return NotedStage(self.home, title, total, advance).advance

    def _read_all(self, paths: list[Path]) -> None:
        self._advance = self._begin_stage("Importing", sum(path.stat().st_size for path in paths))
        found = dict(self._unread(paths))
        transcripts = [one for one in found.values() if isinstance(one, StampedFamily)]
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(ParallelParser([one.family for one in transcripts])) as parser,
        ):
            replayer = Replayer(self.home, self.store, self.switches, self.tally, Path(scratch))
            for path, source in found.items():
                before = self.tally.total
                with self._going_on(path, len(paths)):
                    if isinstance(source, StampedFamily):
                        self._replay(source, replayer, parser)
                    else:
                        self._load(path, source)
                    if self.tally.total == before:
                        self.tally.fruitless(path)

    def read_git(self, folder: str) -> None:
        if not (place := locate(folder)).in_git:
            raise BadInput(f"{folder} is not in a git repository.")
        self._loader().load(git_history.read(place.worktree, self._project(place)))

    @contextmanager
    def _going_on(self, path: Path, of_files: int) -> Iterator[None]:
        """One bad file among many is named, and stops nothing."""
        try:
            yield
        except BadInput as error:
            if of_files == 1:
                raise
            self.tally.damaged(str(path), error)

    def _unread(self, paths: list[Path]) -> Iterator[tuple[Path, StampedFamily | sources.Format]]:
        taken: set[Path] = set()
        for path in (path for path in paths if path not in taken):
            with self._going_on(path, len(paths)):
                if not isinstance(form := sources.format_of(path), Host):
                    yield path, form
                    continue
                transcript = self._transcript(form, path)
                taken.update(transcript.family.paths)
                if not self._count_if_known(transcript):
                    yield path, transcript

    def _transcript(self, host: Host, path: Path) -> StampedFamily:
        paths = host.history.family(path)
        is_genuine = self.is_trusted or any(
            map(paths[0].resolve().is_relative_to, map(Path.resolve, host.history.folders()))
        )
        files = [(one.resolve(), one.stat().st_size, one.stat().st_mtime_ns) for one in paths]
        stamp = stable_uid(repr((version_at(), self.switches, is_genuine, files)))
        return StampedFamily(Family(host.name, paths, is_genuine, sum(f[1] for f in files)), stamp)

    def _count_if_known(self, transcript: StampedFamily) -> bool:
        """Count a transcript that has not changed since it was read. Return whether it is one."""
        with self.store.reading() as db:
            known = imported_files.outcome(db, transcript.stamp)
        if known:
            self.tally.sessions.add(known.session)
            self.tally.skipped += known.skipped
            self._advance(transcript.family.size)
        return bool(known)

    def _replay(
        self, transcript: StampedFamily, replayer: Replayer, parser: ParallelParser
    ) -> None:
        added, skipped = self.tally.added, self.tally.skipped.copy()
        replayer.replay(
            parser.parse(transcript.family, replayer.place_of, self.tally, self._advance)
        )
        if self.tally.dry_run:
            return
        distilling.by_rules(self.store, replayer.sessions)
        skipped = self.tally.skipped - skipped + Counter({HERE: self.tally.added - added})
        if len(replayer.sessions) == 1 and not skipped["damaged"]:
            with self.store.writing() as db:
                imported_files.note(db, transcript.stamp, min(replayer.sessions), skipped)

    def _load(self, path: Path, form: sources.Format) -> None:
        now, load = self.store.clock.now(), self._loader().load
        if form == "jsonl":
            lines = lines_of(path, self._advance, errors="surrogateescape")
            load(jsonl.read(path, lines, self.tally, now), revives=True)
        elif form == "claude-mem":
            load(claude_mem.read_database(path, self.switches, self.tally, now))
        elif form == "claude-mem export":
            load(claude_mem.read_export(path, self._text(path), self.switches, self.tally, now))
        elif form == "toon-memory":
            lines = enumerate(self._text(path).splitlines(keepends=True), 1)
            load(toon_memory.read(path, lines, self._owner(path), self.tally, now))
        else:
            text, owner = self._text(path), self._owner(path)
            with self.store.reading() as db:
                load(markdown_notes.read(db, path, text, owner))

    def _loader(self) -> Loader:
        return Loader(self.store, self.switches, self.tally, self.is_trusted)

    def _text(self, path: Path) -> str:
        self._advance(path.stat().st_size)
        return read_text(path)

    def _owner(self, notes: Path) -> str | None:
        """Return the project that a file of notes is about, or None if they hold everywhere."""
        folder = notes.absolute().parent
        with self.store.reading() as db:
            owner = sources.owner_of(folder, [checkout.root for checkout in projects.checkouts(db)])
        if not owner or not is_absolute(owner):
            return owner
        place = locate(owner)
        return self._project(
            place if place.in_git or owner != folder.as_posix() else locate(os.getcwd())
        )

    def _project(self, place: Place) -> str:
        if self.switches.excludes_folders(place.worktree, place.root):
            raise BadInput(f"{place.worktree} is among the excluded_projects.")
        known = Projects(self.store)
        project = known.known_at(place) if self.tally.dry_run else known.at(place)
        return project.name if project else os.path.basename(place.root)

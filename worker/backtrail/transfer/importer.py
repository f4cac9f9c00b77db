"""Reads each file with the reader for its format."""

import heapq
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from backtrail.capture.screening import Screen
from backtrail.capture.transcripts import claude_code, codex
from backtrail.edge.adapters.payload import string
from backtrail.edge.claude_client import settings_file
from backtrail.edge.errors import BadInput
from backtrail.edge.event import Json
from backtrail.edge.place import Place, locate
from backtrail.edge.switches import Switches
from backtrail.repo.identity import Projects
from backtrail.store import projects
from backtrail.store.database import Store
from backtrail.transfer import claude_mem, distilling, git_history, jsonl, markdown_notes, sources
from backtrail.transfer.incoming import Tally
from backtrail.transfer.loading import Loader
from backtrail.transfer.replaying import Replayer
from backtrail.transfer.textfile import numbered_lines


@dataclass
class Importer:
    store: Store
    switches: Switches
    screen: Screen
    tally: Tally
    is_trusted: bool = True
    advance: Callable[[int], None] = lambda size: None

    def read_files(self, paths: list[Path]) -> None:
        replayer, left = (
            Replayer(self.store, self.switches, self.screen, self.tally),
            dict.fromkeys(paths),
        )
        for path in paths:
            try:
                if path in left:
                    self._read(path, replayer, left)
            except BadInput as error:
                if len(paths) == 1:
                    raise
                self.tally.damaged(str(path), error)

    def read_git(self, folder: str) -> None:
        if not (place := locate(folder)).in_git:
            raise BadInput(f"{folder} is not in a git repository.")
        self._loader().load(git_history.read(place.worktree, self._project(place)))

    def _read(self, path: Path, replayer: Replayer, left: dict[Path, None]) -> None:
        form, load = sources.format_of(path), self._loader().load
        if form == "claude-code":
            # With its subagents, in the order in which things happened.
            family = [path, *sorted(path.with_suffix("").glob("subagents/**/agent-*.jsonl"))]
            for member in family:
                left.pop(member, None)
            streams = [claude_code.moments(self._rows(member)) for member in family]
            # So many open files at once would be too many.
            streams[100:] = [iter(list(stream)) for stream in streams[100:]]
            replayer.replay(heapq.merge(*streams, key=lambda moment: moment.at))
        elif form == "codex":
            replayer.replay(codex.moments(self._rows(path)))
        elif form == "jsonl":
            load(jsonl.read(path, numbered_lines(path, self.advance), self.tally), revives=True)
        elif form == "claude-mem":
            load(claude_mem.read_database(path, self.switches, self.tally))
        elif form == "claude-mem export":
            load(claude_mem.read_export(path, self._text(path), self.switches, self.tally))
        else:
            text, owner = self._text(path), self._owner(path)
            with self.store.reading() as db:
                load(markdown_notes.read(db, path, text, owner))
        if form in ("claude-code", "codex") and not self.tally.dry_run:
            distilling.by_rules(self.store, replayer.sessions)

    def _loader(self) -> Loader:
        return Loader(self.store, self.switches, self.tally, self.is_trusted)

    def _text(self, path: Path) -> str:
        return "".join(line for _, line in numbered_lines(path, self.advance))

    def _rows(self, path: Path) -> Iterator[Json]:
        return (
            row for _, row in jsonl.objects(path, numbered_lines(path, self.advance), self.tally)
        )

    def _owner(self, notes: Path) -> str | None:
        """The project that a Markdown file is about; None for the user's own, which hold in all."""
        folder = notes.absolute().parent
        if folder in (settings_file(os.environ).parent, sources.codex_folder()):
            return None
        if folder.name == "memory":  # Claude Code's, beside that project's transcripts
            for transcript in folder.parent.glob("*.jsonl"):
                rows = islice(jsonl.objects(transcript, numbered_lines(transcript), Tally()), 50)
                if cwd := next((string(row["cwd"]) for _, row in rows if row.get("cwd")), None):
                    return self._project(locate(cwd))
            if folder.parent.name.startswith("-"):
                return self._project_spelled(folder.parent.name)
        place = locate(str(folder))
        return self._project(place if place.in_git else locate(os.getcwd()))

    def _project_spelled(self, spelling: str) -> str:
        """Claude Code names a folder after a path, with a dash for every other sign."""
        with self.store.reading() as db:
            known = {re.sub(r"[^A-Za-z0-9]", "-", c.root): c for c in projects.checkouts(db)}
        return known[spelling].project.name if spelling in known else spelling.strip("-")

    def _project(self, place: Place) -> str:
        if self.switches.excludes_folders(place.worktree, place.root):
            raise BadInput(f"{place.worktree} is among the excluded_projects.")
        known = Projects(self.store)
        project = known.known_at(place) if self.tally.dry_run else known.at(place)
        return project.name if project else os.path.basename(place.root)

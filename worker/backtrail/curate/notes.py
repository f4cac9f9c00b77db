"""Notes: what somebody asked to be remembered, in their own words."""

import os
import time
from collections.abc import Callable
from typing import Annotated

from pydantic import BeforeValidator, Field

from backtrail.edge.errors import BadInput, NotFound
from backtrail.edge.event import FileUse
from backtrail.edge.place import Place
from backtrail.edge.privacy.redact import redact
from backtrail.edge.text import headline
from backtrail.model import TYPES, Project, Record
from backtrail.repo.identity import Projects
from backtrail.repo.scope import EVERY_PROJECT, Caller, Scopes
from backtrail.search.requests import Arguments, Text
from backtrail.store import projects, records
from backtrail.store.database import Store

LONGEST_NOTE = 100_000


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


class NoteRequest(Arguments):
    text: Annotated[Text, Field(max_length=LONGEST_NOTE)]
    title: Text = ""
    type: Text = "fact"
    files: Annotated[tuple[Text, ...], BeforeValidator(_one_or_many)] = ()
    project: Text | None = None


class Notes:
    def __init__(
        self, store: Store, known: Projects, scopes: Scopes, mask: Callable[[str], str]
    ) -> None:
        self._store, self._projects, self._scopes, self._mask = store, known, scopes, mask

    def remember(self, caller: Caller, request: NoteRequest) -> Record:
        note_type = request.type.strip().lower()
        if note_type not in TYPES:
            raise BadInput(f"Unknown type {request.type[:40]!r}; use one of {', '.join(TYPES)}.")
        # An agent may repeat what its user marked as private.
        text, title = (
            self._mask(given) if caller.is_agent else given
            for given in (redact(request.text), redact(request.title))
        )
        if not text.strip():
            raise BadInput("There is nothing to remember: the text is empty, or wholly private.")
        project, place = self._project(caller, request.project), caller.place
        here = place if place and project and self._projects.known_at(place) == project else None
        note = Record(
            kind="note",
            type=note_type,
            title=title.strip() or headline(text),
            text=text,
            at=time.time(),
            origin="agent" if caller.is_agent else "user",
            files=[_file(path, here, caller) for path in request.files],
            project_id=project.id if project else None,
            branch=here.branch if here else None,
            commit=here.commit if here else None,
        )
        with self._store.writing() as db:
            return records.get(db, [records.add(db, note) or 0])[0]

    def _project(self, caller: Caller, name: str | None) -> Project | None:
        if name == EVERY_PROJECT:
            return None
        if name:
            return self._named_or_new(name)
        # A desktop app starts its servers in a folder that means nothing to anyone.
        place = caller.place
        if place and (place.in_git or not caller.is_agent or self._projects.known_at(place)):
            return self._projects.at(place)
        raise BadInput('No project is known here; give project a name, or "*" for all.')

    def _named_or_new(self, name: str) -> Project:
        try:
            return self._scopes.named(name)
        except NotFound:
            name = headline(redact(name), 200)
            if name.startswith("/") or not name:
                raise
        with self._store.writing() as db:
            return projects.named(db, name) or projects.add(db, name)


def _file(given: str, place: Place | None, caller: Caller) -> FileUse:
    if not place:
        return FileUse(given)
    # From where the caller stands if the file is there, else from the project's root.
    folder = caller.folder or ""
    path = place.relative(given, folder if os.path.exists(os.path.join(folder, given)) else "")
    return FileUse(path, fingerprint=place.fingerprint(path))

"""Notes: what somebody asked to be remembered, in their own words."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from backtrail import triggers, trust
from backtrail.base.errors import BadInput, NotFound
from backtrail.base.place import Place
from backtrail.base.system import slashed
from backtrail.base.system.paths import is_absolute
from backtrail.base.text import headline
from backtrail.capture.intake import Intake
from backtrail.curate.review import approve, refuse_if_replaced, replace
from backtrail.events.event import FileUse
from backtrail.model import LINK, TYPES, Lesson, Project, Record, Standing, map_texts
from backtrail.privacy.redact import redact
from backtrail.repo import signatures
from backtrail.repo.identity import Projects
from backtrail.repo.scope import EVERY_PROJECT, Caller, Scopes
from backtrail.search.dates import period
from backtrail.search.requests import Arguments, Ids, Text
from backtrail.store import (
    lessons,
    projects,
    proposals,
    record_files,
    record_links,
    record_lists,
    records,
    turns,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store

LONGEST_NOTE = 100_000


def _one_or_many(value: object) -> object:
    """Some models send a list as its JSON. A path such as `[id].tsx` is none."""
    if isinstance(value, str):
        with suppress(ValidationError):
            return TypeAdapter(list[str]).validate_json(value)
        return [value]
    return value


class NoteRequest(Arguments):
    text: Annotated[Text, Field(max_length=LONGEST_NOTE)]
    title: Text = ""
    type: Text | None = None
    files: Annotated[tuple[Text, ...], BeforeValidator(_one_or_many)] = ()
    project: Text | None = None
    pinned: bool = False
    supersedes: Ids = Field(default_factory=list)
    standing: Literal["inferred", "verified"] | None = None
    happened_at: Text | None = None
    when: Any = None  # This is a trigger, or its JSON. An empty one takes the old version's away.


class Notes:
    def __init__(self, store: Store, known: Projects, scopes: Scopes, intake: Intake) -> None:
        self._store, self._projects, self._scopes, self._intake = store, known, scopes, intake

    def remember(self, caller: Caller, request: NoteRequest) -> Record:
        """Saying the same again gives the same note."""
        if caller.is_agent and (place := caller.place):
            self._intake.refuse_if_off(place)
        with self._store.reading() as db:
            replaced = records.get_all(db, request.supersedes)
        note = self._draft(caller, request, next(iter(replaced), None))
        here = self._scopes.here(caller)
        with self._store.writing() as db:
            under_way = turns.under_way(db, here[0]) if caller.is_agent and here else []
            saved = _save(db, note, request, caller, under_way)
            return records.get(db, [saved.id])[0]

    def _draft(self, caller: Caller, request: NoteRequest, old: Record | None) -> Record:
        """A new version takes its project, type and files from the old one, unless given."""
        note_type = (
            (request.type or (old and old.type) or ("preference" if request.when else "fact"))
            .strip()
            .lower()
        )
        if note_type not in TYPES:
            raise BadInput(f"Unknown type {note_type[:40]!r}; use one of {', '.join(TYPES)}.")
        # An agent may repeat what its user marked as private.
        text, title = redact(request.text), redact(request.title)
        masks = None
        if caller.is_agent:
            is_known = caller.place and self._projects.known_at(caller.place)
            place = caller.place if is_known else None
            masks = self._intake.masks_for(place, self._store.clock.now())
            text, title = masks.apply(text), masks.apply(title)
        if not text.strip():
            raise BadInput("There is nothing to remember: the text is empty, or wholly private.")
        project = self._project(
            caller, request.project or ((old.project or EVERY_PROJECT) if old else None)
        )
        place = self._scopes.checkout(caller, project) if project else None
        return Record(
            kind="note",
            type=note_type,
            title=title.strip() or headline(text),
            text=text,
            concepts=old.concepts if old else [],
            at=self._store.clock.now(),
            origin="agent" if caller.is_agent else "user",
            lesson=_lesson(request, old, masks.apply if masks else str),
            standing=_standing(caller, request, old),
            happened_at=self._happened_at(request.happened_at, old),
            files=[
                _file(path, place, caller) for path in request.files or (old.paths if old else ())
            ],
            project_id=project.id if project else None,
            branch=place.branch if place else None,
            commit=place.commit if place else None,
        )

    def _happened_at(self, given: str | None, old: Record | None) -> float | None:
        if not given:
            return old.happened_at if old else None
        return period("happened_at", given, self._store.clock.now())[0]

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
            if is_absolute(name) or not name:
                raise
        with self._store.writing() as db:
            return projects.named(db, name) or projects.add(db, name)


def _lesson(request: NoteRequest, old: Record | None, mask: Callable[[str], str]) -> Lesson | None:
    """A new version keeps the old one's trigger unless it is given another."""
    kept = old.lesson if old and old.lesson else Lesson()
    when = kept.when
    if request.when is not None:
        when = None if request.when in ("", "{}", {}) else triggers.parse(request.when)
    if when and map_texts(when, lambda text: mask(redact(text))) != when:
        raise BadInput("The trigger holds something that looks like a secret, or is private.")
    return Lesson(when=when) if when else None


def _standing(caller: Caller, request: NoteRequest, old: Record | None) -> Standing | None:
    """A lesson that is put in other words stays one. Only a person makes it verified."""
    if not (request.standing or request.when or (old and old.kind != "thread" and old.standing)):
        return None
    return "inferred" if caller.is_agent else request.standing or "verified"


def _save(
    db: Database, note: Record, request: NoteRequest, caller: Caller, under_way: list[int]
) -> Record:
    """`under_way` are the turns in which an agent may be writing it."""
    linked = records.get_all(db, list(map(int, LINK.findall(note.text))))
    same = record_lists.same_note(db, note)
    if same and same.id in request.supersedes and _is_reworded(same, note):
        same = None
    elif same and note.when and same.when != note.when:  # The same words get a new trigger.
        request, same = (
            request.model_copy(update={"supersedes": [*request.supersedes, same.id]}),
            None,
        )
    replaced = _still_to_replace(db, request.supersedes, same)
    prompts = _place_in_its_turn(db, note, under_way)
    is_the_users = not caller.is_agent or trust.speaks_for_the_user(note, prompts, replaced)
    note.approved = is_the_users or not trust.needs_the_users_word(note, request.pinned, replaced)

    if same:
        record_files.add_files(db, same, note)
    (saved,) = records.get(db, [same.id if same else records.add(db, note) or 0])
    record_links.add(db, saved.id, (target.uid for target in linked))

    if note.approved and same and not is_the_users:
        # Saying it again must not approve whatever else the first one still asks for.
        for old in replaced:
            proposals.withdraw(db, saved.id, old.id)
            replace(db, old, saved)
        return saved
    for old in replaced:
        proposals.add(db, saved.id, old.id)
    if request.pinned:
        proposals.add(db, saved.id, None)
    if note.approved:
        approve(db, saved, with_standing=not caller.is_agent)
    if note.standing and same and (not same.standing or not caller.is_agent):
        lessons.set_standing(db, saved.id, note.standing)
    if caller.is_agent and request.standing == "verified" and saved.standing != "verified":
        proposals.add_standing(db, saved.id, "verified")
    return saved


def _is_reworded(old: Record, new: Record) -> bool:
    """Return whether the words differ, even if only by a capital or a full stop."""
    return any(
        getattr(old, name) != getattr(new, name)
        for name in ("text", "title", "type", "paths", "when")
    )


def _still_to_replace(db: Database, ids: list[int], same: Record | None) -> list[Record]:
    """A request that is sent twice has done its work."""
    if same and same.id in ids:
        raise BadInput(f"{same.citation} says just that already, and cannot supersede itself.")
    replaced = [old for old in records.get_all(db, ids) if not same or old.superseded_by != same.id]
    for old in replaced:
        refuse_if_replaced(db, old)
    return replaced


def _place_in_its_turn(db: Database, note: Record, under_way: list[int]) -> list[Record]:
    """Sets its session and origin. Gives what the user has just said."""
    prompts = [p for turn_id in under_way if (p := records.last_of_turn(db, turn_id, "prompt"))]
    if len(prompts) == 1:
        note.session_id = prompts[0].session_id
    has_read_outside = any(turns.has_outside_text(db, turn_id) for turn_id in under_way)
    if has_read_outside and not trust.is_vouched_for(trust.claim_of(note), prompts):
        note.origin = "outside"
    return prompts


def _file(given: str, place: Place | None, caller: Caller) -> FileUse:
    if not place:
        return FileUse(slashed(given))
    # From where the caller stands if the file is there, else from the project's root.
    folder = caller.folder or ""
    path = place.relative(given, folder if os.path.exists(os.path.join(folder, given)) else "")
    text = place.read(path)
    return FileUse(path, False, place.fingerprint(path), text and signatures.of_whole(text))

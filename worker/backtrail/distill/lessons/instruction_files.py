"""Has the model find triggers for the rules in a project's CLAUDE.md and AGENTS.md."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from backtrail import triggers
from backtrail.base.place import Place
from backtrail.base.text import head, headline
from backtrail.base.uids import stable_uid
from backtrail.base.words import has_words
from backtrail.distill.job import OccasionalJob
from backtrail.distill.lessons.saving import current_of, retire, save
from backtrail.llm.answers import Text, as_objects
from backtrail.llm.failures import NotAsked
from backtrail.llm.request import Request, element
from backtrail.model import IN_FORCE, Lesson, Record, Trigger
from backtrail.privacy.redact import redact
from backtrail.repo.commands import INSTRUCTION_FILES, has_rule, rule_in
from backtrail.store import evidence, lessons, records, tombstones
from backtrail.store.connection import Database

PROMPT_VERSION = 1  # Raise it with any change that would change the answers.
LONGEST_FILE, MOST_SHOWN = 60_000, 60

_FORBIDS = re.compile(r"(?i)\b(?:not|never|no|avoid|forbidden|prohibited)\b|n.ts?\b")
_LIST_ITEM = re.compile(r"\s|[-*+]\s|\d+\.\s")
_INSTRUCTIONS = Path(__file__).with_name("instruction_files.md").read_text(encoding="utf-8")


class Rule(BaseModel):
    quote: Text = ""
    when: Annotated[Trigger | None, BeforeValidator(triggers.parse_leniently)] = None


class Rules(BaseModel):
    rules: Annotated[list[Rule], BeforeValidator(as_objects)] = []


@dataclass(frozen=True)
class InstructionFile:
    project_id: int
    name: str
    text: str

    @property
    def mark(self) -> str:
        """A tombstone of this name says that the model has read the file as it is now."""
        return stable_uid("instructions", self.project_id, self.text)

    def request(self, known: list[Record]) -> Request:
        shown = element("lessons", "\n".join(headline(one.text, 160) for one in known if one.when))
        asked = f"{shown}\n{element('file', self.text)}\nWrite the JSON object now."
        return Request(
            "rules",
            PROMPT_VERSION,
            (stable_uid(self.text),),
            _INSTRUCTIONS,
            asked,
            True,
            is_asked_for=True,
        )


def unread(db: Database, project_id: int, place: Place) -> list[InstructionFile]:
    """One of the files is often a link to another, so each text counts once."""
    names = {
        head(redact(place.read(name) or ""), LONGEST_FILE): name
        for name in reversed(INSTRUCTION_FILES)
    }
    files = [InstructionFile(project_id, name, text) for text, name in names.items()]
    retired = [one.lesson for one in lessons.of_project(db, project_id, ("retired",), 1000)]
    gone = [lesson.quote for lesson in retired if lesson and lesson.file]
    return [
        one
        for one in files
        if len(one.text.split()) > 1
        if not tombstones.times_of(db, [one.mark]) or any(has_rule(one.text, rule) for rule in gone)
    ]


class InstructionFileJob(OccasionalJob):
    subject = "a file of instructions"
    waiting: tuple[InstructionFile, ...] = ()  # `learn` puts them here.

    def step(self) -> bool:
        if not self.waiting or not self._may_ask:
            return False
        file = self.waiting[0]
        with self._store.reading() as db:
            known = lessons.of_project(db, file.project_id, IN_FORCE, MOST_SHOWN)
        try:
            answer = self._ask(file.request(known), Rules)
        except NotAsked:
            return False
        self.waiting = tuple(other for other in self.waiting if other != file)
        if answer:
            with self._store.writing() as db:
                _save(db, file, answer.rules)
        return True


def _save(db: Database, file: InstructionFile, rules: list[Rule]) -> None:
    tombstones.bury(db, file.mark)
    for known in lessons.of_project(db, file.project_id, IN_FORCE, 5000):
        if not (fields := known.lesson) or not fields.file:
            continue
        if has_rule(file.text, fields.quote):  # It may have moved here from another file.
            moved = fields.model_copy(update={"file": file.name})
            records.rewrite(db, known.id, replace(known, lesson=moved))
        elif fields.file == file.name:
            retire(db, known)
    for rule in rules:
        if rule.when and (words := rule_in(file.text, rule.quote)):
            _add(db, file, Lesson(quote=words, file=file.name, when=rule.when))


def _add(db: Database, file: InstructionFile, fields: Lesson) -> None:
    topic = evidence.topic_of("rule", fields.quote)
    versions = [one for one in lessons.of_topic(db, topic) if one.project_id == file.project_id]
    old = current_of(db, versions)
    if (old and old.standing != "retired") or evidence.banned_at(db, topic, file.project_id):
        return
    text = " ".join(filter(None, [_lead_in(file.text, fields.quote), fields.quote]))
    lesson = Record(
        kind="lesson",
        type="preference",
        title=headline(text),
        text=text,
        lesson=fields,
        at=db.clock.now(),
        project_id=file.project_id,
        made_by="model",
        standing="inferred",
        topic=topic,
    )
    save(db, lesson, old)


def _lead_in(markdown: str, rule: str) -> str:
    """Return the line above the rule's list, such as "Never:", if the rule needs it."""
    lines = [line for line in markdown.splitlines() if line.strip()]
    position = next((n for n, line in enumerate(lines) if has_words(line, rule[:30])), 0)
    above = (line for line in reversed(lines[: position + 1]) if not _LIST_ITEM.match(line))
    lead = next(above, "").strip("#*: \r")
    needs_it = _FORBIDS.search(lead) and len(lead) < 80 and not has_words(lead, rule[:30])
    return f"{lead}:" if needs_it else ""

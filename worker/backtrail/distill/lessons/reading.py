"""What a model is shown of past turns: the user's own words, and never a tool's output."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from backtrail.base.text import ends, headline
from backtrail.base.typed import DECLINED
from backtrail.base.uids import stable_uid
from backtrail.distill.markup import element
from backtrail.hosts import talk
from backtrail.llm.request import Request
from backtrail.model import IN_FORCE, Record
from backtrail.search.small_talk import is_real
from backtrail.store import lessons, sessions, studies
from backtrail.store.connection import Database
from backtrail.store.studies import Turn

PROMPT_VERSION = 2  # raise it with any change that would change the answers
MOST_ENTRIES = 60
ENTRY_LENGTH = 450
MOST_IN_FORCE, MOST_TENTATIVE, MOST_REJECTED = 60, 40, 20
# For a price: the lessons of a project that has some history.
USUAL_LESSON_TOKENS = 1200

_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")


@dataclass
class Passage:
    """Turns of one project and one account, for one request."""

    turns: list[Turn]
    entries: list[Record]


def passages(db: Database, turns: list[Turn]) -> Iterator[Passage]:
    def owner(turn: Turn) -> tuple[int, str]:
        return turn.project_id, sessions.account(db, turn.session_id)

    for _, own in groupby(sorted(turns, key=owner), owner):
        passage = Passage([], [])
        for turn in own:
            if len(passage.entries) >= MOST_ENTRIES:
                yield passage
                passage = Passage([], [])
            passage.turns.append(turn)
            passage.entries += filter(_says_something, studies.talk(db, turn.id))
        yield passage


def lessons_shown(db: Database, project_id: int) -> list[Record]:
    """What rules count from the calls is no business of the model's."""
    in_force = [
        lesson
        for lesson in lessons.of_project(db, project_id, IN_FORCE, 4 * MOST_IN_FORCE)
        if not lesson.author and (lesson.made_by != "rules" or lesson.type == "preference")
    ]
    in_force.sort(key=lambda lesson: -(lesson.sessions or 1))
    return [
        *in_force[:MOST_IN_FORCE],
        *lessons.of_project(db, project_id, ("tentative",), MOST_TENTATIVE),
        *lessons.of_project(db, project_id, ("rejected",), MOST_REJECTED),
    ]


def build_request(entries: list[Record], shown: list[Record], catching_up: bool = False) -> Request:
    known = []
    for lesson in shown:
        label = lesson.type if lesson.standing in IN_FORCE else f"{lesson.type}, {lesson.standing}"
        known.append(f"{lesson.citation} {label}: {headline(lesson.text, 200)}")
    lines = []
    by_session = groupby(sorted(entries, key=lambda r: r.session_id or 0), lambda r: r.session_id)
    for number, (_, said) in enumerate(by_session, 1):
        lines += [f"Session {number}:", *map(_line, said)]
    text = "\n".join([element("lessons", "\n".join(known)), element("log", "\n".join(lines))])
    return Request(
        "lessons",
        PROMPT_VERSION,
        tuple(entry.uid for entry in entries if entry.kind == "prompt"),
        _INSTRUCTIONS,
        f"{text}\nWrite the JSON object now.",
        catching_up,
        {entry.citation: entry.uid for entry in entries}
        | {lesson.citation: stable_uid(lesson.text) for lesson in shown},
        entries[0].session_id if entries else None,
    )


def price(db: Database, turns: list[Turn]) -> tuple[int, int, int]:
    """Messages, requests, and about how many input tokens."""
    found = [passage.entries for passage in passages(db, turns) if passage.entries]
    tokens = sum(build_request(entries, []).tokens + USUAL_LESSON_TOKENS for entries in found)
    return sum(entry.kind == "prompt" for entries in found for entry in entries), len(found), tokens


def words_of(entry: Record) -> str:
    return entry.typed if entry.kind == "prompt" else f"{entry.title}. {entry.text}"


def _says_something(record: Record) -> bool:
    if record.kind == "prompt":
        return is_real(record.typed) or bool(record.role and record.typed)
    return record.made_by == "model"


def _line(entry: Record) -> str:
    said = " ".join(ends(words_of(entry), ENTRY_LENGTH).split())
    if entry.kind != "prompt":
        return f"{entry.citation} (the agent's note) {headline(said, 260)}"
    if entry.role == "answer":
        pairs = talk.decisions_in(entry.text)
        chosen = (
            f"(Asked: {headline(asked, 110)}) {headline(choice, 200)}" for choice, asked in pairs
        )
        said = headline(" ".join(chosen), 2 * ENTRY_LENGTH) or said
    elif entry.role:
        said += f" {headline(entry.text[entry.text.rfind(DECLINED) :], 120)}"
    return f"{entry.citation} {said}"

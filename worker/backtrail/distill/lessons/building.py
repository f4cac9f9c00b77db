"""Builds a topic's lesson from its evidence, for each project and for the user's profile."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from backtrail import trust
from backtrail.distill.lessons.commands import practices_in
from backtrail.distill.lessons.contradictions import contradicts
from backtrail.distill.lessons.saving import MOST_SESSIONS, current_of, retire, save
from backtrail.distill.lessons.signs import Sign
from backtrail.distill.lessons.wishes import wishes_in
from backtrail.model import IN_FORCE, Record
from backtrail.repo.profile import EVERYWHERE_MARK
from backtrail.store import evidence, lessons, records, sessions
from backtrail.store.connection import Database
from backtrail.store.evidence import Piece

# The words come from the newest turn that shows the sign, among so many.
TURNS_TRIED, NEARBY = 8, 100
# Fewer sessions than this never make a lesson of that sort, so its turns need not be read again.
_LEAST_SESSIONS = {
    "command": 3,
    "rules": 3,
    "request": 2,
    "choice": 3,
    "way": 2,
    "cure": 2,
    "reported": 2,
}


def signs_in(turn: list[Record], is_headless: bool) -> Iterator[Sign]:
    """Nobody types the prompt of a headless run."""
    if is_headless:
        turn = [record for record in turn if record.kind != "prompt"]
    yield from wishes_in(turn)
    yield from practices_in(turn)


def rebuild(db: Database, topic: str) -> None:
    versions, by_project = lessons.of_topic(db, topic), defaultdict(list)
    for piece in evidence.pieces(db, topic):
        by_project[piece.project_id].append(piece)
    wanted, least = [], _LEAST_SESSIONS.get(evidence.sort_of(topic), 1)
    for project_id, pieces in by_project.items():
        if not evidence.banned_at(db, topic, project_id):
            wanted += pieces
            has_lesson = any(version.project_id == project_id for version in versions)
            if has_lesson or len({piece.session_id for piece in pieces}) >= least:
                _build(db, topic, project_id, pieces, versions)
    wanted.sort(key=lambda piece: piece.at, reverse=True)
    may_be_shared = evidence.sort_of(topic) in ("order", "habit", "request")
    if wanted and may_be_shared and not evidence.banned_at(db, topic, None):
        _build(db, topic, None, wanted, versions)


def _build(
    db: Database, topic: str, project_id: int | None, pieces: list[Piece], versions: list[Record]
) -> None:
    old = current_of(db, [version for version in versions if version.project_id == project_id])
    if not (sign := _newest_sign(db, topic, pieces)) or _was_overruled(db, old, pieces[0].at):
        return
    if not (
        _is_for_the_profile(sign, pieces) if project_id is None else sign.scope != "everywhere"
    ):
        return
    counted = [piece for piece in pieces if not (piece.failed and sign.type == "procedure")]
    latest = list({piece.session_id: piece for piece in reversed(counted)}.values())
    latest = sorted(latest, key=lambda piece: piece.at)[-MOST_SESSIONS:]
    sources = list(dict.fromkeys([*(piece.id for piece in latest), *(r.id for r in sign.sources)]))
    claim = sign.claim if isinstance(sign.claim, str) else sign.claim(records.get(db, sources))
    if not claim:
        if old:
            retire(db, old)
        return
    if len(latest) < sign.least_sessions and not (old and old.standing in IN_FORCE):
        return
    has_worked_again = sign.type == "pitfall" and len(sign.sources) > 1 and len(latest) > 2
    lesson = Record(
        kind="lesson",
        type=sign.type,
        title=claim,
        text=claim,
        at=pieces[0].at,
        utc_offset=sign.sources[-1].utc_offset,
        project_id=project_id,
        sources=sources,
        origin="user" if sign.is_outright else "agent",
        made_by="rules",
        standing="verified" if sign.is_outright or has_worked_again else "inferred",
        topic=topic,
        sessions=len(latest),
        concepts=[EVERYWHERE_MARK] if sign.scope == "everywhere" else [],
    )
    lesson = replace(lesson, id=save(db, lesson, None if old and old.superseded_by else old))
    if sign.is_outright:
        _settle_contradictions(db, lesson)


def _newest_sign(db: Database, topic: str, pieces: list[Piece]) -> Sign | None:
    for piece in list({piece.turn_id: piece for piece in pieces}.values())[:TURNS_TRIED]:
        turn = _around(records.verbatim_of_turn(db, piece.turn_id), piece.id)
        found = signs_in(turn, sessions.is_headless(db, piece.session_id))
        if matching := [sign for sign in found if sign.topic == topic]:
            return max(reversed(matching), key=lambda sign: sign.sources[-1].at)
    return None


def _around(turn: list[Record], record_id: int) -> list[Record]:
    """A hook may be waiting for the database, and a turn may have thousands of calls."""
    middle = next((n for n, record in enumerate(turn) if record.id == record_id), 0)
    return turn[max(middle - NEARBY, 0) : middle + NEARBY]


def _is_for_the_profile(sign: Sign, pieces: list[Piece]) -> bool:
    """Two projects must have said the same, so that neither learns anything of the other."""
    if sign.scope != "shareable":
        return sign.scope == "everywhere"
    projects = {piece.project_id for piece in pieces}
    return len(projects) > 1 and not (sign.is_outright and trust.is_particular(str(sign.claim)))


def _was_overruled(db: Database, old: Record | None, evidence_at: float) -> bool:
    """A model or the user has had the last word. Only an order that is given again returns."""
    if not old:
        return False
    if old.superseded_by:
        (successor,) = records.get(db, [records.current_id(db, old.id)])
        return (
            not (old.origin == successor.origin == "user" and successor.made_by == "rules")
            or successor.at >= evidence_at
        )
    return old.standing == "rejected" or (old.standing == "retired" and old.at >= evidence_at)


def _settle_contradictions(db: Database, lesson: Record) -> None:
    """Within its scope. Across scopes, and with commands, that is done as they are told."""
    for other in lessons.of_project(db, lesson.project_id, IN_FORCE, 200):
        old, new = sorted((other, lesson), key=lambda one: one.at)
        if other.kind == "lesson" and other.type == "preference" and contradicts(new, old):
            records.set_superseded(db, old.id, new.id, new.at)

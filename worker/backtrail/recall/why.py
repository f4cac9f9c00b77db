"""Finds the request, the reason and the session behind a file, or behind one of its lines."""

from contextlib import suppress
from dataclasses import dataclass

from backtrail import activity
from backtrail.base.errors import BadInput
from backtrail.base.git import GitFailed
from backtrail.base.json_values import Json
from backtrail.base.place import Place
from backtrail.base.prose import gist
from backtrail.model import Record
from backtrail.recall import past_sessions
from backtrail.recall.past_sessions import PastSession
from backtrail.repo import git
from backtrail.repo.git import Blame
from backtrail.search.small_talk import is_real
from backtrail.store import record_files, record_lists, records, turns
from backtrail.store.connection import Database

MOST_TURNS, MOST_EDITS, MOST_DECISIONS = 5, 2000, 10
TURNS_BACK = 3  # A prompt such as "yes" is shown with those before it.
SHORTEST_TELLING_LINE = 12  # Many edits add a line such as "}".


@dataclass(frozen=True)
class Cause:
    """A turn that changed the file."""

    edit: Record
    requests: list[Record]
    reason: Record | None
    session: PastSession

    def to_json(self) -> Json:
        reason = None
        if self.reason:
            is_a_reply = self.reason.kind == "reply"
            said = (
                f"The agent said: {gist(self.reason.text)}" if is_a_reply else self.reason.content
            )
            reason = {"id": self.reason.id, "text": said}
        return {
            "edit": self.edit.id,
            "created_at": self.edit.created_at.isoformat(),
            "requests": [{"id": one.id, "text": one.quotable or one.text} for one in self.requests],
            "reason": reason,
            "session": vars(self.session),
        }


@dataclass(frozen=True)
class Why:
    path: str
    former_paths: list[str]
    line: str | None
    blame: Blame | None
    causes: list[Cause]  # The latest comes first.
    more: int  # So many earlier turns changed it too.
    decisions: list[Record]

    def to_json(self) -> Json:
        return {
            "path": self.path,
            "former_paths": self.former_paths,
            "line": self.line,
            "commit": self.blame and {"hash": self.blame.commit, "subject": self.blame.subject},
            "results": [cause.to_json() for cause in self.causes],
            "more": self.more,
            "decisions": [{"id": one.id, "text": one.content} for one in self.decisions],
        }


def why(db: Database, project_id: int, place: Place, path: str, number: int | None) -> Why:
    former, blame, line = [], None, None
    lines = (place.read(path) or "").splitlines()
    if number is not None:
        if not 0 < number <= len(lines):
            raise BadInput(f"{path} has no line {number}; it has {len(lines)}.")
        line = lines[number - 1]
    with suppress(GitFailed):  # The records alone may still tell.
        former = git.former_paths(place, path)
        blame = git.blame(place, path, number) if number else None
    paths = list(dict.fromkeys([path, *former, *([blame.path] if blame else [])]))
    edits = record_files.edits_of(db, project_id, paths, MOST_EDITS)
    if number:
        edits = _edits_behind(db, edits, lines, number - 1, blame)
    by_turn = list({edit.turn_id: edit for edit in edits}.values())
    causes = [_cause(db, edit, paths) for edit in by_turn[:MOST_TURNS]]
    decisions = record_files.about_files(db, project_id, paths, MOST_DECISIONS)
    return Why(path, former, line, blame, causes, len(by_turn) - len(causes), decisions)


def _edits_behind(
    db: Database, edits: list[Record], lines: list[str], index: int, blame: Blame | None
) -> list[Record]:
    """Return the edit that added the line, or else those that went into the line's commit."""
    wanted, near = (
        _squeezed(lines[index]),
        set(map(_squeezed, lines[max(index - 3, 0) : index + 4])),
    )
    is_unique = len(wanted) >= SHORTEST_TELLING_LINE and [*map(_squeezed, lines)].count(wanted) == 1
    scored = []
    for edit in (one for one in edits if not blame or one.at <= blame.at + 60):
        diffs = edit.call.diffs if edit.call else []
        added = {_squeezed(line) for diff in diffs for line in activity.added_lines(diff)}
        around = {_squeezed(line[1:]) for diff in diffs for line in diff.text.split("\n")}
        shared = sum(map(len, (added | around) & near))
        if wanted in added and shared >= SHORTEST_TELLING_LINE:
            scored.append((0 if is_unique else shared, edit.at, edit))
    if scored:
        return [max(scored, key=lambda one: one[:2])[2]]
    for session_id in dict.fromkeys(edit.session_id or 0 for edit in edits) if blame else ():
        since = 0.0
        for call in record_lists.commit_calls(db, session_id):
            commit = activity.commit_in(call)
            # A rebase or an amendment changes a commit's hash, and keeps its subject.
            if (
                commit
                and blame
                and (blame.commit.startswith(commit.hash) or blame.subject == commit.subject)
            ):
                return [e for e in edits if e.session_id == session_id and since < e.at <= call.at]
            since = call.at if commit else since
    return []


def _cause(db: Database, edit: Record, paths: list[str]) -> Cause:
    requests: list[Record] = []
    turn_id = edit.turn_id
    while turn_id and len(requests) < TURNS_BACK and not any(is_real(r.text) for r in requests):
        requests[:0] = filter(None, [records.last_of_turn(db, turn_id, "prompt")])
        turn_id = turns.previous(db, turn_id)
    found = [one for one in record_lists.findings(db, edit.turn_id or 0) if one.made_by == "model"]
    found = [one for one in found if one.kind == "observation" and set(one.paths) & set(paths)]
    reason = min(found, key=lambda one: edit.id not in one.sources, default=None)
    reason = reason or records.last_of_turn(db, edit.turn_id or 0, "reply")
    return Cause(edit, requests, reason, past_sessions.describe(db, edit.session_id or 0))


def _squeezed(line: str) -> str:
    """A formatter may since have changed its spaces, its quotes or its last comma."""
    return "".join(line.split()).replace("'", '"').rstrip(",;")

"""What a request to forget would take, and what it would leave."""

import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from backtrail.base.errors import NotFound
from backtrail.base.words import COMMON_WORDS
from backtrail.model import Heading, Record
from backtrail.search.requests import Arguments, Ids, Text
from backtrail.store import (
    erasing,
    hidden_records,
    record_lists,
    records,
    sessions,
)
from backtrail.store.connection import Database
from backtrail.store.hidden_records import Hidden

# So many of the records named are looked for again afterwards, and their relatives offered.
EXAMINED = 20


class ForgetRequest(Arguments):
    ids: Ids = Field(default_factory=list)
    session: Text | None = None
    project: Text | None = None
    matching: Text | None = None
    with_sources: bool = False
    dry_run: bool = False
    confirmed: int | None = None  # how many records the person was shown


@dataclass
class Forgotten:
    named: list[Heading]
    derived: list[Heading]
    offered: list[Heading]  # they hold the same text, and stay unless asked for
    hidden: list[Hidden]  # by an agent, earlier
    backed_up: list[Heading] = field(default_factory=list)  # only backups hold them
    revived: list[Heading] = field(default_factory=list)  # earlier versions, current again
    outcome: str = "dry run"
    remains: list[str] = field(default_factory=list)

    @property
    def ids(self) -> list[int]:
        return [heading.id for heading in (*self.named, *self.derived)]

    @property
    def uids(self) -> list[str]:
        shown = (*self.named, *self.derived, *self.backed_up)
        return [heading.uid for heading in shown] + [one.row["uid"] for one in self.hidden]

    @property
    def size(self) -> int:
        return len(self.uids)

    def to_json(self) -> dict[str, Any]:
        lists = {"results": self.named, "derived": self.derived, "offered": self.offered}
        lists |= {"backed_up": self.backed_up, "revived": self.revived}
        shown = {name: [heading.to_json() for heading in found] for name, found in lists.items()}
        hidden = [one.id for one in self.hidden]
        return {**shown, "hidden": hidden, "outcome": self.outcome, "remains": self.remains}


def plan_of(
    db: Database, request: ForgetRequest, project_id: int | None, in_backups: list[Heading]
) -> Forgotten:
    session_ids = sessions.ids_of(db, request.session) if request.session else []
    if request.session and not session_ids and not in_backups:
        raise NotFound(f"There is no session {request.session[:60]!r}.")

    hidden = _hidden_ones(db, request, project_id, session_ids)
    live = {heading.uid: records.id_of(db, heading.uid) for heading in in_backups}
    hidden_uids = {one.row["uid"] for one in hidden}
    only_there = [h for h in in_backups if not live[h.uid] and h.uid not in hidden_uids]
    if request.ids:
        elsewhere = {one.id for one in hidden} | {heading.id for heading in only_there}
        ids = [record.id for record in records.get_all(db, set(request.ids) - elsewhere)]
    else:
        ids = erasing.ids_where(db, project_id, request.session, request.matching)
        # A backup may hold the text in an earlier wording of a record that is still here.
        ids = list(dict.fromkeys([*ids, *filter(None, live.values())]))
    offered = _holding_the_same(db, ids) if request.ids else []
    if request.with_sources:
        ids, offered = [*ids, *offered], []
    derived = erasing.made_from(db, ids)
    offered = [record_id for record_id in offered if record_id not in derived]
    named, made, alike = (record_lists.by_ids(db, some) for some in (ids, derived, offered))
    revived = record_lists.by_ids(db, erasing.current_again(db, [*ids, *derived]))
    return Forgotten(named, made, alike, hidden, only_there, revived)


def _hidden_ones(
    db: Database, request: ForgetRequest, project_id: int | None, session_ids: list[int]
) -> list[Hidden]:
    """Return the hidden records that the request names, and those that were hidden with them."""

    def is_meant(one: Hidden) -> bool:
        if request.ids:
            return one.id in request.ids
        is_there = project_id in (None, one.row["project_id"])
        is_then = not request.session or one.row["session_id"] in session_ids
        return is_there and is_then and one.holds(request.matching or "")

    hidden = hidden_records.every(db)
    requests = {one.request for one in hidden if is_meant(one)}
    by_id = {one.id: one for one in hidden}

    def is_anothers_version(one: Hidden) -> bool:
        later = by_id.get(one.row["superseded_by"])
        return bool(
            later and (not is_meant(later) if later.was_named else is_anothers_version(later))
        )

    return [
        one
        for one in hidden
        if is_meant(one)
        or (one.request in requests and not one.was_named and not is_anothers_version(one))
    ]


def _holding_the_same(db: Database, ids: list[int]) -> list[int]:
    """Return the records with the same text, among their sources, turns and other versions."""
    found: list[int] = []
    for record in records.get(db, ids[:EXAMINED]):
        versions = [
            record.superseded_by or 0,
            *(h.id for h in record_lists.replaced_by(db, record.id)),
        ]
        near = records.get(db, [*record.sources, *versions])
        near += records.verbatim_of_turn(db, record.turn_id) if record.turn_id else []
        pieces = _pieces(record)
        found += [other.id for other in near if other.id not in ids and pieces & _pieces(other)]
    return sorted(set(found))


def _pieces(record: Record) -> set[str]:
    """Return what would give its text away.

    That is each word with a digit, and each run of four words that are not all everyday ones.
    """
    words = re.findall(
        r"\w[\w.@-]*\w|\w", "\n".join([record.title, record.text, *record.facts]).casefold()
    )
    codes = {word for word in words if len(word) > 5 and re.search(r"\d", word)}
    runs = (words[n : n + 4] for n in range(len(words) - 3))
    return codes | {" ".join(run) for run in runs if not COMMON_WORDS.issuperset(run)}

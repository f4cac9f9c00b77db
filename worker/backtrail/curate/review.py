"""What waits for a person: an agent's pins and replacements, and habits learned from outside."""

from dataclasses import dataclass
from typing import Any

from backtrail import trust
from backtrail.base.errors import BadInput, NotFound
from backtrail.model import IN_FORCE, Lesson, Record, Standing
from backtrail.repo.scope import Caller
from backtrail.store import (
    erasing,
    evidence,
    hidden_records,
    lessons,
    proposals,
    record_links,
    records,
    wrong_hints,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.hidden_records import Hidden
from backtrail.triggers import ENFORCEABLE


@dataclass(frozen=True)
class Waiting:
    record: Record
    asks: list[str]
    replaces: list[Record]

    def to_json(self) -> dict[str, Any]:
        return {**self.record.to_json(), "asks": self.asks}


class Review:
    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self) -> list[Waiting]:
        with self._store.reading() as db:
            found = records.get(db, [heading.id for heading in proposals.awaiting_review(db)])
            return [Waiting(record, _asks(db, record), _targets(db, record)) for record in found]

    def hidden(self, were_named: bool = True) -> list[Hidden]:
        """Those that an agent named, or else those that went with them."""
        with self._store.reading() as db:
            return [one for one in hidden_records.every(db) if one.was_named == were_named]

    def approve(self, caller: Caller, ids: list[int]) -> None:
        trust.only_a_person(caller, "approve a record")
        with self._store.writing() as db:
            for record in records.get_all(db, ids):
                approve(db, record)

    def reject(self, caller: Caller, ids: list[int]) -> list[int]:
        """Drops what they ask for. Gives those that were never approved, to be forgotten."""
        trust.only_a_person(caller, "reject a record")
        with self._store.writing() as db:
            found = records.get_all(db, ids)
            for record in found:
                proposals.drop(db, record.id)
        return [record.id for record in found if not record.approved]

    def restore(self, caller: Caller, ids: list[int]) -> None:
        """With what was hidden only because it was made from them."""
        trust.only_a_person(caller, "restore a record")
        with self._store.writing() as db:
            hidden = hidden_records.every(db)
            if unknown := set(ids) - {one.id for one in hidden}:
                raise NotFound(
                    f"m{min(unknown)} is not among the records that an agent has hidden."
                )
            requests = {one.request for one in hidden if one.id in ids}
            for request in requests:
                together = [one for one in hidden if one.request == request]
                hidden_records.restore(db, together)
                if others := [one.id for one in together if one.was_named and one.id not in ids]:
                    hidden_records.hide(db, others, together[0].at)
            if lost := set(ids) & {one.id for one in hidden_records.every(db)}:
                raise BadInput(f"m{min(lost)} was made from another hidden record; restore both.")

    def mark_wrong(self, caller: Caller, ids: list[int], is_wrong: bool = True) -> None:
        """No hint or reminder cites a record while it is marked."""
        trust.only_a_person(caller, "mark a hint as wrong")
        with self._store.writing() as db:
            found = [record.id for record in records.get_all(db, ids)]
            (wrong_hints.add if is_wrong else wrong_hints.remove)(db, found)

    def judge(self, caller: Caller, ids: list[int], standing: Standing) -> list[Record]:
        """Confirm or reject lessons, or close threads. An agent can only propose that."""
        kinds = ["thread"] if standing == "closed" else ["lesson", "note"]
        with self._store.writing() as db:
            for record in records.get_all(db, ids):
                if record.kind == "note" and not record.standing and standing == "rejected":
                    raise BadInput(f"{record.citation} is a note; forget it instead.")
                if record.kind not in kinds:
                    raise BadInput(
                        f"{record.citation} is no {kinds[0]}: its kind is {record.kind}."
                    )
                if standing == "verified" and not caller.is_agent:
                    _undo_a_rejected_change(db, record)
                refuse_if_replaced(db, record)
                if caller.is_agent:
                    proposals.add_standing(db, record.id, standing)
                else:
                    records.set_flag(db, record.id, "approved", True)
                    _give_standing(db, record, standing)
            return records.get(db, ids)

    def enforce(self, caller: Caller, ids: list[int], is_on: bool) -> list[Record]:
        """An agent can only propose to enforce a lesson, and cannot relax one."""
        with self._store.writing() as db:
            for record in records.get_all(db, ids):
                refuse_if_replaced(db, record)
                if is_on:
                    _refuse_if_unenforceable(record)
                else:
                    trust.only_a_person(caller, "relax a lesson")
                proposals.set_enforcing(db, record.id, caller.is_agent and not record.is_enforced)
                if not caller.is_agent and record.lesson:
                    _set_enforced(db, record.id, is_on)
            return records.get(db, ids)

    def pin(self, caller: Caller, record_id: int, pinned: bool) -> Record:
        with self._store.writing() as db:
            (record,) = records.get_all(db, [record_id])
            refuse_if_replaced(db, record)
            if pinned and record.kind == "lesson" and record.standing not in IN_FORCE:
                raise BadInput(f"{record.citation} is {record.standing}; confirm it first.")
            if caller.is_agent and pinned and not record.pinned:
                proposals.add(db, record_id, None)
            elif pinned != record.pinned:
                trust.only_a_person(caller, "unpin a record")
                approve(db, record, with_standing=False)
                records.set_flag(db, record_id, "pinned", pinned)
            return records.get(db, [record_id])[0]


def approve(db: Database, record: Record, with_standing: bool = True) -> None:
    """Do what it asks for. Without `with_standing`, a standing and enforcement go on waiting."""
    standing, enforces = (
        proposals.standing_of(db, record.id),
        proposals.asks_enforcing(db, record.id),
    )
    targets = proposals.of_record(db, record.id)
    proposals.drop(db, record.id)
    records.set_flag(db, record.id, "approved", True)
    for target in targets:
        if target is None:
            records.set_flag(db, record.id, "pinned", True)
        elif (current := records.current_id(db, target)) != records.current_id(db, record.id):
            replace(db, records.get(db, [current])[0], record)
    if enforces and with_standing and standing != "rejected":
        _set_enforced(db, record.id, True)
    elif enforces:
        proposals.set_enforcing(db, record.id, True)
    if standing and with_standing:
        _give_standing(db, record, standing)
    elif standing:
        proposals.add_standing(db, record.id, standing)


def _undo_a_rejected_change(db: Database, record: Record) -> None:
    """Make an earlier version current again, if the user has rejected the one that replaced it."""
    (current,) = records.get(db, [records.current_id(db, record.id)])
    if record.superseded_by and current.standing == "rejected":
        records.set_superseded(db, record.id, None, None)
        record.superseded_by = None


def _refuse_if_unenforceable(record: Record) -> None:
    if record.standing in ("rejected", "retired"):
        raise BadInput(f"{record.citation} is {record.standing}; confirm it first.")
    if not record.when or record.when.on not in ENFORCEABLE:
        has = f"a trigger on {record.when.on}" if record.when else "no trigger"
        raise BadInput(
            f"{record.citation} has {has}. Only one on {', '.join(ENFORCEABLE)} can be enforced; "
            f"lessons --edit {record.citation} --when JSON gives it one."
        )


def _set_enforced(db: Database, record_id: int, is_on: bool) -> None:
    """To enforce a lesson is also to vouch for it."""
    (record,) = records.get(db, [record_id])
    record.lesson = (record.lesson or Lesson()).model_copy(update={"enforced": is_on})
    record.approved = record.approved or is_on
    records.rewrite(db, record_id, record)
    if is_on:
        _give_standing(db, record, "verified")


def _give_standing(db: Database, record: Record, standing: Standing) -> None:
    proposals.drop_standing(db, record.id)
    if standing == "rejected":
        if record.is_enforced:  # Undoing the rejection must not bring that back unasked.
            _set_enforced(db, record.id, False)
        proposals.drop(db, record.id)
        evidence.ban(db, [record.id, *erasing.earlier_versions(db, [record.id])])
        lessons.set_standing(db, record.id, standing, pinned=False)
    elif standing == "verified":
        evidence.lift_ban(db, [record.id])
        lessons.set_standing(db, record.id, standing, origin="user")
    else:
        lessons.set_standing(db, record.id, standing)
    if standing == "rejected":
        record_links.drop_conflicts(db, record.id)


def replace(db: Database, old: Record, new: Record) -> None:
    """The pin passes to the new version. Whether to enforce that too, the user is asked again."""
    records.supersede(db, old.id, new.id, max(new.at, old.at))
    if old.kind == "lesson":
        # A lesson of the profile has a twin in each project that it was learned in.
        twins = [] if old.project_id or new.project_id else lessons.of_topic(db, old.topic or "")
        for twin in (one for one in twins if not one.superseded_by and not one.is_enforced):
            records.set_superseded(db, twin.id, new.id, max(new.at, twin.at))
        evidence.ban(db, [old.id, *(twin.id for twin in twins)])
        record_links.drop_conflicts(db, old.id)
    if old.is_enforced and new.when and new.when.on in ENFORCEABLE:
        proposals.set_enforcing(db, new.id, True)
    if old.pinned:
        records.set_flag(db, new.id, "pinned", True)


def refuse_if_replaced(db: Database, record: Record) -> None:
    if record.superseded_by:
        current = records.current_id(db, record.id)
        raise BadInput(
            f"{record.citation} was replaced already; its current version is m{current}."
        )


def _targets(db: Database, record: Record) -> list[Record]:
    return records.get(db, filter(None, proposals.of_record(db, record.id)))


def _asks(db: Database, record: Record) -> list[str]:
    asks = [f"to replace m{t}" if t else "to be pinned" for t in proposals.of_record(db, record.id)]
    if standing := proposals.standing_of(db, record.id):
        asks.append(f"to be {standing}")
    if proposals.asks_enforcing(db, record.id):
        asks.append("to be enforced")
    if not record.approved and record.kind == "lesson" and record.made_by == "model":
        asks.append("to be told to agents, though it has a command or words that you did not type")
    if not record.approved and not record.project:
        asks.append("to apply in all projects")
    if not record.approved and record.origin == "outside":
        asks.append(
            "to be told to agents, though text from a web page or a tool may have shaped it"
        )
    return asks or ["to be told to agents"]

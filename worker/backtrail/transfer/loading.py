"""Stores incoming records as they are, in transactions short enough for hooks to pass between."""

import re
from collections.abc import Iterable
from dataclasses import replace

from backtrail import trust
from backtrail.base.text import headline
from backtrail.events.switches import Switches
from backtrail.hosts.speakers import origin_of_stored
from backtrail.model import VERBATIM_KINDS, Record
from backtrail.privacy.redact import redact
from backtrail.store import (
    expiry,
    projects,
    record_links,
    records,
    sessions,
    tombstones,
    turns,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.transfer import limits
from backtrail.transfer.incoming import EXCLUDED, Incoming, Tally, in_batches

_NOTHING = Record(kind="", title="", text="", at=0)
_PORTABLE_LINK = re.compile(r"\[\[uid:([^\]]{1,200})\]\]")


class Loader:
    def __init__(self, store: Store, switches: Switches, tally: Tally, is_trusted: bool) -> None:
        self._store, self._tally, self._is_trusted = store, tally, is_trusted
        self._projects: dict[str, int] = {}
        self._switches = switches
        with store.reading() as db:
            excluded = (c for c in projects.checkouts(db) if switches.excludes_folders(c.root))
            self._excluded = {checkout.project.name for checkout in excluded}

    def load(self, source: Iterable[Incoming], revives: bool = False) -> None:
        """An export `revives` the calls in it that have expired here."""
        unresolved = []
        for batch in in_batches(filter(None, map(self._prepare, source))):
            with self._store.reading() if self._tally.dry_run else self._store.writing() as db:
                for incoming, prepared in batch:
                    uid = prepared.record.uid
                    if any(tombstones.is_forgotten(db, source) for source in incoming.sources):
                        self._tally.skipped["forgotten or expired"] += 1
                        continue
                    may_revive = revives and not tombstones.forgotten_at(
                        db, prepared.record.session or ""
                    )
                    if self._tally.admits(db, uid, may_revive):
                        expiry.release(db, uid)
                        self._add(db, incoming, prepared)
                    # Of a record that was here too, as an earlier import may have been cut short.
                    if not self._tally.dry_run and not _link(db, uid, incoming):
                        unresolved.append((uid, replace(incoming, record=_NOTHING)))
        # A record may refer to one further down.
        for start in range(0, len(unresolved), 100):
            with self._store.writing() as db:
                for uid, incoming in unresolved[start : start + 100]:
                    if not _link(db, uid, incoming):
                        self._tally.skipped["a link to a record that is missing"] += 1

    def _prepare(self, incoming: Incoming) -> tuple[Incoming, records.Prepared] | None:
        record = incoming.record
        if record.project in self._excluded or self._switches.skips_tool(record.tool):
            self._tally.skipped[EXCLUDED] += 1
            return None
        if (record.kind, record.origin, record.role) == ("prompt", "user", None):
            record.origin = origin_of_stored(record.text)
        if not self._is_trusted:
            trust.lower_to_an_agents(record)
            incoming.superseded_by = None
        incoming.links = incoming.links[: limits.MOST_ITEMS]
        prepared = records.prepare(limits.cut(record), limits.LONGEST_TEXT)
        if not prepared.record.title:
            self._tally.skipped["empty or wholly private"] += 1
            return None
        self._tally.sessions.update(filter(None, [record.session]))
        return incoming, prepared

    def _add(self, db: Database, incoming: Incoming, prepared: records.Prepared) -> None:
        record = prepared.record
        if incoming.links:
            localize_links(db, record)
        if name := headline(redact(record.project or ""), 200).strip("*"):
            if name not in self._projects:
                self._projects[name] = (projects.named(db, name) or projects.add(db, name)).id
            record.project_id = self._projects[name]
        if record.session:
            record.session_id = sessions.of_import(
                db, replace(record, session=redact(record.session))
            )
            if incoming.is_headless:
                sessions.mark_headless(db, record.session_id)
            record.turn_id = _turn(db, record, record.session_id, incoming.turn)
        record.id = records.insert(db, prepared)


def localize_links(db: Database, record: Record) -> None:
    def by_id(link: re.Match[str]) -> str:
        return f"[[m{found}]]" if (found := records.id_of(db, link[1])) else link[0]

    record.title, record.text = (_PORTABLE_LINK.sub(by_id, t) for t in (record.title, record.text))


def _turn(db: Database, record: Record, session_id: int, first: str | None) -> int | None:
    """Return the record's turn. If the line names none, each prompt begins one."""
    if first and (named := records.get(db, [records.id_of(db, first) or 0])):
        return named[0].turn_id
    begins = first or (record.kind == "prompt" and not record.role)
    if not begins and (record.kind == "note" or record.tool == "compaction"):
        return None
    if latest := None if begins else turns.latest(db, session_id):
        return latest
    return (
        turns.begin(db, session_id, None, record.at, "batched")
        if begins or record.kind in VERBATIM_KINDS
        else None
    )


def _link(db: Database, uid: str, incoming: Incoming) -> bool:
    """Link the record, and return False if one that it refers to is unknown."""
    sources, successor = incoming.sources, incoming.superseded_by
    if not (sources or successor or incoming.links) or not (record_id := records.id_of(db, uid)):
        return True
    record_links.add(db, record_id, incoming.links)
    found = {other: records.id_of(db, other) for other in filter(None, [*sources, successor])}
    records.cite(db, record_id, [i for other in sources if (i := found[other]) and i != record_id])
    if successor and (successor_id := found[successor]):
        old, new = records.get(db, [record_id])[0], records.get(db, [successor_id])[0]
        if not old.superseded_by and records.current_id(db, successor_id) != record_id:
            records.supersede(
                db, record_id, successor_id, incoming.superseded_at or max(new.at, old.at)
            )
    return all(found[other] or records.is_known(db, other) for other in found)

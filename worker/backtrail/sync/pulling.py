"""From the hub into the store. The position moves in the transaction that stores what it passes."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

from backtrail.curate import forgetting
from backtrail.model import Record
from backtrail.store import (
    proposals,
    record_links,
    records,
    replacements,
    shares,
    tombstones,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.records import Prepared
from backtrail.store.replacements import ME, Claim
from backtrail.store.shares import Copy, Share
from backtrail.sync import versions, wire
from backtrail.sync.hub import Hub, HubRow
from backtrail.transfer.incoming import in_batches
from backtrail.transfer.loading import localize_links

log = logging.getLogger(__name__)

# A record from further in the future would stay the newest for too long.
CLOCK_TOLERANCE = 86_400
_REVISED = (
    *("title", "text", "facts", "concepts", "files", "at", "utc_offset"),
    *("type", "origin", "branch", "commit", "author"),
)


Read = tuple[Prepared, list[str]]  # with the uids that it links to


@dataclass
class Pull:
    store: Store
    hub: Hub
    share: Share
    tally: Counter[str]

    def run(self) -> None:
        share = self.share
        if share.last_uid and not self.hub.has(share.key, share.last_uid, share.last_position):
            with self.store.writing() as db:  # the hub went back to a backup
                shares.send_again(db, share)
        while entries := self.hub.after(share.key, share.pulled, not share.project_id):
            for batch in filter(None, in_batches(self._read(entries))):
                with self.store.writing() as db:
                    touched = [entry.uid for entry, read in batch if self._apply(db, entry, read)]
                    versions.settle(db, touched)
                    share.pulled = batch[-1][0].position
                    shares.save(db, share)

    def _read(self, entries: list[HubRow]) -> Iterator[tuple[HubRow, Read | None]]:
        """Parse and redact rows outside any transaction, as that takes longer than storing."""
        with self.store.reading() as db:
            copies = [shares.copy_of(db, self.share, entry.uid) for entry in entries]
        for entry, copy in zip(entries, copies, strict=True):
            read, author = None, self._author(entry)
            is_known = copy and (copy.position, copy.is_own) == (entry.position, not author)
            if entry.body is not None and not is_known:
                try:
                    read = wire.received(entry.uid, entry.body, author, self.store.clock.now())
                except Exception as error:  # one member's row must not stop everyone's sync
                    log.warning("%r by %r was refused: %s", entry.uid, entry.author, error)
                    self.tally["refused"] += 1
            yield entry, read

    def _author(self, entry: HubRow) -> str | None:
        return None if entry.author == self.hub.role else entry.author

    def _apply(self, db: Database, entry: HubRow, read: Read | None) -> bool:
        """Store one row of the hub, and return whether it was news."""
        if not self._author(entry):
            self.share.note_own_write(entry.uid, entry.position)
        if entry.new_uid:
            author = self._author(entry) or ME
            self._take_claim(db, Claim(entry.at or 0, entry.new_uid, entry.uid, author))
        elif entry.body is None:
            self._erase(db, entry)
        elif read:
            self._take_record(db, entry, *read)
        return entry.body is None or bool(read)

    def _take_claim(self, db: Database, claim: Claim) -> None:
        """Store a claim, unless it names a record of another project, where it has no say."""
        named = records.get(db, [records.id_of(db, uid) or 0 for uid in (claim.old, claim.new)])
        if all(record.project_id == self.share.project_id for record in named):
            replacements.add(db, claim)

    def _is_about(self, db: Database, entry: HubRow, record: Record | None) -> bool:
        """Whether the hub's row is about our record.

        Two people's records may have one uid, as when both have imported one file.
        """
        known = shares.copy_of(db, self.share, entry.uid)
        return bool(known and known.digest) or bool(record and record.author == self._author(entry))

    def _erase(self, db: Database, entry: HubRow) -> None:
        is_own = not self._author(entry)
        if is_own or self._is_about(db, entry, records.with_uid(db, entry.uid)):
            self.tally["erased"] += forgetting.erase_uid(db, entry.uid)
        if is_own:
            tombstones.bury(db, entry.uid)
        shares.note_copy(db, self.share, Copy(entry.uid, is_own, entry.position))
        shares.note_erased(db, self.share, [entry.uid])

    def _take_record(
        self, db: Database, entry: HubRow, prepared: Prepared, links: list[str]
    ) -> None:
        new, known = prepared.record, shares.copy_of(db, self.share, entry.uid)
        copy, change = Copy(entry.uid, not new.author, entry.position), 0
        new.project_id = self.share.project_id
        if new.author and new.at > (written_at := entry.position / 1e6) + CLOCK_TOLERANCE:
            new.at = written_at
        if links:
            localize_links(db, new)
        if not records.is_known(db, entry.uid):
            new.id, change = records.insert(db, prepared), records.last_change(db)
        elif not (old := records.with_uid(db, entry.uid)):  # forgotten or hidden here
            copy = known._replace(position=entry.position) if known else copy
        elif self._is_about(db, entry, old):
            new.id = old.id
            _revise(db, old, new, known)
        if new.id:
            record_links.add(db, new.id, links)
            copy = copy._replace(digest=wire.digest(new))
            self.tally["received"] += 1
        shares.note_copy(db, self.share, copy, change)


def _revise(db: Database, old: Record, new: Record, known: Copy | None) -> None:
    """Bring a stored record in line with its new version.

    A summary grows with its turn, and a note gains files. What the hub then lacks is sent.
    """
    is_own = not (old.author or new.author)
    is_edited = known and known.digest and known.digest != wire.digest(old)
    is_later = old.at > new.at + 0.001 or (old.at > new.at - 0.001 and is_edited)
    record = replace(old, **{} if is_own and is_later else {n: getattr(new, n) for n in _REVISED})
    if is_own and old.kind == "note":
        record.files = list({use.path: use for use in (*old.files, *new.files)}.values())
    # The user has approved, or pinned, what it said before.
    said = attrgetter("title", "text", "facts", "origin", "type")
    if record.author and said(record) != said(old):
        record.approved, record.pinned = new.approved, False
        if old.pinned:
            proposals.add(db, old.id, None)
    records.rewrite(db, old.id, record)

"""From the hub into the store. The position moves in the transaction that stores what it passes."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlite_utils import Database

from backtrail.curate import forgetting
from backtrail.edge.errors import BadInput
from backtrail.store import curation, erasing, records, replacements, sharing
from backtrail.store.database import Store
from backtrail.store.records import Prepared
from backtrail.store.replacements import ME, Claim
from backtrail.store.sharing import Copy, Share
from backtrail.sync import versions, wire
from backtrail.sync.hub import Entry, Hub
from backtrail.transfer.incoming import in_batches
from backtrail.transfer.loading import localize_links

log = logging.getLogger(__name__)

# A record from further in the future would stay the newest for too long.
CLOCK_TOLERANCE = 86_400


@dataclass
class Pull:
    store: Store
    hub: Hub
    share: Share
    tally: Counter[str]

    def run(self) -> None:
        while entries := self.hub.after(self.share.key, self.share.pulled):
            for batch in filter(None, in_batches(self._read(entries))):
                with self.store.writing() as db:
                    touched = [uid for entry, read in batch for uid in self._apply(db, entry, read)]
                    versions.settle(db, touched)
                    self.share.pulled = batch[-1][0].position
                    sharing.save(db, self.share)

    def _read(
        self, entries: list[Entry]
    ) -> Iterator[tuple[Entry, tuple[Prepared, list[str]] | None]]:
        """Outside any transaction, as redacting takes longer than storing."""
        with self.store.reading() as db:
            copies = [sharing.copy_of(db, self.share, entry.uid) for entry in entries]
        for entry, copy in zip(entries, copies, strict=True):
            is_news = entry.body is not None and not (copy and copy.position == entry.position)
            try:
                read = (
                    wire.received(entry.uid, entry.body or "", self._author(entry))
                    if is_news
                    else None
                )
            except BadInput as error:
                log.warning(
                    "%s by %s was not taken from the hub: %s", entry.uid, entry.author, error
                )
                self.tally["refused"] += 1
                read = None
            yield entry, read

    def _author(self, entry: Entry) -> str | None:
        return None if entry.author == self.hub.role else entry.author

    def _apply(
        self, db: Database, entry: Entry, read: tuple[Prepared, list[str]] | None
    ) -> list[str]:
        """Gives the uids whose versions must be looked at again."""
        if entry.new_uid:
            self._take_claim(
                db, Claim(entry.at or 0, entry.new_uid, entry.uid, self._author(entry) or ME)
            )
        elif entry.body is None:
            self._erase(db, entry)
        elif read:
            self._take_record(db, entry, *read)
        else:
            return []
        return [entry.uid]

    def _take_claim(self, db: Database, claim: Claim) -> None:
        """A grant for one project gives no say in another."""
        named = records.get(db, [records.id_of(db, uid) or 0 for uid in (claim.old, claim.new)])
        if all(record.project_id == self.share.project_id for record in named):
            replacements.add(db, claim)

    def _erase(self, db: Database, entry: Entry) -> None:
        """A record of the same uid by another author, as from one imported file, is not meant."""
        author = self._author(entry)
        if forgetting.erase_uid(db, entry.uid, author):
            self.tally["erased"] += 1
        elif not author:
            erasing.bury(db, entry.uid)
        sharing.note_copy(db, self.share, Copy(entry.uid, not author, entry.position))
        sharing.note_erased(db, self.share, [entry.uid])

    def _take_record(
        self, db: Database, entry: Entry, prepared: Prepared, links: list[str]
    ) -> None:
        record, known = prepared.record, sharing.copy_of(db, self.share, entry.uid)
        copy, change = Copy(entry.uid, not record.author, entry.position), 0
        record.project_id = self.share.project_id
        if record.author and record.at > (written_at := entry.position / 1e6) + CLOCK_TOLERANCE:
            record.at = written_at
        if links:
            localize_links(db, record)
        if not records.is_known(db, entry.uid):
            record.id = records.insert(db, prepared)
            self.tally["received"] += 1
        elif found := records.get(db, [records.id_of(db, entry.uid) or 0]):
            old = found[0]
            is_edited_here = not old.author and not (known and known.digest == wire.digest(old))
            if old.author == record.author and not is_edited_here:
                content = ("title", "text", "facts", "concepts", "files", "at", "utc_offset")
                records.rewrite(
                    db, old.id, replace(old, **{name: getattr(record, name) for name in content})
                )
                record.id = old.id
                self.tally["received"] += 1
        if record.id:
            curation.link(db, record.id, links)
            copy, change = copy._replace(digest=wire.digest(record)), records.last_change(db)
        sharing.note_copy(db, self.share, copy, change)

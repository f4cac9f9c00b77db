"""From the store to the hub. Nothing counts as sent until the hub has answered."""

from collections import Counter
from dataclasses import dataclass

from backtrail.base.text import count
from backtrail.store import records, replacements, shares
from backtrail.store.database import Store
from backtrail.store.shares import Copy, Share
from backtrail.sync import versions, wire
from backtrail.sync.connection import Refused
from backtrail.sync.hub import Hub

AT_ONCE = 200


@dataclass
class Push:
    store: Store
    hub: Hub
    share: Share
    tally: Counter[str]

    def send(self) -> None:
        while self._send_some():
            pass

    def erase(self) -> None:
        while True:
            with self.store.reading() as db:
                uids = shares.to_erase(db, self.share, AT_ONCE)
            if not uids:
                return
            try:
                positions = self.hub.write(self.share.key, dict.fromkeys(uids))
            except Refused:
                raise Refused(
                    f"What you forgot is still on the hub, where {self.hub.role} has lost the "
                    "grant for its project; ask its administrator to give that back for one sync."
                ) from None
            left = self.hub.authors(self.share.key, uids)
            with self.store.writing() as db:
                shares.note_erased(db, self.share, [uid for uid in uids if uid not in left])
                versions.settle(db, uids)
                self._note_last(positions)
                shares.save(db, self.share)
            self.tally["withdrawn"] += len(positions)
            if len(left) == len(uids):
                raise Refused(
                    f"{count(len(left), 'forgotten record')} cannot be erased from the hub by "
                    f"{self.hub.role}; sync once as {min(left.values())}, who shared them."
                )

    def _send_some(self) -> bool:
        share = self.share
        with self.store.reading() as db:
            found = shares.unsent(db, share, AT_ONCE)
            through = found[-1].change if len(found) == AT_ONCE else records.last_change(db)
            if through == share.pushed:
                return False
            copies = {record.uid: shares.copy_of(db, share, record.uid) for record in found}
            bodies = {
                record.uid: wire.body(db, record)
                for record in found
                if not (copy := copies[record.uid])
                or (copy.is_own and not (copy.position and copy.digest == wire.digest(record)))
            }
            claims = [
                claim
                for claim in replacements.own_between(db, share.pushed, through)
                if shares.any_crosses(db, share, replacements.with_earlier(db, claim.old))
            ]
            changed = shares.changed(db, share, through)
        # Note them first, so that forgetting reaches the hub even if its answer is lost.
        with self.store.writing() as db:
            for uid in (uid for uid in bodies if not copies[uid]):
                shares.note_copy(db, share, Copy(uid, True, 0))
        positions = self.hub.write(share.key, bodies) if bodies else {}
        self._note_last(self.hub.claim(share.key, claims) if claims else {})
        with self.store.writing() as db:
            for record in (record for record in found if record.uid in positions):
                copy = Copy(record.uid, True, positions[record.uid], wire.digest(record))
                shares.note_copy(db, share, copy, record.change)
            self._note_last(positions)
            share.pushed = through
            shares.save(db, share)
            versions.settle(db, changed[:AT_ONCE])
        for start in range(AT_ONCE, len(changed), AT_ONCE):
            with self.store.writing() as db:
                versions.settle(db, changed[start : start + AT_ONCE])
        self.tally["sent"] += len(positions)
        return len(found) == AT_ONCE

    def _note_last(self, positions: dict[str, int]) -> None:
        for uid, position in positions.items():
            self.share.note_own_write(uid, position)

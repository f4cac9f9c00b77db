"""Housework that needs no model: backing up, indexing again, expiring calls, merging repeats."""

import time
from collections.abc import Iterator

from backtrail.base.errors import BacktrailError
from backtrail.base.loop import Loop
from backtrail.base.system.disk import describe
from backtrail.curate.forgetting import Forgetter
from backtrail.curate.scrubbing import Scrubber
from backtrail.search.duplicates import are_alike, wording
from backtrail.settings import SettingsFile
from backtrail.store import erasing, expiry, record_links, record_lists, records, reindexing
from backtrail.store.database import Store

EVERY_SECONDS = 3600
QUIET_SECONDS = 20
# Transactions are small, so that a hook never waits long for the database.
AT_ONCE = 50
RETRY_SECONDS = 300


class Upkeep(Loop):
    def __init__(
        self, store: Store, settings: SettingsFile, forgetter: Forgetter, scrubber: Scrubber
    ) -> None:
        super().__init__("upkeep")
        self._scrubber = scrubber
        self._store, self._settings, self._forgetter = store, settings, forgetter
        self._due_at = self._busy_until = 0.0
        self._round = self._chores()
        self._failure: str | None = None

    def problems(self) -> list[str]:
        return list(filter(None, [self.problem, self._scrubber.problem or self._failure]))

    def stand_back(self) -> None:
        """Rest for a while, because an agent is at work."""
        self._busy_until = time.monotonic() + QUIET_SECONDS

    def hurry(self) -> None:
        self._due_at = self._busy_until = 0
        self.wake()

    def step(self) -> bool:
        if time.monotonic() < max(self._due_at, self._busy_until):
            return False
        try:
            if next(self._round, False):
                return True
            self._failure = None
        except (BacktrailError, OSError) as error:
            self._failure = f"Backups and upkeep wait. {describe(error)}"
        self._round = self._chores()
        self._due_at = time.monotonic() + (RETRY_SECONDS if self._failure else EVERY_SECONDS)
        return False

    def _chores(self) -> Iterator[bool]:
        """Do one round of the work, and yield wherever it can stand back."""
        self._forgetter.erase_long_hidden()
        yield from iter(self._revive_some, False)
        # Back up before anything expires, since only that can undo what a wrong clock did.
        self._scrubber.back_up(by_hand=False)
        has_expired = False
        while self._expire_some():
            yield (has_expired := True)
        yield from iter(self._merge_some, False)
        if has_expired:
            yield from iter(self._store.shrink, False)
        yield from iter(self._reindex_some, False)

    def _revive_some(self) -> bool:
        """Bring back calls that expired on a day that has not come yet, under a wrong clock."""
        with self._store.reading() as db:
            uids = expiry.expired_after(db, self._store.clock.now() + 86_400, AT_ONCE * 10)
        if not uids:
            return False
        found = self._scrubber.ask_backups(lambda backup: expiry.rows_in(backup, uids))
        with self._store.writing() as db:
            expiry.undo(db, uids, {uid: rows for saved in found for uid, rows in saved.items()})
        return True

    def _reindex_some(self) -> bool:
        with self._store.writing() as db:
            return reindexing.step(db, AT_ONCE)

    def _expire_some(self) -> bool:
        loaded = self._settings.load()
        if loaded.problems:  # a longer retention may be among what could not be read
            return False
        before = self._store.clock.now() - loaded.settings.raw_retention_days * 86_400
        with self._store.reading() as db:
            ids = expiry.due(db, before, AT_ONCE * 40)
        for start in range(0, len(ids), AT_ONCE):
            with self._store.writing() as db:
                erasing.remove(db, ids[start : start + AT_ONCE], have_expired=True)
        return bool(ids)

    def _merge_some(self) -> bool:
        """Merge observations that say the same. The newest stays, and cites what the others did."""
        with self._store.reading() as db:
            fresh = record_lists.unmerged_observations(
                db, self._store.clock.now() - EVERY_SECONDS, AT_ONCE
            )
            pairs = [
                sorted((other, one), key=lambda record: (record.at, record.id))
                for one in fresh
                if one.approved and not (one.superseded_by or one.pinned or one.author)
                for other in record_lists.earlier_namesakes(db, one)
                if other.paths == one.paths and are_alike(wording(other), wording(one))
            ]
        if not fresh:
            return False
        with self._store.writing() as db:
            for pair in pairs:
                now = records.get(db, [record.id for record in pair])
                if len(now) == 2 and not any(record.superseded_by for record in now):
                    records.supersede(db, now[0].id, now[1].id, now[1].at)
                    record_links.inherit_citations(db, now[1].id, now[0])
            record_lists.mark_merged(db, fresh[-1].id)
        return True

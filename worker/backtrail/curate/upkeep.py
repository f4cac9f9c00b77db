"""Housework that needs no model: merging duplicates, expiring tool calls, the daily backup."""

import time

from backtrail.curate.forgetting import Forgetter
from backtrail.curate.scrubbing import Scrubber
from backtrail.loop import Loop
from backtrail.search.duplicates import are_alike, wording
from backtrail.settings import SettingsFile
from backtrail.store import curation, erasing, records
from backtrail.store.database import Store

EVERY_SECONDS = 3600
QUIET_SECONDS = 20
# Small, so that a hook never waits long for the database.
AT_ONCE = 50


class Upkeep(Loop):
    def __init__(
        self, store: Store, settings: SettingsFile, forgetter: Forgetter, scrubber: Scrubber
    ) -> None:
        super().__init__("upkeep")
        self._scrubber = scrubber
        self._store, self._settings, self._forgetter = store, settings, forgetter
        self._due_at = self._busy_until = 0.0
        self._has_expired = False

    def stand_back(self) -> None:
        """An agent is at work."""
        self._busy_until = time.monotonic() + QUIET_SECONDS

    def hurry(self) -> None:
        self._due_at = self._busy_until = 0
        self.wake()

    def step(self) -> bool:
        if time.monotonic() < max(self._due_at, self._busy_until):
            return False
        if self._expire_some() or self._merge_some():
            return True
        if self._has_expired and self._store.shrink():
            return True
        self._forgetter.erase_long_hidden()
        self._scrubber.back_up(by_hand=False)
        self._due_at, self._has_expired = time.monotonic() + EVERY_SECONDS, False
        return False

    def _expire_some(self) -> bool:
        loaded = self._settings.load()
        if loaded.problems:  # a longer retention may be among what could not be read
            return False
        before = time.time() - loaded.settings.raw_retention_days * 86_400
        with self._store.reading() as db:
            ids = curation.expired_calls(db, before, AT_ONCE * 40)
        for start in range(0, len(ids), AT_ONCE):
            with self._store.writing() as db:
                erasing.remove(db, ids[start : start + AT_ONCE], have_expired=True)
            self._has_expired = True
        return bool(ids)

    def _merge_some(self) -> bool:
        """The newest of a kind stays, and cites what the others did."""
        with self._store.reading() as db:
            fresh = curation.unmerged_observations(db, time.time() - EVERY_SECONDS, AT_ONCE)
            pairs = [
                sorted((other, one), key=lambda record: (record.at, record.id))
                for one in fresh
                if one.approved and not (one.superseded_by or one.pinned or one.author)
                for other in curation.earlier_namesakes(db, one)
                if other.paths == one.paths and are_alike(wording(other), wording(one))
            ]
        if not fresh:
            return False
        with self._store.writing() as db:
            for pair in pairs:
                now = records.get(db, [record.id for record in pair])
                if len(now) == 2 and not any(record.superseded_by for record in now):
                    records.supersede(db, now[0].id, now[1].id, now[1].at)
                    curation.inherit_citations(db, now[1].id, now[0])
            curation.mark_merged(db, fresh[-1].id)
        return True

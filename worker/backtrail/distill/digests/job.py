"""Rebuilds the digests whose period has changed."""

from backtrail.distill.digests import building
from backtrail.distill.job import Job
from backtrail.store import digests


class DigestJob(Job):
    def step(self) -> bool:
        with self._store.reading() as db:
            stale = digests.next_stale(db, self._store.clock.today())
        if stale:
            with self._store.writing() as db:
                building.rebuild(db, stale)
        return bool(stale)

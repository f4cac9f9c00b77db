"""What a query asks of records, as SQL, so that it applies before any limit."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from backtrail.base.system import slashed
from backtrail.model import LEARNED_KINDS

CURRENT = "r.superseded_by is null and r.approved"
NOT_DROPPED = "coalesce(r.standing, '') not in ('retired', 'rejected')"

OWN = "(you)"


@dataclass(frozen=True)
class Filters:
    """Tests that a record must all pass. Notes that hold everywhere belong to every project."""

    project_id: int | None = None
    labels: tuple[frozenset[str], ...] = ()  # its kind or its type is in each of these sets
    file: str | None = None
    former_files: tuple[str, ...] = ()  # whole paths that `file` has had
    concept: str | None = None
    since: float | None = None
    before: float | None = None
    as_of: float | None = None
    agent: str | None = None
    author: str | None = None  # or OWN
    session_id: int | None = None
    session: str | None = None  # its whole key
    branch: str | None = None
    events_only: bool = False  # no lessons or threads, unless `labels` names their kind

    def within(self, since: float, before: float) -> "Filters":
        return replace(
            self, since=max(since, self.since or since), before=min(before, self.before or before)
        )

    def sql(self, superseded_too: bool = False) -> tuple[str, list[Any]]:
        tests: list[tuple[Any, ...]] = []
        if superseded_too:
            tests.append(("true",))
        elif self.as_of is None:
            tests.append(("r.superseded_by is null",))
        else:
            believed = "r.at < ? and (r.superseded_at is null or r.superseded_at >= ?)"
            tests.append((believed, self.as_of, self.as_of))
        if self.project_id is not None:
            tests.append(("(+r.project_id = ? or +r.project_id is null)", self.project_id))
        if not any("digest" in labels for labels in self.labels):  # they only repeat others
            tests.append(("+r.kind != 'digest'",))
        for kind in LEARNED_KINDS if self.events_only else ():
            if not any(kind in labels for labels in self.labels):
                tests.append(("+r.kind != ?", kind))
        if not superseded_too:
            untold = "coalesce(r.standing, '') in ('tentative', 'rejected', 'retired')"
            tests.append((f"not ({untold})",))
        if not any("thread" in labels for labels in self.labels):  # as do those of one session
            tests.append(("not (+r.kind = 'thread' and r.sessions is 1)",))
        for labels in self.labels:
            marks = ", ".join("?" * len(labels))
            tests.append((f"(+r.kind in ({marks}) or r.type in ({marks}))", *labels, *labels))
        if self.file:
            # The whole path, its last parts, or a folder that holds it.
            has_file = """r.id in (select record_id from record_files
                where instr('/' || path || '/', ?) or path in (select value from json_each(?)))"""
            name = slashed(self.file).strip("/")
            tests.append((has_file, f"/{name}/", json.dumps(self.former_files)))
        if self.concept:
            # SQLite lowers ASCII letters only, so the word is also tried as it was given.
            has_concept = """exists (select 1 from json_each(r.concepts)
                where lower(value) in (?, lower(?)))"""
            tests.append((has_concept, self.concept.lower(), self.concept))
        if self.agent:
            tests.append(("r.agent = ?", self.agent))
        if self.author:
            tests.append(("r.author is ?", None if self.author == OWN else self.author))
        if self.branch:
            tests.append(("+r.branch = ?", self.branch))
        # A note counts for the time that it is about.
        if self.since is not None:
            tests.append(("coalesce(r.happened_at, r.at) >= ?", self.since))
        if self.before is not None:
            tests.append(("coalesce(r.happened_at, r.at) < ?", self.before))
        return _joined([*tests, *self._for_indexes()])

    def sql_for_indexes(self) -> tuple[str, list[Any]]:
        """Return the part of the SQL that an index answers alone. It may be empty."""
        return _joined(list(self._for_indexes()))

    def _for_indexes(self) -> Iterator[tuple[Any, ...]]:
        if self.session_id:
            yield "r.session_id = ?", self.session_id
        if self.session:
            yield "r.session_id in (select id from sessions where key = ?)", self.session
        span = self.since or -math.inf, math.inf if self.before is None else self.before
        times = """(select ? as at union all
            select at from records where happened_at >= ? and happened_at < ?)"""
        if self.since is not None:
            yield f"r.at >= (select min(at) from {times})", self.since, *span
        if self.before is not None:
            yield f"r.at <= (select max(at) from {times})", self.before, *span


def _joined(tests: list[tuple[Any, ...]]) -> tuple[str, list[Any]]:
    return " and ".join(test[0] for test in tests), [v for test in tests for v in test[1:]]

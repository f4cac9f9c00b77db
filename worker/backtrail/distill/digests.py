"""Lists each day, week and month by its threads and commits."""

from dataclasses import dataclass
from datetime import timedelta

from backtrail import trust
from backtrail.base.text import count, headline
from backtrail.base.uids import stable_uid
from backtrail.distill.job import Job
from backtrail.model import Record
from backtrail.repo.branches import is_trunk
from backtrail.store import digests, records, threads
from backtrail.store.connection import Database
from backtrail.store.digests import Level, Span

HIGHLIGHTS = 6

_BY_WEIGHT = ("feature", "decision", "bugfix", "preference", "summary")


@dataclass(frozen=True)
class Digest:
    title: str
    narrative: str
    facts: list[str]
    threads: tuple[int, ...] = ()  # which it quotes


def uid_of(span: Span, children: list[Record]) -> str:
    return stable_uid("digest", children[-1].project, *span.key[1:])


def rebuild(db: Database, span: Span) -> None:
    children, record_id = digests.children(db, span), digests.record_of(db, span)
    if children:
        record_id = _save(db, span, children, _by_rules(db, span, children))
    elif record_id:
        records.delete(db, [record_id])
    digests.mark_built(db, span, record_id if children else None)
    if span.parent:
        digests.mark_stale(db, span.parent)


def credited(record: Record) -> str:
    """A teammate's words must not pass for the user's own."""
    return f"[by {record.author}] {record.title}" if record.author else record.title


def _by_rules(db: Database, span: Span, children: list[Record]) -> Digest:
    """List a period's threads, the largest first, and then the work that is in no thread."""
    told = threads.holding(db, digests.summaries_in(db, span))[:HIGHLIGHTS]
    if span.level == Level.DAY:
        others = [child for child in children if child.author or not (told and child.turn_id)]
        weighty = sorted(others, key=lambda c: (*_BY_WEIGHT, c.label).index(c.label))
        highlights = [credited(child) for child in weighty]
    else:  # the first of each child, then the second of each
        lists = [child.facts or [child.title] for child in children]
        highlights = [facts[n] for n in range(HIGHLIGHTS) for facts in lists if n < len(facts)]
    highlights = list(dict.fromkeys([*(thread.title for thread in told), *highlights]))[:HIGHLIGHTS]
    names = {t.title: t.branch for t in told if t.made_by == "rules" and not is_trunk(t.branch)}
    title = "; ".join(headline(names.get(one) or one, 45) for one in highlights[:3])
    unit = ("record", "active day", "active week")[span.level]
    commits = "; ".join(t.thread.commits for t in told if t.thread and t.thread.commits)
    text = f"{count(len(children), unit)}." + (
        f" Commits: {headline(commits, 600)}" if commits else ""
    )
    return Digest(title, text, highlights, tuple(t.id for t in told))


def _save(db: Database, span: Span, children: list[Record], said: Digest) -> int:
    last, final_day = children[-1], span.end - timedelta(1)
    period = (f"{span.start}", f"{span.start} to {final_day.day}", f"{span.start:%B %Y}")[
        span.level
    ]
    digest = Record(
        kind="digest",
        uid=uid_of(span, children),
        title=f"{period}: {said.title}",
        text=said.narrative,
        facts=said.facts,
        at=last.at,
        utc_offset=last.utc_offset,
        project_id=span.project_id,
        sources=[*(child.id for child in children), *said.threads],
        origin=trust.origin_of(children),
        made_by="rules",
        batch_id=max(child.batch_id or 0 for child in children) or None,
    )
    if record_id := digests.record_of(db, span) or records.id_of(db, digest.uid):
        records.rewrite(db, record_id, digest)
        return record_id
    return records.insert(db, records.prepare(digest))


class DigestJob(Job):
    def step(self) -> bool:
        with self._store.reading() as db:
            stale = digests.next_stale(db, self._store.clock.today())
        if stale:
            with self._store.writing() as db:
                rebuild(db, stale)
        return bool(stale)

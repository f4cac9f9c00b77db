"""Writes a thread's record from the summaries of its turns."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from backtrail import trust
from backtrail.base.prose import sentences
from backtrail.base.system.paths import is_absolute
from backtrail.base.text import headline
from backtrail.distill.lessons.orders import orders_in
from backtrail.distill.lessons.saving import add, current_of
from backtrail.distill.threads.open_items import open_items
from backtrail.distill.turns.subject import commit_in
from backtrail.events.event import FileUse
from backtrail.hosts.talk import APPROVED, REJECTED
from backtrail.model import Progress, Record, Summary
from backtrail.repo.branches import is_trunk
from backtrail.search.small_talk import telling_words
from backtrail.store import evidence, lessons, records, sessions, threads
from backtrail.store.connection import Database

MOST_TURNS, MOST_FILES, MOST_COMMITS = 200, 12, 5

_SAID = "The agent said: "
_NO_NEWS = re.compile(r"^(?:(?:Done|Fixed|Clean|All clean)[.!] )+|\bSummary; ")
_ASKS_FOR_A_LOOK = re.compile(
    r"(?i)^/|\b(?:review|feedback|comments?|(?:look at|check) (?:the |this )?(?:changes|branch))\b"
)


def rebuild(db: Database, topic: str) -> None:
    versions, by_project = lessons.of_topic(db, topic), defaultdict(list)
    for piece in reversed(evidence.pieces(db, topic)):
        by_project[piece.project_id].append(piece)
    for project_id in {*by_project, *(version.project_id for version in versions)}:
        old = current_of(db, [version for version in versions if version.project_id == project_id])
        since = evidence.banned_at(db, topic, project_id)  # only later work begins it again
        ids = [piece.id for piece in by_project.get(project_id or 0, ()) if piece.at > since]
        summaries = records.get(db, ids[:1] + ids[1:][-MOST_TURNS:])
        if summaries and not (old and old.superseded_by):
            worked_at = max((one.at for one in summaries if has_work(one)), default=0)
            _save(db, _describe(db, topic, summaries), old, worked_at)
        elif old and old.sources and not old.superseded_by:
            threads.remove(db, old)


def has_work(summary: Record) -> bool:
    return any(not is_absolute(path) for path in summary.paths)


def last_work(summaries: list[Record]) -> Record:
    told = [s for s in summaries if telling_words(s.title) > 1 and "Committed: " not in s.title]
    return next(filter(has_work, reversed(summaries)), (told or summaries)[-1])


def title_of(goal: str, branch: str | None) -> str:
    return headline(goal if is_trunk(branch) else ": ".join(filter(None, [branch, goal])))


def _describe(db: Database, topic: str, summaries: list[Record]) -> Record:
    last, marks = summaries[-1], threads.milestones(db, [s.turn_id or 0 for s in summaries])
    is_headless = sessions.is_headless(db, last.session_id)
    commits = list(dict.fromkeys(filter(None, map(commit_in, marks))))
    progress = Progress(
        goal=_goal(summaries, marks),
        state=_state(summaries),
        open=" ".join(open_items(db, summaries)),
        dropped=" ".join(_rejected_plans(marks)[-2:]),
        commits="; ".join(headline(subject, 80) for subject in commits[-MOST_COMMITS:]),
    )
    branch = next((s.branch for s in reversed(summaries) if not is_trunk(s.branch)), last.branch)
    paths = Counter(path for s in reversed(summaries) for path in s.paths if not is_absolute(path))
    return Record(
        kind="thread",
        title=title_of(progress.goal, branch) or last.title,
        text=progress.to_text(),
        at=last.at,
        utc_offset=last.utc_offset,
        project_id=last.project_id,
        sources=[summary.id for summary in summaries],
        files=[FileUse(path, changed=True) for path, _ in paths.most_common(MOST_FILES)],
        origin=trust.origin_of(summaries),
        branch=None if is_headless else branch,
        commit=last.commit,
        made_by="rules",
        standing="closed" if is_headless else "open",
        topic=topic,
        sessions=len({summary.session_id for summary in summaries}),
    )


def _save(db: Database, thread: Record, old: Record | None, worked_at: float) -> None:
    """Only work opens again what the user has closed, and no mere question."""
    if not old:
        add(db, thread)
        return
    has_news = sorted(old.sources) != sorted(thread.sources) or old.at != thread.at
    if not has_news and (old.made_by == "model" or old.text == thread.text):
        return
    if old.title != thread.title:
        threads.mark_digests_stale(db, old)
    standing = thread.standing if worked_at > old.at else old.standing
    records.rewrite(db, old.id, replace(thread, standing=standing, pinned=old.pinned))


def _goal(summaries: list[Record], marks: list[Record]) -> str:
    """A plan names it best. A session's first request may, unless it is "look at this branch"."""
    plans = [mark.title.removeprefix(APPROVED) for mark in marks if mark.title.startswith(APPROVED)]
    requests = [(s, Summary.from_text(s.text).request or s.title) for s in summaries]
    firsts = {summary.session_id: request for summary, request in reversed(requests)}
    telling = [
        request
        for request in reversed(firsts.values())
        if telling_words(request) > 1 and not _ASKS_FOR_A_LOOK.search(request[:80])
    ]
    on_trunk = [request for summary, request in requests if is_trunk(summary.branch)]
    return headline([*plans, *telling, *on_trunk, ""][0], 200)


def _state(summaries: list[Record]) -> str:
    """The last turn that changed something, since later ones may be "commit it" and "thanks"."""
    last = last_work(summaries)
    summary = Summary.from_text(last.text)
    if last.made_by != "rules":
        return headline(summary.completed or summary.learned, 420)
    changed, _, said = summary.completed.partition(_SAID)
    said = _NO_NEWS.sub("", said or summary.learned.partition(_SAID)[2])
    # What it left to do is told under its own heading, and only while it is open.
    left = [item.casefold() for item in sentences(summary.next_steps) if item]
    said = " ".join(s for s in sentences(said) if not any(item in s.casefold() for item in left))
    done = f"{_SAID}{headline(said, 320)}" if said else sentences(changed)[0]
    task = summary.request if last is not summaries[0] and len(summary.request) < 100 else ""
    return (
        f'Last asked: "{task}" {done}'
        if telling_words(task) > 1 and not any(orders_in(task))
        else done
    )


def _rejected_plans(marks: list[Record]) -> list[str]:
    """With the user's reason, unless a plan of that name was approved later."""
    dropped: dict[str, str] = {}
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        dropped.pop(mark.title.removeprefix(APPROVED), None)
        if mark.title.startswith(REJECTED) and following and following.role == "refusal":
            name = mark.title.removeprefix(REJECTED)
            dropped[name] = f'The plan "{name}": "{headline(following.typed, 160)}"'
    return list(dropped.values())

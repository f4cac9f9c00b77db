"""Writes a thread's record by quoting its plan, its commits and the summaries of its turns."""

from collections import Counter, defaultdict
from dataclasses import replace

from backtrail import activity, trust
from backtrail.base.text import headline
from backtrail.base.words import stems_in
from backtrail.distill.lessons.saving import add, current_of
from backtrail.events.event import FileUse
from backtrail.hosts.talk import APPROVED, REJECTED
from backtrail.model import Record, Summary, Thread
from backtrail.repo.branches import is_trunk
from backtrail.search.small_talk import is_real, telling_words
from backtrail.store import evidence, lessons, records, sessions, threads
from backtrail.store.connection import Database

MOST_TURNS, MOST_FILES, MOST_COMMITS = 200, 12, 5
TURNS_BACK = 3  # What an earlier turn left to do has most likely been done since.


def rebuild(db: Database, topic: str) -> None:
    versions, by_project = lessons.of_topic(db, topic), defaultdict(list)
    for piece in reversed(evidence.pieces(db, topic)):
        by_project[piece.project_id].append(piece)
    for project_id in {*by_project, *(version.project_id for version in versions)}:
        old = current_of(db, [version for version in versions if version.project_id == project_id])
        since = evidence.banned_at(db, topic, project_id)  # Only later work begins it again.
        ids = [piece.id for piece in by_project.get(project_id or 0, ()) if piece.at > since]
        summaries = records.get(db, ids[:1] + ids[1:][-MOST_TURNS:])
        if summaries and not (old and old.superseded_by):
            worked_at = max((one.at for one in summaries if has_work(one)), default=0)
            _save(db, _describe(db, topic, summaries), old, worked_at)
        elif old and old.sources and not old.superseded_by:
            threads.remove(db, old)


def has_work(summary: Record) -> bool:
    return bool(activity.changed_paths([summary]))


def last_work(summaries: list[Record]) -> Record:
    """Return the last turn that changed something, since later ones may be "commit it"."""
    return next(filter(has_work, reversed(summaries)), summaries[-1])


def with_later_words(fields: Thread, later: list[Record], branch: str | None) -> Thread:
    """Any later prompt may have cancelled a step, so some are quoted, and no step is called open.

    Those that share a word with the steps are always quoted, even from another branch.
    """
    steps = stems_in(fields.left_to_do)
    about_it = [one for one in later if steps & stems_in(one.typed[:2000])]
    here = [one for one in later if not branch or one.branch in (None, branch)]
    here = [one for one in here if fields.left_to_do or telling_words(one.typed)]
    chosen = {one.id: one for one in (*here[: 1 if about_it else 2], *about_it[-2:], *here[-1:])}
    if not chosen:
        return fields
    said = (one.quotable for one in sorted(chosen.values(), key=lambda one: one.at))
    quotes = [f'"{_both_ends(words)}"' for words in dict.fromkeys(said)]
    quoted = " … ".join(filter(None, [fields.the_user_then_said, *quotes]))
    update = {"open": "", "left_earlier": fields.left_to_do, "the_user_then_said": quoted}
    return fields.model_copy(update=update)


def title_of(goal: str, branch: str | None) -> str:
    return headline(goal if is_trunk(branch) else ": ".join(filter(None, [branch, goal])))


def _both_ends(words: str) -> str:
    words = " ".join(words.split())
    return words if len(words) <= 120 else f"{headline(words, 60)}{words[-60:]}"


def _describe(db: Database, topic: str, summaries: list[Record]) -> Record:
    last, marks = summaries[-1], threads.milestones(db, [s.turn_id or 0 for s in summaries])
    is_headless = sessions.is_headless(db, last.session_id)
    branch = next((s.branch for s in reversed(summaries) if not is_trunk(s.branch)), last.branch)
    paths = Counter(path for s in reversed(summaries) for path in activity.changed_paths([s]))
    commits = list({one.subject: one for one in map(activity.commit_in, marks) if one}.values())
    largest = sorted(commits, key=lambda commit: -commit.lines)[:MOST_COMMITS]
    plans = [one.title.removeprefix(APPROVED) for one in marks if one.title.startswith(APPROVED)]
    pull_requests = filter(None, map(activity.pull_request_in, marks))
    names = [*plans, *pull_requests, *(commit.subject for commit in largest)]
    left = _last_with_next_steps(summaries)
    fields = Thread(
        goal=headline(names[0] if names else _first_request(db, summaries, branch), 200),
        state=_state(last_work(summaries)),
        open=headline(_fields(left).next_steps, 400) if left else "",
        dropped=" ".join(_rejected_plans(marks)[-2:]),
        commits="; ".join(headline(one.subject, 80) for one in commits if one in largest),
    )
    if left or last.made_by == "rules":  # A quoted reply may announce a step, too.
        later = threads.said_since(db, left or last_work(summaries), last.at)
        fields = with_later_words(fields, later, branch)
    return Record(
        kind="thread",
        title=title_of(fields.goal, branch) or _title_without_a_goal(last),
        text=fields.to_text(),
        thread=fields,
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
    """Store the thread. If the user has closed it, only a change to a file opens it again."""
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


def _title_without_a_goal(last: Record) -> str:
    changed = activity.changed_paths([last])
    return headline(f"Changed {', '.join(changed)}" if changed else _state(last) or last.title)


def _fields(summary: Record) -> Summary:
    return summary.summary or Summary()


def _first_request(db: Database, summaries: list[Record], branch: str | None) -> str:
    """Return the request that led to its first change. A branch's name says more than mere talk."""
    changing = list(filter(has_work, summaries))
    if not changing and not is_trunk(branch):
        return ""
    until_then = summaries[: summaries.index(changing[0]) + 1][::-1] if changing else summaries
    return next(filter(is_real, (_request(db, summary) for summary in until_then)), "")


def _request(db: Database, summary: Record) -> str:
    """An earlier release's rules could put a notice or the agent's words in a summary's request."""
    if summary.made_by != "rules":
        return _fields(summary).request
    prompt = records.last_of_turn(db, summary.turn_id or 0, "prompt")
    return prompt.quotable if prompt else ""


def _state(summary: Record) -> str:
    fields = _fields(summary)
    if summary.made_by != "rules":
        if trust.may_be_planted(fields.completed or fields.learned, "agent"):
            return ""
        return headline(fields.completed or fields.learned, 420)
    return f"The agent said: {headline(fields.reply, 280)}" if fields.reply else ""


def _last_with_next_steps(summaries: list[Record]) -> Record | None:
    """The agent may only have repeated the steps that a web page gave it, so those do not count."""
    for summary in reversed(summaries[-TURNS_BACK:]):
        if steps := _fields(summary).next_steps:
            return None if trust.may_be_planted(steps, summary.origin) else summary
    return None


def _rejected_plans(marks: list[Record]) -> list[str]:
    """Return each with the user's reason, unless a plan of that name was approved later."""
    dropped: dict[str, str] = {}
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        dropped.pop(mark.title.removeprefix(APPROVED), None)
        if mark.title.startswith(REJECTED) and following and following.role == "refusal":
            name = mark.title.removeprefix(REJECTED)
            dropped[name] = f'The plan "{name}": "{headline(following.typed, 160)}"'
    return list(dropped.values())

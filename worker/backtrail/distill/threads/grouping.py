"""Which thread a turn belongs to. Its branch says so; on a trunk it takes files and time."""

from itertools import groupby

from backtrail.base.system.paths import is_absolute
from backtrail.repo.branches import is_trunk
from backtrail.store import evidence, threads
from backtrail.store.connection import Database
from backtrail.store.studies import Turn
from backtrail.store.threads import TurnSummary

BRANCH_SECONDS = 14 * 86_400
TRUNK_SECONDS = 3 * 86_400
MOST_TURNS, MOST_CANDIDATES = 500, 5


def assign(db: Database, turn: Turn) -> None:
    """Put the turn in a thread, with its stretch: the turns around it on the same branch."""
    work = threads.summaries_of_session(db, turn.session_id, MOST_TURNS)
    for _, group in groupby(work, lambda summary: summary.branch):
        stretch = list(group)
        if turn.id in {summary.turn_id for summary in stretch}:
            topic, ids = _topic(db, stretch, turn.is_headless), [s.id for s in stretch]
            threads.leave_others(db, ids, topic)
            evidence.add(db, topic, ids)
            evidence.mark_stale(db, topic)  # a summary may have been rewritten


def _topic(db: Database, stretch: list[TurnSummary], is_headless: bool) -> str:
    first, ids = stretch[0], [summary.id for summary in stretch]
    own, held = evidence.topic_of("thread", first.uid), threads.topic_holding(db, first.id)
    others = [piece for piece in evidence.pieces(db, held or "") if piece.id not in ids]
    if held and any(piece.at > first.at - BRANCH_SECONDS for piece in others):
        return held
    if is_headless:  # a script's run must not become the last word on a person's work
        return held or own
    return _on_its_branch(db, stretch) or _continued(db, stretch) or (not others and held) or own


def _on_its_branch(db: Database, stretch: list[TurnSummary]) -> str | None:
    """After a long rest, a branch of the same name is other work, unless it has the same files."""
    first, ids = stretch[0], [summary.id for summary in stretch]
    if is_trunk(first.branch):
        return None
    if topic := threads.topic_on_branch(db, first, BRANCH_SECONDS, ids):
        return topic
    if not (topic := threads.topic_on_branch(db, first, 26 * BRANCH_SECONDS, ids)):
        return None
    changed, earlier = _changed(db, stretch), threads.summaries_of_topic(db, topic, MOST_TURNS)
    return topic if not changed or changed & _changed(db, earlier) else None


def _continued(db: Database, stretch: list[TurnSummary]) -> str | None:
    """Return the recent thread on a trunk that this stretch goes on with."""
    used = threads.files_used(db, [summary.turn_id or 0 for summary in stretch])
    for topic in threads.topics_before(db, stretch[0], TRUNK_SECONDS, MOST_CANDIDATES):
        earlier = threads.summaries_of_topic(db, topic, MOST_TURNS)
        is_on_a_trunk = earlier and all(is_trunk(summary.branch) for summary in earlier)
        if is_on_a_trunk and _is_the_same_work(db, earlier, stretch, used):
            return topic
    return None


def _is_the_same_work(
    db: Database, earlier: list[TurnSummary], stretch: list[TurnSummary], used: set[str]
) -> bool:
    """`used` are the files that the stretch read or changed."""
    changed_before, changed_now = _changed(db, earlier), _changed(db, stretch)
    if earlier[0].session_id == stretch[0].session_id:
        # The session has only moved to a branch, unless it now changes wholly other files.
        return not changed_before or not changed_now or bool(changed_before & used)
    if is_trunk(stretch[0].branch):
        shared, all_files = changed_before & changed_now, changed_before | changed_now
    else:  # Work often moves to a branch once it is ready for a commit.
        shared, all_files = changed_before & used, changed_before
    return bool(shared) and len(shared) >= len(all_files) / 2


def _changed(db: Database, summaries: list[TurnSummary]) -> set[str]:
    return {path for path in threads.files_changed(db, summaries) if not is_absolute(path)}

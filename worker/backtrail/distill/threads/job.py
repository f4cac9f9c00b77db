"""Has the model say where a thread stands, once its session is over."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from backtrail.base.json_values import mapping
from backtrail.base.text import headline
from backtrail.distill.job import OccasionalJob
from backtrail.distill.markup import element
from backtrail.distill.threads.building import title_of
from backtrail.distill.turns.work import IDLE_SECONDS
from backtrail.llm.failures import NotAsked
from backtrail.llm.reading import as_text, missing_fields
from backtrail.llm.request import STRING, Request, Schema
from backtrail.model import Progress, Record, Summary
from backtrail.store import records, sessions, studies, threads
from backtrail.store.connection import Database

PROMPT_VERSION = 1  # raise it with any change that would change the answers
# The summary of a turn or two says it as well.
LEAST_TURNS = 3
REQUEST_LIMIT = 4_000
RECENT_SECONDS = 86_400

_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
_FIELDS = ("goal", "state", "open", "dropped")


class ThreadJob(OccasionalJob):
    subject = "a thread"
    _given_up: frozenset[int] = frozenset()  # by their `change`

    def step(self) -> bool:
        if not self._may_ask:
            return False
        with self._store.reading() as db:
            recent = threads.by_rules_since(db, db.clock.now() - RECENT_SECONDS)
            if not (thread := next((one for one in recent if self._is_due(db, one)), None)):
                return False
            summaries = sorted(records.get(db, thread.sources), key=lambda summary: summary.at)
        try:
            answer = self._ask(_request(thread, summaries, self._settings.current.language), SCHEMA)
        except NotAsked:
            return False
        if not answer:
            self._given_up |= {thread.change}
            return True
        with self._store.writing() as db:
            if records.get(db, [thread.id]) == [thread]:  # or it has moved on meanwhile
                answer.commits = Progress.from_text(thread.text).commits
                title = title_of(answer.goal, thread.branch) or thread.title
                threads.mark_digests_stale(db, thread)
                told = replace(thread, title=title, text=answer.to_text(), made_by="model")
                records.rewrite(db, thread.id, told)
        return True

    def _is_due(self, db: Database, thread: Record) -> bool:
        if len(thread.sources) < LEAST_TURNS or not thread.files or thread.change in self._given_up:
            return False
        (last,) = records.get(db, [max(thread.sources)])
        accounts = {sessions.account(db, one.session_id) for one in records.get(db, thread.sources)}
        return (
            len(accounts) == 1
            and studies.was_captured_live(db, last.turn_id or 0)
            and not threads.is_under_way(db, thread, db.clock.now() - 3 * IDLE_SECONDS)
            and not self._is_switched_off(thread)
        )


def _request(thread: Record, summaries: list[Record], language: str) -> Request:
    """The first turn and the latest ones; the last of them at more length."""
    lines, room = [], REQUEST_LIMIT
    for age, summary in enumerate(reversed(summaries[1:])):
        line = _line(summary, 650 if age < 3 else 260)
        if (room := room - len(line)) < 0:
            break
        lines.append(line)
    progress = Progress.from_text(thread.text)
    about = Progress(goal=progress.goal, dropped=progress.dropped, commits=progress.commits)
    log = "\n".join(
        [f"Branch: {thread.branch}", about.to_text(), _line(summaries[0], 300), *reversed(lines)]
    )
    closing = f"Write the JSON object now, in {language or 'the language of the log'}."
    uids = (thread.uid, summaries[-1].uid)
    text, session_id = f"{element('log', log)}\n{closing}", summaries[-1].session_id
    return Request("threads", PROMPT_VERSION, uids, _INSTRUCTIONS, text, session_id=session_id)


def _line(record: Record, length: int) -> str:
    summary = Summary.from_text(record.text)
    outcome = headline(f"{summary.completed} {summary.learned}", length * 2 // 3)
    left = summary.next_steps and f" Left: {headline(summary.next_steps, length // 4)}"
    return f"- {headline(summary.request, length // 3)} => {outcome}{left}"


def _read(answer: Any) -> Progress:
    progress = Progress(*(headline(as_text(mapping(answer).get(name)), 500) for name in _FIELDS))
    if not progress.goal and not progress.state:
        raise missing_fields(answer)
    return progress


SCHEMA = Schema(dict.fromkeys(_FIELDS, STRING), _read)

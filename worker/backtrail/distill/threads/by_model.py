"""Has the model say where a thread stands, once its session is over or `learn` has read it."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from backtrail import trust
from backtrail.base.text import headline
from backtrail.distill.job import OccasionalJob
from backtrail.distill.threads.by_rules import title_of
from backtrail.distill.turns.batches import IDLE_SECONDS
from backtrail.llm.answers import Text
from backtrail.llm.failures import NotAsked
from backtrail.llm.request import Request, element
from backtrail.model import Record, Summary, Thread
from backtrail.store import records, sessions, studies, threads
from backtrail.store.connection import Database

PROMPT_VERSION = 2  # Raise it with any change that would change the answers.
LEAST_TURNS = 3  # A model's summary of a turn or two says it as well.
LATEST = 5  # Only so many of a project's threads are worth a request.
RECENT_SECONDS = 86_400
REQUEST_LIMIT = 4_000

_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")


class ThreadAnswer(BaseModel):
    goal: Text = ""
    state: Text = ""
    open: Text = ""
    dropped: Text = ""


class ThreadJob(OccasionalJob):
    subject = "a thread"
    _passed_over: frozenset[int] = frozenset()  # These are the `change` of each.

    def step(self) -> bool:
        if not self._may_ask:
            return False
        with self._store.reading() as db:
            latest = threads.latest_by_rules(db, LATEST)
            if not (thread := next((one for one in latest if self._is_due(db, one)), None)):
                return False
            summaries = sorted(records.get(db, thread.sources), key=lambda summary: summary.at)
        request = _request(thread, summaries, self._settings.current.language)
        if summaries[-1].made_by == "rules":  # It is a thread of imported history.
            request = replace(request, catching_up=True, is_asked_for=True)
        try:
            answer = self._ask(request, ThreadAnswer)
        except NotAsked:
            return False
        if not answer or not (answer.goal or answer.state):
            self._passed_over |= {thread.change}
            return True
        if trust.may_be_planted(answer.open, thread.origin):
            answer.open = ""
        answers = {n: headline(t, 500) for n, t in answer if not trust.may_be_planted(t, "agent")}
        fields = Thread(**answers, commits=(thread.thread or Thread()).commits)
        title = title_of(fields.goal, thread.branch) or thread.title
        named = replace(thread, title=title, text=fields.to_text(), thread=fields, made_by="model")
        with self._store.writing() as db:
            if records.get(db, [thread.id]) == [thread]:  # Otherwise it has moved on meanwhile.
                threads.mark_digests_stale(db, thread)
                records.rewrite(db, thread.id, named)
        return True

    def _is_due(self, db: Database, thread: Record) -> bool:
        if not thread.files or not thread.sources or thread.change in self._passed_over:
            return False
        (last,) = records.get(db, [max(thread.sources)])
        is_recent = last.at > db.clock.now() - RECENT_SECONDS
        is_live = is_recent and studies.was_captured_live(db, last.turn_id or 0)
        if not is_live and not studies.was_read(db, last.turn_id or 0):
            return False
        if is_live and threads.is_under_way(db, thread, db.clock.now() - 3 * IDLE_SECONDS):
            return False
        summaries = records.get(db, thread.sources)
        return (
            (len(summaries) >= LEAST_TURNS or last.made_by == "rules")
            and len({sessions.account(db, summary.session_id) for summary in summaries}) == 1
            and not self._is_switched_off(thread)
        )


def _request(thread: Record, summaries: list[Record], language: str) -> Request:
    """It holds the first turn and the latest ones, and the last of them at more length."""
    lines, room = [], REQUEST_LIMIT
    for age, summary in enumerate(reversed(summaries[1:])):
        line = _line(summary, 650 if age < 3 else 260)
        if (room := room - len(line)) < 0:
            break
        lines.append(line)
    known = (thread.thread or Thread()).model_copy(update={"state": "", "open": ""})
    log = "\n".join(
        [f"Branch: {thread.branch}", _line(summaries[0], 300), *reversed(lines), known.to_text()]
    )
    closing = f"Write the JSON object now, in {language or 'the language of the log'}."
    uids = (thread.uid, summaries[-1].uid)
    text, session_id = f"{element('log', log)}\n{closing}", summaries[-1].session_id
    return Request("threads", PROMPT_VERSION, uids, _INSTRUCTIONS, text, session_id=session_id)


def _line(record: Record, length: int) -> str:
    summary = record.summary or Summary()
    outcome = headline(f"{summary.reply} {summary.completed} {summary.learned}", length * 2 // 3)
    left = summary.next_steps and f" Left: {headline(summary.next_steps, length // 4)}"
    return f"- {headline(summary.request, length // 3)} => {outcome}{left}"

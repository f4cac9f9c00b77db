"""An error that was seen before, and what fixed it then."""

from dataclasses import dataclass

from backtrail.activity.diagnostics import Fingerprint, fingerprints_of
from backtrail.activity.runs import Run, run_of
from backtrail.model import Record
from backtrail.recall.hints.recipient import HINT_TOKENS, Recipient, blank
from backtrail.recall.page import Page
from backtrail.recall.rendering import one_line
from backtrail.store import failures, record_lists, record_sources, records

SESSIONS_TRIED = 8
CALLS_FOLLOWED = 80


@dataclass(frozen=True)
class Fix:
    failure: Record
    in_vain: list[Record]
    steps: list[Record]
    passed: Run


def error_hint(recipient: Recipient, run: Run) -> Page | None:
    db, project_id = recipient.db, recipient.stored.project.id
    own = recipient.stored.session_id, recipient.compacted_at
    for sign in fingerprints_of(run.output):
        earlier = failures.last_in_each_session(db, project_id, sign, own, SESSIONS_TRIED)
        for failure in records.get(db, earlier):
            if fix := _fix_after(recipient, failure, sign):
                is_news = all(map(recipient.is_news, [failure, *fix.steps]))
                is_retracted = record_sources.was_corrected(db, fix.steps[-1].id)
                return _describe(recipient, fix) if is_news and not is_retracted else None
    return None


def _fix_after(recipient: Recipient, last: Record, sign: Fingerprint) -> Fix | None:
    """`last` is the last time that its session met the error."""
    failed, is_gone = run_of(last), False
    steps: list[Record] = []
    for call in record_lists.calls_from(recipient.db, last, CALLS_FOLLOWED)[1:]:
        run = run_of(call)
        if failed and run and run.repeats(failed):
            if not run.failed:
                steps += [call] if not steps and run.command != failed.command else []
                return Fix(last, _in_vain(recipient, last, sign), steps, run) if steps else None
            is_gone = bool(steps)  # it fails otherwise now; what follows mends that
        elif not is_gone and _is_step(call):
            steps.append(call)
    return None


def _in_vain(recipient: Recipient, last: Record, sign: Fingerprint) -> list[Record]:
    same = failures.in_session(recipient.db, last.session_id or 0, sign.message, last.at)
    if not same:
        return []
    (first,) = records.get(recipient.db, same[-5:][:1])
    failed = run_of(first)
    tried: list[Record] = []
    for call in record_lists.calls_from(recipient.db, first, CALLS_FOLLOWED):
        run = run_of(call)
        if call.id >= last.id:
            break
        if failed and run and run.repeats(failed):
            tried = tried if run.failed else []  # it passed, and the error came back
        elif _is_step(call):
            tried.append(call)
    return tried


def _is_step(call: Record) -> bool:
    run = run_of(call)
    return any(use.changed for use in call.files) or bool(run and run.changes_things)


def _describe(recipient: Recipient, fix: Fix) -> Page:
    section = f"This error was seen on {fix.failure.created_at:%Y-%m-%d} ({fix.failure.citation})."
    page = blank(HINT_TOKENS, section)
    fixed = f"Fixed by {_steps(fix.steps, 3)}; then {one_line(fix.passed.shown, 45)} passed."
    # That an old fix was undone may be just why the error is back.
    if warning := recipient.checker.check(fix.steps[-1]).freshness.warning:
        fixed += f" That edit is now: {one_line(warning, 50)}."
    page.add(section, fixed, [fix.failure.id, *(step.id for step in fix.steps[-3:])])
    if fix.in_vain:
        page.add(section, f"Tried in vain: {_steps(fix.in_vain, 2)}.")
    cited = [
        h.id for h in record_sources.citing(recipient.db, fix.steps[-1].id) if h.type == "bugfix"
    ]
    for account in records.get(recipient.db, cited[-1:]):
        if account.made_by == "model":
            page.add(section, f"{account.citation}: {one_line(account.title, 110)}", [account.id])
    diffs = [
        d for d in (fix.steps[-1].call.diffs if fix.steps[-1].call else []) if not d.is_new_file
    ]
    lines = (line for diff in diffs for line in diff.text.split("\n"))
    changes = [line for line in lines if line[:1] in ("+", "-") and line[1:].strip()]
    if 0 < len(changes) <= 4:
        page.add(section, "\n".join(one_line(line, 80) for line in changes))
    return page


def _steps(calls: list[Record], most: int) -> str:
    """The last of each sort."""
    named: dict[str, Record] = {}
    for call in calls:
        run, changed = run_of(call), [use.path for use in call.files if use.changed]
        name = f"editing {changed[0]}" if changed else f"running {run.shown if run else call.title}"
        named.pop(name, None)
        named[name] = call
    shown = [
        f"{one_line(name, 60)} ({call.citation})" for name, call in list(named.items())[-most:]
    ]
    return ", ".join(shown) + (f" and {len(named) - most} more" if len(named) > most else "")

"""An error that was seen before, and what cured it then."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from backtrail.activity.cures import Cure, cure_of
from backtrail.activity.diagnostics import Diagnostic
from backtrail.activity.faults import Fault, faults_in
from backtrail.activity.hunks import WAIVER, Hunk
from backtrail.activity.invocations import applies_to, difference_for
from backtrail.activity.runs import Run, run_of
from backtrail.model import Record
from backtrail.recall.hints.recipient import HINT_TOKENS, Recipient, blank
from backtrail.recall.page import Page
from backtrail.recall.rendering import one_line
from backtrail.store import failures, record_sources, records, wrong_hints

SESSIONS_TRIED, ERRORS_TRIED = 6, 5
CALLS_BEFORE, CALLS_AFTER = 20, 60
SAME_LINE = 0.75

_SECTION = "Seen before:"
# The agent needs no help with these.
_SAYS_ITS_CURE = re.compile(
    r"(?i)\b(?:not used|never used|is unused|unused (?:import|variable)|but unused|make it a"
    r"|rewrite|consider|can be|could be|should be|too many errors|conflict)\b"
)
_TEST_FILE = re.compile(r"(?<![a-z])(?:test|spec)s?(?![a-z])")


@dataclass(frozen=True)
class Fix:
    fault: Fault
    cure: Cure

    @property
    def other_way(self) -> Run | None:
        """If that is its cure."""
        run = self.fault.other_way
        return run if run and run.record is self.cure.step else None

    @property
    def cited(self) -> list[Record]:
        return [self.fault.failure.record, self.cure.step]


def error_hint(recipient: Recipient, run: Run) -> Page | None:
    page, told = blank(HINT_TOKENS, _SECTION), list[Fix]()
    history = _History(recipient, run)
    for error in _unfamiliar(recipient, run)[:ERRORS_TRIED]:
        fix = history.best_fix(error)
        if fix and all(fix.cure.words != other.cure.words for other in told):
            ids = [record.id for record in fix.cited]
            told += [fix] if page.add(_SECTION, _line(fix, run), ids, place=len(told)) else []
    if len(told) == 1:
        _add_background(recipient, page, told[0])
    return page or None


def _unfamiliar(recipient: Recipient, run: Run) -> list[Diagnostic]:
    distinct = {error.fingerprint: error for error in reversed(run.errors)}
    return [
        error
        for error in reversed(distinct.values())
        if not _SAYS_ITS_CURE.search(error.message)
        and not failures.has_met(
            recipient.db, error.fingerprint, run.record, recipient.compacted_at
        )
    ]


class _History:
    """The faults around earlier failures. Several errors of one run often share them."""

    def __init__(self, recipient: Recipient, run: Run) -> None:
        self._recipient, self._db, self._run = recipient, recipient.db, run
        self._faults: dict[int, list[Fault]] = {}

    def best_fix(self, error: Diagnostic) -> Fix | None:
        found = list(self._fixes(error))
        refused = {fix.cure.words for fix in found if self._was_refused(fix)}
        fit = [
            fix
            for fix in found
            if fix.cure.words not in refused
            and self._fits(fix, error)
            and _saves_a_step(fix, error)
        ]
        return max(fit, key=lambda fix: _likeness(fix.fault.error, error), default=None)

    def _fixes(self, error: Diagnostic) -> Iterator[Fix]:
        db, call = self._db, self._run.record
        earlier = failures.last_in_each_session(db, error.fingerprint, call, SESSIONS_TRIED)
        for failure in records.get(db, earlier):
            if failure.id not in self._faults:
                around = failures.calls_around(db, failure, CALLS_BEFORE, CALLS_AFTER)
                self._faults[failure.id] = faults_in(r for r in around if r.id != call.id)
            for fault in reversed(self._faults[failure.id]):
                if any(map(error.is_like, fault.places)) and (cure := cure_of(fault)):
                    yield Fix(fault, cure)

    def _was_refused(self, fix: Fix) -> bool:
        is_marked = wrong_hints.among(self._db, [record.id for record in fix.cited])
        return bool(is_marked) or record_sources.was_corrected(self._db, fix.cure.step.id)

    def _fits(self, fix: Fix, error: Diagnostic) -> bool:
        if not all(record.approved for record in fix.cited):
            return False
        if fix.other_way:
            return applies_to(self._run, fix.fault.failure, fix.other_way)
        if not (hunk := fix.cure.hunk):
            return self._is_repeatable(fix)
        if error.rule and not hunk.added:
            return False  # that line was not needed, which says nothing of this one
        if error.rule and _TEST_FILE.search(hunk.path):
            return bool(_TEST_FILE.search(error.path))  # what will do in a test may not elsewhere
        if error.rule:
            return True
        name = hunk.path.rpartition("/")[2]
        if name in fix.fault.failure.call.text and name not in self._run.call.text:
            return _carries_over(hunk, error)  # the same slip in another file
        # If the old fix is still in place, this time has another cause.
        text = self._recipient.stored.event.place.read(hunk.path)
        lines = hunk.added or hunk.removed
        return text is None or all(line in text for line in lines) != bool(hunk.added)

    def _is_repeatable(self, fix: Fix) -> bool:
        """Not if it names what only the old failure was about, such as a branch."""
        then, now = (
            f"{run.call.text} {run.record.branch}" for run in (fix.fault.failure, self._run)
        )
        command = fix.cure.words.partition("`")[2].removesuffix("`")
        names = [
            word
            for word in command.split()
            if re.search(r"[\d/]", word) or word == fix.cure.step.branch
        ]
        is_told_already = bool(command) and command in self._run.output
        return not is_told_already and all(name in now for name in names if name in then)


def _saves_a_step(fix: Fix, error: Diagnostic) -> bool:
    """An agent mends a linter's finding unaided. Only the same line, or a hard case, is news."""
    if not fix.cure.hunk or not error.rule or fix.fault.in_vain:
        return True
    if not error.source and any(map(WAIVER.search, fix.cure.hunk.added)):
        return False  # a rule was waived for that line, which says nothing of an unknown one
    then = (old.source or old.message for old in fix.fault.places)
    now = error.source or error.message
    return any(SequenceMatcher(None, line, now).ratio() > SAME_LINE for line in then)


def _carries_over(hunk: Hunk, error: Diagnostic) -> bool:
    """A compiler's "missing return" is mended otherwise in each place; a missing name is not."""
    changed = " ".join([*hunk.removed, *hunk.added])
    is_named = any(name.partition(".")[0] in changed for name in error.names)
    return is_named or bool(error.source) or not error.path


def _likeness(old: Diagnostic, new: Diagnostic) -> float:
    return SequenceMatcher(None, old.message + old.source, new.message + new.source).ratio()


def _line(fix: Fix, run: Run) -> str:
    error, failure, step = fix.fault.error, fix.fault.failure.record, fix.cure.step
    seen = f"{failure.citation}, {failure.created_at:%Y-%m-%d}"
    difference = fix.other_way and difference_for(run, fix.fault.failure, fix.other_way)
    what = one_line(error.rule or error.message, 60)
    how = one_line(difference or fix.cure.words, 280)
    return f"{what} ({seen}). Fixed by {how} ({step.citation})."


def _add_background(recipient: Recipient, page: Page, fix: Fix) -> None:
    # Where there were several errors, a step may have been meant for another.
    if fix.fault.in_vain and len(fix.fault.failure.errors) == 1 and not fix.fault.error.path:
        tried = ", ".join(map(_named, fix.fault.in_vain[-2:]))
        page.add(_SECTION, f"Tried in vain: {tried}.", place=1)
    citing = record_sources.citing(recipient.db, fix.cure.step.id)
    for account in records.get(recipient.db, [h.id for h in citing if h.type == "bugfix"][-1:]):
        if account.made_by == "model" and recipient.is_news(account):
            line = f"{account.citation}: {one_line(account.title, 110)}"
            page.add(_SECTION, line, [account.id], place=2)


def _named(step: Record) -> str:
    run, changed = run_of(step), [use.path for use in step.files if use.changed]
    name = f"editing {changed[0]}" if changed else f"running {run.shown if run else step.title}"
    return f"{one_line(name, 60)} ({step.citation})"

"""Each error of a stretch of work, followed until it goes away."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from backtrail.activity.attempts import attempt_of
from backtrail.activity.diagnostics import Diagnostic
from backtrail.activity.invocations import is_another_way
from backtrail.activity.runs import Run, changes_things, covers, run_of
from backtrail.model import Record

# How many commands later another way of calling may still be an answer to the failure.
NEXT_TRIES = 4

_UNBUILT = re.compile(r"(?i)cannot find (?:module|package)|failed to resolve|no such file")
_EXCEPTION = re.compile(r"[\w.$]*(?:Error|Exception)\b|panic: ")
_TEST_SCRIPT = re.compile(r"(?:make|just|task|mise|p?npm|yarn|bun) test")
_TEST_RUNNER = re.compile(r"pytest|jest|vitest|rspec|(?:go|cargo) test")


@dataclass
class Fault:
    failure: Run  # the last in which it showed
    places: list[Diagnostic]  # where it showed then, all in one file
    in_vain: list[Record] = field(default_factory=list)
    steps: list[Record] = field(default_factory=list)  # the changes after which it went away
    later_steps: list[Record] = field(default_factory=list)
    is_gone: bool = False  # or only hidden by another error, until there is a proof
    proof: Run | None = None
    other_way: Run | None = None
    runs_since: int = 0

    @property
    def error(self) -> Diagnostic:
        return self.places[0]

    @property
    def is_open(self) -> bool:
        return not (self.is_gone or self.other_way)

    def see_change(self, record: Record) -> None:
        (self.later_steps if self.is_gone else self.steps).append(record)

    def see_run(self, run: Run) -> None:
        self.runs_since += 1
        # `pnpm install` is a change, and may also be what `npm install` should have been.
        steps = [s for s in self.steps if s is not run.record or len(run.working) > 1]
        is_untouched = not (steps or self.other_way or self.is_gone)
        if is_untouched and self.runs_since <= NEXT_TRIES and is_another_way(self.failure, run):
            self.other_way = run
        elif is_untouched and not self.steps and self._may_be_built_by(run):
            self.steps.append(run.record)
        elif run.verdict != "unknown" and run.repeats(self.failure) and self._would_show_in(run):
            self.is_gone = True
            # A linter reports all that it finds; a crash or a compiler hides what comes after it.
            # But a new finding in the same file may be the fix's own fault.
            is_clean = all(error.rule and error.path != self.error.path for error in run.errors)
            if run.passed or (self.error.rule and is_clean):
                self.proof = run

    def see_again(self, run: Run, places: list[Diagnostic]) -> None:
        def said(errors: list[Diagnostic]) -> list[tuple[str, str]]:
            return [(error.message, error.source) for error in errors]

        if said(places) == said(self.places):
            self.in_vain += self.steps
        self.failure, self.places, self.steps, self.later_steps = run, places, [], []
        self.is_gone, self.other_way, self.runs_since = False, None, 0

    def _may_be_built_by(self, run: Run) -> bool:
        is_a_build = run.program.endswith(" build") and "build" not in self.failure.program
        return is_a_build and run.passed and bool(_UNBUILT.search(self.error.message))

    def _would_show_in(self, run: Run) -> bool:
        if self.other_way and run.step.text != self.failure.step.text:
            return False
        return run.passed or (run.is_whole and bool(run.errors))


def faults_in(records: Iterable[Record]) -> list[Fault]:
    found: list[Fault] = []
    for record in records:
        followed, run = [fault for fault in found if not fault.proof], attempt_of(record)
        shown = _by_fault(run) if run and run.failed else {}
        is_a_change = changes_things(record)
        for fault in followed:
            is_checked = run and run.repeats(fault.failure)
            if run and is_checked and (places := shown.pop(_key(fault.error), None)):
                fault.see_again(run, places)
                continue
            # `make fmt && make lint` that passes is a step only if it did not fail the same way.
            if is_a_change and not (run and run.call.command == fault.failure.call.command):
                fault.see_change(record)
            if run:
                fault.see_run(run)
        found += [Fault(run, places) for places in shown.values() if run]
    return found


def _by_fault(run: Run) -> dict[tuple[str, str], list[Diagnostic]]:
    grouped: dict[tuple[str, str], list[Diagnostic]] = {}
    for error in run.errors or [Diagnostic("no message", is_vague=True)]:
        grouped.setdefault(_key(error), []).append(error)
    return grouped


def _key(error: Diagnostic) -> tuple[str, str]:
    """Not by its line of source, which a vain attempt may have changed."""
    return error.fingerprint.message, error.path


def still_failing(found: list[Fault], records: list[Record]) -> list[Fault]:
    """One for each command that ended red, if nothing since has shown otherwise."""
    passes = [run for run in map(run_of, records) if run and run.is_check and run.passed]
    last_pass = max((run.record.id for run in passes), default=0)
    left = [
        fault
        for fault in found
        if fault.is_open
        and (fault.failure.is_check or _is_a_crash(fault))
        and not (fault.steps and last_pass > fault.steps[0].id)
        and not any(_includes(run, fault.failure) for run in passes)
        and not any(_is_replaced(fault, other) for other in found)
    ]
    return list({fault.failure.program: fault for fault in reversed(left)}.values())[::-1]


def _is_a_crash(fault: Fault) -> bool:
    """A slip with `mkdir` or `git` leaves nothing open; a program that raises an error does."""
    return bool(fault.failure.call.command and _EXCEPTION.match(fault.error.message))


def _includes(run: Run, failure: Run) -> bool:
    """A later `make test` has presumably run what `pytest` ran."""
    is_its_script = _TEST_SCRIPT.fullmatch(run.program) and _TEST_RUNNER.fullmatch(failure.program)
    return bool(is_its_script) and run.record.id > failure.record.id and covers(run.step, failure)


def _is_replaced(fault: Fault, other: Fault) -> bool:
    return other.failure.record.id > fault.failure.record.id and other.failure.repeats(
        fault.failure
    )

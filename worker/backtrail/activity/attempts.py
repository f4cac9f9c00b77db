"""Whatever can be called wrongly: a command, or another tool, such as one of an MCP server."""

from functools import cached_property

from backtrail.activity.diagnostics import Diagnostic, Fingerprint
from backtrail.activity.runs import Run, run_of
from backtrail.activity.verdicts import Verdict
from backtrail.base.shell import Step
from backtrail.base.text import headline
from backtrail.model import Record


class ToolRun(Run):
    """It checks nothing, so only another way of calling it can be its cure."""

    @cached_property
    def verdict(self) -> Verdict:
        return "failed" if self.call.outcome == "failed" else "passed"

    @cached_property
    def errors(self) -> list[Diagnostic]:
        return [Diagnostic(headline(self.output, 300))] if self.failed else []

    @property
    def program(self) -> str:
        return self.record.tool or ""

    @property
    def is_check(self) -> bool:
        return False

    def repeats(self, failure: Run) -> bool:
        return False


def attempt_of(record: Record) -> Run | None:
    call = record.call
    if call and call.action == "other" and call.outcome in ("ok", "failed"):
        return ToolRun(record, call, (Step(call.request, (call.request,), (), ";"),))
    return run_of(record)


def fingerprints_of(record: Record) -> list[Fingerprint]:
    """Of the errors by which a later failure can find this one."""
    attempt = attempt_of(record)
    return [error.fingerprint for error in attempt.errors] if attempt else []

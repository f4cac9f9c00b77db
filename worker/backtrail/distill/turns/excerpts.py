"""How much of each record a model is shown. Room goes to what was said, and to results."""

from dataclasses import replace

from backtrail.activity.hunks import Hunk, hunks_of
from backtrail.activity.runs import Run, run_of
from backtrail.base.text import ends, head, headline
from backtrail.base.typed import PLAN_OPENING
from backtrail.events.call import Call
from backtrail.model import Record

# In characters.
PLAN_LIMIT = 8_000
MESSAGE_LIMIT = 3_000
NARRATION_LIMIT = 600
CALL_LIMIT = 500
REQUEST_LIMIT = 200
EDIT_LIMIT = 300


def excerpt(record: Record) -> str:
    """Empty for what tells a model nothing."""
    if not (call := record.call):
        is_a_plan = record.role == "plan" or record.text.startswith(PLAN_OPENING)
        limit = NARRATION_LIMIT if record.role == "narration" else MESSAGE_LIMIT
        return ends(record.text, PLAN_LIMIT if is_a_plan else limit)
    # A subagent's report stands for what it looked at.
    if record.subagent and call.action != "edit":
        return ""
    if call.action in ("read", "search") and record.origin != "outside":
        return ""
    request = head(call.request, REQUEST_LIMIT) if call.output else ends(call.request, CALL_LIMIT)
    return replace(call, request=request, output=_result(record, call)).text


def _result(record: Record, call: Call) -> str:
    if call.action == "delegate":
        return ends(call.output, MESSAGE_LIMIT // 2)
    if said := [hunk.words for hunk in _changes_of_code(record)]:
        return head("\n".join(said), EDIT_LIMIT)
    if call.diffs:
        return head(call.output, EDIT_LIMIT)
    if (run := run_of(record)) and run.is_check and run.verdict != "unknown":
        return _verdict(run)
    return ends(call.output, CALL_LIMIT if run or call.action != "run" else CALL_LIMIT // 2)


def _changes_of_code(record: Record) -> list[Hunk]:
    hunks = (hunk.without_comments for hunk in hunks_of(record))
    return [hunk for hunk in hunks if hunk.added != hunk.removed]


def _verdict(run: Run) -> str:
    """Its errors and its last line, without the lists of tests that passed."""
    if run.failed and all(error.is_vague for error in run.errors):
        return ends(run.output, CALL_LIMIT)
    errors = [headline(f"{error.path} {error.message}", 200) for error in run.errors[:3]]
    last = headline(run.output.rstrip().rpartition("\n")[2], 120)
    return "\n".join(filter(None, dict.fromkeys([*errors, last, f"({run.verdict})"])))

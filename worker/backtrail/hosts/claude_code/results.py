"""A call and its result in a transcript, as payloads."""

import re
from collections.abc import Iterator

from backtrail.base.json_values import Json, string
from backtrail.hosts.claude_code import tools
from backtrail.hosts.claude_code.rows import Row, blocks_of, text_of
from backtrail.hosts.history import Moment

_REASON = re.compile(r"(?s)[Tt]he user said:\n(.*?)(?:\n\nNote: The user's next message.*)?\Z")


def answered(now: Moment, use: Json, result: Json, row: Row) -> Iterator[Moment]:
    text = text_of(blocks_of(result.get("content")))
    marks = row.data if len(row.results) == 1 else {}  # else they may be of another result
    if not result.get("is_error"):
        response = marks.get("toolUseResult") or text
        yield now.named("PostToolUse", tool_response=response, **_call(use))
        return
    denial = marks.get("toolDenialKind")
    was_stopped = denial == "interrupted" or marks.get("toolCallEnded") == "stopped_during_run"
    failure = now.named(
        "PostToolUseFailure",
        error=text,
        is_interrupt=was_stopped,
        is_declined=bool(denial),
        **_call(use),
    )
    said = _REASON.search(text) if denial or tools.DECLINED.match(text) else None
    if reason := string(marks.get("userFeedback")) or (said and said[1]):
        # First, so that what is private in it is known when the call is stored.
        yield failure.named("Refusal", prompt=reason)
    yield failure


def unanswered(now: Moment, use: Json) -> Moment:
    """The client was closed or killed while it ran."""
    return now.named("PostToolUseFailure", error="", is_interrupt=True, **_call(use))


def _call(use: Json) -> Json:
    return {
        "tool_name": use.get("name"),
        "tool_input": use.get("input"),
        "tool_use_id": use.get("id"),
    }

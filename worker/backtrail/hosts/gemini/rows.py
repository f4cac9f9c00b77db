"""The rows of a transcript, as both a hook and the reader must understand them.

Gemini CLI writes each at once, and a message again whenever its calls change.
"""

from __future__ import annotations

from backtrail.base.files import rows_backwards
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.gemini.tools import without_hook_context

TRANSCRIPT_END = 16 << 20  # an edit's row holds its file twice

_REFERENCED_FILES = "--- Content from referenced files ---"
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"


def is_an_answer(row: Json) -> bool:
    """One that a model gave. The client also makes some up, and copies old ones."""
    return row.get("type") == "gemini" and "model" in row


def text_of(content: object) -> str:
    parts = (part for part in map(mapping, items(content)) if not part.get("thought"))
    return string(content) or "".join(string(part.get("text")) for part in parts)


def typed(prompt: str) -> str:
    return without_hook_context(prompt.partition(_REFERENCED_FILES)[0]).strip()


def stamp_after(stamp: str, row: Json) -> str:
    """The latest answer's id, or else the file's first time, and a mark for each restart since."""
    if is_an_answer(row) or "startTime" in row:
        return string(row.get("id") or row.get("startTime"))
    return with_restarts(stamp, row)


def with_restarts(stamp: str, row: Json) -> str:
    if "sessionId" in mapping(row.get("$set")):
        return stamp + "+"
    # That was a compaction, which may come between a prompt's hook and its row.
    is_compacted = row.get("type") == "gemini" and text_of(row.get("content")) == _AFTER_A_SUMMARY
    return stamp.removesuffix("+") if is_compacted else stamp


def is_a_hooks_objection(row: Json) -> bool:
    """In a terminal, this row comes just before the prompt by which a hook continues the turn."""
    is_a_warning = row.get("type") == "warning"
    return is_a_warning and text_of(row.get("content")).startswith("Agent execution blocked:")


def since_last_answer(transcript: str, time: str) -> list[Json]:
    """As the file stood at that time: from its latest answer on, or else from its start."""
    found: list[Json] = []
    for row in rows_backwards(transcript, TRANSCRIPT_END):
        found.append(row)
        if string(row.get("timestamp")) > time:
            found.clear()
        elif is_an_answer(row):
            break
    return found[::-1]

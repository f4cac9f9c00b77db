"""Finds the part of a prompt that a person typed, by setting apart what is marked as not typed.

A paste without any mark cannot be told from typing. `hosts/speakers.py` decides whether a prompt is
the user's at all.
"""

from __future__ import annotations

import re

# How Claude Code starts the work on a plan that was approved, and adds what the user said to it.
PLAN_OPENING = "Implement the following plan:"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "

# A refusal or an answer names what it is about in a line of its own, which begins so.
DECLINED, ASKED = "(Declined: ", "(Asked: "

_MARKED = re.compile(
    r"(?s:```.*?(?:```|\Z))"  # a fence
    r"|(?s:<pasted_content\b.*?(?:</pasted_content[^>]*>|\Z))"
    r"|\[(?:Image|Pasted)\b[^]\n]{0,200}\]"  # a client's mark for an attachment
    rf"|^(?:[ \t]*>|{re.escape(DECLINED)}|{re.escape(ASKED)}).*",  # a quoted line, or one of ours
    re.M,
)
# Clients and plugins wrap their own text in elements with compound names, such as <turbo-mode>.
# Those that begin with `user` or `pasted` hold what the user sent.
_ELEMENTS = re.compile(r"(?ms)^(?:[ \t]*<(?!user|pasted_)([a-z]+[-_][a-z_-]+)[ >].*?</\1>)+")


def typed_part(text: str, gap: str = "\n\n") -> str:
    """Return the typed passages with `gap` between them, or "" if nothing was typed."""
    if text.startswith(PLAN_OPENING):
        text = text.partition(_PLAN_FEEDBACK)[2]
    passages = (passage.strip() for passage in _MARKED.split(without_elements(text)))
    return gap.join(filter(None, passages))


def without_elements(text: str) -> str:
    """Leave out each element with a compound name that begins a line."""
    return _ELEMENTS.sub("", text)

"""Who wrote a prompt. Clients send their own notices, and other programs' messages, as prompts."""

from __future__ import annotations

import re
from pathlib import PurePath

from backtrail.base.typed import PLAN_OPENING, is_a_pasted_review
from backtrail.events.event import Origin

# The source of a prompt by which a hook has made the agent go on with its turn.
CONTINUATION = "continuation"

_NOTICES = (
    *("<task-notification>", "<agent-notification>", "<bash-", "<local-command-", "<command-name>"),
    *("<system-reminder>", "[Request interrupted", "[SYSTEM NOTIFICATION", "<tick>"),
    *("Stop hook feedback:", "Operation stopped by hook:", "<autonomous-loop", "<<autonomous-loop"),
    # Codex
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions for "),
    *("<turn_aborted>", "<subagent_notification>", "<hook_prompt", "<user_shell_command>"),
)
_FROM_AN_AGENT = (PLAN_OPENING, "[SCHEDULED TASK", "<scheduled-task", "<fork-boilerplate>")
_FROM_OUTSIDE = (
    *("<cross-session-message", "<teammate-message", "<agent-message", "<coordinator-task"),
    *("<channel ", "Another Claude session sent a message", "A peer session sent a message"),
    "Activity was observed in the bound conversation",
)
# An envelope that this list does not know yet: nothing but one element with a compound name.
_ENVELOPE = re.compile(r"(?s)<(?!pasted_|user)([a-z]+[-_][a-z_-]+)[ >].*</\1>\s*")
_WAKINGS = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")

_HELPERS_PROMPT = re.compile(
    r"<observed_from_primary_session>\s*<(?:user_request|what_happened)>"  # claude-mem
    r"|\AYou are (?:a )?Claude-Mem\b|\AHello memory agent\b"
    r"|<INSTRUCTIONS-TO-[\w-]+>DO NOT INDEX THIS CHAT"  # episodic-memory, and tools made after it
    r"|Context: This summary will be shown in a list to help users and Claude choose"
)


def speaker_of(prompt: str, source: str | None = None) -> Origin | None:
    """None for a notice, which says nothing of its own. `source` is the client's word on it."""
    prompt = prompt.lstrip()
    if prompt.startswith("<system-reminder>"):  # it may stand in front of what a person typed
        prompt = prompt.rpartition("</system-reminder>")[2].lstrip() or prompt
    if prompt.startswith(_NOTICES) or source == CONTINUATION:
        return None
    if prompt.startswith(_FROM_AN_AGENT):
        return "agent"
    is_wrapped = prompt.startswith(_FROM_OUTSIDE) or _ENVELOPE.fullmatch(prompt)
    if is_wrapped or source == "outside" or is_a_pasted_review(prompt[:16_000]):
        return "outside"
    return "agent" if source in _WAKINGS else "user"


def is_a_helpers_folder(folder: str) -> bool:
    """One in which another tool runs the client for its own ends."""
    return PurePath(folder).name == "observer-sessions"


def is_a_helpers_prompt(prompt: str) -> bool:
    return bool(_HELPERS_PROMPT.search(prompt))

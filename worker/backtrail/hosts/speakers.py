"""Decides who wrote a prompt. Clients send notices and other programs' messages as prompts too.

The client's own evidence counts first. A reader passes it on as the prompt's `sender`. Then come
the marks that clients are known to write, and last the form of the text, which also catches
messages that nobody has listed. `base/typed.py` finds the typed part of what remains.
"""

from __future__ import annotations

import re
from pathlib import PureWindowsPath

from backtrail.base.json_values import Json, mapping, parsed
from backtrail.base.text import ends
from backtrail.base.typed import PLAN_OPENING, without_elements
from backtrail.events.event import Origin
from backtrail.hosts.moments import Sender

# A notice only wakes the agent. It is not stored, and the turn goes on.
_NOTICES = (
    *("<task-notification>", "<agent-notification>", "<bash-", "<local-command-", "<command-name>"),
    *("<system-reminder>", "[Request interrupted", "[SYSTEM NOTIFICATION", "<tick>"),
    *("Stop hook feedback:", "Operation stopped by hook:", "<autonomous-loop", "<<autonomous-loop"),
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions for "),
    *("<turn_aborted>", "<subagent_notification>", "<hook_prompt", "<user_shell_command>"),
)
# The form of these does not show who wrote them, since plain text may stand around them.
_FROM_THE_CLIENT = (
    *(PLAN_OPENING, "<scheduled-task", "<fork-boilerplate>"),
    "Base directory for this skill:",
)
_FROM_OUTSIDE = (
    *("<cross-session-message", "<teammate-message", "<agent-message", "<coordinator-task"),
    *("<channel ", "Another Claude session sent a message", "A peer session sent a message"),
    "Activity was observed in the bound conversation",
)
# A client writes these in the user's name, though they begin no turn.
_CLIENT_NOTES = {
    "claude-code": (
        *("<command-name>", "<local-command-", "<bash-", "[Request interrupted", "Caveat: "),
    ),
    "codex": ("<user_instructions>", "# AGENTS.md instructions", "<skill>"),
    "copilot": ("<system_notification>",),
    "gemini": (
        *("<session_context>", "<state_snapshot>", "System: Potential loop detected", "[System: "),
        *("I ran the following shell command:", "Here is the user's editor context"),
        *("Here is a summary of changes in the user's editor context", "User steering update:"),
    ),
}
# Programs label their messages like `[SYSTEM DIRECTIVE: …]`. People use one word, as in `[BUG]`.
_PROGRAMS_LABEL = re.compile(r"\[(?:[A-Z]{2,}[ _][A-Z]{2,}|SYSTEM|System(?= \w+:))\b")
_HELPERS_PROMPT = re.compile(
    r"<observed_from_primary_session>\s*<(?:user_request|what_happened)>"  # claude-mem
    r"|\AYou are (?:a )?Claude-Mem\b|\AHello memory agent\b"
    r"|<INSTRUCTIONS-TO-[\w-]+>DO NOT INDEX THIS CHAT"  # episodic-memory, and tools made after it
    r"|Context: This summary will be shown in a list to help users and Claude choose"
)
_LONGEST_EXAMINED = 16_000

# Our own holds begin with these words. They come back to us as a call's error, and as a prompt.
HELD_A_CALL = "Backtrail held this call once"
HELD_THE_END = "Backtrail held the end of this turn once"
_OUR_DENIAL = re.compile(rf".{{0,80}}<backtrail-context>\n{HELD_A_CALL}")
_OUR_CONTINUATION = re.compile(rf"(?s)<backtrail-context>\n{HELD_THE_END}.*</backtrail-context>")


def speaker_of(prompt: str, sender: Sender | None = None) -> Origin | None:
    """Return whose words the prompt holds, or None if it is only a notice."""
    text = _after_reminders(prompt)
    data = _as_data(text)
    is_a_hooks = sender == "hook" or _OUR_CONTINUATION.fullmatch(text)
    if is_a_hooks or text.startswith(_NOTICES) or _reports_a_task(data):
        return None
    # An editor or a plugin may put elements before any message.
    rest = without_elements(ends(text, _LONGEST_EXAMINED)).strip()
    if text.startswith(_FROM_THE_CLIENT) or _PROGRAMS_LABEL.match(rest):
        return "agent"
    is_only_markup = bool(text) and not rest
    if sender == "outside" or text.startswith(_FROM_OUTSIDE) or is_only_markup or data:
        return "outside"
    return "agent" if sender else "user"


def origin_of_stored(text: str) -> Origin:
    """Judge a prompt that an older version or claude-mem has stored as the user's."""
    return speaker_of(text) or "agent"


def sender_named(source: object) -> Sender | None:
    """Read the `source` that some clients add to the payload of a prompt's hook."""
    return (
        "client" if source in ("system", "loop_wakeup", "schedule_wakeup", "poll_event") else None
    )


def sender_by_input(sent: str, submitted: str) -> Sender | None:
    """Compare what the model was sent with what the user submitted at the terminal."""
    is_expanded = submitted.startswith("/") and not _after_reminders(sent).startswith("/")
    return "client" if is_expanded else None


def is_our_denial(output: object) -> bool:
    """Whether a call's result is our own reason for holding it, after the client's few words."""
    return isinstance(output, str) and bool(_OUR_DENIAL.match(output))


def is_a_client_note(client: str, text: str) -> bool:
    return text.startswith(_CLIENT_NOTES[client])


def is_a_helpers_folder(folder: str) -> bool:
    """Whether another tool runs the client in that folder for its own ends."""
    return PureWindowsPath(folder).name == "observer-sessions"


def is_a_helpers_prompt(prompt: str) -> bool:
    return bool(_HELPERS_PROMPT.search(prompt))


def _after_reminders(prompt: str) -> str:
    """A client's reminders may stand before what a person typed."""
    prompt = prompt.strip()
    if prompt.startswith("<system-reminder>"):
        return prompt.rpartition("</system-reminder>")[2].lstrip() or prompt
    return prompt


def _as_data(text: str) -> Json:
    """Return the text's fields if it is one line of JSON, which is how programs write it."""
    return mapping(parsed(text)) if text.startswith("{") and "\n" not in text else {}


def _reports_a_task(data: Json) -> bool:
    return "tool_use_id" in data or {"task_id", "task_type"} <= data.keys()

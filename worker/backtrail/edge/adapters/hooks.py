"""Hook payloads, as events. Claude Code set their form, and Codex mostly follows it."""

from __future__ import annotations

from backtrail.edge.adapters import codex
from backtrail.edge.adapters.payload import clean, string, strings_in
from backtrail.edge.adapters.tool_calls import describe_call, fetched_ids
from backtrail.edge.errors import BadInput
from backtrail.edge.event import Action, Entry, Envelope, Event, Json, stable_uid
from backtrail.edge.place import Place, locate
from backtrail.edge.privacy.redact import redact, storable
from backtrail.edge.privacy.spans import has_private
from backtrail.edge.prose import gist
from backtrail.edge.text import TITLE_LENGTH, ends, headline

MESSAGE_LIMIT = 16_000

_ACTIONS: dict[str, Action] = {
    "SessionStart": "start",
    "SubagentStart": "subagent_start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "PreCompact": "compacting",
    "PostCompact": "compacted",
    "Stop": "reply",
    "StopFailure": "reply",
    "SubagentStop": "reply",
    "SessionEnd": "end",
}
_HOST_NOTICES = (
    "<task-notification>",
    "<local-command-",
    "<command-name>",
    "<system-reminder>",
    "[Request interrupted",
)


def to_event(envelope: Envelope, payload: Json, place: Place | None = None) -> Event:
    """`place` is for an event of the past, when git stood elsewhere."""
    name, session = _id(payload, "hook_event_name"), _id(payload, "session_id")
    if name not in _ACTIONS:
        raise BadInput("the hook's input named no event that Backtrail knows")
    if not session:
        raise BadInput("the hook's input had no session_id")
    env, agent = envelope.env, "claude-code"
    if codex.is_codex(envelope, payload):
        # It may have been started from Claude Code's shell, and have that one's variables.
        env, agent = {"CLAUDE_PID": env.get("BACKTRAIL_CLIENT_PID", "")}, "codex"
    cwd = storable(string(payload.get("cwd")))
    folder = env.get("CLAUDE_PROJECT_DIR") or storable(string(payload.get("opened_in"))) or cwd
    pid = env.get("CLAUDE_PID", "")
    event = Event(
        id=envelope.id,
        at=envelope.at,
        action=_ACTIONS[name],
        agent=agent,
        session=session,
        place=place or locate(folder or env.get("PWD", "/")),
        folder=folder,
        cwd=cwd,
        turn=_id(payload, "prompt_id") or _id(payload, "turn_id"),
        subagent=_id(payload, "agent_id"),
        cause=_id(payload, "source") or _id(payload, "reason"),
        client_pid=int(pid) if pid.isdecimal() else None,
        headless=env.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk"),
        private=any(map(has_private, strings_in(payload))),
    )
    if event.action == "prompt" and event.subagent:  # Codex passes it off as a user's
        event.action = "subagent_task"
    elif event.action == "prompt" and _is_notice(string(payload.get("prompt"))):
        event.action = "notice"
    if name == "PostToolUse":
        event.fetched = fetched_ids(payload)
    event.entry = entry = _entry(name, payload, event)
    if entry:
        # From the host's own ids, so that a replay or an import finds the record again.
        call = _id(payload, "tool_use_id")
        host_id = call or (event.turn if entry.kind != "tool" else None) or event.id
        content = None if call else entry.text
        entry.uid = stable_uid(agent, session, entry.kind, event.subagent, host_id, content)
    return event


def _entry(name: str, payload: Json, event: Event) -> Entry | None:
    if event.action == "tool":
        return describe_call(payload, event.place)
    if event.action == "prompt":
        text = _message(payload.get("prompt"))
        if event.agent == "codex":  # its editor plugin puts the open files first
            text = text.rpartition("## My request for Codex:")[2].strip()
        return Entry("prompt", headline(text), text, origin="user") if text else None
    if name == "PostCompact":
        text = _message(payload.get("compact_summary"))
        text = text.rpartition("<summary>")[2].replace("</summary>", "").strip()
        title = headline(f"Compaction summary: {text}")
        return Entry("reply", title, text, tool="compaction") if text else None
    if name == "StopFailure":
        text = f"The turn was cut short by an API error ({_id(payload, 'error') or 'unknown'})."
        return Entry("reply", text, text, failed=True)
    is_compaction = name == "SubagentStop" and payload.get("agent_type") == ""
    if event.action == "reply" and not is_compaction:
        text = _message(payload.get("last_assistant_message"))
        return Entry("reply", gist(text, TITLE_LENGTH), text) if text else None
    return None


def _is_notice(prompt: str) -> bool:
    """A reminder may also stand in front of what a person typed."""
    prompt = prompt.lstrip()
    if prompt.startswith("<system-reminder>"):
        prompt = prompt.rpartition("</system-reminder>")[2].lstrip()
        return not prompt or prompt.startswith(_HOST_NOTICES)
    return prompt.startswith(_HOST_NOTICES)


def _message(value: object) -> str:
    return ends(clean(value).strip(), MESSAGE_LIMIT)


def _id(payload: Json, key: str) -> str | None:
    return redact(string(payload.get(key)))[:200] or None

"""Cursor's hooks and tools. It also runs the plugin's hooks, with its own payloads.

Its transcripts are not read, because their form is not known.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress

from backtrail.base.files import last_bytes, read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, integer, items, mapping, parsed, string
from backtrail.base.system.locks import locked
from backtrail.base.uids import stable_uid
from backtrail.events import private_turns
from backtrail.events.call import Call
from backtrail.events.event import Envelope
from backtrail.hosts import calls
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.host import COMMON_HOOKS, Hook, Host, Uneventful, before
from backtrail.hosts.moments import Moment, Reply, ToolUse
from backtrail.privacy.redact import storable
from backtrail.privacy.spans import has_private

HOOKS_FILE = "hooks.json"
MOST_CONVERSATIONS = 100

_TOOL_NAMES = {
    "Shell": "Bash",
    "Fetch": "WebFetch",
    "ListMcpResources": "ListMcpResourcesTool",
    "FetchMcpResource": "ReadMcpResourceTool",
}
# Cursor does not name an MCP tool's server.
_OUR_TOOLS = ("search", "timeline", "get_observations", "remember", "forget")
# Many servers have a `search`. Ours says one of these.
_OUR_RESULTS = re.compile(r"Evidence: (?:found|partial|none)|There are no further results")
_SILENT_FAILURE = re.compile(r"Command failed with exit code (\d{1,3})")


def _read_call(payload: Json) -> ToolUse:
    text = string(payload.get("tool_output"))
    tool = _stored_name(string(payload.get("tool_name")), text)
    given = mapping(payload.get("tool_input"))
    use = ToolUse(tool, string(payload.get("tool_use_id")), given, parsed(text, default=text))
    result, is_declined = use.result, payload.get("failure_type") == "permission_denied"
    if payload.get("hook_event_name") == "postToolUseFailure":
        error = string(payload.get("error_message"))
        status = _SILENT_FAILURE.fullmatch(error)
        use.output, use.outcome = error or use.output, "failed"
        use.exit_code = int(status[1]) if status else None
    elif tool == "Bash" and "shell_id" in result:
        use.outcome = "background"
    elif tool == "Bash" and (exit_code := integer(result.get("exitCode"))) is not None:
        use.end_run(string(result.get("output")), exit_code)
    elif tool.startswith("mcp__") and "content" in result and not result.get("isError"):
        use.output = result["content"]
    elif tool.startswith("mcp__") and result:  # Cursor reports a failed MCP call as a success.
        use.output, use.outcome = calls.as_text(result.get("content") or result), "failed"
        is_declined = bool(result.get("rejected") or result.get("permissionDenied"))
    return use.stopped(payload.get("is_interrupt") is True, is_declined)


def _stored_name(tool: str, output: str) -> str:
    if (name := tool.removeprefix("MCP:")) == tool:
        return _TOOL_NAMES.get(tool, tool)
    is_ours = _OUR_RESULTS.search(output) if name == "search" else name in _OUR_TOOLS
    return f"mcp__backtrail__{name}" if is_ours else f"mcp__{name}"


def _read_file_edit(payload: Json) -> ToolUse:
    """Only this hook says what an edit changed. It has no id."""
    given = {"file_path": payload.get("file_path"), "edits": payload.get("edits")}
    return ToolUse("Edit", stable_uid(payload.get("generation_id"), given), given)


def _read_report(payload: Json) -> Reply:
    return Reply(string(payload.get("summary")))


def _read_response(payload: Json) -> Reply:
    return Reply(string(payload.get("text")), goes_on=True)


def _read_stop(payload: Json) -> Reply:
    return Reply(can_go_on=payload.get("status") == "completed")


def _edit(use: ToolUse, files: FileTracker) -> Call:
    """Its edits do not say where they are, so any may be inside a private span."""
    path = use.input.get("file_path")
    if has_private(files.text_of(path)):
        return Call("edit", f"Edit {files.touch(path, changed=True)}")
    return calls.describe_edit(use, files)


def _delete(use: ToolUse, files: FileTracker) -> Call:
    return Call("edit", f"Delete {files.touch(use.input.get('file_path'), changed=True)}")


def _grep(use: ToolUse, files: FileTracker) -> Call:
    """Describe a search without its result, which only repeats the pattern."""
    return calls.search_call(use, files, use.input.get("path", use.input.get("file_path")), "")


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    installer_class = "backtrail.hosts.cursor.install.CursorInstaller"
    resume_command = "agent --resume"
    usual_folder = "~/.cursor"
    shell_marks = ("CURSOR_AGENT",)
    instruction_files = ("AGENTS.md", ".cursorrules")
    hooks = {
        "sessionStart": COMMON_HOOKS["SessionStart"],
        "beforeSubmitPrompt": COMMON_HOOKS["UserPromptSubmit"],
        "preToolUse": before("^(Shell|Write)$", _read_call),
        "postToolUse": Hook("tool_use", _read_call),
        "postToolUseFailure": Hook("tool_use", _read_call),
        "afterFileEdit": Hook("tool_use", _read_file_edit),
        "subagentStart": COMMON_HOOKS["SubagentStart"],
        "subagentStop": Hook("stop", _read_report),
        "preCompact": COMMON_HOOKS["PreCompact"],
        "afterAgentResponse": Hook("stop", _read_response),
        "stop": Hook("stop", _read_stop),
        "sessionEnd": COMMON_HOOKS["SessionEnd"],
    }
    tool_names = _TOOL_NAMES
    describers = calls.COMMON_DESCRIBERS | {"Edit": _edit, "Delete": _delete, "Grep": _grep}
    events_without_context = ("afterFileEdit", "subagentStart")
    shows_messages = False

    def recognises(self, payload: Json) -> bool:
        return "cursor_version" in payload

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        name = self.event_name(payload)
        is_the_plugins = envelope.env.get("BACKTRAIL_AGENT") != self.name  # It gets fewer events.
        if name not in self.hooks or (is_the_plugins and self._has_own_hooks()):
            raise Uneventful
        moment = Moment(envelope.id, envelope.at, self.hooks[name].read(payload))
        if isinstance(use := moment.what, ToolUse) and (name, use.tool) == ("postToolUse", "Write"):
            # `afterFileEdit` has told of this edit, but only this hook can bring its reminders.
            use.is_deferred = not is_the_plugins
        roots = [envelope.env.get("CLAUDE_PROJECT_DIR"), *items(payload.get("workspace_roots"))]
        moment.folder = storable(next(filter(None, map(string, roots)), ""))
        moment.cwd = storable(string(payload.get("cwd"))) or moment.folder
        conversation = string(payload.get("conversation_id") or payload.get("session_id"))
        moment.session = _session_of(home, moment.folder, name, conversation, payload)
        if name.startswith("subagent"):
            moment.subagent = string(payload.get("subagent_id")) or "subagent"
        elif moment.session != conversation:
            moment.subagent = conversation
        # The SDK gives the conversation's id as that of each prompt, and another to the calls.
        turn = string(payload.get("generation_id"))
        if turn != conversation and not isinstance(moment.what, ToolUse):
            moment.turn = turn
        return moment

    def answer(self, event_name: str, context: str = "", message: str = "") -> bytes:
        fields = {"additional_context": context, "user_message": message}
        answer = {name: text for name, text in fields.items() if text}
        return json.dumps(answer).encode() if answer else b""

    def denial(self, reason: str) -> Json:
        """Its SDK gives the model the message for the user, and its docs name the other."""
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def continuation(self, reason: str) -> Json:
        return {"followup_message": reason}

    def _has_own_hooks(self) -> bool:
        installed = last_bytes(str(self.user_folder() / HOOKS_FILE), 1 << 20)
        return f"BACKTRAIL_AGENT={self.name} ".encode() in installed


def _session_of(home: Home, folder: str, name: str, conversation: str, payload: Json) -> str:
    """Return the conversation itself, or the one whose subagent it is.

    A subagent's calls come under a conversation of their own, with no word of its parent. So each
    folder has a file that lists the conversations which a prompt began, and the running subagents.
    """
    path = home.state / "folders" / stable_uid("conversations", folder)
    if name in ("sessionStart", "beforeSubmitPrompt", "subagentStart", "subagentStop"):
        # A full disk must not cost the event.
        with suppress(OSError), locked(path.with_suffix(".lock")):
            write_object(path, _updated(home, read_state(path), name, conversation, payload))
    return _parent_of(home, read_state(path), conversation)


def _updated(home: Home, state: Json, name: str, conversation: str, payload: Json) -> Json:
    if not name.startswith("subagent"):
        others = [one for one in items(state.get("begun")) if one != conversation]
        return state | {"begun": [*others[-MOST_CONVERSATIONS:], conversation]}
    subagent = string(payload.get("subagent_id"))
    running = [pair for pair in items(state.get("running")) if pair[0] != subagent]
    if name == "subagentStop":
        return state | {"running": running}
    parent = _parent_of(home, state, string(payload.get("parent_conversation_id")) or conversation)
    running = [*running[-MOST_CONVERSATIONS:], [subagent, parent]]
    return state | {"running": running, "parent": parent}


def _parent_of(home: Home, state: Json, conversation: str) -> str:
    if conversation in items(state.get("begun")):
        return conversation
    running: dict[str, str] = dict(items(state.get("running")))
    if conversation in running:
        return running[conversation]
    # Where it could be either of two, it is taken for the private one's, and so is not kept.
    candidates = [*running.values()][::-1] or [string(state.get("parent")) or conversation]
    return next((one for one in candidates if private_turns.is_open(home, one)), candidates[0])

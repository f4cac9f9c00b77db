"""Makes an `Event` of a `Moment`. All text is redacted here, and then cut to size."""

from __future__ import annotations

import json
import os
import re
from dataclasses import replace

from backtrail.base import shell
from backtrail.base.errors import BadInput
from backtrail.base.json_values import strings_in
from backtrail.base.place import Place
from backtrail.base.prose import gist
from backtrail.base.system.paths import is_absolute, normal
from backtrail.base.text import TITLE_LENGTH, ends, headline
from backtrail.base.typed import PLAN_OPENING
from backtrail.base.uids import stable_uid
from backtrail.events.call import RESULT_MARK, Call, Outcome
from backtrail.events.event import Action, Event, EventEntry
from backtrail.events.masks import private_words
from backtrail.hosts import calls, moments, pending, speakers, talk
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.host import Host
from backtrail.hosts.moments import Happening, Moment, ToolUse
from backtrail.privacy.cleaning import clean
from backtrail.privacy.commands import without_printed_secrets
from backtrail.privacy.redact import is_recognisable, redact, secrets_in, storable
from backtrail.privacy.spans import has_private

LONGEST_SCANNED = 200_000  # This is more than a client shows its model of one result.

_ACTIONS: dict[type[Happening], Action] = {
    moments.SessionStart: "start",
    moments.SubagentStart: "subagent_start",
    moments.Prompt: "prompt",
    moments.PendingCall: "pending",
    moments.ToolUse: "tool",
    moments.RefusalReason: "remark",
    moments.Narration: "aside",
    moments.ProposedPlan: "aside",
    moments.Reply: "reply",
    moments.ApiError: "reply",
    moments.Rewind: "rewind",
    moments.Compacting: "compacting",
    moments.Compacted: "compacted",
    moments.SessionEnd: "end",
}
_TITLE_OPENINGS = {"failed": "Failed: ", "declined": "Declined: ", "interrupted": "Interrupted: "}
_OWN_TOOL = re.compile(r"mcp__(?:plugin_backtrail_\w+|backtrail)__")
_FILTERS = ("cd", "head", "tail", "grep", "jq", "cat", "wc", "sort")
# The output of these is likely to be somebody else's text.
_OUTSIDE_TOOL = re.compile(r"mcp__|Web|ReadMcpResource")
_OUTSIDE_COMMAND = re.compile(r"\b(?:curl|wget|gh (?:issue|pr|api)) ")


def to_event(host: Host, moment: Moment, place: Place) -> Event:
    if not (session := _label(moment.session)):
        raise BadInput("the hook's input had no session_id")
    what, cwd = moment.what, storable(moment.cwd)
    folder = moment.folder or cwd
    event = Event(
        id=moment.id,
        at=moment.at,
        action=_ACTIONS[type(what)],
        agent=host.name,
        session=session,
        place=place,
        folder=folder,
        cwd=cwd,
        turn=_label(moment.turn),
        subagent=_label(moment.subagent),
        client_pid=moment.client_pid,
        headless=moment.headless,
        transcript=moment.transcript if _is_readable(moment.transcript) else "",
        is_background=moment.is_background or speakers.is_a_helpers_folder(folder),
    )
    if isinstance(what, moments.PendingCall):
        _add_pending_call(event, what.use)
        return event
    _note_what_to_mask(event, what)
    if isinstance(what, (moments.SessionStart, moments.SessionEnd)):
        event.cause = _label(what.cause)
    elif isinstance(what, moments.Prompt):
        _add_prompt(host, event, what)
    elif isinstance(what, ToolUse):
        _add_call(host, event, what)
    elif isinstance(what, moments.RefusalReason):
        _add_call(host, event, what.use, reason=_message(what.text))
    elif entry := _message_entry(what):
        entry.uid = message_uid(event, entry, event.turn)
        event.entry = entry
    if isinstance(what, moments.Rewind):
        event.undoes_since = what.since
    elif isinstance(what, moments.Reply):
        event.can_go_on, event.goes_on = what.can_go_on and not event.subagent, what.goes_on
    return event


def message_uid(event: Event, entry: EventEntry, turn: str | None) -> str:
    """A uid is made of the client's own ids, so that an import finds the record again."""
    return stable_uid(
        event.agent, event.session, entry.kind, event.subagent, turn or event.id, entry.text
    )


def call_uid(event: Event, kind: str, call_id: str, text: str | None = None) -> str:
    return stable_uid(event.agent, event.session, kind, event.subagent, call_id, text)


def _label(text: str) -> str | None:
    return redact(text)[:200] or None


def _message(text: str) -> str:
    return ends(clean(text).strip(), talk.MESSAGE_LIMIT)


def _is_readable(transcript: str) -> bool:
    return is_absolute(transcript) and transcript.endswith(".jsonl") and transcript.isprintable()


def _note_what_to_mask(event: Event, what: Happening) -> None:
    """Collect the private words and secrets, which the gate hides wherever they are repeated."""
    texts = list(strings_in(vars(what)))
    if not isinstance(what, ToolUse):  # A call's secrets are found once it is described.
        event.secrets = {secret for text in texts for secret in secrets_in(text)}
    if isinstance(what, moments.RefusalReason):
        texts += strings_in(vars(what.use))
    event.private = any(map(has_private, texts))
    if event.private:
        event.private_words = private_words(texts, is_typed=event.action in ("prompt", "remark"))


def _add_prompt(host: Host, event: Event, prompt: moments.Prompt) -> None:
    if event.subagent:  # The client passes a subagent's task off as a prompt.
        event.action = "subagent_task"
        return
    # A person at a terminal may well quote a helper's prompt.
    if (event.headless or event.place.is_past) and speakers.is_a_helpers_prompt(prompt.text):
        event.is_background = True
    if not (origin := speakers.speaker_of(prompt.text, prompt.sender)):
        event.action = "notice"
    elif text := host.without_preamble(_message(prompt.text)):
        event.entry = entry = EventEntry("prompt", headline(text), text, origin=origin)
        entry.uid = message_uid(event, entry, event.turn)
        if text.startswith(PLAN_OPENING):  # A plan keeps more text than its uid hashes.
            entry.title = talk.plan_title(text, talk.APPROVED)
            entry.text = ends(clean(prompt.text).strip(), talk.PLAN_LIMIT)


def _message_entry(what: Happening) -> EventEntry | None:
    if isinstance(what, moments.Reply) and (text := _message(what.text)):
        return EventEntry("reply", gist(text, TITLE_LENGTH), text)
    if isinstance(what, moments.Narration):
        return talk.narration(_message(what.text))
    if isinstance(what, moments.ProposedPlan) and (text := clean(what.text).strip()):
        return talk.plan(text, talk.PROPOSED)
    if isinstance(what, moments.Compacted):
        return talk.compaction(_message(what.summary))
    if isinstance(what, moments.Rewind):
        text = "The user rewound the conversation, and took back what this replaces."
        return EventEntry("reply", text, text, role="rewind")
    if isinstance(what, moments.ApiError):
        text = f"The turn was cut short by an API error ({_label(what.kind) or 'unknown'})."
        return EventEntry("reply", text, text, failed=True)
    return None


def _add_pending_call(event: Event, use: ToolUse) -> None:
    _move_to_its_folder(event, use)
    event.pending = pending.call_of(use, FileTracker(event.place, event.cwd))
    event.arguments = [diff.path for diff in event.pending.diffs]


def _move_to_its_folder(event: Event, use: ToolUse) -> None:
    if use.folder:
        event.cwd = normal(event.cwd, storable(use.folder))


def _add_call(host: Host, event: Event, use: ToolUse, reason: str | None = None) -> None:
    """With a `reason`, the entry is the user's refusal of the call."""
    use = replace(use, tool=clean(use.tool)[:200] or "tool")
    _move_to_its_folder(event, use)
    event.fetched = _fetched_ids(use)
    if speakers.is_our_denial(use.output):  # It never ran, and the user did not decline it.
        return
    if use.is_deferred or (reason is None and _only_asks_backtrail(use)):
        return
    files = FileTracker(event.place, clean(event.cwd))
    call = host.describers.get(use.tool, calls.describe_other)(use, files)
    event.whole_diffs = [] if use.has_failed else files.diffs
    event.secrets |= _secrets_shown(use, call)
    event.arguments = [value for value in use.input.values() if isinstance(value, str)]
    event.tool_aliases = [own for own, name in host.tool_names.items() if name == use.tool]
    entry = _call_entry(use, _with_outcome(host, use, call), files)
    if reason is not None:
        if not reason:
            return
        entry = talk.refusal(reason, entry)
    if entry.role:
        event.action = "remark" if entry.origin == "user" else "aside"
    kind = "tool" if reason is None else "refusal"
    if call_id := _label(use.id):
        entry.uid = call_uid(event, kind, call_id)
    else:
        entry.uid = call_uid(event, kind, event.id, entry.text)
    entry.tool = use.tool
    event.entry = entry


def _with_outcome(host: Host, use: ToolUse, call: Call) -> Call:
    if use.outcome == "background":
        return calls.in_background(call)
    if not use.has_failed:
        return call
    error = clean(use.output)
    outcome: Outcome = use.outcome
    if outcome != "interrupted":
        shown = [kind for kind, start in host.error_patterns.items() if re.match(start, error)]
        outcome = shown[0] if shown else outcome
    call = replace(call, output=error, outcome=outcome, diffs=[], tasks=[])
    if outcome == "failed":
        return call
    # The client's words for a stopped call are meant for the model, and the user's are kept apart.
    printed = error if outcome == "interrupted" and call.exit_code else ""
    return replace(call, output=f"{printed}\n({outcome})".lstrip(), exit_code=None)


def _call_entry(use: ToolUse, call: Call, files: FileTracker) -> EventEntry:
    if call.action == "plan" and call.request and call.outcome != "failed":
        return talk.plan(call.request, talk.APPROVED if call.outcome == "ok" else talk.REJECTED)
    if call.action == "ask" and call.output and call.outcome == "ok":
        return talk.answer(call.output)
    command, request, output = calls.command_of(use), call.request or use.tool, call.output
    if _runs_backtrail(command):
        output = ""
    elif command or use.tool.startswith("mcp__"):
        output = without_printed_secrets(request, output)
    call = replace(
        call,
        request=ends(request, calls.INPUT_LIMIT).replace(RESULT_MARK, "\n--- \n"),
        output=output if call.diffs else ends(output, calls.RESULT_LIMIT),  # Diffs come cut.
    )
    is_outside = _OUTSIDE_TOOL.match(use.tool) or _OUTSIDE_COMMAND.search(command)
    return EventEntry(
        kind="tool",
        title=headline(_TITLE_OPENINGS.get(call.outcome, "") + call.heading),
        text=call.text,
        origin="outside" if is_outside else "agent",
        failed=call.outcome == "failed",
        files=[replace(one, changed=False) for one in files.used] if use.has_failed else files.used,
        call=call,
    )


def _secrets_shown(use: ToolUse, call: Call) -> set[str]:
    """Return the secrets that the agent saw in the call, also in a part that is not stored."""
    # An edit's result holds the whole file, which the agent is not shown.
    shown = [use.input] if call.action == "edit" and not use.has_failed else [use.input, use.output]
    if call.action == "ask":
        shown.append(use.details)
    texts = list(strings_in(shown))
    if call.action == "other":  # A value's name may be its key, or another field.
        texts.append(json.dumps(shown, ensure_ascii=False))
    # A long text without a space is an image.
    texts = [text[:LONGEST_SCANNED] for text in texts if len(text) < 10_000 or " " in text]
    found = {secret for text in texts if len(text) > 8 for secret in secrets_in(text)}
    if calls.command_of(use) or use.tool.startswith("mcp__"):
        kept = without_printed_secrets(call.request, call.output).split("\n")
        printed = {line.strip('"') for line in {*call.output.split("\n")}.difference(kept)}
        found.update(filter(is_recognisable, printed))
    return found


def _only_asks_backtrail(use: ToolUse) -> bool:
    """Whether the call's whole result came from memory, and so is not to be stored again."""
    if _OWN_TOOL.match(use.tool):
        return True
    command = calls.as_for_sh(use, calls.command_of(use))
    return _runs_backtrail(command) and all(
        step.program in ("backtrail", *_FILTERS) for step in shell.steps(command)
    )


def _runs_backtrail(command: str) -> bool:
    for step in shell.steps(command) if "backtrail" in command else ():
        substituted = (word for before, word in zip(step.words, step.words[1:]) if before == "(")
        if "backtrail" in (step.program, *map(os.path.basename, substituted)):
            return True
    return False


def _fetched_ids(use: ToolUse) -> list[int]:
    """Return the ids of the records that a call of our own tools showed in full."""
    if not _OWN_TOOL.match(use.tool) and not _runs_backtrail(calls.command_of(use)):
        return []
    shown = "\n".join(strings_in(use.output))
    return list(map(int, re.findall(r"(?m)^## m(\d{1,18}) ", shown)))[:1000]

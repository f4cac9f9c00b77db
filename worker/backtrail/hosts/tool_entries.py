"""From a tool hook's payload to the entry that is stored, cut to size."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from backtrail.base.json_values import Json, mapping, strings_in
from backtrail.base.place import Place
from backtrail.base.text import ends, headline
from backtrail.events.call import RESULT_MARK, Call
from backtrail.events.event import Entry
from backtrail.hosts import commands, talk
from backtrail.hosts.calls import INPUT_LIMIT, RESULT_LIMIT, ToolUse
from backtrail.privacy.cleaning import clean
from backtrail.privacy.commands import without_printed_secrets
from backtrail.privacy.redact import is_recognisable, secrets_in

LONGEST_SCANNED = 200_000  # This is more than a client shows its model of one result.

_OWN_TOOL = re.compile(r"mcp__(?:plugin_backtrail_\w+|backtrail)__")
_OUTSIDE_TOOL = re.compile(r"mcp__|Web|ReadMcpResource")
_VERDICTS = {"failed": "Failed: ", "declined": "Declined: ", "interrupted": "Interrupted: "}


def tool_use(payload: Json, place: Place, failed: bool) -> ToolUse:
    response, exit_code = payload.get("tool_response"), payload.get("exit_code")
    return ToolUse(
        tool=clean(payload.get("tool_name"))[:200] or "tool",
        input=mapping(payload.get("tool_input")),
        response=response,
        error=(payload.get("error") or response or "") if failed else None,
        exit_code=exit_code if isinstance(exit_code, int) else None,
        place=place,
        cwd=clean(payload.get("cwd")),
    )


def is_our_own(use: ToolUse) -> bool:
    return bool(_OWN_TOOL.match(use.tool)) or commands.is_only_backtrail(use.as_for_sh(use.command))


def fetched_ids(use: ToolUse) -> list[int]:
    """The records that a call of our own tools showed in full, by their headers."""
    if not _OWN_TOOL.match(use.tool) and not commands.runs_backtrail(use.command):
        return []
    shown = "\n".join(strings_in(use.response))
    return list(map(int, re.findall(r"(?m)^## m(\d{1,18}) ", shown)))[:1000]


def entry_of(use: ToolUse, call: Call) -> Entry:
    if call.action == "plan" and call.request and call.outcome != "failed":
        return talk.plan(call.request, talk.APPROVED if call.outcome == "ok" else talk.REJECTED)
    if call.action == "ask" and call.output and call.outcome == "ok":
        return talk.answer(call.output)
    output, has_run = call.output, use.error is None
    call = replace(call, request=call.request or use.tool)
    if commands.runs_backtrail(use.command):
        output = ""
    elif use.command or use.tool.startswith("mcp__"):
        output = without_printed_secrets(call.request, output)
    call = replace(
        call,
        request=ends(call.request, INPUT_LIMIT).replace(RESULT_MARK, "\n--- \n"),
        output=output if call.diffs else ends(output, RESULT_LIMIT),  # diffs come cut
    )
    is_outside = _OUTSIDE_TOOL.match(use.tool) or commands.fetches(use.command)
    return Entry(
        kind="tool",
        title=headline(_VERDICTS.get(call.outcome, "") + call.heading),
        text=call.text,
        origin="outside" if is_outside else "agent",
        tool=use.tool,
        failed=call.outcome == "failed",
        files=use.files if has_run else [replace(file, changed=False) for file in use.files],
        call=call,
    )


def secrets_shown(use: ToolUse, call: Call) -> set[str]:
    """Return the secrets that the agent saw in the call, also in a part that is not stored."""
    # An edit's result holds the whole file, which the agent is not shown.
    shown = (
        [use.input, use.error] if call.action == "edit" else [use.input, use.error, use.response]
    )
    texts = list(strings_in(shown))
    if call.action == "other":  # A value's name may be its key, or another field.
        texts.append(json.dumps(shown, ensure_ascii=False))
    # A long text without a space is an image.
    texts = [text[:LONGEST_SCANNED] for text in texts if len(text) < 10_000 or " " in text]
    found = {secret for text in texts if len(text) > 8 for secret in secrets_in(text)}
    if use.command or use.tool.startswith("mcp__"):
        kept = without_printed_secrets(call.request, call.output).split("\n")
        printed = {line.strip('"') for line in {*call.output.split("\n")}.difference(kept)}
        found.update(filter(is_recognisable, printed))
    return found

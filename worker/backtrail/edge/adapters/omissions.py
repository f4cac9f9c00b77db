"""What a client leaves out of a hook's payload, but can be found on disk while the hook runs."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from backtrail.edge.adapters import codex
from backtrail.edge.adapters.payload import mapping, string
from backtrail.edge.event import Envelope, Json, stable_uid
from backtrail.edge.home import Home, read_state, write_object
from backtrail.edge.privacy.redact import storable
from backtrail.edge.privacy.spans import has_private

TRANSCRIPT_END = 1 << 20
LARGEST_OUTPUT = 4 << 20
OUTPUT_END = 8_000


def filled_in(home: Home, envelope: Envelope, payload: Json) -> Json:
    is_command = payload.get("tool_name") == "Bash"
    if not codex.is_codex(envelope, payload):
        return payload | _end_of_output(payload) if is_command else payload
    return payload | _opened_in(home, payload) | (_whole_run(payload) if is_command else {})


def _opened_in(home: Home, payload: Json) -> Json:
    """As a command's `cwd`, Codex gives where that command ran, which may be in any project."""
    path = home.state / "folders" / stable_uid(payload.get("session_id"))
    known = read_state(path)
    if "tool_name" in payload or payload.get("agent_id"):
        return known
    folder = {"opened_in": storable(string(payload.get("cwd")))}
    with suppress(OSError):  # a full disk must not cost the event
        if payload.get("hook_event_name") == "SessionEnd":
            path.unlink()
        elif folder != known:
            write_object(path, folder)
    return folder


def _whole_run(payload: Json) -> Json:
    """Codex tells hooks no exit status, and of a slow command only the last piece of output."""
    run = _transcribed(payload.get("transcript_path"), string(payload.get("tool_use_id")))
    output = {"tool_response": run.get("aggregated_output") or payload.get("tool_response")}
    return output | {"hook_event_name": "PostToolUseFailure"} if run.get("exit_code") else output


def _transcribed(transcript: object, call: str) -> Json:
    wanted = json.dumps(call).encode()
    for line in reversed(_last_bytes(transcript, TRANSCRIPT_END).split(b"\n")):
        if wanted in line:
            with suppress(ValueError, RecursionError):
                item = mapping(mapping(mapping(json.loads(line)).get("payload")).get("item"))
                if (item.get("type"), item.get("id")) == ("CommandExecution", call):
                    return item
    return {}


def _end_of_output(payload: Json) -> Json:
    """Claude Code gives the start of a long output, and the path of the whole."""
    response = mapping(payload.get("tool_response"))
    data = _last_bytes(response.get("persistedOutputPath"), LARGEST_OUTPUT)
    if not data:
        return {}
    start, whole = string(response.get("stdout")), storable(data.decode(errors="replace"))
    # What begins in the part that is left out could not be hidden in the rest.
    is_safe = len(data) < LARGEST_OUTPUT and not has_private(whole) and "PRIVATE KEY" not in whole
    end = whole[-OUTPUT_END:].partition("\n")[2] if is_safe else ""
    start = start.rpartition("\n")[0] or start
    return {"tool_response": response | {"stdout": f"{start}\n[cut]\n{end}"}}


def _last_bytes(path: object, most: int) -> bytes:
    with suppress(OSError, ValueError):
        if os.path.isfile(string(path)):  # a pipe would block
            with open(string(path), "rb") as file:
                file.seek(max(os.fstat(file.fileno()).st_size - most, 0))
                return file.read(most)
    return b""

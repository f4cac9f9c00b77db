"""The hooks after and before a call, in each client, as `install` writes them."""

import itertools
import json
import re
import subprocess
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from backtrail.hosts.registry import DEFAULT, HOSTS
from bench.harness import bare_python, machine, medians, ratio, report
from bench.hints import enforce_thirty
from tests.support.payloads import SAMPLES
from tests.support.sandbox import Sandbox

ROUNDS, WARM_UP = 200, 5


def installed_command(box: Sandbox, name: str, is_before: bool) -> list[str]:
    if name == "opencode":  # Its plugin starts the launcher itself, with no shell.
        return [str(box.home.hook_launcher), "tool_use", *["before"] * is_before]
    pattern = re.compile(rf'"(?:[^"\\\n]|\\.)*BACKTRAIL_AGENT={name} [^\n]* tool_use\b[^"\n]*"')
    texts = (path.read_text() for path in box.user_home.rglob("*.json"))
    lines = (json.loads(found) for text in texts for found in pattern.findall(text))
    return ["/bin/bash", "-c", next(one for one in lines if (" before" in one) == is_before)]


def calls(box: Sandbox, name: str) -> Iterator[bytes]:
    """A recorded command, made a new call each time."""
    texts = (path.read_text() for path in sorted((SAMPLES.parent / name).glob("*.json")))
    recorded = (json.loads(text.replace("/home/dev/shop", str(box.repo))) for text in texts)
    payload: dict[str, Any] = next(p for p in recorded if '{"command":' in json.dumps(p))
    for number in range(ROUNDS + WARM_UP):
        call_id, at = uuid.uuid4().hex, datetime.now(UTC) + timedelta(seconds=number)
        new = {"tool_use_id": call_id, "tool_call_id": call_id, "timestamp": at.isoformat()}
        if name == "opencode":
            new["part"] = payload["part"] | {"callID": call_id}
        if name == "gemini":  # its hook finds the call in the transcript
            call = {"id": call_id, "name": payload["tool_name"], "args": payload["tool_input"]}
            row = {"type": "gemini", "model": "any", "toolCalls": [call]}
            (transcript := box.folder / f"{call_id}.jsonl").write_text(json.dumps(row))
            new["transcript_path"] = str(transcript)
        yield json.dumps(payload | {key: new[key] for key in new if key in payload}).encode()


def hook(box: Sandbox, name: str, is_before: bool) -> Callable[[], object]:
    command, env = installed_command(box, name, is_before), box.env | {"BACKTRAIL_AGENT": name}
    payloads: Iterator[bytes] = iter(list(calls(box, name)))
    if is_before:
        (event,) = HOSTS[name].installer.matchers
        pending = json.loads(next(payloads)) | {"hook_event_name": event}
        payloads = itertools.repeat(json.dumps(pending).encode())
    return lambda: subprocess.run(command, input=next(payloads), env=env, capture_output=True)


def measure(box: Sandbox, name: str) -> None:
    title, before = HOSTS[name].title, hook(box, name, is_before=True)
    box.start()
    actions = bare_python(box), hook(box, name, is_before=False), before
    bare, after, idle = medians(*actions, rounds=ROUNDS, warm_up=WARM_UP)
    assert box.cli("status", "--json")["counts"]["tool"] == ROUNDS + WARM_UP
    report(f"{title}: after a call, over a bare interpreter", ratio(after, bare), "1.7x")
    report(f"{title}: before a call, with nothing enforced", ratio(idle, bare), "0.4x")
    enforce_thirty(box)
    bare, busy = medians(bare_python(box), before, rounds=ROUNDS, warm_up=WARM_UP)
    assert "Missed" not in box.cli("status")
    report(f"{title}: before a call, with 30 lessons enforced", ratio(busy, bare), "1.7x")


def main() -> None:
    for name in (name for name in HOSTS if name != DEFAULT.name):
        with machine() as box:
            box.cli("install", "--agent", name)
            measure(box, name)


if __name__ == "__main__":
    main()

"""The tool hook of each client that runs a command, as `install` writes it."""

import json
import re
import subprocess
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from backtrail.hosts.registry import DEFAULT, HOSTS
from bench.harness import bare_python, machine, medians, ratio, report
from tests.support.payloads import SAMPLES
from tests.support.sandbox import Sandbox

ROUNDS, WARM_UP = 200, 5


def installed_command(box: Sandbox, name: str) -> str | None:
    if name == "opencode":  # its plugin starts the launcher itself, which spares it this shell
        return f"BACKTRAIL_AGENT={name} exec {box.home.hook_launcher} tool_use"
    pattern = re.compile(rf'"(?:[^"\\\n]|\\.)*BACKTRAIL_AGENT={name} [^\n]* tool_use\b[^"\n]*"')
    for path in box.user_home.rglob("*.json"):
        if found := pattern.search(path.read_text()):
            return str(json.loads(found[0]))
    return None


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


def hook(box: Sandbox, command: str, payloads: Iterator[bytes]) -> Callable[[], object]:
    shell = ["/bin/bash", "-c", command]
    return lambda: subprocess.run(shell, input=next(payloads), env=box.env, capture_output=True)


def main() -> None:
    for name in (name for name in HOSTS if name != DEFAULT.name):
        with machine() as box:
            box.cli("install", "--agent", name)
            if not (command := installed_command(box, name)):
                continue
            box.start()
            fire = hook(box, command, iter(list(calls(box, name))))
            bare, tool = medians(bare_python(box), fire, rounds=ROUNDS, warm_up=WARM_UP)
            assert box.cli("status", "--json")["counts"]["tool"] == ROUNDS + WARM_UP
            what = f"{HOSTS[name].title}: tool hook over a bare interpreter"
            report(what, ratio(tool, bare), "1.7x")


if __name__ == "__main__":
    main()

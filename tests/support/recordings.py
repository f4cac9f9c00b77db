"""A real client's hooks and transcripts, from tests/samples/, played again in a scratch home."""

import json
import uuid
from datetime import datetime
from pathlib import Path

from backtrail.base.files import write_file
from tests.support.payloads import SAMPLES

FIELDS = ("kind", "role", "origin", "title", "failed", "subagent", "agent")


class Recording:
    def __init__(self, memory, client, name, changes=()):
        """`changes` replace text in all of it. The transcripts are whole from the start."""
        self.memory, self.client, self.folder = memory, client, Path.home() / f".{client}"
        source = SAMPLES.parent / client / name
        places = {"/home/dev/shop": str(memory.repo), "/home/dev": str(Path.home())}
        for path in source.rglob("*.jsonl"):
            text = path.read_text(encoding="utf-8")
            for old, new in (places | dict(changes)).items():
                text = text.replace(old, new)
            if path.name == "hooks.jsonl":
                self.payloads = list(map(json.loads, text.splitlines()))
            else:
                write_file(self.folder / path.relative_to(source), text)

    def index(self, prompt):
        """Of the payload that brings it."""
        prompts = (payload.get("prompt", "") for payload in self.payloads)
        return next(n for n, text in enumerate(prompts) if text.endswith(prompt))

    def send(self, payload, **env):
        """Gives what the hook prints."""
        time = payload["timestamp"]
        at = time / 1000 if isinstance(time, int) else datetime.fromisoformat(time).timestamp()
        fields = {"id": uuid.uuid4().hex, "at": at, "BACKTRAIL_AGENT": self.client} | env
        head = "".join(f"{name}={value}\0" for name, value in fields.items())
        return self.memory.facade.answer_hook(f"{head}\0{json.dumps(payload)}".encode())

    def play(self, start=0, end=None, **env):
        for payload in self.payloads[start:end]:
            self.send(payload, **env)
        self.memory.distill(hurry=True)

    def load(self, memory=None):
        tally = (memory or self.memory).load(self.client)
        assert tally.errors == []
        return tally


def verbatim(lines):
    """From an export: what must be the same, live and imported."""
    return {
        line["uid"]: {name: line.get(name) for name in FIELDS}
        for line in map(json.loads, lines)
        if line["kind"] in ("prompt", "reply", "tool")
    }

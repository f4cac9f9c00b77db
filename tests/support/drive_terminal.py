"""The real Claude Code in a terminal, where a person can decline, answer, interrupt and rewind."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import contextmanager

from tests.support.drive_claude import DUMMY_KEY, MockModel, Turn, clean_env

ENTER, UP, TAB, ESCAPE = "\r", "\x1b[A", "\t", "\x1b"


class _Model(MockModel):
    def take_turn(self, request):
        """Requests without tools are the client's own, as for a title or a goal's check."""
        return super().take_turn(request) if request.tool_names() else Turn('{"ok": true}')


class Terminal:
    def __init__(self, descriptor, model):
        self._descriptor, self._screen, self.requests = descriptor, "", model.requests

    def press(self, *keys):
        self._screen = ""
        for key in keys:
            os.write(self._descriptor, key.encode())
            self._read(0.6)  # keys that come together count as a paste

    def wait_for(self, text):
        """Either half will do, since the client does not draw a letter that is there already."""
        text = text.replace(" ", "")
        halves = text[: len(text) // 2], text[len(text) // 2 :]
        self.wait_until(lambda: any(half in self._screen for half in halves))

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self._screen[-2000:]
            self._read(0.1)
        self._read(1)  # a dialog ignores keys at first

    def _read(self, seconds):
        deadline, printed = time.monotonic() + seconds, b""
        while select.select([self._descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
            printed += os.read(self._descriptor, 1 << 16)
        self._screen += re.sub(r"\x1b\[[0-9;?<>]*[a-zA-Z]|\s", "", printed.decode(errors="replace"))


@contextmanager
def terminal(claude, box, turns, allowed_tools):
    (box.user_home / "tmp").mkdir(exist_ok=True)
    onboarded = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]]},
        "projects": {str(box.repo): {"hasTrustDialogAccepted": True}},
    }
    (box.user_home / ".claude.json").write_text(json.dumps(onboarded))
    ours, theirs = pty.openpty()
    options = ["--permission-mode", "default", "--allowedTools", ",".join(allowed_tools)]
    with _Model(turns) as model:
        process = subprocess.Popen(
            [claude, "--plugin-dir", box.root, *options],
            cwd=box.repo,
            env=clean_env(box.user_home, model.url, box.env | {"TERM": "xterm"}),
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        try:
            yield Terminal(ours, model)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            os.close(ours)
            os.close(theirs)
    assert model.unplayed == []

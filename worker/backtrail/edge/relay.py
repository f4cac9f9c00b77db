"""MCP over stdio. The handshake and the tool list are answered here, and calls go to the worker.

A server built on the `mcp` package would cost each session 70 MB, and miss the two seconds that
the client waits for its tools.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import signal
import sys
import threading
import time
from typing import Any

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.rendezvous import Address, version_at
from backtrail.edge.tools import INSTRUCTIONS, RELAY_HEADER, TOOLS
from backtrail.hosts import shells
from backtrail.launch import client, environment, starter

PROTOCOLS = ("2025-11-25", "2025-06-18", "2024-11-05")
WORKER_PATIENCE = 20
LONGEST_LINE = 2 << 20
PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND = -32700, -32600, -32601

Json = dict[str, Any]


class Relay:
    def __init__(self, home: Home, folder: str) -> None:
        self._home = home
        self._version = version_at()  # now, while the plugin's folder is sure to exist
        self._headers = client.caller_headers(folder, is_agent=True) | {RELAY_HEADER: "1"}
        self._output = threading.Lock()

    def serve(self) -> None:
        calls: list[threading.Thread] = []
        while line := sys.stdin.buffer.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = sys.stdin.buffer.readline(LONGEST_LINE)
                self._send(None, _error(INVALID_REQUEST, "The request is longer than 2 MB."))
            elif line.strip():
                calls = [call for call in calls if call.is_alive()]
                calls.append(threading.Thread(target=self._reply, args=(line,), daemon=True))
                calls[-1].start()
        # A script may close our input and still read the answers.
        deadline = time.monotonic() + 8
        for call in calls:
            call.join(max(deadline - time.monotonic(), 0))

    def _reply(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return self._send(None, _error(PARSE_ERROR, "The line is not valid JSON."))
        if not isinstance(message, dict):
            return self._send(None, _error(INVALID_REQUEST, "A request is one JSON object."))
        if "id" in message and "result" not in message and "error" not in message:
            self._send(message["id"], self._answer(message))
        return None

    def _answer(self, message: Json) -> Json:
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            wanted = params.get("protocolVersion") if isinstance(params, dict) else None
            greeting: Json = {
                "protocolVersion": wanted if wanted in PROTOCOLS else PROTOCOLS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "backtrail", "version": self._version},
                "instructions": INSTRUCTIONS,
            }
            return {"result": greeting}
        if method == "ping":
            return {"result": {}}
        if method == "tools/list":
            return {"result": {"tools": TOOLS}}
        if method == "tools/call":
            return self._call(params)
        return _error(METHOD_NOT_FOUND, f"Unknown method: {method}")

    def _call(self, params: Any) -> Json:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        try:
            answer = client.request(self._worker(), "/mcp", call, self._headers)
            return {key: answer[key] for key in ("result", "error") if key in answer}
        except Exception as error:  # every request gets a reply
            return {"result": {"content": [{"type": "text", "text": str(error)}], "isError": True}}

    def _worker(self) -> Address:
        home, deadline = self._home, time.monotonic() + WORKER_PATIENCE
        while not (worker := home.worker()):
            if home.uninstalled.exists():
                raise BacktrailError("Backtrail was uninstalled.")
            if starter.failed_lately(home):
                raise BacktrailError(f"Memory is not available. {starter.last_failure(home)}")
            starter.start_in_background(home.create())
            if not environment.is_built() or time.monotonic() > deadline:
                raise BacktrailError("Backtrail is still starting up; try again in a minute.")
            time.sleep(0.25)
        return worker

    def _send(self, request_id: object, answer: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", "id": request_id, **answer})
        with self._output, contextlib.suppress(BrokenPipeError):
            print(line, flush=True)


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    home = Home()
    # The worker stays up while any relay holds this lock.
    with contextlib.suppress(OSError):
        fcntl.flock(os.open(home.create().relays, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_SH)
    Relay(home, shells.project_folder(os.environ) or os.getcwd()).serve()

"""MCP over stdio. The handshake and the tool list are answered here, and calls go to the worker.

A server built on the `mcp` package would cost each session 70 MB, and miss the two seconds that
the client waits for its tools.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import threading
import time
from typing import Any
from urllib.parse import unquote, urlsplit

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.base.rendezvous import Address, version_at
from backtrail.base.system.locks import locked
from backtrail.edge.tools import INSTRUCTIONS, RELAY_HEADER, RESOURCES, TOOLS
from backtrail.launch import client, environment, starter

PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
WORKER_PATIENCE = 20
ROOTS_PATIENCE = 2
LONGEST_LINE = 2 << 20
PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INTERNAL_ERROR = -32700, -32600, -32601, -32603
_ANSWERED_HERE = {
    "ping": {},
    "tools/list": {"tools": TOOLS},
    "resources/list": {"resources": RESOURCES},
    "resources/templates/list": {"resourceTemplates": []},
}
_ROOTS_CHANGED = ("notifications/initialized", "notifications/roots/list_changed")
_ROOTS_REQUEST = {"jsonrpc": "2.0", "id": "backtrail-roots", "method": "roots/list"}


class Workspace:
    """Finds the folder that the client works in. An editor may start us in the home folder."""

    def __init__(self) -> None:
        self._started_in = os.getcwd()
        self._roots = os.environ.get("WORKSPACE_FOLDER_PATHS", "").split(",")  # Cursor sets it.
        self._is_known = threading.Event()
        self._is_known.set()

    def expect_roots(self) -> None:
        self._is_known.clear()

    def set_roots(self, response: Json) -> None:
        listed = items(mapping(response.get("result")).get("roots"))
        self._roots = [_path(string(mapping(root).get("uri"))) for root in listed] or self._roots
        self._is_known.set()

    def folder(self) -> str:
        if named := os.environ.get("CLAUDE_PROJECT_DIR"):
            return named
        self._is_known.wait(ROOTS_PATIENCE)
        self._is_known.set()  # A client that does not answer is waited for only once.
        # Through ssh, the roots are another machine's.
        roots = [os.path.realpath(root) for root in self._roots if os.path.isdir(root)]
        here = os.path.join(self._started_in, "")
        is_in_a_root = any(here.startswith(os.path.join(root, "")) for root in roots)
        return roots[0] if roots and not is_in_a_root else self._started_in


def _path(uri: str) -> str:
    path = unquote(urlsplit(uri).path) if uri.startswith("file:") else ""
    return path[1:] if path[2:3] == ":" else path  # On Windows it begins like /C:/.


class Relay:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._version = version_at()  # It is read while the plugin's folder is sure to exist
        self._workspace, self._has_roots = Workspace(), False
        self._output = threading.Lock()

    def serve(self) -> None:
        calls: list[threading.Thread] = []
        while line := sys.stdin.buffer.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = sys.stdin.buffer.readline(LONGEST_LINE)
                self._send(_refusal(INVALID_REQUEST, "The request is longer than 2 MB."))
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
            return self._send(_refusal(PARSE_ERROR, "The line is not valid JSON."))
        if isinstance(message, list) and message:  # a batch, which 2025-03-26 allows
            return self._send(list(filter(None, map(self._response, message))))
        return self._send(self._response(message))

    def _response(self, message: object) -> Json | None:
        if not isinstance(message, dict):
            return _refusal(INVALID_REQUEST, "A request is one JSON object.")
        if "result" in message or "error" in message:
            self._workspace.set_roots(message)  # We ask the client for nothing else.
        elif "id" in message:
            return {"jsonrpc": "2.0", "id": message["id"], **self._answer(message)}
        elif self._has_roots and message.get("method") in _ROOTS_CHANGED:
            self._workspace.expect_roots()
            self._send(_ROOTS_REQUEST)
        return None

    def _answer(self, message: Json) -> Json:
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            wanted = mapping(params).get("protocolVersion")
            self._has_roots = "roots" in mapping(mapping(params).get("capabilities"))
            if self._has_roots:
                self._workspace.expect_roots()
            greeting: Json = {
                "protocolVersion": wanted if wanted in PROTOCOLS else PROTOCOLS[0],
                "capabilities": {"tools": {}, "resources": {}},
                "serverInfo": {"name": "backtrail", "version": self._version},
                "instructions": INSTRUCTIONS,
            }
            return {"result": greeting}
        if str(method) in _ANSWERED_HERE:
            return {"result": _ANSWERED_HERE[str(method)]}
        if method in ("tools/call", "resources/read"):
            return self._call(method, params)
        return _error(METHOD_NOT_FOUND, f"Unknown method: {method}")

    def _call(self, method: str, params: Any) -> Json:
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        try:
            headers = client.caller_headers(self._workspace.folder(), is_agent=True)
            answer = client.request(self._worker(), "/mcp", call, headers | {RELAY_HEADER: "1"})
            return {key: answer[key] for key in ("result", "error") if key in answer}
        except Exception as error:  # every request gets a reply
            if method != "tools/call":
                return _error(INTERNAL_ERROR, str(error))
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

    def _send(self, message: Json | list[Json] | None) -> None:
        if message:
            with self._output, contextlib.suppress(BrokenPipeError):
                print(json.dumps(message), flush=True)


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}


def _refusal(code: int, message: str) -> Json:
    """Return the error for a request whose id is not known."""
    return {"jsonrpc": "2.0", "id": None, **_error(code, message)}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    home = Home()
    with contextlib.ExitStack() as held:
        # The worker stays up while any relay holds this lock.
        with contextlib.suppress(OSError):
            held.enter_context(locked(home.create().relays, shared=True))
        Relay(home).serve()

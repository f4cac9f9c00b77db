"""The folder that an MCP client works in. An editor may start its servers in the home folder."""

from __future__ import annotations

import os
import threading
from urllib.parse import unquote, urlsplit

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts import shells

ROOTS_PATIENCE = 2
OCCASIONS = ("notifications/initialized", "notifications/roots/list_changed")
REQUEST = {"jsonrpc": "2.0", "id": "backtrail-roots", "method": "roots/list"}


class Workspace:
    def __init__(self) -> None:
        self._started_in, self._roots = os.getcwd(), shells.workspace_folders(os.environ)
        self._is_known = threading.Event()
        self._is_known.set()

    def expect_roots(self) -> None:
        self._is_known.clear()

    def hear(self, response: Json) -> None:
        listed = items(mapping(response.get("result")).get("roots"))
        self._roots = [_path(string(mapping(root).get("uri"))) for root in listed] or self._roots
        self._is_known.set()

    def folder(self) -> str:
        if named := shells.project_folder(os.environ):
            return named
        self._is_known.wait(ROOTS_PATIENCE)
        self._is_known.set()  # a client that does not answer is waited for once
        # Through ssh, they are another machine's.
        roots = [os.path.realpath(root) for root in self._roots if os.path.isdir(root)]
        here = os.path.join(self._started_in, "")
        is_in_a_root = any(here.startswith(os.path.join(root, "")) for root in roots)
        return roots[0] if roots and not is_in_a_root else self._started_in


def _path(uri: str) -> str:
    path = unquote(urlsplit(uri).path) if uri.startswith("file:") else ""
    return path[1:] if path[2:3] == ":" else path  # /C:/

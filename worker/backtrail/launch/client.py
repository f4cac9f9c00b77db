"""Requests to our own worker, past any proxy."""

from __future__ import annotations

import http.client
import json
import os
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.rendezvous import Address
from backtrail.base.system.locks import is_locked
from backtrail.base.system.processes import ask_to_end, kill

STOP_TIMEOUT = 8


def caller_headers(folder: str, is_agent: bool) -> dict[str, str]:
    """Return the headers that give the caller's folder, and say if it is an agent or a person."""
    return {
        "Backtrail-Folder": quote(os.fsencode(folder)),
        "Backtrail-Origin": "agent" if is_agent else "user",
    }


def request(
    worker: Address,
    path: str,
    body: object = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 60,
) -> Any:
    """Send a GET, or a POST if there is a body. Return the answer's JSON, or its text."""
    connection = http.client.HTTPConnection("127.0.0.1", worker.port, timeout=timeout)
    try:
        connection.request(
            "GET" if body is None else "POST",
            path,
            None if body is None else json.dumps(body),
            {
                "Authorization": f"Bearer {worker.token}",
                "Content-Type": "application/json",
                "Accept": "application/json, text/event-stream",
                **(headers or {}),
            },
        )
        response = connection.getresponse()
        text = response.read().decode()
    except (OSError, http.client.HTTPException) as error:
        message = f"The worker (pid {worker.pid}) did not answer: {error or type(error).__name__}."
        raise BacktrailError(message) from error
    finally:
        connection.close()
    is_json = response.getheader("Content-Type", "").startswith("application/json")
    answer: Any = json.loads(text) if is_json else text
    if response.status >= 400:
        raise BacktrailError(answer["error"] if is_json else f"The worker answered: {text}")
    return answer


def stop_and_tell(home: Home) -> str:
    return "Stopped." if stop_worker(home) else "The worker was not running."


def stop_worker(home: Home) -> bool:
    """End the worker and wait for it. False if there was none.

    The pid comes from a file whose lock its process holds, so no stranger is ever signalled.
    """
    if not (worker := home.worker()):
        return False
    for end in (ask_to_end, kill):
        end(worker.pid)
        deadline = time.monotonic() + STOP_TIMEOUT
        while time.monotonic() < deadline:
            successor = home.worker()
            if not is_locked(home.election) or (successor or worker).pid != worker.pid:
                return True
            time.sleep(0.02)
    raise BacktrailError(f"The worker (pid {worker.pid}) would not stop.")

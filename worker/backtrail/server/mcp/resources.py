"""What the resources hold. A client with no hooks can start informed by them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from backtrail.base.errors import BacktrailError, NotFound
from backtrail.memory.facade import Memory
from backtrail.model import Project
from backtrail.privacy.redact import storable
from backtrail.recall.rendering import lesson_line, thread_line
from backtrail.repo.scope import Caller
from backtrail.server.api.endpoint import caller_of, explain

MOST_THREADS = 100
NOT_FOUND, INTERNAL_ERROR = -32002, -32603


class Unreadable(BacktrailError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def _briefing(memory: Memory, caller: Caller, project: Project | None) -> str:
    if not project:
        return 'No project is known here. Use search, with a project\'s name or "*".'
    if memory.knowledge.is_switched_off(project) or not memory.settings.current.context_tokens:
        return "The user has turned the briefing off here."
    text = memory.knowledge.briefing(caller, project, agent=None) if project.id else ""
    return text or f"Nothing is remembered of {project.name} yet."


def _lessons(memory: Memory, caller: Caller, project: Project | None) -> str:
    found = memory.knowledge.lessons(caller, project if project and project.id else None)
    return _as_context([lesson_line(one, 1000) for one in found]) or "There are no lessons yet."


def _threads(memory: Memory, caller: Caller, project: Project | None) -> str:
    is_unseen = project and not project.id
    found = [] if is_unseen else memory.knowledge.threads(caller, project, MOST_THREADS)
    lines = [thread_line(one) for one in found if one.standing == "open"]
    return _as_context(lines) or "No thread is open."


def _as_context(lines: list[str]) -> str:
    """Wrap the lines in our tags, so that they are not captured again."""
    return "\n".join(["<backtrail-context>", *lines, "</backtrail-context>"]) if lines else ""


_RESOURCES: dict[str, Callable[[Memory, Caller, Project | None], str]] = {
    "backtrail://briefing": _briefing,
    "backtrail://lessons": _lessons,
    "backtrail://threads": _threads,
}


async def read(request: Request, uri: str) -> dict[str, Any]:
    """Read a resource, and return MCP's result."""
    memory, caller = request.app.state.memory, replace(caller_of(request), is_agent=True)

    def text() -> str:
        if uri not in _RESOURCES:
            raise NotFound(f"Unknown resource {uri[:80]!r}; use {', '.join(_RESOURCES)}.")
        return storable(_RESOURCES[uri](memory, caller, memory.scope(caller, None).project))

    try:
        content = {"uri": uri, "mimeType": "text/plain", "text": await run_in_threadpool(text)}
    except Exception as error:
        status, message = explain(memory, error)
        raise Unreadable(NOT_FOUND if status == 404 else INTERNAL_ERROR, message) from None
    return {"contents": [content]}

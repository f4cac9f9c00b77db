"""What the tools do. Their definitions are in `edge.tools`, for the relay's sake."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from backtrail import triggers
from backtrail.base.errors import BadInput
from backtrail.curate.forget_plan import ForgetRequest
from backtrail.curate.notes import NoteRequest
from backtrail.privacy.redact import storable
from backtrail.search.requests import Arguments, FetchRequest, Ids, SearchRequest, TimelineRequest
from backtrail.server.api.endpoint import Query, caller_of, explain

_TO_BE_VERIFIED = "to be verified"


def _search(query: Query) -> str:
    return query.memory.search(query.caller, SearchRequest.parse(query.arguments)).to_text()


def _timeline(query: Query) -> str:
    request = TimelineRequest.parse(query.arguments)
    return query.memory.timeline(query.caller, request).to_text()


def _get_observations(query: Query) -> str:
    return query.memory.fetch(FetchRequest.parse(query.arguments), query.caller).to_text()


def _remember(query: Query) -> str:
    note = query.memory.remember(query.caller, NoteRequest.parse(query.arguments))
    said = f"Remembered as {note.citation}, for {note.project or 'all projects'}."
    if note.when:
        _, backtest = query.memory.knowledge.backtest(note.id)
        said += f" Its trigger fires {triggers.describe(note.when)}. {backtest}"
    asks = next((one.asks for one in query.memory.waiting() if one.record.id == note.id), [])
    review = query.memory.home.command("review")
    if asks == [_TO_BE_VERIFIED] and note.approved:
        return f"{said} It is in use already, and is verified once the user approves: {review}."
    if _TO_BE_VERIFIED in asks:
        return f"{said} It takes effect, and is verified, once the user approves it: {review}."
    return f"{said} It takes effect once the user approves it: {review}." if asks else said


def _forget(query: Query) -> str:
    request = ForgetRequest(ids=ForgetArguments.parse(query.arguments).ids)
    done = query.memory.forget(query.caller, request)
    hidden = ", ".join(f"m{record_id}" for record_id in done.ids[:50]) or "they were already"
    undo = query.memory.home.command("review")
    return f"Hidden: {hidden}. They are erased in seven days; the user can undo that with {undo}."


class ForgetArguments(Arguments):
    ids: Ids


_TOOLS: dict[str, Callable[[Query], str]] = {
    "search": _search,
    "timeline": _timeline,
    "get_observations": _get_observations,
    "remember": _remember,
    "forget": _forget,
}


async def call(request: Request, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Run a tool, and return MCP's result. An error is a result too."""
    memory = request.app.state.memory
    query = Query(memory, replace(caller_of(request), is_agent=True), arguments)
    try:
        if name not in _TOOLS:
            raise BadInput(f"Unknown tool {name[:40]!r}; use {', '.join(_TOOLS)}.")
        text, is_error = await run_in_threadpool(_TOOLS[name], query), False
    except Exception as error:
        text, is_error = explain(memory, error)[1], True
    return {"content": [{"type": "text", "text": storable(text)}], "isError": is_error}

"""The tools, on the `mcp` package. Their definitions are in `edge.tools`, for the relay's sake."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from backtrail.base.errors import BadInput
from backtrail.curate.forgetting import ForgetRequest
from backtrail.curate.notes import NoteRequest
from backtrail.edge.tools import INSTRUCTIONS, TOOLS
from backtrail.memory.facade import Memory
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
    asks = next((one.asks for one in query.memory.waiting() if one.record.id == note.id), [])
    review = query.memory.home.command("review")
    if asks == [_TO_BE_VERIFIED] and note.approved:
        return f"{said} It holds as inferred, and is verified once the user approves: {review}."
    if _TO_BE_VERIFIED in asks:
        return f"{said} It takes effect, and is verified, once the user approves it: {review}."
    return f"{said} It takes effect once the user approves it: {review}." if asks else said


def _forget(query: Query) -> str:
    request = ForgetRequest(ids=_ForgetArguments.parse(query.arguments).ids)
    done = query.memory.forget(query.caller, request)
    hidden = ", ".join(f"m{record_id}" for record_id in done.ids[:50]) or "they were already"
    undo = query.memory.home.command("review")
    return f"Hidden: {hidden}. They are erased in seven days; the user can undo that with {undo}."


class _ForgetArguments(Arguments):
    ids: Ids


_TOOLS: dict[str, Callable[[Query], str]] = {
    "search": _search,
    "timeline": _timeline,
    "get_observations": _get_observations,
    "remember": _remember,
    "forget": _forget,
}


async def serve(memory: Memory, scope: Scope, receive: Receive, send: Send) -> None:
    """One request. Nothing is kept between two, so a restart of the worker ends no session."""

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        query = Query(
            memory, replace(caller_of(context.request), is_agent=True), params.arguments or {}
        )
        try:
            if params.name not in _TOOLS:
                raise BadInput(f"Unknown tool {params.name[:40]!r}; use {', '.join(_TOOLS)}.")
            text, is_error = await run_in_threadpool(_TOOLS[params.name], query), False
        except Exception as error:
            text, is_error = explain(memory, error)[1], True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    server: Server[Any] = Server(
        "backtrail",
        version=memory.version,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
    )
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


async def _list_tools(context: Any, params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in TOOLS])

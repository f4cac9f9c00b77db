"""MCP over HTTP, on the `mcp` package."""

from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from backtrail.edge.tools import INSTRUCTIONS, RESOURCES, TOOLS
from backtrail.server.mcp import resources, tools


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """Answer one request. Nothing is kept between two, so a restart ends no session."""
    server: Server[Any] = Server(
        "backtrail",
        version=scope["app"].state.memory.version,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_resources=_list_resources,
        on_read_resource=_read_resource,
    )
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


async def _call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    result = await tools.call(context.request, params.name, params.arguments or {})
    return types.CallToolResult.model_validate(result)


async def _read_resource(
    context: Any, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    try:
        result = await resources.read(context.request, params.uri)
    except resources.Unreadable as error:
        raise MCPError(error.code, str(error)) from None
    return types.ReadResourceResult.model_validate(result)


async def _list_resources(context: Any, params: Any) -> types.ListResourcesResult:
    return types.ListResourcesResult.model_validate({"resources": RESOURCES})


async def _list_tools(context: Any, params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in TOOLS])

"""What clients other than Claude Code need of the MCP server."""

import asyncio
import json
import subprocess

import pytest
from mcp import Client, MCPError, types

from backtrail.edge.tools import TOOLS
from tests.server.test_mcp import call, over_http, over_stdio


def exchange(fronts, *messages):
    sent = "".join(f"{json.dumps(message)}\n" for message in messages)
    command = [fronts.root / "bin" / "backtrail", "mcp"]
    done = subprocess.run(command, input=sent, env=fronts.env, capture_output=True, text=True)
    return list(map(json.loads, done.stdout.splitlines()))


def test_every_argument_has_one_plain_type():
    arguments = [one for tool in TOOLS for one in tool["inputSchema"]["properties"].values()]
    types_named = [one.get("items", one).get("type") for one in arguments]
    assert all(kind in ("string", "integer", "boolean") for kind in types_named)


@pytest.mark.parametrize(
    ("given", "paths"),
    [('["cart.py", "lib/tax.py"]', ["cart.py", "lib/tax.py"]), ("[id].tsx", ["[id].tsx"])],
)
def test_files_may_come_as_text(memory, given, paths):
    assert memory.remember("Mind the rounding", files=given).paths == paths


def test_protocol_2025_03_26_is_spoken_with_its_batches(fronts):
    hello = {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-03-26"}}
    batch = [{"id": 2, "method": "ping"}, {"method": "notifications/initialized"}]
    ((greeting,), (answers,)) = exchange(fronts, hello), exchange(fronts, batch)
    assert greeting["result"]["protocolVersion"] == "2025-03-26"
    assert answers == [{"jsonrpc": "2.0", "id": 2, "result": {}}]


def test_the_project_comes_from_the_clients_roots(fronts):
    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=fronts.repo.as_uri())])

    async def remember():
        server = over_stdio(fronts, fronts.user_home)
        async with Client(server, list_roots_callback=roots) as client:
            return await client.call_tool("remember", {"text": "Use tabs"})

    fronts.start()
    assert asyncio.run(remember()).content[0].text == "Remembered as m1, for shop."


def test_or_from_the_workspace_that_cursor_names(fronts):
    fronts.start()
    fronts.env["WORKSPACE_FOLDER_PATHS"] = str(fronts.repo)
    said = call(over_stdio(fronts, fronts.user_home), ("remember", {"text": "Use tabs"}))
    assert said == ["Remembered as m1, for shop."]


def read_all(transport):
    async def run():
        async with Client(transport) as client:
            with pytest.raises(MCPError, match="Unknown resource"):
                await client.read_resource("backtrail://nothing")
            return {
                one.name: (await client.read_resource(one.uri)).contents[0].text
                for one in (await client.list_resources()).resources
            }

    return asyncio.run(run())


def test_resources_let_a_client_without_hooks_start_informed(fronts):
    session = fronts.session()
    session.prompt("From now on, always run the linter before you commit.")
    session.prompt("Mend the cart total")
    session.tool("TaskCreate", {"subject": "Round the tax"}, {"task": {"id": "1"}})
    session.reply("Stopped.")
    fronts.cli("flush")
    texts = read_all(over_stdio(fronts, fronts.repo))
    assert "run the linter" in texts["briefing"]
    assert "run the linter" in texts["lessons"]
    assert "Round the tax" in texts["threads"]


def test_a_pause_holds_for_the_briefing(fronts):
    fronts.cli("remember", "Use tabs")
    fronts.cli("pause")
    assert "turned the briefing off" in read_all(over_stdio(fronts, fronts.repo))["briefing"]


def test_where_no_project_is_known_the_briefing_says_so(fronts):
    assert read_all(over_http(fronts))["briefing"].startswith("No project is known")

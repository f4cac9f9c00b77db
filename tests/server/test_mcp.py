import asyncio
import json

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from backtrail.curate.notes import NoteRequest
from backtrail.edge.tools import TOOLS
from backtrail.search.requests import FetchRequest, SearchRequest, TimelineRequest


def over_stdio(fronts, folder):
    command = str(fronts.root / "bin" / "backtrail")
    return StdioServerParameters(command=command, args=["mcp"], env=fronts.env, cwd=folder)


def over_http(fronts):
    headers = {"Authorization": f"Bearer {fronts.start().token}"}
    http = httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60)
    return streamable_http_client(f"{fronts.url}/mcp", http_client=http)


def call(transport, *calls):
    async def run():
        async with Client(transport) as client:
            assert len((await client.list_tools()).tools) == len(TOOLS)
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    results = asyncio.run(run())
    assert all(result.structured_content is None for result in results)
    return ["ERROR " * result.is_error + result.content[0].text for result in results]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_three_steps(fronts, transport):
    fronts.session().turn()
    fronts.cli("flush")
    found, around, whole, unknown, wrong = call(
        over_stdio(fronts, fronts.repo) if transport == "stdio" else over_http(fronts),
        ("search", {"query": "AssertionError", "type": "tool"}),
        ("timeline", {"anchor": "m6"}),
        ("get_observations", {"ids": ["m6", 3]}),
        ("search", {"qeury": "cart"}),
        ("nothing", {}),
    )
    assert "m2 " in found
    assert ("all projects (no project is known here)" in found) == (transport == "http")
    assert around.index("$ pytest") < around.index("← anchor")
    assert "Sources: m1, m2, m3, m5" in whole
    assert "+i.price * i.qty" in whole
    assert unknown == "ERROR Unknown argument 'qeury'; use query."
    assert wrong.startswith("ERROR")


@pytest.mark.parametrize("when", [{"on": "commit"}, '{"on": "commit"}'])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_remember_takes_a_trigger_and_backtests_it(fronts, transport, when):
    fronts.session().turn()
    (said,) = call(
        over_stdio(fronts, fronts.repo) if transport == "stdio" else over_http(fronts),
        ("remember", {"text": "Lint first.", "when": when, "project": "shop"}),
    )
    assert "fires when the agent commits" in said and "fired in 0 of 1 turn" in said


def test_remember_keeps_the_words_and_asks_for_a_project_where_none_is_known(fronts):
    fronts.start()
    note = ("remember", {"text": "Deploy  on Tuesdays\nonly"})
    assert call(over_stdio(fronts, fronts.repo), note) == ["Remembered as m1, for shop."]
    stored = fronts.get("/api/observation/1")
    assert (stored["text"], stored["origin"]) == ("Deploy  on Tuesdays\nonly", "agent")
    assert "No project is known" in call(over_stdio(fronts, "/"), note)[0]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"standing": "verified"}, "It is in use already, and is verified once the user approves"),
        ({"standing": "verified", "pinned": True}, "It takes effect, and is verified, once"),
        ({"standing": "inferred", "pinned": True}, "It takes effect once the user approves"),
    ],
)
def test_remember_says_what_waits_for_review(fronts, arguments, said):
    fronts.start()
    note = ("remember", {"text": "Deploy on Tuesdays", "project": "shop", **arguments})
    assert said in call(over_http(fronts), note)[0]
    assert fronts.get("/api/observation/1")["standing"] == "inferred"


def test_the_relay_shakes_hands_without_an_environment_and_answers_every_request(box):
    lines = [
        '{"jsonrpc": "2.0", "id": 1, "method": "server/discover"}',
        '{"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": {}}',
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        '{"jsonrpc": "2.0", "id": 3, "method": "tools/list"}',
        "{broken",
    ]
    done = box.run("mcp", env={"BACKTRAIL_CACHE": str(box.folder / "none")}, input="\n".join(lines))
    answers = {answer["id"]: answer for answer in map(json.loads, done.stdout.splitlines())}
    assert answers.keys() == {1, 2, 3, None}
    assert answers[1]["error"]["code"] == -32601
    assert answers[3]["result"]["tools"] == TOOLS
    assert done.returncode == 0
    assert not (box.folder / "none").exists()


def test_the_definitions_name_the_arguments_that_the_worker_takes():
    requests = [SearchRequest, TimelineRequest, FetchRequest, NoteRequest]
    for tool, request in zip(TOOLS, requests, strict=False):
        assert tool["inputSchema"]["properties"].keys() == request.model_fields.keys()

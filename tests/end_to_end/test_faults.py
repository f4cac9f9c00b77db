"""Nothing is lost, limits hold, and nothing leaves the machine."""

import json
import re
import resource
import subprocess
import sys

import pytest

from backtrail.base import rendezvous
from backtrail.base.errors import BadInput
from backtrail.events.event import open_envelope
from tests.conftest import missing, program
from tests.privacy.test_redaction import TOKENS
from tests.support.faults import FAKETIME, FAULTS, Storm
from tests.support.sandbox import files_holding, wait_for


def test_eight_sessions_through_every_fault(box, model, embedding_model):
    if not FAKETIME or sys.platform != "linux":
        missing("libfaketime is not installed")
    box.configure(vectors=True, embedding_model=str(embedding_model))
    storm = Storm(box, model, seed=1)
    storm.use_a_provider_process()
    outcome = storm.run(sessions=8, turns=4, faults=[*FAULTS, "kill_worker", "kill_worker"])
    assert (outcome.lost, outcome.doubled, outcome.out_of_order, outcome.misfiled) == (
        0,
        0,
        0,
        0,
    ), outcome
    assert (outcome.undistilled, outcome.left_over) == (0, 0), outcome
    assert len(outcome.faults) >= 9, outcome


def test_where_the_disk_takes_nothing_the_user_is_told_at_once(box):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    def stop():
        session = box.session()
        process = box.hook_process("Stop", session.env, preexec_fn=no_room)
        payload = session.payload("Stop", last_assistant_message="Done.")
        printed = process.communicate(json.dumps(payload).encode())[0]
        assert process.returncode == 0
        return printed

    # On a busy machine, a hook may have to end before its child has an answer.
    assert "was not saved" in json.loads(wait_for(stop))["systemMessage"]


def test_a_huge_result_is_cut_after_redaction_and_kept(box):
    box.start()
    box.session().bash("cat big.log", f"{TOKENS[0]} " + "line of a log\n" * 700_000 + TOKENS[1])
    wait_for(box.titles, 120)
    (record,) = box.cli("show", 1, "--json")
    assert len(record["text"]) < 5000
    assert record["text"].count("[redacted]") == 2
    assert files_holding(box.home.path, TOKENS[0][-12:]) == []


def test_what_is_past_a_limit_is_refused_by_name(box):
    box.start()
    deep = b'{"session_id": "s", "tool_input": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"
    box.hook(deep, event="PostToolUse")
    with pytest.raises(BadInput, match="larger than"):
        open_envelope(b" " * (rendezvous.MOST_BYTES + 1))
    wait_for(lambda: "nested too deeply" in box.cli("status"))
    refusals = {
        "2 MB": box.request("POST", "/api/observations/batch", content=b" " * 3_000_000),
        "1000": box.request("POST", "/api/observations/batch", json={"ids": [1] * 1001}),
        "20000": box.request("GET", "/api/search", params={"query": "a" * 20_001}),
    }
    for limit, response in refusals.items():
        assert response.status_code in (400, 413)
        assert limit in response.json()["error"]
    relayed = box.run("mcp", input="x" * 3_000_000 + '\n{"id": 1, "method": "ping"}\n').stdout
    assert "longer than 2 MB" in relayed
    assert '"result": {}' in relayed


def test_no_connection_goes_anywhere_but_to_the_chosen_model(box, embedding_model, model):
    """Every process of the worker, through a session, a search by meaning, MCP and the viewer."""
    box.configure(vectors=True, **model.settings())  # the default embedder, which is in the cache
    trace = box.folder / "trace"
    watch = [program("strace"), "-fqq", "-e", "trace=connect,sendto,sendmmsg,execve", "-o", trace]
    with subprocess.Popen([*watch, box.root / "bin" / "backtrail", "serve"], env=box.env):
        try:
            wait_for(box.home.worker, 120)
            box.session().turn()
            state = box.cli("flush", "--timeout", 200, "--json")["vectors"]["state"]
            search = {"name": "search", "arguments": {"query": "cart"}}
            call = json.dumps({"id": 1, "method": "tools/call", "params": search})
            found, page = box.run("mcp", input=call).stdout, box.request("GET", "/live").text
        finally:
            box.cli("stop")
    assert state == "ready"
    assert "multiplies by quantity" in found
    assert "Cart total" in page
    calls = trace.read_text()
    assert "vectors.child" in calls
    # With their ports, since a resolver or a proxy may be on loopback too.
    reached = set(re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', calls))
    assert reached == {(str(model.server_port), "127.0.0.1")}


@pytest.mark.parametrize("letter", ["缓", "𠀀"])
def test_a_query_within_the_limit_is_answered_in_any_script(fronts, letter):
    fronts.cli("remember", letter * 4)
    assert len(fronts.cli("search", letter * 20_000, "--json")["results"]) == (letter == "缓")
    assert "20000" in fronts.run("search", letter * 20_001).stderr

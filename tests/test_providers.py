"""What real servers and the real `claude -p` answer, besides the answer that was asked for."""

import json
import os
import socket
from pathlib import Path

import pytest

from backtrail import status
from tests.support.drive_claude import MockModel, Turn
from tests.support.stub_model import GOOD_ANSWER

THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": '{"observations": []}'}]}
CHUNKS = [THOUGHT, {"type": "text", "text": json.dumps(GOOD_ANSWER)}]


def choice(**fields):
    return 200, {"choices": [fields]}


@pytest.fixture
def distill(memory, model):
    def run(*answers, **settings):
        memory.configure(**model.settings() | settings)
        model.answers = list(answers)
        memory.session().turn()
        memory.distill()
        return status.status(memory.services)

    return run


def makers(memory):
    return [record.made_by for record in memory.records("summary")]


def test_an_answer_in_chunks_is_read(memory, distill):
    distill(choice(message={"content": CHUNKS}))
    assert [r.title for r in memory.records("observation")] == ["Cart total ignored quantity"]


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (choice(message={}, finish_reason="length"), "ran out of tokens"),
        (choice(message={"content": None, "refusal": "No."}), "declined"),
        (choice(finish_reason="error", error={"message": "upstream died"}), "upstream died"),
        (choice(message={"content": '<think>{"observations": []}'}), "not the JSON"),
    ],
)
def test_a_paid_failure_is_named_and_counted(memory, distill, answer, told):
    report = distill(answer)
    assert told in report["problems"][0] and report["model"]["tokens_today"] > 0
    assert makers(memory) == ["rules"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_call_that_was_hung_up_on_may_have_been_charged(distill, provider):
    report = distill(None, provider=provider)
    assert "hung up" in report["problems"][0] and report["model"]["tokens_today"] > 0


def test_a_server_that_wants_the_newer_name_of_the_limit_gets_it(memory, model, distill):
    distill((400, {"error": {"message": "Use 'max_completion_tokens' instead."}}), GOOD_ANSWER)
    assert "max_tokens" not in model.requests[1].body and makers(memory) == ["model"]


def test_a_key_that_was_pasted_with_a_space_works(memory, distill):
    distill(GOOD_ANSWER, api_key="chosen-key-1 ")
    assert makers(memory) == ["model"]


def test_a_batch_that_the_server_rejects_does_not_hold_up_the_next(memory, model, distill):
    distill(400)
    for _ in range(3):
        memory.distill(hurry=True)
    memory.session().turn()
    memory.distill()
    assert len(model.requests) == 5


@pytest.mark.parametrize(("ending", "told"), [("refusal", "declined"), ("max_tokens", "ran out")])
def test_claude_is_thrifty_and_an_error_that_was_paid_for_is_counted(box, claude, ending, told):
    box.env["PATH"] += f":{Path(claude).parent}"
    with MockModel([Turn('{"obs', input_tokens=9000, stop_reason=ending)] * 4) as model:
        box.configure(provider="claude-cli", api_key="made-up-key", base_url=model.url)
        box.session().turn()
        box.run("flush")
    report, asked = box.cli("status", "--json"), model.requests[0].body
    assert told in report["problems"][0] and (report["pending"], report["failed"]) == (0, 1)
    assert report["model"]["tokens_today"] == 9010 * len(model.requests)
    assert (asked["max_tokens"], asked["output_config"]["effort"]) == (8000, "low")
    assert "cache_control" not in json.dumps(asked)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_socks_proxy_is_tried(distill, model, monkeypatch, provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{closed.getsockname()[1]}")
        url = model.url.replace("127.0.0.1", "127.1")  # the same server, but not known to be local
        report = distill(GOOD_ANSWER, provider=provider, base_url=url)
    assert "could not be reached" in report["problems"][0]

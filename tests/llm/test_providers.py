"""What real servers answer, besides the answer that was asked for."""

import json
import os
import socket
import time
from email.utils import formatdate

import pytest

from backtrail.llm.providers.base import proxy_for
from backtrail.store import batches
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
        return memory.facade.status()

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
    assert told in report["problems"][0]
    assert report["model"]["tokens_today"] > 0
    assert makers(memory) == ["rules"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_call_that_was_hung_up_on_may_have_been_charged(distill, provider):
    report = distill(None, provider=provider)
    assert "hung up" in report["problems"][0]
    assert report["model"]["tokens_today"] > 0


def test_a_server_that_wants_the_newer_name_of_the_limit_gets_it(memory, model, distill):
    distill((400, {"error": {"message": "Use 'max_completion_tokens' instead."}}), GOOD_ANSWER)
    assert "max_tokens" not in model.requests[1].body
    assert makers(memory) == ["model"]


def test_a_key_that_was_pasted_with_a_space_works(memory, distill):
    distill(GOOD_ANSWER, api_key="chosen-key-1 ")
    assert makers(memory) == ["model"]


def test_a_batch_that_the_server_rejects_does_not_hold_up_the_next(memory, model, distill):
    distill(400)
    for _ in range(3):
        memory.distill(hurry=True)
    memory.session().turn()
    memory.distill()
    assert len(model.about_turns) == 7  # each batch is sent again without its schema, once


@pytest.fixture
def proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return monkeypatch.setenv


def not_known_to_be_local(model):
    return model.url.replace("127.0.0.1", "127.1")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("scheme", ["socks5", "socks", "socks4"])
def test_a_socks_proxy_that_fails_is_named(distill, model, proxies, provider, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        proxies("ALL_PROXY", f"{scheme}://ana:made-up@127.0.0.1:{port}/")
        report = distill(GOOD_ANSWER, provider=provider, base_url=not_known_to_be_local(model))
    told = "cannot be used" if scheme == "socks4" else "could not be reached through the proxy"
    (problem,) = report["problems"]
    assert told in problem
    assert f":{port}" in problem
    assert "made-up" not in problem


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_unusual_proxy_variables_stop_no_request(memory, distill, model, proxies, provider):
    proxies("NO_PROXY", "localhost,[::1],fd00::/8,10.0.0.0/8")
    proxies("ALL_PROXY", "socks://127.0.0.1:9/")
    proxies("HTTP_PROXY", model.url)
    distill(GOOD_ANSWER, provider=provider, base_url=not_known_to_be_local(model))
    assert makers(memory) == ["model"]
    assert model.requests[0].path.startswith("http://127.1:")  # as a proxy is asked


@pytest.mark.parametrize(
    ("host", "is_direct"),
    [("[fd00::5]", True), ("10.1.2.3:80", True), ("a.corp.test", True), ("other.test", False)],
)
def test_no_proxy_takes_ranges_and_names(proxies, host, is_direct):
    proxies("NO_PROXY", "[::1], fd00::/8,10.0.0.0/8,.corp.test")
    proxies("HTTPS_PROXY", "127.0.0.1:9")
    assert proxy_for(f"https://{host}/v1") == (None if is_direct else "http://127.0.0.1:9")


@pytest.mark.parametrize(
    ("provider", "given", "path"),
    [
        ("openai", "/deployments/m?api-version=1", "/deployments/m/chat/completions?api-version=1"),
        ("openai", "/m/chat/completions/?api-version=1", "/m/chat/completions?api-version=1"),
        ("openai", "/?a=b/", "/v1/chat/completions?a=b/"),
        ("openai", "/chat/completions", "/chat/completions"),
        ("anthropic", "/claude/v1?a=b", "/claude/v1/messages?a=b"),
    ],
)
def test_an_address_keeps_its_query(memory, model, distill, provider, given, path):
    distill(GOOD_ANSWER, provider=provider, base_url=model.url + given)
    assert model.requests[0].path == path
    assert makers(memory) == ["model"]
    assert ("api-key" in model.requests[0].headers) == ("api-version" in given)


def test_a_server_with_no_room_for_the_limit_gets_a_smaller_one(memory, model, distill):
    too_large = 400, {"error": {"message": "max_tokens is too large: 8000"}}
    distill(lambda asked: too_large if asked.body["max_tokens"] > 4096 else GOOD_ANSWER)
    assert makers(memory) == ["model"]


def test_a_routers_error_under_200_is_read_by_its_code(distill):
    report = distill((200, {"error": {"code": 402, "message": "No credits"}}))
    assert "answered 402" in report["problems"][0]


def test_reasoning_that_is_only_in_the_total_is_counted(distill):
    _, body = choice(message={"content": json.dumps(GOOD_ANSWER)})
    usage = {"prompt_tokens": 1500, "completion_tokens": 100, "total_tokens": 2500}
    assert distill((200, body | {"usage": usage}))["model"]["tokens_today"] == 2500


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_redirect_is_named_and_not_followed(model, distill, provider):
    model.error_headers = {"Location": f"{model.url}/elsewhere"}
    assert "has moved to" in distill(307, provider=provider)["problems"][0]
    assert len(model.requests) == 1


def seconds_until_retry(memory):
    with memory.parts.store.reading() as db:
        return batches.next_retry(db) - memory.clock.now()


@pytest.mark.parametrize("as_date", [False, True])
def test_a_limit_of_hours_is_waited_out_and_uses_up_no_tries(memory, model, distill, as_date):
    wait = formatdate(time.time() + 14_400, usegmt=True) if as_date else "14400"
    model.error_headers = {"Retry-After": wait}
    distill(*[429] * 8, GOOD_ANSWER)
    assert seconds_until_retry(memory) > 14_000
    for _ in range(8):
        memory.distill(hurry=True)
    assert makers(memory) == ["model"]


def test_a_failure_while_catching_up_is_in_status(memory, model):
    memory.session().turn()
    memory.distill()
    model.answers = [401]
    memory.configure(**model.settings())
    memory.distill()
    assert "401" in memory.facade.problems()[0]


def test_a_reading_that_fails_is_in_status_and_is_asked_for_again(memory, model, distill):
    memory.seconds_ago = 2 * 86_400
    assert "lessons (the server answered 401" in distill(GOOD_ANSWER, 401)["problems"][0]
    model.answers = [GOOD_ANSWER]
    memory.distill(hurry=True)
    assert memory.facade.problems() == []

import json

import pytest

from backtrail.llm.request import Completion
from tests.support.memory import Memory
from tests.support.stub_model import GOOD_ANSWER

SCHEMA_FIELDS = [("openai", "response_format"), ("anthropic", "output_config")]


@pytest.mark.parametrize(("provider", "field"), SCHEMA_FIELDS)
def test_the_schema_goes_with_the_request(memory, model, provider, field):
    memory.configure(**model.settings(provider))
    memory.session().turn()
    memory.distill()
    (asked,) = model.requests
    assert '"required": ["observations", "summary"]' in json.dumps(asked.body[field])


@pytest.mark.parametrize(("provider", "field"), SCHEMA_FIELDS)
@pytest.mark.parametrize("refusal", [400, 422])
def test_a_server_that_refuses_a_schema_gets_one_only_once(memory, model, provider, field, refusal):
    memory.configure(**model.settings(provider))
    model.answers = [lambda asked: refusal if field in asked.body else GOOD_ANSWER]
    for _ in range(2):
        memory.session().turn()
        memory.distill(hurry=True)
    assert [field in asked.body for asked in model.about_turns] == [True, False, False]
    assert [summary.made_by for summary in memory.records("summary")] == ["model", "model"]


def test_a_schema_is_offered_again_an_hour_after_its_refusal(memory, model):
    memory.configure(**model.settings())
    model.answers = [400, GOOD_ANSWER]
    for _ in range(2):
        memory.session().turn()
        memory.distill()
        memory.clock.ahead += 3601
    assert ["response_format" in asked.body for asked in model.about_turns] == [True, False, True]


@pytest.mark.parametrize(("provider", "field"), SCHEMA_FIELDS)
@pytest.mark.parametrize("faults", [[500], [404], [500] * 2, [500] * 3, [400] * 2])
def test_a_passing_fault_leaves_structured_output_on(memory, model, provider, field, faults):
    memory.configure(**model.settings(provider))
    model.answers = [*faults, GOOD_ANSWER]
    memory.session().turn()
    for _ in faults * 2:
        memory.distill(hurry=True)
    model.requests.clear()
    memory.session().turn()
    memory.distill()
    assert [field in asked.body for asked in model.about_turns] == [True]
    assert [summary.made_by for summary in memory.records("summary")] == ["model", "model"]


@pytest.mark.parametrize(("provider", "field"), SCHEMA_FIELDS)
def test_a_server_that_always_fails_on_a_schema_still_answers(memory, model, provider, field):
    memory.configure(**model.settings(provider))
    model.answers = [lambda asked: 500 if field in asked.body else GOOD_ANSWER]
    for _ in range(2):
        memory.session().turn()
        memory.distill(hurry=True)
    assert [field in asked.body for asked in model.about_turns] == [True, True, False, True, False]
    assert [summary.made_by for summary in memory.records("summary")] == ["model", "model"]


def replayed(folder):
    """The requests that one old turn leads to, when a function answers in place of a server."""
    requests, memory = [], Memory(folder)

    def transport(request, schema, settings):
        requests.append(request)
        return Completion(json.dumps(GOOD_ANSWER))

    memory.configure(provider="openai", base_url="http://127.0.0.1:9")
    memory.restart(transport)
    memory.seconds_ago = 2 * 86_400
    memory.session().turn()
    memory.distill()
    stored = memory.records()
    memory.parts.store.close()
    return requests, stored


def test_another_transport_can_answer_and_is_told_what_a_request_covers(tmp_path):
    (turn, *_), stored = replayed(tmp_path)
    verbatim = [record for record in stored if record.kind in ("prompt", "tool", "reply")]
    assert turn.key == ("turns", 4, tuple(record.uid for record in verbatim))
    assert turn.citations == {record.citation: record.uid for record in verbatim}

import json

import pytest

from backtrail.distill.turns.by_model import TurnAnswer
from backtrail.llm.answers import parse
from backtrail.llm.failures import UnreadableAnswer

PLAIN = json.dumps({"observations": [{"title": "Found it"}]})


def read(text):
    return parse(text, TurnAnswer)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        f"```json\n{PLAIN}\n```",
        f"Here it is:\n{PLAIN}\nAnything else?",
        f'<think>{{"observations": []}}</think>{PLAIN}',
        f'Perhaps {{"observations": []}}? No.</think>{PLAIN}',
        '{"observations": [{"title": "Found it"}], "about": "the </think> tag"}',
        '{"observations": [{"title": "Found it",},],}',
        '{"observations": {"title": "Found it"}}',
        '{"observations": ["Found it"], "summary": null}',
        '{"observations": [{"title": "Found it", "type": 7, "concepts": {"a": 1}, "sources": 1}]}',
    ],
)
def test_an_untidy_answer_loses_no_memory(text):
    assert [found.title for found in read(text).observations] == ["Found it"]


def test_odd_fields_are_made_regular():
    given = {"title": "T", "type": "Bug-Fix", "concepts": "#Auth, JWT", "sources": ["m3", 4, "#5"]}
    answer = read(json.dumps({"observations": [given], "summary": {"learned": ["a", "b"]}}))
    (found,) = answer.observations
    assert (found.type, found.sources) == ("bugfix", ["m3", "m4", "m5"])
    assert answer.summary.learned == "a; b"


def test_an_empty_list_is_a_fair_answer():
    assert read('{"observations": []}').observations == []


@pytest.mark.parametrize(
    "text",
    [
        "Please sign in first",
        "",
        "{}",
        '{"memories": [{"headline": "Found it"}]}',
        '{"observations": [{"title": "Found it"}, {"title": "cut of',
        "[" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_a_failure(text):
    with pytest.raises(UnreadableAnswer):
        read(text)

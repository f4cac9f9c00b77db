import json

import pytest

from backtrail.distill.turns.reply import SCHEMA
from backtrail.llm.failures import UnreadableAnswer

PLAIN = json.dumps({"observations": [{"title": "Found it"}]})


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        f"```json\n{PLAIN}\n```",
        f"Here it is {{as asked}}:\n{PLAIN}\nAnything else?",
        f'<think>{{"observations": []}}</think>{PLAIN}',
        f'Perhaps {{"observations": []}}? No.</think>{PLAIN}',
        '{"observations": [{"title": "Found it"}], "about": "the </think> tag"}',
        '{"observations": [{"title": "Found it",},],}',
        '{"observations": {"title": "Found it"}}',
        '{"observations": ["Found it"], "summary": null}',
        '{"observations": [null, {}, {"narrative": "Found it"}]}',
        '[{"title": "Found it"}]',
        '{"result": {"observations": [{"title": "Found it"}]}}',
        '{"observations": [{"title": "Found it", "type": 7, "concepts": {"a": 1}, "sources": 1}]}',
    ],
)
def test_an_untidy_answer_loses_no_memory(text):
    assert [found.title for found in SCHEMA.parse(text).observations] == ["Found it"]


@pytest.mark.parametrize("raw", [r"\d+", r"\bid-\d+\b", r"C:\Users\me", r"\u+ (a,] \. b"])
def test_a_lone_backslash_is_kept_as_it_was_written(raw):
    answer = SCHEMA.parse('{"observations": [{"title": "Use ' + raw + ' \\"here\\"",}]}')
    assert answer.observations[0].title == f'Use {raw} "here"'


def test_odd_fields_are_made_regular():
    given = {"title": "T", "type": "Bug-Fix", "concepts": "#Auth, JWT", "sources": ["m3", 4, "#5"]}
    answer = SCHEMA.parse(json.dumps({"observations": [given], "summary": {"learned": ["a", "b"]}}))
    (found,) = answer.observations
    assert (found.type, found.concepts, found.sources) == ("bugfix", ["auth", "jwt"], [3, 4, 5])
    assert answer.summary.learned == "a; b"


def test_an_empty_list_is_a_fair_answer():
    assert SCHEMA.parse('{"observations": []}').observations == []


@pytest.mark.parametrize(
    "text",
    [
        "Please sign in first",
        "",
        "{}",
        '{"memories": [{"headline": "Found it"}]}',
        '{"observations": [{"headline": "Found it"}], "summary": {"request": "x"}}',
        '{"observations": [{"title": "Found it"}, {"title": "cut of',
        "[" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_a_failure(text):
    with pytest.raises(UnreadableAnswer):
        SCHEMA.parse(text)

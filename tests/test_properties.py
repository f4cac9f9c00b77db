"""Seeded properties. HYPOTHESIS_EXAMPLES=5000 turns them into a fuzzing run."""

import json
import os
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.place import Place
from backtrail.distill.turns.by_model import TurnAnswer
from backtrail.events import spool
from backtrail.events.event import Envelope, Event
from backtrail.hosts import jsonc
from backtrail.hosts.conversion import to_event
from backtrail.hosts.host import Uneventful
from backtrail.hosts.registry import HOSTS, read_hook
from backtrail.llm.answers import parse
from backtrail.llm.failures import UnreadableAnswer
from backtrail.privacy.redact import redact
from backtrail.transfer import jsonl
from tests.privacy.test_redaction import TOKENS
from tests.support.memory import Memory
from tests.support.payloads import SAMPLES, Session

EXAMPLES = int(os.environ.get("HYPOTHESIS_EXAMPLES", 100))
seeded = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
with_a_store = settings(seeded, max_examples=EXAMPLES // 10)

AWKWARD = [
    *"\"'*(){}[]:;=^-\\\n\0 ",
    "NEAR",
    " OR ",
    "password",
    "缓存",
    "\ud83d",
    "in May",
    "[[m1]]",
    "@@ ",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=6), max_size=12).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=5
)
PAYLOADS = {
    name: [json.loads(path.read_text()) for path in sorted((SAMPLES.parent / name).glob("*.json"))]
    for name in HOSTS
}


def rows_of(name):
    lines = (SAMPLES.parent / "transcripts" / f"{name}.jsonl").read_text().splitlines()
    return list(map(json.loads, lines))


TRANSCRIPTS = {"claude-code": rows_of("session"), "codex": rows_of("codex")}


def mutated(data, value):
    """With one part, at any depth, replaced by anything."""
    if not isinstance(value, dict | list) or not value or not data.draw(st.integers(0, 4)):
        return data.draw(values)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = mutated(data, value[key])
    return copy


@contextmanager
def fresh_memory():
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory(Path(scratch))
        yield memory
        memory.parts.store.close()


@seeded
@given(texts, st.sampled_from([*TOKENS, "<private>Zq7Xw2Lp9Rt4</private>"]), texts)
def test_no_surroundings_save_a_secret(before, secret, after):
    cleaned = redact(f"{before} {secret} {after}")
    assert "Zq7Xw2Lp9Rt4" not in cleaned
    assert "Q7XW2LP9" not in cleaned
    assert cleaned.encode()


@seeded
@given(query=texts)
def test_any_query_is_answered(memory, query):
    memory.remember("something in May")
    for order in ("relevance", "date_asc"):
        assert memory.search(query, orderBy=order).to_text()


@seeded
@given(st.data())
def test_a_damaged_reply_loses_only_what_is_damaged(data):
    damaged = mutated(data, {"title": "t", "facts": ["f"], "sources": ["m1"]})
    answer = {"observations": [{"title": "Sound"}, damaged], "summary": data.draw(values)}
    read = parse(json.dumps(answer), TurnAnswer)
    assert read.observations[0].title == "Sound"


@seeded
@given(texts)
def test_a_reply_with_no_answer_in_it_is_refused(text):
    with pytest.raises(UnreadableAnswer):
        parse(f"Sorry: {text}", TurnAnswer)


def as_object(value):
    return value if isinstance(value, dict) else {}


@seeded
@given(data=st.data(), host=st.sampled_from(sorted(HOSTS)))
def test_a_damaged_payload_is_refused_only_without_its_event_or_session(tmp_path, data, host):
    sound = data.draw(st.sampled_from(PAYLOADS[host]))
    payload = as_object(mutated(data, sound))
    try:
        event = read_hook(Home(tmp_path), Envelope("id", 1, {"BACKTRAIL_AGENT": host}), payload)
    except Uneventful:
        assert payload != sound
    except BadInput:
        needed = ("hook_event_name", "session_id", "conversation_id")
        assert any(payload.get(key) != sound.get(key) for key in needed)
    else:
        assert Event.loads(event.dumps()).session == event.session != ""


@seeded
@given(st.data(), st.sampled_from(sorted(TRANSCRIPTS)))
def test_damaged_rows_do_not_cost_the_moments_before_them(data, name):
    def moments_in(rows):
        return list(HOSTS[name].history.reader({}).read_all(rows))

    rows = TRANSCRIPTS[name]
    start = data.draw(st.integers(len(rows) // 2, len(rows) - 1))
    damaged = [as_object(mutated(data, row)) for row in rows[start : start + 3]]
    moments = moments_in([*rows[:start], *damaged])
    assert moments_in(rows)[0] in moments
    for moment in moments[-4:]:
        with suppress(BadInput):  # the test above says when
            to_event(HOSTS[name], moment, Place("/", "/", is_past=True)).dumps()


@seeded
@given(st.data())
def test_a_damaged_line_is_read_or_refused_by_the_damaged_fields_name(data):
    line = {"text": "t", "created_at": "2026-03-14", "files": [{"path": "a"}], "sources": ["a"]}
    assert jsonl.parse(line, 0).record.text == "t"
    key = data.draw(st.sampled_from(sorted(line)))
    try:
        record = jsonl.parse(line | {key: mutated(data, line[key])}, 0).record
    except BadInput as refusal:
        assert key in str(refusal)
    else:
        assert key == "text" or record.text == "t"


@seeded
@given(
    st.dictionaries(st.text(max_size=4), st.text(max_size=4) | st.lists(st.integers())),
    st.sampled_from([None, 2]),
)
def test_a_config_edit_is_undone_exactly(config, indent):
    before = json.dumps(config, indent=indent)
    wanted = config | {"servers": {"ours": {"a": 1}}}
    after = jsonc.updated(before, wanted)
    assert json.loads(after) == wanted
    assert jsonc.updated(after, config | {"servers": {}}) == before


CONFIGS = st.dictionaries(
    st.sampled_from("abc"),
    st.recursive(
        st.integers(2, 4) | st.text('/*",]', max_size=2),
        lambda inner: (
            st.lists(inner, min_size=1, max_size=3)
            | st.dictionaries(st.sampled_from("abc"), inner, min_size=1)
        ),
    ),
)


@seeded
@given(CONFIGS, CONFIGS, st.data())
def test_a_config_becomes_what_is_wanted_wherever_its_comments_are(config, wanted, data):
    gaps = st.sampled_from(["", " ", "\n", " // c,\n", "/* ] */"])
    lines = json.dumps(config, indent=0).split("\n")
    before = "".join(line + data.draw(gaps) for line in lines)
    assert jsonc.loads(jsonc.updated(before, wanted)) == wanted


@with_a_store
@given(st.lists(st.sampled_from(["live", "spooled", "both"]), min_size=1, max_size=12))
def test_each_event_is_stored_once_and_in_order_by_whichever_path(paths):
    with fresh_memory() as memory:
        session = Session(None, memory.repo)
        for number, path in enumerate(paths):
            envelope = Envelope(str(number), 1e9 - number % 3, session.env)  # an unsteady clock
            payload = session.payload("UserPromptSubmit", prompt=str(number))
            if path != "live":
                spool.add(memory.home, read_hook(memory.home, envelope, payload))
            if path != "spooled":
                memory.parts.intake.receive(envelope, payload)
        memory.parts.intake.drain()
        assert memory.texts() == list(map(str, range(len(paths))))


@with_a_store
@given(
    st.lists(
        st.tuples(texts, st.sampled_from(["note", "prompt", "tool", "summary"]), st.booleans()),
        max_size=6,
    )
)
def test_an_export_imports_to_the_same_export(drawn):
    with fresh_memory() as first, fresh_memory() as second:
        first.add(
            {"text": "An empty file is refused"},
            *({"text": t, "kind": kind, "pinned": pin, "session": "s"} for t, kind, pin in drawn),
        )
        (path := first.home.path / "out.jsonl").write_text(first.exported())
        assert second.load(path).errors == []
        assert second.exported() == first.exported()

"""Seeded properties. HYPOTHESIS_EXAMPLES=5000 turns them into a fuzzing run."""

import json
import os
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from backtrail.base.errors import BadInput
from backtrail.distill.turns.reply import SCHEMA
from backtrail.events import spool
from backtrail.events.event import Envelope
from backtrail.hosts import jsonc
from backtrail.hosts.claude_code import transcripts as claude_code
from backtrail.hosts.codex import transcripts as codex
from backtrail.hosts.host import Circumstances
from backtrail.hosts.registry import HOSTS, read_hook
from backtrail.llm.failures import UnreadableAnswer
from backtrail.privacy.redact import redact
from backtrail.transfer import exporting, jsonl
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
PAYLOADS = [json.loads(path.read_text()) for path in sorted(SAMPLES.glob("*.json"))]
ROWS = [
    json.loads(line)
    for path in sorted(SAMPLES.parent.glob("transcripts/*.jsonl"))
    for line in path.read_text().splitlines()
]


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
    assert "Zq7Xw2Lp9Rt4" not in cleaned and "Q7XW2LP9" not in cleaned and cleaned.encode()


@seeded
@given(query=texts)
def test_any_query_is_answered(memory, query):
    memory.remember("something in May")
    for order in ("relevance", "date_asc"):
        assert memory.search(query, orderBy=order).to_text()


@seeded
@given(st.data())
def test_a_models_reply_is_read_or_refused(data):
    answer = {
        "observations": [{"title": "t", "facts": ["f"], "sources": ["m1"]}],
        "summary": {"request": "r"},
    }
    with suppress(UnreadableAnswer):
        read = SCHEMA.parse(data.draw(texts) + json.dumps(mutated(data, answer)))
        assert all(observation.title for observation in read.observations)


@seeded
@given(st.data())
def test_a_damaged_payload_row_or_line_is_read_or_refused(data):
    def as_object(value):
        return value if isinstance(value, dict) else {}

    start = data.draw(st.integers(0, len(ROWS) - 1))
    rows = [
        *ROWS[start : start + 2],
        *(as_object(mutated(data, row)) for row in ROWS[start + 2 : start + 5]),
    ]
    payloads = [
        moment.payload for reader in (claude_code, codex) for moment in reader.moments(rows)
    ]
    for payload in (*payloads, as_object(mutated(data, data.draw(st.sampled_from(PAYLOADS))))):
        with suppress(BadInput):
            assert all(
                host.to_event(Circumstances("id", 1), payload).dumps() for host in HOSTS.values()
            )
    with suppress(BadInput):
        line = {"text": "t", "created_at": "2026-03-14", "files": [{"path": "a"}], "sources": ["a"]}
        assert jsonl.parse(as_object(mutated(data, line)), 0).record.created_at


@seeded
@given(
    st.dictionaries(st.text(max_size=4), st.text(max_size=4) | st.lists(st.integers())),
    st.sampled_from([None, 2]),
)
def test_a_config_edit_is_undone_exactly(config, indent):
    before = json.dumps(config, indent=indent)
    after = jsonc.with_member(before, "servers", "ours", {"a": 1})
    assert json.loads(after) == config | {"servers": {"ours": {"a": 1}}}
    assert jsonc.without_member(after, "servers", "ours") == before


@with_a_store
@given(st.lists(st.sampled_from(["live", "spooled", "both"]), min_size=1, max_size=12))
def test_each_event_is_stored_once_and_in_order_by_whichever_path(paths):
    with fresh_memory() as memory:
        session = Session(None, memory.repo)
        for number, path in enumerate(paths):
            envelope = Envelope(str(number), 1e9 - number % 3, session.env)  # an unsteady clock
            payload = session.payload("UserPromptSubmit", prompt=str(number))
            if path != "live":
                spool.add(memory.home, read_hook(memory.home, envelope, payload)[0])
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
    def exported(memory):
        with memory.parts.store.reading() as db:
            return "".join(exporting.lines(db, None))

    with fresh_memory() as first, fresh_memory() as second:
        first.add(
            *({"text": t, "kind": kind, "pinned": pin, "session": "s"} for t, kind, pin in drawn)
        )
        (path := first.home.path / "out.jsonl").write_text(exported(first))
        assert second.load(path).errors == [] and exported(second) == exported(first)

"""A store that 0.2.0 filled, with rows of every kind in every table, loses nothing today."""

import json
import sqlite3
from contextlib import closing

import pytest

from backtrail.events import spool
from backtrail.model import KINDS, LEARNED_KINDS
from tests.support.interface import contents
from tests.support.released import objects_in, open_full_store, unpacked

RELEASE = "0.2.0"
# Migrations set these right. They hold nothing that a user or an agent wrote.
CORRECTED = {
    *("transcripts.cursor", "turns.is_studied", "turns.reading", "counters.value"),
    *("records.standing", "records.topic", "records.change", "records.origin"),
}


@pytest.fixture
def store(memory):
    return open_full_store(memory, RELEASE)


@pytest.fixture
def before(tmp_path):
    """The same file, as it was."""
    (path := tmp_path / "before.db").write_bytes(unpacked("backtrail.db", RELEASE))
    with closing(sqlite3.connect(path)) as db:
        yield db


def test_the_sample_has_every_kind_of_record(before):
    assert {kind for (kind,) in before.execute("select kind from records")} == set(KINDS)


def test_every_row_of_every_table_is_kept(store, before):
    sql = "select name from sqlite_master where type = 'table' and name not like '%sqlite_%'"
    with store.parts.store.reading() as db:
        for (table,) in before.execute(f"{sql} and name not like 'records_fts%'").fetchall():
            if table == "failures":  # It held only hashes, for hints that are gone.
                continue
            names = (row[1] for row in before.execute(f"pragma table_info({table})"))
            kept = ", ".join(f'"{name}"' for name in names if f"{table}.{name}" not in CORRECTED)
            then = set(before.execute(f"select {kept} from {table}"))
            assert then and then <= set(db.execute(f"select {kept} from {table}")), table


def test_the_store_is_sound(store):
    with store.parts.store.writing() as db:
        db.execute("insert into records_fts (records_fts, rank) values ('integrity-check', 1)")
        assert db.execute("pragma foreign_key_check").fetchall() == []


def test_every_record_reads_as_it_did(store):
    for then, now in zip(objects_in("records.jsonl", RELEASE), contents(store), strict=True):
        if then["kind"] == "lesson" and now["standing"] == "retired":
            then |= {"standing": "retired"}
        if then["text"].startswith('{"task_id"'):
            then |= {"origin": "agent"}
        assert then == {name: now[name] for name in then}


def test_guessed_lessons_are_retired_unless_the_user_vouched_for_them(store):
    store.distill()
    told = {one.text: one.standing for one in store.records("lesson") if one.standing != "retired"}
    assert told == {
        "Always keep amounts in cents.": "inferred",  # It is only quoted now.
        "Never use tabs.": "rejected",
        "Always squash before merging.": "verified",  # It was pinned.
        "Lint with `make lint`.": "verified",
        "Run the tests with `uv run pytest`.": "inferred",
        "Log with the order's id, not the customer's name.": "inferred",
        "`pytest` failed with \"ModuleNotFoundError: No module named 'shop'\". "
        "The retry `uv run pytest` worked.": "inferred",
    }


def test_what_an_agent_hid_can_still_be_restored(store):
    (hidden,) = (one for one in store.facade.hidden() if one.was_named)
    store.facade.decide(store.caller, "restore", [hidden.id])
    assert store.facade.record(hidden.id).text == "Hide this turn"


def test_its_export_imports(memory, tmp_path):
    def texts(lines):
        rebuilt = ("digest", *LEARNED_KINDS)
        return {one["uid"]: one["text"] for one in lines if one["kind"] not in rebuilt}

    (path := tmp_path / "export.jsonl").write_bytes(unpacked("export.jsonl", RELEASE))
    assert memory.load(path).errors == []
    now = texts(map(json.loads, memory.exported().splitlines()))
    assert texts(objects_in("export.jsonl", RELEASE)).items() <= now.items()


def test_its_export_adds_nothing_to_its_store(store, tmp_path):
    (path := tmp_path / "export.jsonl").write_bytes(unpacked("export.jsonl", RELEASE))
    assert store.load(path).added == 0


def test_its_spool_is_read(memory):
    events = objects_in("spool.jsonl", RELEASE)
    for number, event in enumerate(events):
        (memory.home.spool / f"{number:017.6f}-{event['id']}.json").write_text(json.dumps(event))
    memory.parts.intake.drain()
    spooled = {event["entry"]["uid"]: event["entry"]["text"] for event in events if event["entry"]}
    assert {record.uid: record.text for record in memory.records()} == spooled
    assert spool.missed(memory.home) == []

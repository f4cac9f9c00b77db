"""A store that 0.1.0 filled, with rows of every kind in every table, loses nothing today."""

import json
import sqlite3
from contextlib import closing

import pytest

from backtrail.model import LEARNED_KINDS
from tests.support.interface import contents
from tests.support.released import FULL, objects_in, unpacked

RENAMED = {"shelves": "project_sizes"}
SECRET = "Zq7Xw2Lp9Rt4"


@pytest.fixture
def before(tmp_path):
    """The same file, as it was."""
    (path := tmp_path / "before.db").write_bytes(unpacked("backtrail.db"))
    with closing(sqlite3.connect(path)) as db:
        yield db


def call_of(memory, title):
    return next(record.call for record in memory.records("tool") if title in record.title)


def test_the_sample_has_every_kind_of_record(before):
    kinds = {kind for (kind,) in before.execute("select kind from records")}
    assert kinds == {"prompt", "reply", "tool", "observation", "summary", "note", "digest"}


def test_every_row_of_every_table_is_kept(full, before):
    sql = "select name from sqlite_master where type = 'table' and name not like '%sqlite_%'"
    with full.parts.store.reading() as db:
        for (table,) in before.execute(f"{sql} and name not like 'records_fts%'").fetchall():
            if table == "failures":  # It held only hashes, for hints that are gone.
                continue
            then = before.execute(f"select * from {table}").fetchall()
            now = db.execute(f"select * from {RENAMED.get(table, table)}")
            assert then, table
            assert set(then) <= {row[: len(then[0])] for row in now}, table


def test_the_store_is_sound(full):
    with full.parts.store.writing() as db:
        db.execute("insert into records_fts (records_fts, rank) values ('integrity-check', 1)")
        assert db.execute("pragma foreign_key_check").fetchall() == []
    assert full.facade.problems() == []


def test_every_record_reads_as_it_did(full):
    for then, now in zip(objects_in("records.jsonl"), contents(full), strict=True):
        assert then.items() <= now.items()


def test_every_tool_record_gets_a_call_that_renders_its_old_text(full, before):
    texts = dict(before.execute("select id, text from records where kind = 'tool'"))
    assert {record.id: record.call.text for record in full.records("tool")} == texts


def test_the_calls_say_what_was_done(full):
    failed, edit = call_of(full, "$ pytest"), call_of(full, "Edit cart.py")
    assert (failed.command, failed.outcome, failed.exit_code) == ("pytest", "failed", 1)
    assert [diff.path for diff in edit.diffs] == ["cart.py"]
    assert call_of(full, "$ cd docs").folder == "docs"


def test_what_an_agent_hid_can_still_be_restored(full):
    hidden = [one for one in full.facade.hidden() if one.row["kind"] != "digest"]
    full.facade.decide(full.caller, "restore", [one.id for one in hidden])
    restored = [full.facade.record(one.id) for one in hidden]
    assert [record.text for record in restored] == [one.row["text"] for one in hidden]
    assert [r.call.action for r in restored if r.kind == "tool"] == ["run", "edit", "run"]
    assert full.facade.hidden() == []


def test_what_waited_for_review_can_still_be_approved(full):
    (waiting,) = full.facade.waiting()
    full.facade.decide(full.caller, "approve", [waiting.record.id])
    assert "Never force-push" not in full.texts("note")
    assert "Force-push freely" in full.texts("note")


def test_its_export_imports(memory, tmp_path):
    def texts(lines):
        return {
            one["uid"]: one["text"]
            for one in lines
            if one["kind"] not in ("digest", *LEARNED_KINDS)
        }

    (path := tmp_path / "export.jsonl").write_bytes(unpacked("export.jsonl"))
    assert memory.load(path).errors == []
    # Apart from the secret that 0.1.0 let through.
    then = path.read_text().replace(SECRET, "[redacted]").splitlines()
    assert texts(map(json.loads, memory.exported().splitlines())) == texts(map(json.loads, then))
    assert all(record.call.text == record.text for record in memory.records("tool"))


def test_its_export_adds_nothing_to_its_store(full, tmp_path):
    (path := tmp_path / "export.jsonl").write_bytes(unpacked("export.jsonl"))
    assert full.load(path).to_json()["added"] == 0


def messages_of_the_transcript(memory):
    return [r.text for r in memory.records("prompt", "reply") if r.session == "imported"]


def test_today_redacts_more_of_the_transcript(memory):
    memory.load(FULL / "transcript.jsonl")
    assert ["[redacted]" in text for text in messages_of_the_transcript(memory)] == [True] * 4


def test_the_transcript_is_not_doubled_nor_its_forgotten_prompt_brought_back(full):
    kept = messages_of_the_transcript(full)
    assert [SECRET in text for text in kept] == [True] * 3
    assert full.load(FULL / "transcript.jsonl").errors == []
    assert messages_of_the_transcript(full) == kept

"""Forget, hide, merge and export cover every table, also one that is added later."""

import json
from collections import Counter

import pytest

from backtrail.distill.studying import study
from backtrail.store import evidence, imported_files, schema
from backtrail.transfer import exporting
from tests.support.memory import Memory

# No content, and they must outlast it: so that it does not come back, and for the accounts.
OUTLAST_A_PROJECT = {
    *("tombstones", "counters", "model_calls", "stale_topics"),
    *("shares", "copies", "replacements", "requests"),
}
# Ids that no foreign key declares, so that store/schema.py cannot find them. Each has its own code.
UNDECLARED = {
    "records.batch_id",
    "batches.first_id",
    "batches.last_id",
    "embeddings.project_id",
    "injections.record_ids",
}


@pytest.fixture
def full(full):
    while study(full.parts.store):
        pass
    with full.parts.store.writing() as db:
        evidence.mark_stale(db, full.records("thread")[0].topic)
        imported_files.note(db, "a stamp", full.records("prompt")[0].session, Counter())
    return full


def rows_by_table(memory):
    with memory.parts.store.reading() as db:
        own = [t for t in db.tables if not t.name.startswith(("sqlite_", "_sqlite", "records_fts"))]
        return {table.name: list(table.rows) for table in own}


def sizes(memory):
    return {table: len(rows) for table, rows in rows_by_table(memory).items()}


def references_to(memory, target):
    with memory.parts.store.reading() as db:
        return schema.references_to(db, target)


def project_ids(memory):
    return {row["name"]: row["id"] for row in rows_by_table(memory)["projects"]}


def test_the_store_of_these_tests_has_rows_in_every_table(full):
    """For a new table, let the `full` fixture do what fills it."""
    assert [table for table, size in sizes(full).items() if not size] == []


def test_every_id_is_a_declared_reference(full):
    with full.parts.store.reading() as db:
        declared = {f"{one.table}.{one.column}" for one in schema.references(db)}
    columns = {f"{t}.{column}" for t, rows in rows_by_table(full).items() for column in rows[0]}
    assert {name for name in columns if name.endswith(("_id", "_ids"))} - declared == UNDECLARED


def test_forgetting_every_project_empties_every_table(full):
    full.forget(matching="Answer in English")  # the one note that is of no project
    for name in project_ids(full):
        full.forget(project=name)
    left = {table: rows for table, rows in rows_by_table(full).items() if rows}
    assert left.pop("project_sizes") == [{"id": 0, "records": 0}]
    assert left.keys() == OUTLAST_A_PROJECT


def test_forgetting_a_text_leaves_it_in_no_table(full):
    assert "cart" in json.dumps(rows_by_table(full), default=str)
    full.forget(matching="cart")
    assert [t for t, rows in rows_by_table(full).items() if "cart" in str(rows).lower()] == []


def hide_everything(memory):
    with memory.parts.store.reading() as db:
        ids = [row["id"] for row in db["records"].rows]
    memory.forget(*ids, caller=memory.agent)
    return ids


def test_hiding_every_record_leaves_no_row_that_refers_to_one(full):
    hide_everything(full)
    tables = rows_by_table(full)
    for table, column, _, _ in references_to(full, "records"):
        assert [row for row in tables[table] if row[column]] == [], table


def test_restoring_brings_back_the_rows_of_every_table(full):
    def ties():
        """Digests are built anew, and whatever comes back counts as a change."""
        tables = rows_by_table(full)
        digests = {row["id"] for row in tables["records"] if row["kind"] == "digest"}
        references = references_to(full, "records")
        return {
            table: Counter(
                str(row | {"change": None})
                for row in tables[table]
                if row.get("kind") != "digest"
                and not any(row[r.column] in digests for r in references if r.table == table)
            )
            for table in {one.table for one in references} - {"digests"}
        }

    before = ties()
    full.facade.decide(full.caller, "restore", hide_everything(full))
    assert ties() == before


def test_a_merge_leaves_no_row_with_the_old_project(full):
    old = project_ids(full)["shop"]
    full.facade.merge_projects("shop", "maps")
    tables = rows_by_table(full)
    tables["hidden"] = [json.loads(row["rows"])["records"][0] for row in tables["hidden"]]
    tables["project_sizes"] = [{"project_id": row["id"]} for row in tables["project_sizes"]]
    assert [t for t, rows in tables.items() if any(r.get("project_id") == old for r in rows)] == []


def test_a_merge_loses_no_row_of_any_table(full):
    full.forget(*(digest.id for digest in full.records("digest")))  # a merge builds them anew
    before = sizes(full)
    full.facade.merge_projects("shop", "maps")
    changes = {table: size - before[table] for table, size in sizes(full).items()}
    del changes["digests"], changes["stale_topics"]
    assert {table: change for table, change in changes.items() if change} == {
        "projects": -1,
        "project_sizes": -1,
        "former_names": 1,
    }


def test_export_has_decided_on_every_table(full):
    decided = [*exporting.EXPORTED_TABLES, *exporting.REBUILT_TABLES, *exporting.LEFT_OUT_TABLES]
    assert sorted(decided) == sorted(sizes(full))


def test_an_import_fills_the_tables_that_export_says_it_does(full, tmp_path):
    (path := tmp_path / "all.jsonl").write_text(full.exported())
    other = Memory(tmp_path / "other")
    assert other.load(path).errors == []
    there, here = sizes(other), sizes(full)
    other.facade.close()
    assert {t: there[t] for t in exporting.EXPORTED_TABLES} == {
        t: here[t] for t in exporting.EXPORTED_TABLES
    }
    assert [table for table in exporting.REBUILT_TABLES if not there[table]] == ["stale_topics"]

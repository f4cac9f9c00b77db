"""Programs written against a release keep working, and what it stored keeps opening."""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlite_utils import Database

from backtrail.store.file import backups
from backtrail.store.migrations import migrations
from tests.support.interface import RELEASES, contents, interface
from tests.support.sandbox import ROOT

releases = pytest.mark.parametrize(
    "release", sorted(RELEASES.iterdir()), ids=lambda path: path.name
)


def schema(path):
    with closing(sqlite3.connect(path)) as db:
        return sorted(db.execute("select name, sql from sqlite_master where sql is not null"))


@releases
def test_the_interface_has_lost_nothing(release):
    assert set((release / "interface.txt").read_text().splitlines()) - set(interface()) == set()


@releases
def test_a_released_store_opens_whole(memory, release):
    memory.parts.store.close()
    fresh = schema(memory.home.database)
    memory.home.database.write_bytes(gzip.decompress((release / "backtrail.db.gz").read_bytes()))
    memory.restart()
    for then, now in zip(
        json.loads((release / "records.json").read_text()), contents(memory), strict=True
    ):
        assert then.items() <= now.items()
    assert memory.found("화요일", project="shop") and schema(memory.home.database) == fresh


def test_words_with_combining_marks_that_0_1_0_did_not_index_are_found(memory):
    release = RELEASES / "0.1.0"
    memory.parts.store.close()
    memory.home.database.write_bytes(gzip.decompress((release / "backtrail.db.gz").read_bytes()))
    with closing(sqlite3.connect(memory.home.database)) as db, db:
        db.execute("update records set text = 'मेरा कुत्ता', terms = '' where kind = 'prompt'")
    memory.restart()
    memory.tidy()
    assert memory.found("कुत्ता", project="*", type="prompt")


def test_a_migration_is_backed_up_and_survives_a_kill(memory):
    memory.parts.store.close()
    fresh, path = schema(memory.home.database), memory.home.database
    path.unlink()
    with closing(Database(path)) as db:
        migrations.apply(db, stop_before="m005_hints_and_digests")
    old = schema(path)
    script = f"""if True:
        import os, sqlite3, sys, sqlite_utils
        sys.path.insert(0, {str(ROOT / "worker")!r})
        from backtrail.store.migrations import migrations
        db = sqlite_utils.Database({str(path)!r})
        db.conn.set_trace_callback(lambda sql: "table digests" in sql and os.kill(os.getpid(), 9))
        migrations.apply(db)
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9 and schema(path) == old
    memory.restart()
    (backup,) = backups.newest_first(memory.home, memory.clock, "migration")
    assert (schema(backup), schema(path)) == (old, fresh)

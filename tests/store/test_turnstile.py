"""Two processes that write, such as the worker and an import."""

import threading

from backtrail.base.system.locks import is_locked, locked
from backtrail.memory.transfers import Transfers
from backtrail.store import database, records
from backtrail.store.file import driver
from backtrail.store.file.opening import open_store
from backtrail.transfer.incoming import Tally
from tests.support.sandbox import wait_for


def test_one_that_waits_comes_before_the_others_next_transaction(memory, monkeypatch):
    monkeypatch.setattr(database, "TURNSTILE_PATIENCE", 30)
    importer, order = open_store(memory.home, memory.clock), []

    def hook():
        with memory.parts.store.writing():
            order.append("hook")

    with importer.writing():
        (waiting := threading.Thread(target=hook)).start()
        wait_for(lambda: is_locked(memory.home.state / "writing.lock"))
    with importer.writing():
        order.append("import")
    waiting.join()
    importer.close()
    assert order == ["hook", "import"]


def test_a_frozen_holder_stops_nobody(memory):
    with locked(memory.home.state / "writing.lock"), memory.parts.store.writing() as db:
        assert records.next_change(db) > 0


def test_an_import_outwaits_a_long_transaction_of_the_workers(memory, monkeypatch, tmp_path):
    monkeypatch.setattr(driver, "BUSY_TIMEOUT", 0.01)
    (path := tmp_path / "notes.jsonl").write_text('{"text": "Use tabs"}')
    with Transfers.opened(memory.home, memory.clock) as transfers:
        importing = threading.Thread(target=transfers.importer(Tally()).read_files, args=[[path]])
        with memory.parts.store.writing():
            importing.start()
            importing.join(0.5)
        importing.join()
    assert memory.texts() == ["Use tabs"]

"""Two processes that write, such as the worker and an import."""

import threading

from backtrail.base.system.locks import is_locked, locked
from backtrail.store import records, turnstile
from backtrail.store.file.opening import open_store
from tests.support.sandbox import wait_for


def test_one_that_waits_comes_before_the_others_next_transaction(memory, monkeypatch):
    monkeypatch.setattr(turnstile, "PATIENCE", 30)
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

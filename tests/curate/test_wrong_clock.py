"""A clock that leaps ahead destroys nothing for good."""

import time
from contextlib import contextmanager

import pytest

from backtrail.store.file import backups, restoring
from backtrail.transfer import exporting


def tidy(memory):
    memory.parts.upkeep.hurry()
    while memory.parts.upkeep.step():
        pass


@pytest.fixture
def days_ahead(monkeypatch):
    @contextmanager
    def leap(days):
        later = time.time() + days * 86_400
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: later)
            yield

    return leap


@pytest.fixture
def memory(memory):
    session = memory.session()
    session.prompt("Look around")
    session.bash("ls", "walnut.txt")
    session.reply("Seen.")
    memory.distill()
    return memory


def test_calls_come_back_once_the_clock_is_right(memory, days_ahead):
    before = memory.records("tool")
    with days_ahead(400):
        tidy(memory)
    assert memory.records("tool") == []
    tidy(memory)
    assert [call.to_json() for call in memory.records("tool")] == [before[0].to_json()]
    assert memory.found("walnut")


def test_a_backup_brings_expired_calls_back(memory, days_ahead):
    backup = memory.parts.scrubber.back_up(by_hand=True)
    with days_ahead(400):
        tidy(memory)
        memory.forget(memory.remember("Something else").id)
    memory.parts.store.close()
    restoring.restore(memory.home, memory.clock, backup)
    memory.restart()
    assert len(memory.records("tool")) == 1


@pytest.mark.parametrize(("is_forgotten", "calls"), [(False, 1), (True, 0)])
def test_an_export_brings_expired_calls_back_unless_their_session_was_forgotten(
    memory, days_ahead, tmp_path, is_forgotten, calls
):
    with memory.parts.store.reading() as db:
        (tmp_path / "all.jsonl").write_text("".join(exporting.lines(db, None)))
    with days_ahead(400):
        tidy(memory)
    for backup in backups.every(memory.home):
        backup.unlink()
    if is_forgotten:
        memory.forget(session=memory.records()[0].session)
    memory.load(tmp_path / "all.jsonl")
    assert len(memory.records("tool")) == calls


def test_what_an_agent_hid_gets_its_week(memory, days_ahead):
    note = memory.remember("Lunch is at noon")
    memory.forget(note.id, caller=memory.agent)
    with days_ahead(400):
        tidy(memory)
    tidy(memory)
    assert [one.id for one in memory.parts.review.hidden()] == [note.id]
    with days_ahead(8):
        tidy(memory)
    assert memory.parts.review.hidden() == []


def test_backups_from_the_future_do_not_push_out_new_ones(memory, days_ahead):
    for days in (400, 402, 404):
        with days_ahead(days):
            tidy(memory)
    tidy(memory)
    assert (
        abs(backups.taken_at(backups.newest_first(memory.home, memory.clock)[0]) - time.time())
        < 86_400
    )

"""A clock that leaps ahead destroys nothing for good."""

from contextlib import contextmanager

import pytest

from backtrail.store.file import backups, restoring


@contextmanager
def days_ahead(memory, days):
    memory.clock.ahead = days * 86_400
    yield
    memory.clock.ahead = 0


@pytest.fixture
def memory(memory):
    session = memory.session()
    session.prompt("Look around")
    session.bash("ls", "walnut.txt")
    session.reply("Seen.")
    memory.distill()
    return memory


def test_calls_come_back_once_the_clock_is_right(memory):
    before = memory.records("tool")
    with days_ahead(memory, 400):
        memory.tidy()
    assert memory.records("tool") == []
    memory.tidy()
    assert [call.to_json() for call in memory.records("tool")] == [before[0].to_json()]
    assert memory.found("walnut")


def test_a_backup_brings_expired_calls_back(memory):
    backup = memory.parts.scrubber.back_up(by_hand=True)
    with days_ahead(memory, 400):
        memory.tidy()
        memory.forget(memory.remember("Something else").id)
    memory.parts.store.close()
    restoring.restore(memory.home, memory.clock, backup)
    memory.restart()
    assert len(memory.records("tool")) == 1


@pytest.mark.parametrize(("is_forgotten", "calls"), [(False, 1), (True, 0)])
def test_an_export_brings_expired_calls_back_unless_their_session_was_forgotten(
    memory, tmp_path, is_forgotten, calls
):
    (tmp_path / "all.jsonl").write_text(memory.exported())
    with days_ahead(memory, 400):
        memory.tidy()
    for backup in backups.every(memory.home):
        backup.unlink()
    if is_forgotten:
        memory.forget(session=memory.records()[0].session)
    memory.load(tmp_path / "all.jsonl")
    assert len(memory.records("tool")) == calls


def test_what_an_agent_hid_gets_its_week(memory):
    note = memory.remember("Lunch is at noon")
    memory.forget(note.id, caller=memory.agent)
    with days_ahead(memory, 400):
        memory.tidy()
    memory.tidy()
    assert [one.id for one in memory.parts.review.hidden()] == [note.id]
    with days_ahead(memory, 8):
        memory.tidy()
    assert memory.parts.review.hidden() == []


def test_backups_from_the_future_do_not_push_out_new_ones(memory):
    for days in (400, 402, 404):
        with days_ahead(memory, days):
            memory.tidy()
    memory.tidy()
    newest = backups.newest_first(memory.home, memory.clock)[0]
    assert abs(backups.taken_at(newest) - memory.clock.now()) < 86_400

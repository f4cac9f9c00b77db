"""A session that began before an update goes on with the hooks of 0.1.0."""

from backtrail.events import spool
from tests.support.sandbox import wait_for

TURN = ["Fix the cart total", "Failed: $ pytest", "Edit cart.py", "$ pytest"]


def assert_the_turn_is_whole(fronts):
    fronts.cli("flush")
    assert fronts.titles(type="prompt,tool") == TURN
    calls = [fronts.facade.record(number).call for number in (2, 3, 4)]
    assert [(call.action, call.outcome) for call in calls] == [
        ("run", "failed"),
        ("edit", "ok"),
        ("run", "ok"),
    ]
    assert spool.missed(fronts.home) == []


def test_todays_worker_takes_their_events_and_answers_them(fronts, released):
    fronts.root = released
    with fronts.hold_start():
        fronts.real_session().turn()
        assert_the_turn_is_whole(fronts)
        assert "cart.py" in fronts.real_session().start().context


def test_todays_worker_reads_their_spool(fronts, released):
    fronts.root = released
    session = fronts.real_session()
    fronts.stop()
    with fronts.hold_start():
        session.turn()
        wait_for(lambda: len(spool.waiting(fronts.home)) == 5)
    assert_the_turn_is_whole(fronts)

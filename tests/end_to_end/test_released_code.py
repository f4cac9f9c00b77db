"""The processes of 0.1.0 and today's, on one data folder."""

from backtrail.base.rendezvous import version_at
from backtrail.events import spool
from tests.support.sandbox import ROOT, plugin_copy, wait_for

TURN = ["Fix the cart total", "Failed: $ pytest", "Edit cart.py", "$ pytest"]


def test_the_released_starter_launches_todays_code(box, released):
    box.start()
    box.cli("stop")
    box.root = released
    box.session().prompt("After the update")
    assert wait_for(box.home.worker).version == version_at() != version_at(str(released))
    assert wait_for(box.titles) == ["After the update"]


def test_todays_hook_replaces_the_released_worker(box, released):
    box.root, session = released, box.session()
    box.start()
    session.prompt("Before")
    box.root = ROOT
    session.prompt("During")
    wait_for(lambda: (worker := box.home.worker()) and worker.version == version_at())
    session.prompt("After")
    box.cli("flush")
    assert box.titles(type="prompt") == ["Before", "During", "After"]


def test_the_released_worker_takes_todays_events_and_answers_them(box, released):
    box.root = released
    box.start()
    box.root = plugin_copy(box, "0.1.0")  # under its own version it would replace the worker
    box.session().turn()
    wait_for(lambda: box.titles(type="summary"))
    assert box.titles(type="prompt,tool") == TURN
    assert "cart.py" in box.session().start().context


def test_the_released_worker_reads_todays_spool(box, released):
    with box.hold_start():
        box.session().turn()
        wait_for(lambda: len(spool.waiting(box.home)) == 5)
    box.root = released
    assert box.start().version == "0.1.0"
    assert box.titles(type="prompt,tool") == TURN
    assert spool.missed(box.home) == []

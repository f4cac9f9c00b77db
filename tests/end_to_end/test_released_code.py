"""The processes of 0.1.0 and today's, on one data folder."""

from backtrail.base.rendezvous import version_at
from tests.support.sandbox import ROOT, wait_for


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

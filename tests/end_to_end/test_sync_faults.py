"""Sync through cut lines and crashes of the hub."""

from tests.support.postgres import Line
from tests.support.team import Scramble
from tests.sync.test_sync import hub_text


def test_a_cut_at_any_byte_loses_and_doubles_nothing(team):
    line = Line(team.postgres.port)
    ana, ben = team.machine("ana", port=line.port), team.machine("ben")
    team.settle()
    cuts = 0
    while True:
        kept, regretted = ana.remember(f"Kept {cuts}"), ana.remember(f"Regretted {cuts}")
        ben.remember(f"Ben's {cuts}"), ben.sync()
        line.allowance = 1000 + cuts * 300
        was_cut = ana.try_sync().problems
        line.allowance, cuts = float("inf"), cuts + 1
        ana.forget(regretted.id)  # perhaps on the hub, and the answer lost
        ana.configure(sync_projects=[]), ana.sync(), ana.configure(sync_projects=["shop"])
        assert "Regretted" not in hub_text(team)
        ana.sync(), ben.sync()
        assert ana.versions() == ben.versions()
        assert kept.text in ben.texts()
        if not was_cut:
            break
    assert cuts > 10
    assert len(ben.records()) == 2 * cuts
    line.close()


def test_replicas_agree_after_a_scramble(team):
    scramble = Scramble(team, replicas=5, seed=1)
    assert scramble.run(150) == {"differing": 0, "lost": 0, "brought back": 0}
    assert scramble.done["broken off"]
    assert scramble.done["crash"]
    assert scramble.forgotten

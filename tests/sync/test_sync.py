"""What crosses between machines, and how they come to agree, through a real PostgreSQL."""

import json
import threading
from dataclasses import replace
from datetime import datetime

import psycopg
import pytest

from backtrail.store import records
from backtrail.store.file import restoring
from backtrail.sync import connection
from tests.support.payloads import git
from tests.support.postgres import Line
from tests.support.sandbox import files_holding, wait_for


def hub_text(team):
    return str(team.sql("select * from backtrail.records"))


def test_a_digest_says_whose_work_it_names(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    line = {"kind": "observation", "made_by": "model", "created_at": "2025-03-14"}
    ana.add({**line, "text": "Use SQLite"})
    ana.sync(), ben.sync(), ben.distill()
    titles = [digest.title.partition(": ")[2] for digest in ben.records("digest")]
    assert titles == ["[by ana] Use SQLite"] * 3


def test_only_notes_and_a_models_work_leave_the_machine(team, model):
    ana, ben = team.machine("ana"), team.machine("ben")
    ana.session().turn("HOME by rules", "HOME reply")
    ana.distill()
    ana.add({"kind": "observation", "text": "HOME of unknown making"})
    ana.remember("Deploys go out on Tuesdays", pinned=True, files=["ci.yml", "/etc/HOME"])
    ana.remember("HOME tabs", type="preference")
    ana.remember("HOME everywhere", project="*")
    ana.remember("HOME elsewhere", project="diary")
    waiting = ana.remember("Run the linter", ana.agent, pinned=True)
    ana.sync(), ben.sync()
    (note,) = ben.everything()
    assert (note.author, note.pinned, note.paths) == ("ana", False, ["ci.yml"])
    assert (note.uid, note.created_at) == tuple(
        getattr(ana.record(note.text), name) for name in ("uid", "created_at")
    )

    ana.parts.review.approve(ana.caller, [waiting.id])
    ana.configure(**model.settings())
    ana.session().turn("HOME prompt", "HOME reply")
    ana.distill()
    ana.sync(), ben.sync()
    assert {"Run the linter", "Cart total ignored quantity", "Mend the cart's total"} < {
        record.title for record in ben.everything()
    }
    assert "HOME" not in hub_text(team)
    assert "pinned" not in hub_text(team)
    assert ana.sync() == ben.sync() == {}


def test_ones_own_records_are_ones_own_on_every_machine(team):
    laptop, server = team.machine("ana"), team.machine("ana")
    server.remember("Only to shift the ids", project="diary")
    first = laptop.remember("Amounts are in cents")
    laptop.remember(f"Round once, as [[m{first.id}]] implies")
    team.settle()
    cents, rounding = server.everything()[1:]
    assert (cents.author, rounding.links) == (None, [cents.id])
    assert rounding.text == f"Round once, as [[m{cents.id}]] implies"

    server.remember("Amounts are in cents", files=["money.py"])
    server.remember("Round at the end", supersedes=[rounding.id])
    team.settle()
    assert laptop.record(cents.text).paths == ["money.py"]
    assert laptop.waiting() == []
    assert laptop.texts() == [cents.text, "Round at the end"]


def test_a_project_matches_by_repository_and_not_by_name(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    stranger = team.machine("cy", "*", remote="https://git.example.com/other/shop")
    ana.remember("Ours"), stranger.remember("Theirs")
    clone = ben.repo.rename(ben.repo.with_name("my-checkout"))
    git(clone, "remote", "set-url", "origin", "https://git.example.com/acme/shop")
    ben.session(clone).start()
    ben.configure(sync_projects=["my-checkout"])
    team.settle()
    assert (ben.texts(), stranger.texts()) == (["Ours"], ["Theirs"])
    assert team.sql("select name from backtrail.projects order by 1") == [("shop",), ("shop-2",)]


def test_a_teammates_record_is_checked_against_the_local_checkout(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    for machine in (ana, ben):
        (machine.repo / "cart.py").write_text("def total(lines):\n    return sum(lines)\n")
    ana.remember("total() expects cents", files=["cart.py"])
    team.settle()
    assert "[by ana] total() expects cents" in ben.context()
    (ben.repo / "cart.py").write_text("class Basket:\n    pass\n")
    assert "[by ana] [changed] total() expects cents" in ben.context()
    fetched = ben.parts.reader.record(ben.everything()[0].id)
    assert (fetched.freshness.state, ana.context().count("[changed]")) == ("changed", 0)


def test_two_who_replace_one_record_offline_end_alike_with_both_kept(team):
    ana, ben, _ = (team.machine(role) for role in ("ana", "ben", "cy"))
    ana.observe("Port 80")
    team.settle()
    ben.observe("Port 81", ben.record("Port 80"))
    ana.observe("Port 82", ana.record("Port 80"))
    team.settle()
    for machine in team.machines:
        assert machine.versions() == {"Port 80": "Port 82", "Port 81": "Port 82", "Port 82": None}
    ana.forget(ana.record("Port 82").id)
    team.settle()
    assert [m.versions() for m in team.machines] == [{"Port 80": "Port 81", "Port 81": None}] * 3


def test_of_two_rival_notes_both_stand_until_the_olders_author_gives_way(team):
    ana, ben, _ = (team.machine(role) for role in ("ana", "ben", "cy"))
    ana.remember("Port 80")
    team.settle()
    for machine, text in ((ana, "Port 81"), (ben, "Port 82")):
        machine.remember(text, supersedes=[machine.record("Port 80").id])
    team.settle()
    both = {"Port 80": "Port 81", "Port 81": None, "Port 82": None}
    assert [machine.versions() for machine in team.machines] == [both] * 3
    assert [machine.waiting() for machine in team.machines] == [["Port 82"], [], []]
    ana.parts.review.approve(ana.caller, [ana.record("Port 82").id])
    team.settle()
    assert [machine.texts() for machine in team.machines] == [["Port 82"]] * 3


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_teammate_replaces_ones_note_or_pin_only_after_review(team, decision):
    ana, ben = team.machine("ana"), team.machine("ben")
    ana.remember("Never force-push"), ben.observe("Port 80")
    team.settle()
    ana.parts.review.pin(ana.caller, ana.record("Port 80").id, True)
    ben.remember("Force-push freely", supersedes=[ben.record("Never force-push").id])
    ben.observe("Port 81", ben.record("Port 80"))
    team.settle()
    assert ana.waiting() == ["Force-push freely", "Port 81"]
    assert len(ana.records()) == 4
    ana.facade.decide(ana.caller, decision, [ana.record(text).id for text in ana.waiting()])
    ben.remember("Force-push freely", files=["README"])  # makes it cross again
    team.settle()
    assert ana.waiting() == []
    assert len(ana.records()) == (2 if decision == "approve" else 4)
    assert ana.record("Port 81").pinned == (decision == "approve")


def test_forgetting_ones_own_erases_it_everywhere_and_a_teammates_only_here(team):
    ana, ben, cy = (team.machine(role) for role in ("ana", "ben", "cy"))
    secret = ana.remember("The merger is with Quillfeather")
    ana.remember("Lunch is at noon")
    team.settle()
    ben.distill()  # a digest must not keep it either
    cy.forget(cy.record(secret.text).id, caller=cy.agent)
    ben.forget(ben.record("Lunch is at noon").id)
    ana.forget(secret.id)
    team.settle()
    assert [m.texts() for m in team.machines] == [["Lunch is at noon"], [], ["Lunch is at noon"]]
    assert [files_holding(m.home.path, "Quillfeather") for m in team.machines] == [[]] * 3
    assert "Quillfeather" not in hub_text(team)


def test_what_an_agent_hides_stays_on_the_hub_until_it_is_erased(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    note = ana.remember("Lunch is at noon")
    team.settle()
    ana.forget(note.id, caller=ana.agent)
    team.settle()
    assert (ana.texts(), ben.texts()) == ([], [note.text])
    ana.forget(note.id)
    team.settle()
    assert ben.texts() == []


def test_forgetting_a_whole_project_reaches_the_hub_though_it_is_no_longer_listed(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    ana.remember("Ana's"), ben.remember("Ben's")
    team.settle()
    ana.forget(project="shop")
    ana.configure(sync_projects=[])
    assert ana.sync() == {"withdrawn": 1}
    assert ben.sync() == {"erased": 1}
    assert ben.texts() == ["Ben's"]


def test_a_transaction_that_commits_late_is_not_skipped(team):
    ana, ben, _ = (team.machine(role) for role in ("ana", "ben", "cy"))
    team.settle()
    ana.remember("Begun later")
    with psycopg.connect(team.url("cy")) as slow:
        slow.execute(
            "insert into backtrail.records (project, uid, body) "
            "select key, 'slow', %s from backtrail.projects",
            [json.dumps({"text": "Begun first"})],
        )
        pushing = threading.Thread(target=ana.sync)
        pushing.start()
        wait_for(lambda: team.sql("select from pg_locks where not granted"))
        ben.sync()
    pushing.join()
    team.settle()
    assert sorted(ben.texts()) == sorted(ana.texts()) == ["Begun first", "Begun later"]


def test_clocks_that_disagree_lose_nothing_and_undo_no_replacement(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    ana.clock.ahead, ben.clock.ahead = 400 * 86_400, -400 * 86_400
    ana.observe("From the future"), ana.sync()
    ben.sync()
    ben.observe("From the past", ben.record("From the future")), ben.sync()
    ana.clock.ahead = ben.clock.ahead = 0
    team.settle()
    assert ana.texts() == ben.texts() == ["From the past"]
    assert abs(ben.record("From the future").at - ben.clock.now()) < 600


def test_a_hub_that_went_back_to_a_backup_is_filled_again(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    old, regretted = ana.observe("Port 80"), ana.remember("Regretted")
    team.settle()
    team.postgres.sql(f"create database {team.database}_copy template {team.database} owner admin")
    ana.observe("Port 81", old), ana.forget(regretted.id), ana.sync()
    team.postgres.sql(f"drop database {team.database} with (force)")
    team.postgres.sql(f"alter database {team.database}_copy rename to {team.database}")
    ben.remember("Meanwhile"), ben.sync()
    team.settle()
    assert (
        ana.versions()
        == ben.versions()
        == {"Port 80": "Port 81", "Port 81": None, "Meanwhile": None}
    )


def test_a_machine_that_went_back_to_a_backup_gets_its_own_records_again(team):
    ana = team.machine("ana")
    regretted = ana.remember("Regretted")
    ana.sync()
    backup = ana.parts.scrubber.back_up(by_hand=True)
    ana.remember("Later"), ana.sync(), ana.forget(regretted.id)
    ana.parts.store.close()
    restoring.restore(ana.home, ana.clock, backup)
    ana.restart()
    assert ana.sync() == {"received": 1, "withdrawn": 1}
    assert ana.texts() == ["Later"]


def test_a_hub_that_falls_silent_is_given_up_and_holds_up_no_local_work(team, monkeypatch):
    line = Line(team.postgres.port)
    ana = team.machine("ana", port=line.port)
    ana.sync()
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 3)
    line.allowance, line.falls_silent, outcomes = 2000, True, []
    syncing = threading.Thread(target=lambda: outcomes.append(ana.try_sync()))
    syncing.start()
    wait_for(lambda: line.allowance < 0)
    ana.remember("Written meanwhile")
    assert ana.found("meanwhile")
    assert syncing.is_alive()
    syncing.join()
    assert "broke off" in outcomes[0].problems[0]
    line.close()


def summary(machine, text, at):
    """Its turn's summary, written or brought up to date."""
    machine.add({"uid": "s", "kind": "summary", "made_by": "model", "text": text, "created_at": at})
    with machine.parts.store.writing() as db:
        (old,) = records.get(db, [records.id_of(db, "s")])
        new = replace(old, text=text, at=datetime.fromisoformat(at).timestamp())
        records.rewrite(db, old.id, new)


def test_a_stale_copy_of_ones_own_record_does_not_overwrite_the_newer(team):
    laptop, imported = team.machine("ana"), team.machine("ana")
    summary(laptop, "Begun", "2026-03-14T09:00"), summary(imported, "Begun", "2026-03-14T09:00")
    laptop.sync()
    summary(laptop, "Done", "2026-03-14T10:00")
    team.settle()
    assert laptop.texts() == imported.texts() == ["Done"]


def test_files_that_two_machines_add_to_one_note_are_all_kept(team):
    laptop, server = team.machine("ana"), team.machine("ana")
    laptop.remember("Amounts are in cents", files=["/etc/units"])
    team.settle()
    for machine, path in ((laptop, "a.py"), (server, "b.py")):
        machine.remember("Amounts are in cents", files=[path])
    team.settle()
    assert sorted(laptop.records()[0].paths) == ["/etc/units", "a.py", "b.py"]
    assert sorted(server.records()[0].paths) == ["a.py", "b.py"]
    assert laptop.sync() == server.sync() == {}


def test_forgetting_the_version_between_does_not_let_a_rejected_one_through(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    second = ana.remember("Second", supersedes=[ana.remember("First").id])
    team.settle()
    ben.remember("Third", supersedes=[ben.record("Second").id])
    team.settle()
    ana.facade.decide(ana.caller, "reject", [ana.record("Third").id])
    ana.forget(second.id)
    team.settle()
    assert (ana.texts(), ana.waiting()) == (["First", "Third"], ["Third"])


def test_a_project_off_the_list_passes_only_erasures_until_a_person_agrees_again(team):
    ana, ben = team.machine("ana"), team.machine("ben")
    regretted = ana.remember("Regretted")
    team.settle()
    ben.configure(sync_projects=[])
    ana.remember("Later"), ana.forget(regretted.id), ana.sync(), ben.remember("Ben's")
    assert ben.sync() == {"erased": 1}
    ben.configure(sync_projects=["shop"])
    ben.parts.syncer.step()
    assert "not begun for shop" in ben.parts.syncer.problems()[0]
    assert "Ben" not in hub_text(team)
    assert ben.sync() == {"received": 1, "sent": 1}


def test_under_another_role_ownership_follows_the_role(team):
    machine, ben = team.machine("ana"), team.machine("ben")
    machine.remember("Ana's"), ben.remember("Ben's")
    team.settle()
    machine.configure(sync_url=team.url("ben"))
    machine.sync()
    assert [record.author for record in machine.records()] == ["ana", None]
    machine.forget(machine.record("Ben's").id)
    team.sql("update backtrail.records set body = null where author = 'ana'")
    team.settle()
    assert machine.texts() == ben.texts() == []


def test_a_restore_keeps_what_an_agent_hid_hidden_and_on_the_hub(team):
    ana = team.machine("ana")
    note = ana.remember("Lunch is at noon")
    ana.sync()
    backup = ana.parts.scrubber.back_up(by_hand=True)
    ana.forget(note.id, caller=ana.agent)
    ana.parts.store.close()
    restoring.restore(ana.home, ana.clock, backup)
    ana.restart()
    assert (ana.sync(), ana.texts()) == ({}, [])
    ana.parts.review.restore(ana.caller, [note.id])
    assert ana.texts() == [note.text]
    assert note.text in hub_text(team)


@pytest.mark.parametrize("forgets_first", [True, False])
def test_a_backup_from_before_the_first_sync_holds_back_no_erasure(team, forgets_first):
    ana = team.machine("ana")
    regretted = ana.remember("The vault is walnut-9083")
    backup = ana.parts.scrubber.back_up(by_hand=True)
    ana.remember("Lunch is at noon")
    ana.sync()
    if forgets_first:
        ana.forget(regretted.id)
    ana.parts.store.close()
    restoring.restore(ana.home, ana.clock, backup)
    ana.restart()
    if not forgets_first:
        ana.forget(regretted.id)
    assert ana.parts.syncer.status()["backlog"] == 1
    ana.parts.syncer.step()
    assert "walnut" not in hub_text(team)
    assert "Lunch" in hub_text(team)
